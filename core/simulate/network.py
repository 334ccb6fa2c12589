"""What the way from a leader to one host does to a set: loss, delay, duplicates and repair."""

from dataclasses import dataclass
from math import exp
from random import Random
from typing import NamedTuple

from fecscope.core.packets import Path
from fecscope.core.simulate.leader import SentSet
from fecscope.core.sources.description import parse_description
from fecscope.core.units import MICROSECOND, MILLISECOND
from fecscope.core.wire.layout import NONCE_BYTES
from fecscope.core.wire.shred import CODING

# Addresses set aside for documentation (RFC 5737), so that they name nobody.
HOST = bytes((192, 0, 2, 1))
RELAYS = [bytes((198, 51, 100, number)) for number in range(1, 201)]
TURBINE_PORT, REPAIR_PORT, RELAY_PORT = 8002, 8008, 8012
INTERFACE = "synthetic"

REPAIR_AFTER = 250 * MILLISECOND
_REPAIR_ROUND_TRIP = 30 * MILLISECOND
_SEND_INTERVAL = 10 * MICROSECOND


class Delivery(NamedTuple):
    time: int
    payload: bytes
    source: bytes
    port: int = TURBINE_PORT


def path_from(source: bytes, port: int) -> Path:
    """A delivery's path, as a capture of it would give it."""
    return Path(source, RELAY_PORT, HOST, port, INTERFACE, tap=INTERFACE)


@dataclass(frozen=True, slots=True)
class Conditions:
    """A shred's delay is log-normal: `delay` is its median and `jitter` the sigma of its logarithm.

    `burst` is the mean length of a run of losses, in order of sending; None is independent loss.
    `repair` answers for missing data once a set has been short for `REPAIR_AFTER`.
    """

    loss: float = 0.08
    burst: float | None = None
    delay: int = 12 * MILLISECOND
    jitter: float = 0.5
    duplicates: float = 0.1
    repair: bool = False
    damage: float = 0
    port: int = TURBINE_PORT


class Network:
    def __init__(self, random: Random) -> None:
        self.random = random
        self._losing = False

    def carry(self, sent: SentSet, start: int, conditions: Conditions) -> list[Delivery]:
        """What arrives of a set that leaves at `start`, in no order."""
        random, shreds = self.random.random, sent.by_symbol()
        deliveries = []
        arrived: dict[int, int] = {}
        for place, (symbol, shred) in enumerate(shreds.items()):
            if self._is_lost(conditions):
                continue
            time = start + place * _SEND_INTERVAL + self._delay(conditions)
            if conditions.damage and random() < conditions.damage:
                deliveries.append(Delivery(time, damaged(shred), self.relay(), conditions.port))
                continue
            arrived[symbol] = time
            deliveries.append(Delivery(time, shred, self.relay(), conditions.port))
            if random() < conditions.duplicates:
                again = time + self._delay(conditions) // 2
                deliveries.append(Delivery(again, shred, self.relay(), conditions.port))

        asked_at = min(arrived.values(), default=start) + REPAIR_AFTER
        in_time = {symbol for symbol, time in arrived.items() if time <= asked_at}
        if conditions.repair and len(in_time) < sent.plan.header.k:
            for symbol, shred in shreds.items():
                if symbol < CODING and symbol not in in_time:
                    time = asked_at + int(_REPAIR_ROUND_TRIP * (0.5 + random()))
                    reply = shred + self.random.randbytes(NONCE_BYTES)
                    deliveries.append(Delivery(time, reply, self.relay(), REPAIR_PORT))
        return deliveries

    def carry_exactly(self, sent: SentSet, start: int, symbols: str) -> list[Delivery]:
        """Only the symbols of a compact description such as `d0-28 c3x2`.

        Without times of their own they arrive shuffled, over some milliseconds.
        """
        header, shreds = sent.plan.header, sent.by_symbol()
        calm = Conditions()
        return [
            Delivery(
                start + (self._delay(calm) if at is None else at), shreds[symbol], self.relay()
            )
            for at, symbol in parse_description(f"{header.k}:{header.m} {symbols}").arrivals
        ]

    def relay(self) -> bytes:
        return RELAYS[int(self.random.random() * len(RELAYS))]

    def _delay(self, conditions: Conditions) -> int:
        return int(conditions.delay * exp(self.random.gauss(0, conditions.jitter)))

    def _is_lost(self, conditions: Conditions) -> bool:
        chance = loss = conditions.loss
        if conditions.burst is not None and loss < 1:
            # Two states, with the odds that give the mean run and the overall share.
            recovery = min(1 / conditions.burst, (1 - loss) / loss if loss else 1)
            chance = 1 - recovery if self._losing else recovery * loss / (1 - loss)
        self._losing = self.random.random() < chance
        return self._losing


def damaged(shred: bytes) -> bytes:
    """A copy with one bit of its body flipped."""
    return shred[:100] + bytes([shred[100] ^ 1]) + shred[101:]

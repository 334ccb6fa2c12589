"""One leader's steady traffic, in any shape and family, as one host would capture it."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from operator import itemgetter
from random import Random

from fecscope.core.simulate.leader import Leader, SentSet, signer_for
from fecscope.core.simulate.network import (
    HOST,
    INTERFACE,
    RELAY_PORT,
    Conditions,
    Delivery,
    Network,
)
from fecscope.core.sources.files.writer import ip_packet
from fecscope.core.sources.frames import ETHERNET, Frame, Interface
from fecscope.core.units import MICROSECOND, MILLISECOND, SECOND
from fecscope.core.wire.layout import Family

START = 1_767_225_600 * SECOND  # the first instant of 2026, UTC
FIRST_SLOT = 400_000_000
# Addresses set aside for documentation (RFC 5737).
FEED_SENDERS = (bytes((203, 0, 113, 10)), bytes((203, 0, 113, 11)))
FEED_PORT = 20_000

_INTERFACE = Interface(ETHERNET, INTERFACE)
_ETHERNET_HEADER = bytes.fromhex("020000000001 020000000002 0800")

# When a set leaves its leader, and what arrives of it: none of it earlier than that.
Sending = tuple[int, list[Delivery]]


@dataclass(frozen=True, slots=True)
class Scenario:
    """`rate` is the packets a second that reach the host under `conditions`, repair aside."""

    seed: int = 1
    duration: int = 10 * SECOND
    rate: int = 5000
    slot_time: int = 400 * MILLISECOND
    shapes: tuple[tuple[int, int], ...] = ((32, 32),)
    family: Family = "chained"
    fill: float = 1
    conditions: Conditions = field(default_factory=Conditions)
    start: int = START
    # The numbers, from 0, of sets that are signed with wrong parity.
    wrong_parity: frozenset[int] = frozenset()

    def leader(self) -> Leader:
        return Leader(signer_for(self.seed), Random(f"blocks {self.seed}"), self.family, self.fill)

    def network(self) -> Network:
        return Network(Random(f"network {self.seed}"))

    def sets(self) -> Iterator[tuple[int, SentSet]]:
        """Each set and when it leaves. Slots take the shapes in turn, and at least one set."""
        leader, conditions = self.leader(), self.conditions
        packets_a_shred = max(0.01, 1 - conditions.loss) * (1 + conditions.duplicates)
        shreds_a_slot = self.rate * self.slot_time / SECOND / packets_a_shred
        root, number, owed = bytes(32), 0, 0.0
        for slot, offset in enumerate(range(0, self.duration, self.slot_time), FIRST_SLOT):
            owed += shreds_a_slot
            shapes: list[tuple[int, int]] = []
            while not shapes or owed >= 1:
                shapes.append(self.shapes[(number + len(shapes)) % len(self.shapes)])
                owed -= sum(shapes[-1])
            faulty = [n - number for n in self.wrong_parity]
            made = leader.slot(slot, shapes, chained_root=root, wrong_parity=faulty)
            for place, sent in enumerate(made):
                root = sent.shreds.root or root
                yield self.start + offset + self.slot_time * place // len(shapes), sent
            number += len(shapes)

    def deliveries(
        self, conditions_at: Callable[[int], Conditions] | None = None
    ) -> Iterator[Delivery]:
        """`conditions_at` varies the conditions with the time since the start."""
        network = self.network()
        vary = conditions_at or (lambda _: self.conditions)
        return in_arrival_order(
            (time, network.carry(sent, time, vary(time - self.start))) for time, sent in self.sets()
        )


def in_arrival_order(sendings: Iterable[Sending]) -> Iterator[Delivery]:
    """Interleaves the deliveries of sets that leave in order."""
    on_the_way: list[Delivery] = []
    for leaves, deliveries in sendings:
        on_the_way += deliveries
        on_the_way.sort(key=itemgetter(0))
        arrived = bisect_left(on_the_way, leaves, key=itemgetter(0))
        yield from on_the_way[:arrived]
        del on_the_way[:arrived]
    yield from on_the_way


def frame_batches(
    deliveries: Iterable[Delivery], size: int = 256, snap: int | None = None
) -> Iterator[list[Frame]]:
    """Ethernet frames, timed to the microsecond so that every container holds them exactly."""
    pending = iter(deliveries)
    while batch := list(islice(pending, size)):
        frames: list[Frame] = []
        for time, payload, source, port in batch:
            data = _ETHERNET_HEADER + ip_packet(source, RELAY_PORT, HOST, port, payload)
            frames.append((time - time % MICROSECOND, _INTERFACE, data[:snap], len(data), None))
        yield frames


@dataclass(frozen=True, slots=True)
class SecondFeed:
    """It carries `share` of the shreds, each `lead` before Turbine does or would have."""

    lead: int
    share: float
    port: int = FEED_PORT

    def beside(self, scenario: Scenario) -> Iterator[Delivery]:
        """The deliveries of both. Turbine loses shreds independently, and there is no repair."""
        return in_arrival_order(self._sendings(scenario))

    def _sendings(self, scenario: Scenario) -> Iterator[Sending]:
        network, random = scenario.network(), Random(f"second feed {scenario.seed}")
        lossless = replace(scenario.conditions, loss=0, repair=False)
        for leaves, sent in scenario.sets():
            copies: dict[bytes, list[Delivery]] = {}
            for delivery in network.carry(sent, leaves, lossless):
                copies.setdefault(delivery.payload, []).append(delivery)
            deliveries = []
            for payload, by_turbine in copies.items():
                if random.random() >= scenario.conditions.loss:
                    deliveries += by_turbine
                if random.random() < self.share:
                    time = by_turbine[0].time - self.lead
                    sender = random.choice(FEED_SENDERS)
                    deliveries.append(Delivery(time, payload, sender, self.port))
            yield leaves - max(0, self.lead), deliveries

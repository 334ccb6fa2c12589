"""Which packets the watched host sent. A validator forwards each shred to up to 200 peers."""

from collections import Counter
from collections.abc import Iterable
from typing import Literal

from fecscope.core.packets import Notice, Packet, Path, address_text
from fecscope.core.units import SECOND
from fecscope.core.wire.shred import Shred, parse_shred

WINDOW = 2 * SECOND
WINDOW_SHREDS = 20_000
MAX_WINDOW_BYTES = 48_000_000
MAX_DESTINATIONS = 4096

Basis = Literal["local_ip", "capture", "inferred", "none", "only_outgoing"]

_LOOPBACK_V6 = bytes(15) + b"\1"


class Direction:
    """Holds packets back from the first shred on, until it can tell. It then never changes."""

    def __init__(self, local: Iterable[bytes]) -> None:
        self.local = set(local)
        self.basis: Basis | None = None
        # An address that later traffic shows to forward shreds, though it was not taken as local.
        self.dissenter: bytes | None = None
        self._given = bool(self.local)
        self._held: list[Packet] = []
        self._held_bytes = 0
        self._start: int | None = None
        self._shreds = 0
        self._told = 0
        self._received: set[tuple[object, ...]] = set()
        self._forwards: Counter[bytes] = Counter()
        self._destinations: set[bytes] = set()

    def is_outgoing(self, path: Path) -> bool:
        """A packet from the host to itself is received."""
        destination = path.destination
        if self.basis == "only_outgoing" or (destination and path.source == destination):
            return False
        if path.direction is not None and not self._given:
            return path.direction == "out"
        to_loopback = destination == _LOOPBACK_V6 or (len(destination), destination[:1]) == (
            4,
            b"\x7f",
        )
        return path.source in self.local and destination not in self.local and not to_loopback

    def saw_received(self, path: Path) -> None:
        """Notes the path of a shred that was counted as received."""
        if not path.source or path.source == path.destination or path.direction == "in":
            return
        if path.source in self._destinations and path.source not in self.local:
            self.dissenter = self.dissenter or path.source
        if len(self._destinations) < MAX_DESTINATIONS:
            self._destinations.add(path.destination)

    def admit(self, packets: list[Packet]) -> list[Packet]:
        """The packets that may be counted now."""
        if self.basis is not None and not self._held:
            return packets
        for place, packet in enumerate(packets):
            if self.basis is not None:
                return self._release() + packets[place:]
            self._held.append(packet)
            self._held_bytes += packet[3] + 200
            self._observe(packet)
        return self._release() if self.basis is not None or not self._shreds else []

    def admit_until(self, time: int | None) -> list[Packet]:
        """Decides if the window has passed by `time`; None is the end of the input."""
        passed = time is None or (self._start is not None and time - self._start >= WINDOW)
        if self.basis is None and passed:
            self._decide()
        return [] if self.basis is None else self._release()

    def describe(self) -> str:
        hosts = ", ".join(sorted(address_text(address) or "" for address in self.local))
        return {
            "local_ip": f"the host is {hosts} (--local-ip)",
            "capture": "as the capture marks it",
            "inferred": f"the host is {hosts}, which forwards shreds that it received",
            "none": "no address forwards what it received, so all shreds count as received",
            "only_outgoing": "the capture starts with only outgoing shreds, analysed as they are",
            None: "not judged yet",
        }[self.basis]

    def notices(self) -> list[Notice]:
        if self.basis == "only_outgoing":
            return [Notice("direction", self.describe())]
        if dissenter := address_text(self.dissenter or b""):
            text = f"if it is this host, name it with --local-ip {dissenter}"
            return [Notice("direction", f"{dissenter} both receives and sends shreds: {text}")]
        return []

    def _observe(self, packet: Packet) -> None:
        time, path, content, length = packet
        if self._start is not None and time is not None and time - self._start >= WINDOW:
            return self._decide()
        shred = parse_shred(content, length) if isinstance(content, bytes) else content
        if isinstance(shred, Shred):
            self._start = self._start if self._shreds else time
            self._shreds += 1
            if self._given or path.direction is not None:
                self._told += 1
                if not self.is_outgoing(path):
                    self.basis = "local_ip" if self._given else "capture"
                    return None
            elif path.source != path.destination:
                identity = (shred.slot, shred.fec_set_index, shred.symbol, shred.signature)
                if (path.source, *identity) in self._received:
                    self._forwards[path.source] += 1
                self._received.add((path.destination, *identity))
        if self._shreds >= WINDOW_SHREDS or (self._shreds and self._held_bytes > MAX_WINDOW_BYTES):
            self._decide()
        return None

    def _decide(self) -> None:
        if self._shreds and self._told == self._shreds:
            self.basis = "only_outgoing"
        elif self._forwards:
            self.basis, self.local = "inferred", {self._forwards.most_common(1)[0][0]}
        else:
            self.basis = "local_ip" if self._given else "none"
        self._received = set()

    def _release(self) -> list[Packet]:
        held, self._held, self._held_bytes = self._held, [], 0
        return held

"""Which packets the watched host sent. A validator forwards each shred to up to 200 peers."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Literal

from fecscope.core.arrays import leading
from fecscope.core.batch import NO_TIME, Batch
from fecscope.core.packets import Notice, Path, address_text
from fecscope.core.units import SECOND
from fecscope.core.wire.headers import Shreds, parse_shreds

WINDOW = 2 * SECOND
WINDOW_SHREDS = 20_000
MAX_WINDOW_BYTES = 48_000_000
MAX_DESTINATIONS = 4096
# Anyone can echo a few shreds, so the host gets at least this share of what any other address does.
_LEAST_SHARE = 0.1
_NEARLY_ALL = 0.9
_PACKET_BYTES = 200

Basis = Literal["local_ip", "capture", "inferred", "receiver", "none", "only_outgoing"]


def _is_loopback(address: bytes) -> bool:
    return address[:1] == b"\x7f" if len(address) == 4 else address == bytes(15) + b"\1"


def _is_multicast(address: bytes) -> bool:
    return b"\xe0" <= address[:1] < b"\xf0" if len(address) == 4 else address[:1] == b"\xff"


class Direction:
    """Holds packets back from the first shred on, until it can tell. It then never changes."""

    def __init__(self, local: Iterable[bytes]) -> None:
        self.local = set(local)
        self.basis: Basis | None = None
        # An address that later traffic shows to forward shreds, though it was not taken to.
        self.dissenter: bytes | None = None
        self._given = bool(self.local)
        self._held: list[Batch] = []
        self._held_bytes = 0
        self._start = NO_TIME
        self._shreds = self._told = 0
        self._received: set[tuple[object, ...]] = set()
        self._gets: Counter[bytes] = Counter()
        self._forwards: Counter[bytes] = Counter()
        self._destinations: set[bytes] = set()

    @property
    def is_holding(self) -> bool:
        return bool(self._held)

    def is_outgoing(self, path: Path) -> bool:
        """A packet from the host to itself is received."""
        destination = path.destination
        if self.basis == "only_outgoing" or (destination and path.source == destination):
            return False
        if path.direction is not None and not self._given:
            return path.direction == "out"
        if path.source not in self.local or destination in self.local:
            return False
        if self.basis == "receiver":
            return _is_multicast(destination)
        return not _is_loopback(destination)

    def saw_received(self, path: Path) -> None:
        """Notes the path of a shred that was counted as received."""
        if not path.source or path.source == path.destination or path.direction == "in":
            return
        is_known = path.source in self.local and self.basis != "receiver"
        is_stranger = self.local and path.source not in self.local and path.source in self._gets
        if path.source in self._destinations and not (is_known or is_stranger):
            self.dissenter = self.dissenter or path.source
        if len(self._destinations) < MAX_DESTINATIONS:
            self._destinations.add(path.destination)

    def admit(self, batch: Batch) -> Iterator[Batch]:
        """The packets that may be counted now. Each must be counted before the next is taken."""
        if self.basis is not None:
            yield batch
            return
        shreds, _ = parse_shreds(batch.contents, batch.lengths)
        first = 0
        if not self._held:
            first = shreds.places.item(0) if shreds else len(batch)
            yield batch[:first]
            if not shreds:
                return
            self._start = batch.times.item(first)
        self._held.append(batch[first:])
        sizes = (batch.lengths[first:] + _PACKET_BYTES).cumsum() + self._held_bytes
        is_within = (batch.times[first:] < self._start + WINDOW) | (self._start == NO_TIME)
        stop = first + leading(is_within & (sizes <= MAX_WINDOW_BYTES))
        self._held_bytes = int(sizes.max(initial=self._held_bytes))
        self._observe(batch, shreds, stop)
        if stop < len(batch) or self._shreds >= WINDOW_SHREDS or self.basis:
            yield from self.admit_until(None)

    def admit_until(self, time: int | None) -> Iterator[Batch]:
        """Decides if the window has passed by `time`; None is the end of the input."""
        if time is None or (self._held and NO_TIME < self._start <= time - WINDOW):
            self.basis = self.basis or self._decide()
            held, self._held, self._received = self._held, [], set()
            yield from held

    def describe(self) -> str:
        hosts = ", ".join(sorted(address_text(address) or "" for address in self.local))
        return {
            "local_ip": f"the host is {hosts} (--local-ip)",
            "capture": "as the capture marks it",
            "inferred": f"the host is {hosts}, which forwards shreds that it received",
            "receiver": f"the host is {hosts}, which gets nearly all shreds",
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

    def _observe(self, batch: Batch, shreds: Shreds, stop: int) -> None:
        count = min(int(shreds.places.searchsorted(stop)), WINDOW_SHREDS - self._shreds)
        keys = [(each.slot, each.fec_set_index, each.signature) for each in shreds.headings]
        columns = (batch.paths[shreds.places], shreds.heading_numbers, shreds.symbols)
        self._shreds += count
        for path, heading, symbol in zip(*(each[:count].tolist() for each in columns), strict=True):
            if self._given or path.direction is not None:
                self._told += 1
                if not self.is_outgoing(path):
                    self.basis = "local_ip" if self._given else "capture"
                    return
            elif path.source != path.destination:
                if (
                    path.source in self._gets
                    and (path.source, keys[heading], symbol) in self._received
                ):
                    self._forwards[path.source] += 1
                self._received.add((path.destination, keys[heading], symbol))
                self._gets[path.destination] += 1

    def _decide(self) -> Basis:
        if self._shreds and self._told == self._shreds:
            return "only_outgoing"
        unicast = Counter({to: n for to, n in self._gets.items() if not _is_multicast(to)})
        ((receiver, most),) = unicast.most_common(1) or [(b"", 0)]
        for address, _ in self._forwards.most_common():
            if self._gets[address] >= _LEAST_SHARE * most:
                self.local = {address}
                return "inferred"
        if receiver and most >= _NEARLY_ALL * unicast.total():
            self.local = {receiver}
            return "receiver"
        return "local_ip" if self._given else "none"

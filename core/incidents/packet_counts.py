"""Counts a beat's packets by sender and by feed, in columns. Sets do not show junk or copies."""

from collections import Counter, deque
from collections.abc import Sequence
from typing import NamedTuple

from fecscope.core.analysis.feeds.rules import FeedFinder, FeedRule
from fecscope.core.arrays import Column, Mask, column, np
from fecscope.core.engine.observer import HIGHEST_SLOT, NO_VERSION, Received
from fecscope.core.incidents.readings import Beat, Belated, Excess, SlotReading
from fecscope.core.incidents.set_reader import Site
from fecscope.core.incidents.slot_clock import SHORTEST_SLOT, SlotClock
from fecscope.core.packets import Path
from fecscope.core.units import SECOND
from fecscope.core.wire.shred import CODING

# A beat with more packets is counted in parts. With more paths we number them anew.
MAX_HELD_PACKETS, MAX_PATHS = 65_536, 16_384
MAX_BELATED_SENDERS = MAX_EXCESS_SENDERS = 16
# A relay of several upstreams may honestly send a shred this many times.
_HONEST_COPIES = 3
# Fewer packets than this, in a beat, found no feed and are not worth a rule's time.
_WORTH_TELLING = 32
# After the middle of its slot: when a shred is late, and a repair reply is back-fill.
_LATE, _FAR_BEHIND = 5 * SECOND // 4, 20 * SECOND
# Slots count from the newest, within this range. No relay brings one that is ancient.
_FAR, _ANCIENT = 2**19, 10_000
# With fewer repair replies a set is not looked at: a few needless ones are usual.
_MANY_REPLIES = 5
_SENDER_BITS = 18
_UNPLACED_BEATS = 6


class _Shreds(NamedTuple):
    """`names` tell shreds apart, by a hash of slot, set and symbol."""

    paths: Column
    times: Column
    slots: Column
    names: Column
    is_data: Mask
    repairs: Mask


class _Paths:
    """Numbers paths, their senders, and their places: all of a path that can name its feed."""

    def __init__(self, finder: FeedFinder) -> None:
        self.paths: list[Path] = []
        self.addresses: list[bytes] = []
        self.samples: list[Path] = []
        self.senders = self.places = column([])
        self._finder = finder
        self._numbers: dict[Path, int] = {}
        self._senders: dict[bytes, int] = {}
        self._places: dict[tuple[object, ...], int] = {}
        self._last: tuple[list[Path], Column] = [], self.senders

    def numbers(self, paths: list[Path]) -> Column:
        """The parts of one batch share their list."""
        if paths is not self._last[0]:
            if new := [path for path in dict.fromkeys(paths) if path not in self._numbers]:
                self._add(new)
            self._last = paths, column([self._numbers[path] for path in paths])
        return self._last[1]

    def _add(self, paths: list[Path]) -> None:
        senders, places = [], []
        for path in paths:
            self._numbers[path] = len(self.paths)
            self.paths.append(path)
            if path.source not in self._senders:
                self._senders[path.source] = len(self.addresses)
                self.addresses.append(path.source)
            if self._finder.rules:
                place: tuple[object, ...] = (self._finder.name_of(path),)
            else:
                place = path.destination, path.port, path.file
            if place not in self._places:
                self._places[place] = len(self.samples)
                self.samples.append(path)
            senders.append(self._senders[path.source])
            places.append(self._places[place])
        self.senders = np.append(self.senders, senders)
        self.places = np.append(self.places, places)


class PacketCounts:
    def __init__(self, clock: SlotClock, rules: Sequence[FeedRule]) -> None:
        self._clock = clock
        self._finder = FeedFinder(rules)
        self._paths = _Paths(self._finder)
        self._held = 0
        self._shreds: list[_Shreds] = []
        self._unplaced: deque[_Shreds] = deque(maxlen=_UNPLACED_BEATS)
        self._junk: list[Column] = []
        self._earlier_names = column([])
        self._replies: Counter[tuple[int, int, int]] = Counter()
        self._shred_ports: set[int | None] = set()
        self._beat = Beat(0, 0, 0)

    def add(self, received: Received) -> None:
        while len(received) > (room := MAX_HELD_PACKETS - self._held):
            places = np.arange(len(received))
            self._hold(received[places[:room]])
            self._count_held()
            received = received[places[room:]]
        self._hold(received)

    def take(self, start: int, end: int) -> tuple[Beat, list[Site]]:
        """The beat's counts, and the sets that got many repair replies in it."""
        self._count_held()
        beat, self._beat = self._beat, Beat(0, 0, 0)
        beat.start, beat.end = start, end
        replies, self._replies = self._replies, Counter()
        return beat, [
            (None if version == NO_VERSION else version, slot, set_index)
            for (version, slot, set_index), count in replies.items()
            if count >= _MANY_REPLIES
        ]

    def _hold(self, received: Received) -> None:
        self._held += len(received)
        paths = self._paths.numbers(received.paths)[received.ways]
        if not received.is_shred.all():
            self._junk.append(paths[~received.is_shred])
            paths, received = paths[received.is_shred], received[received.is_shred]
        if not len(received):
            return
        slots, starts, repairs = received.slots, received.set_indexes, received.repairs
        names = ((slots % _FAR << 16) + starts) * 2 * CODING + received.symbols
        names %= 2 ** (63 - _SENDER_BITS) - 1
        self._shreds.append(_Shreds(paths, received.times, slots, names, received.is_data, repairs))
        if len(self._replies) < MAX_HELD_PACKETS and repairs.any():
            sites = (each[repairs].tolist() for each in (received.versions, slots, starts))
            self._replies.update(zip(*sites, strict=True))

    def _count_held(self) -> None:
        if self._shreds:
            self._count_shreds(_joined(self._shreds))
        if self._junk:
            self._count_junk(np.concatenate(self._junk))
        self._shreds, self._junk, self._held = [], [], 0
        if len(self._paths.paths) > MAX_PATHS:
            self._paths = _Paths(self._finder)
            self._unplaced.clear()

    def _count_shreds(self, shreds: _Shreds) -> None:
        """Until Turbine has shown where the cluster is, nothing can be called old or unreal."""
        beat, tip = self._beat, self._clock.tip
        beat.shreds += len(shreds.paths)
        if tip is None or tip.by_repair:
            if sum(len(each.paths) for each in self._unplaced) > MAX_HELD_PACKETS:
                self._unplaced.clear()
            self._unplaced.append(shreds)
            self._count_excess(shreds, np.zeros(len(shreds.paths), bool))
            return
        lags, unreal = self._lags(shreds, tip)
        current = ~((lags > _LATE) | unreal | shreds.repairs)
        self._count_feeds(shreds.paths[current])
        beat.data_shreds += int(np.count_nonzero(current & shreds.is_data))
        if current.any():
            beat.newest_slot = shreds.slots[current].item(-1)
        self._count_excess(shreds, unreal)
        if self._unplaced:
            shreds = _joined([*self._unplaced, shreds])
            lags = self._lags(shreds, tip)[0]
            self._unplaced.clear()
        if lags.max() > _LATE:
            self._count_belated(shreds, lags)

    def _lags(self, shreds: _Shreds, tip: SlotReading) -> tuple[Column, Mask]:
        """How long after the middle of its slot each came, and which can be of no real slot."""
        clock = self._clock
        slots = (shreds.slots - min(tip.slot, HIGHEST_SLOT)).clip(-_FAR, _FAR)
        ahead = (clock.highest_slot(shreds.times.item(-1)) or 0) - tip.slot
        unreal = (slots > ahead) | ((slots < -_ANCIENT) & ~shreds.repairs)
        slot_time = clock.slot_time or SHORTEST_SLOT
        lags = shreds.times - (tip.first + slot_time // 2) - slots * slot_time
        lags[unreal | (slots > 0)] = 0  # the slots past the tip have not been read yet
        return lags, unreal

    def _count_feeds(self, paths: Column) -> None:
        counts, feeds = np.bincount(self._paths.places[paths]), self._beat.feeds
        for place in counts.nonzero()[0].tolist():
            count = counts.item(place)
            name = self._finder.name_of(self._paths.samples[place], count >= _WORTH_TELLING)
            feeds[name] = feeds.get(name, 0) + count
        if len(paths) >= _WORTH_TELLING:
            sample = paths[:: len(paths) // 8].tolist()
            self._shred_ports.update(self._paths.paths[number].port for number in sample)

    def _count_excess(self, shreds: _Shreds, unreal: Mask) -> None:
        senders, size = self._paths.senders[shreds.paths], len(self._paths.addresses)
        earlier, self._earlier_names = self._earlier_names, shreds.names
        keys = np.sort(shreds.names << _SENDER_BITS | senders)

        def repeats(beyond: int) -> Column:
            again = keys[beyond:][keys[beyond:] == keys[:-beyond]]
            return np.bincount(again & (2**_SENDER_BITS - 1), minlength=size)

        again, junk = repeats(1), np.bincount(senders[unreal], minlength=size)
        if max(again.max(), junk.max()) < _WORTH_TELLING:
            return
        packets, copies = np.bincount(senders, minlength=size), repeats(_HONEST_COPIES)
        if (suspects := (again >= _WORTH_TELLING) & (6 * again >= packets)).any():
            # One that repeats itself and is hardly ever first only echoes what others bring.
            both = np.concatenate((earlier, shreds.names))
            firsts = np.unique(both, return_index=True)[1] - len(earlier)
            first = np.bincount(senders[firsts[firsts >= 0]], minlength=size)
            copies = np.where(suspects & (20 * first <= packets), packets - first, copies)
        copies = np.minimum(copies, packets - junk)
        for sender in _most(copies + junk, _WORTH_TELLING, MAX_EXCESS_SENDERS):
            times = shreds.times[senders == sender]
            counts = packets.item(sender), copies.item(sender), junk.item(sender)
            self._beat.add_excess(
                self._paths.addresses[sender], Excess(*counts, times.item(0), times.item(-1))
            )

    def _count_junk(self, paths: Column) -> None:
        """Only at a port that shreds come to: at others it is the host's other business."""
        counts, known = np.bincount(paths), self._paths.paths
        for number in counts.nonzero()[0].tolist():
            if known[number].port is None or known[number].port not in self._shred_ports:
                counts[number] = 0
        junk = np.bincount(self._paths.senders[: len(counts)], counts).astype(np.int64)
        for sender in _most(junk, _WORTH_TELLING, MAX_EXCESS_SENDERS):
            count = junk.item(sender)
            self._beat.add_excess(self._paths.addresses[sender], Excess(count, 0, count))

    def _count_belated(self, shreds: _Shreds, lags: Column) -> None:
        """The senders most of whose shreds are late, and the repair of old slots."""
        senders, size = self._paths.senders[shreds.paths], len(self._paths.addresses)
        late = (lags > _LATE) & ~shreds.repairs
        packets = np.bincount(senders[~shreds.repairs], minlength=size)
        counts = np.bincount(senders[late], minlength=size)
        for sender in _most(counts * (2 * counts > packets), 1, MAX_BELATED_SENDERS):
            belated = _belated(shreds, lags, late & (senders == sender), packets.item(sender))
            self._beat.belated[self._paths.addresses[sender]] = belated

        old, missed = shreds.repairs & (lags > _FAR_BEHIND), self._clock.aftermath
        if missed and missed.stop < HIGHEST_SLOT:
            old &= (shreds.slots < missed.start) | (shreds.slots >= missed.stop)
        if old.any():
            self._beat.old_repair = _belated(shreds, lags, old, int(shreds.repairs.sum()))


def _joined(parts: list[_Shreds]) -> _Shreds:
    return _Shreds._make(map(np.concatenate, zip(*parts, strict=True)))


def _most(counts: Column, least: int, most: int) -> list[int]:
    """The places of the `most` highest counts that reach `least`."""
    (places,) = (counts >= least).nonzero()
    chosen: list[int] = places[(-counts[places]).argsort(kind="stable")[:most]].tolist()
    return chosen


def _belated(shreds: _Shreds, lags: Column, chosen: Mask, packets: int) -> Belated:
    slots, since = shreds.slots[chosen], shreds.times[chosen].item(0)
    lag = int(np.median(lags[chosen]))
    return Belated(packets, len(slots), lag, since, int(slots.min()), int(slots.max()))

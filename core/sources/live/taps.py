"""All the taps of a capture as one, which outlives an interface that is deleted and made anew."""

import select
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate

from fecscope.core.arrays import np
from fecscope.core.clock_steps import SORT_WINDOW
from fecscope.core.cluster.interfaces import interface_index, links
from fecscope.core.errors import InputError
from fecscope.core.packets import Away
from fecscope.core.sources.frames import FrameBatch
from fecscope.core.sources.live.tap import GoneError, Tap
from fecscope.core.units import SECOND

# Waking for each packet of a cramped socket would cost more than the packet does.
_NAP_SECONDS = 0.002
_TELL_EVERY, _RETRY_EVERY = SECOND // 2, 2 * SECOND


@dataclass(slots=True)
class Way:
    """Opens a tap at once, and again whenever `interface` has been made anew."""

    open: Callable[[], Tap]
    interface: str | None = None
    tap: Tap = field(init=False)
    # The index of the interface that `tap` is on, and the last time that it was still there.
    index: int | None = None
    seen: int = 0
    # The time of the last frame that was read.
    newest: int = 0
    is_away: bool = False
    told: int = 0
    # The interface's index and state when opening it last failed, and the time.
    failed: tuple[object, int] = (None, 0)

    def __post_init__(self) -> None:
        self.connect()

    def connect(self) -> None:
        index = interface_index(self.interface) if self.interface else None
        self.tap = self.open()
        self.index, self.seen, self.is_away = index, time.time_ns(), False


class Taps:
    """Takes over `ways`, which may be opened as it goes through them."""

    def __init__(self, ways: Iterable[Way]) -> None:
        self._ways: list[Way] = []
        # Taps whose interface is gone, and the time by which they have given their last frame.
        self._leaving: dict[Tap, int] = {}
        self._unplaced_drops: int | None = None
        self._last_drops = 0
        try:
            self._ways.extend(ways)
        except InputError:
            self.close()
            raise
        taps = [way.tap for way in self._ways]
        self.name = " and ".join(dict.fromkeys(tap.name for tap in taps))
        self.warnings = list(dict.fromkeys(tap.warning for tap in taps if tap.warning))
        self.delay = max(tap.delay for tap in taps)
        # How far out of order its frames may be.
        self.disorder = max(self.delay, SORT_WINDOW) if len(taps) > 1 else SORT_WINDOW
        self.silent_buffer = max(tap.silent_buffer or 0 for tap in taps)

    @property
    def behind_at(self) -> int | None:
        """If the last read left frames behind: the time up to which all have been read."""
        return min((way.newest for way in self._present() if way.tap.has_more), default=None)

    def read(self, rest: float) -> FrameBatch | None:
        """Rests so many seconds, and gives what has come. Raises `InputError` if a tap died."""
        until, batches = time.monotonic() + rest, []
        cramped = {way.tap.cramped: way for way in self._present() if way.tap.cramped}
        while cramped and (left := until - time.monotonic()) > _NAP_SECONDS:
            for ready in select.select(list(cramped), [], [], left)[0]:
                batches += self._read(cramped[ready])
            if self.behind_at is not None:
                until = 0
            else:
                time.sleep(_NAP_SECONDS)
        if (left := until - time.monotonic()) > 0:
            time.sleep(left)
        # The others wait for the one that is furthest behind, so that frames stay in order.
        behind_at = self.behind_at
        for way in self._present():
            if behind_at is None or way.newest <= behind_at + self.delay // 2:
                batches += self._read(way)
        for tap in self._leaving:
            with suppress(InputError):
                batches += tap.read()
        return _in_one(batches, len(self._ways) > 1) if batches else None

    def may_owe(self, end: int) -> bool:
        """Whether frames from before a time may be late in coming, even for the next read."""
        return any(way.newest < end and way.tap.is_delayed() for way in self._present())

    def absences(self, now: int) -> list[Away]:
        """Looks after the interfaces. Each that is away is told of twice a second."""
        found = {}
        for way in self._ways:
            if way.interface is None:
                continue
            index, since = interface_index(way.interface), way.seen
            if not way.is_away and index == way.index:
                way.seen = now
                continue
            self._leave(way)
            if index is not None and self._reopens(way, way.interface, now):
                found[way.interface] = Away(way.interface, since, way.seen, is_back=True)
            elif now - way.told >= _TELL_EVERY:
                way.told = now
                found[way.interface] = Away(way.interface, since, now, is_back=False)
        for tap in [tap for tap, end in self._leaving.items() if now > end and not tap.has_more]:
            del self._leaving[tap]
            self._close(tap)
            for way in self._ways:  # a listener's port was in use until now
                way.failed = None, 0
        return list(found.values())

    def new_drops(self) -> int | None:
        """What the kernel dropped since the last call. None if that is nothing that we know of."""
        counts = [way.tap.new_drops() for way in self._present()]
        total, self._last_drops = self._last_drops + sum(filter(None, counts)), 0
        return None if None in counts and not total else total

    def close(self) -> int | None:
        """Returns the total of the drops that could not be told while it ran."""
        for tap in [*self._leaving, *(way.tap for way in self._present())]:
            self._close(tap)
        return self._unplaced_drops

    def _present(self) -> list[Way]:
        return [way for way in self._ways if not way.is_away]

    def _read(self, way: Way) -> list[FrameBatch]:
        try:
            batches = way.tap.read()
        except GoneError:
            if way.interface is None:
                raise
            self._leave(way)
            return []
        if batches:
            way.newest = int(batches[-1].times[-1])
        return batches

    def _leave(self, way: Way) -> None:
        if not way.is_away:
            way.is_away = True
            self._leaving[way.tap] = time.time_ns() + 3 * way.tap.delay

    def _reopens(self, way: Way, interface: str, now: int) -> bool:
        """dumpcap cannot open an interface that is not yet up, and each try costs a process."""
        link = links().get(interface)
        state = link and (link.index_number, link.is_up)
        if state == way.failed[0] and now - way.failed[1] < _RETRY_EVERY:
            return False
        try:
            way.connect()
        except InputError:
            way.failed = state, now
        return not way.is_away

    def _close(self, tap: Tap) -> None:
        self._last_drops += tap.new_drops() or 0
        if (total := tap.close()) is not None:
            self._unplaced_drops = (self._unplaced_drops or 0) + total


def _in_one(batches: list[FrameBatch], sort: bool) -> FrameBatch:
    if len(batches) == 1:
        return batches[0]
    offsets = accumulate((len(batch.buffer) for batch in batches), initial=0)
    firsts = accumulate((len(batch.origins) for batch in batches), initial=0)
    parts = [
        (batch.times, batch.starts + at, batch.stops + at, batch.lengths, batch.places + first)
        for batch, at, first in zip(batches, offsets, firsts, strict=False)
    ]
    columns = [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]
    order = columns[0].argsort(kind="stable") if sort else slice(None)
    times, starts, stops, lengths, places = (each[order] for each in columns)
    origins = [origin for batch in batches for origin in batch.origins]
    buffer = b"".join(batch.buffer for batch in batches)
    return FrameBatch(buffer, times, starts, stops, lengths, origins, places)

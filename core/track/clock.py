"""The tracker's clock, and when each open set is due to close.

Only packets and ticks advance it. So the same packets give the same sets, live or replayed,
however they are batched.
"""

from collections.abc import Callable
from heapq import heapify, heappop, heappush, heapreplace

from fecscope.core.arrays import Column, column, np
from fecscope.core.batch import NO_TIME
from fecscope.core.track.open_set import OpenSet
from fecscope.core.track.settings import (
    MAX_AGE,
    MAX_FORGED_SETS,
    MAX_SMALL_SETS,
    MAX_SOLID_SETS,
    UNTIMED_LINGER_PACKETS,
)

# Sets that closed early leave their deadlines behind. Past this many, those are swept out.
_MAX_DEADLINES = 2 * (MAX_SMALL_SETS + MAX_SOLID_SETS + MAX_FORGED_SETS)


class Clock:
    """It shows the newest time so far, and moves on by a step for each packet that has none."""

    def __init__(self, linger: int, set_of: Callable[[int], OpenSet | None]) -> None:
        """`set_of` gives the set with a serial, while it is open."""
        self.now = 0
        # How far ours is ahead of the input's, which may be set back while ours must go on.
        self.offset = 0
        self._linger = linger
        self._set_of = set_of
        self._untimed_step = max(1, linger // UNTIMED_LINGER_PACKETS)
        self._timed = False
        self._deadlines: list[tuple[int, int]] = []

    @property
    def shortest_life(self) -> int:
        """No set is due sooner than this after it opened."""
        return min(self._linger, MAX_AGE)

    def read(self, times: Column) -> Column:
        """What it will show at each of the next packets."""
        is_timed = times != NO_TIME
        steps = (~is_timed).cumsum() * self._untimed_step
        if not self._timed and is_timed.any():
            self._timed, first = True, is_timed.argmax()
            # Sets that opened with no time must not be decades old once a time comes.
            if shown_before := self.now + steps.item(first):
                self.offset = shown_before - times.item(first)
        reached = np.where(is_timed, times + self.offset - steps, self.now)
        shown: Column = np.maximum.accumulate(np.maximum(reached, self.now)) + steps
        return shown

    def read_tick(self, time: int) -> int:
        return time + self.offset if self._timed else self.read(column([time])).item()

    def watch(self, fec_set: OpenSet) -> None:
        if len(self._deadlines) > _MAX_DEADLINES:
            self._deadlines = [item for item in self._deadlines if self._set_of(item[1])]
            heapify(self._deadlines)
        heappush(self._deadlines, (self._deadline(fec_set), fec_set.serial))

    def next_due(self, until: int) -> tuple[OpenSet, int] | None:
        """The set that is due first and when, if that is by `until`. It stays due until closed."""
        deadlines = self._deadlines
        while deadlines and deadlines[0][0] <= until:
            due, serial = deadlines[0]
            if (fec_set := self._set_of(serial)) is None:
                heappop(deadlines)
            elif (deadline := self._deadline(fec_set)) > due:
                heapreplace(deadlines, (deadline, serial))
            else:
                return fec_set, due
        return None

    def _deadline(self, fec_set: OpenSet) -> int:
        deadline = fec_set.last_symbol + self._linger
        return min(deadline, fec_set.first_packet + MAX_AGE) if self._timed else deadline

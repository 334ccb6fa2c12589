"""The tracker's clock, and when each open set is due to close.

Only packets and ticks advance it. So the same packets give the same sets, live or replayed,
however they are batched.
"""

from collections.abc import Callable, Iterator
from heapq import heapify, heappop, heappush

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
    """A time from `now` up to `quiet_until` closes nothing, and may simply be stored in `now`."""

    __slots__ = (
        "_deadlines",
        "_linger",
        "_offset",
        "_set_of",
        "_timed",
        "_untimed_step",
        "now",
        "quiet_until",
    )  # fmt: skip

    def __init__(self, linger: int, set_of: Callable[[int], OpenSet | None]) -> None:
        """`set_of` gives the set with a serial, while it is open."""
        self.now = self.quiet_until = 0
        self._linger = linger
        self._set_of = set_of
        self._untimed_step = max(1, linger // UNTIMED_LINGER_PACKETS)
        self._timed = False
        self._offset = 0
        self._deadlines: list[tuple[int, int]] = []

    def watch(self, fec_set: OpenSet) -> None:
        if len(self._deadlines) > _MAX_DEADLINES:
            self._deadlines = [item for item in self._deadlines if self._set_of(item[1])]
            heapify(self._deadlines)
        deadline = self._deadline(fec_set)
        heappush(self._deadlines, (deadline, fec_set.serial))
        self.quiet_until = min(self.quiet_until, deadline)

    def advance(self, time: int | None) -> Iterator[tuple[OpenSet, int]]:
        """Moves to `time`, or on by one untimed packet, and gives each set due with when."""
        if time is None:
            self.now += self._untimed_step
        else:
            self._timed = True
            if time + self._offset < self.now - MAX_AGE:
                # The capture's clock was set back. Ours must go on, or nothing would close.
                self._offset = self.now - time
            self.now = max(self.now, time + self._offset)
        deadlines = self._deadlines
        while deadlines and deadlines[0][0] <= self.now:
            due, serial = heappop(deadlines)
            if fec_set := self._set_of(serial):
                deadline = self._deadline(fec_set)
                if deadline > due:
                    heappush(deadlines, (deadline, serial))
                else:
                    yield fec_set, due
        is_captures_own = self._timed and not self._offset
        self.quiet_until = deadlines[0][0] if deadlines and is_captures_own else 0

    def _deadline(self, fec_set: OpenSet) -> int:
        deadline = fec_set.last_symbol + self._linger
        return min(deadline, fec_set.first_packet + MAX_AGE) if self._timed else deadline

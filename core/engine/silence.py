"""The longest time with no packet of a set that is neither weak nor stray."""

from array import array

from fecscope.core.arrays import column, np
from fecscope.core.track.fec_set import FecSet
from fecscope.core.units import MILLISECOND

_FOLD_AFTER = 16_384
# Past this many stretches that open sets may yet join, those within `_TOO_BRIEF` become one.
MAX_STRETCHES, _TOO_BRIEF = 65_536, MILLISECOND


class Silence:
    """Takes sets as they close, in any order, and keeps only the pauses that may be the longest."""

    def __init__(self) -> None:
        self.longest = 0
        # The first and the last packet that ended a silence.
        self.first: int | None = None
        self.last: int | None = None
        self._times = array("q")
        self._starts = self._ends = column([])

    @property
    def is_due(self) -> bool:
        return len(self._times) >= _FOLD_AFTER

    def add(self, fec_set: FecSet, offset: int) -> None:
        """`offset` is how far the clock had been set back before the set came."""
        if not (fec_set.stray or fec_set.weak or fec_set.cut_cause == "clock"):
            times = fec_set.arrivals.times
            self._times.extend([time + offset for time in times if time > 0] if offset else times)

    def cover(self, start: int, end: int) -> None:
        """Takes a time that was no silence, or of which nothing can be said."""
        self._starts, self._ends = np.append(self._starts, start), np.append(self._ends, end)

    def fold(self, settled: int | None) -> None:
        """No set that is still to come has a packet before `settled`. None: none is to come."""
        times, self._times = np.frombuffer(self._times, np.int64), array("q")
        if len(times := times[times > 0]):
            first, last = int(times.min()), int(times.max())
            self.first = first if self.first is None else min(self.first, first)
            self.last = max(self.last or 0, last)
        starts, ends = np.append(self._starts, times), np.append(self._ends, times)
        if not len(starts):
            return
        order = starts.argsort(kind="stable")
        starts, ends = starts[order], np.maximum.accumulate(ends[order])
        pauses = starts[1:] - ends[:-1]
        is_final = np.ones(len(pauses), bool) if settled is None else starts[1:] <= settled
        self.longest = int(pauses[is_final].max(initial=self.longest))
        is_kept = pauses > max(self.longest, _TOO_BRIEF * (len(self._starts) > MAX_STRETCHES))
        self._starts, self._ends = starts[np.append(True, is_kept)], ends[np.append(is_kept, True)]

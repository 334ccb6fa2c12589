"""Tells a clock that was set back, or captures joined end to end, from a few late packets."""

from fecscope.core.arrays import Column, np
from fecscope.core.batch import NO_TIME
from fecscope.core.packets import ClockStep
from fecscope.core.units import MILLISECOND

SORT_WINDOW = 50 * MILLISECOND
# So many packets in a row that are too late to be sorted are no stragglers.
STEP_PACKETS = 16


class StepFinder:
    def __init__(self, window: int = SORT_WINDOW) -> None:
        self.newest = 0
        self._window = window
        self._late = 0

    def follow(self, times: Column) -> tuple[Column, ClockStep | None]:
        """The newest time so far at each packet, up to the one that shows a step, if one does.

        The times from that packet on are for the next call.
        """
        newest = np.maximum.accumulate(np.maximum(times, self.newest))
        (timed,) = (times != NO_TIME).nonzero()
        is_late = times[timed] < newest[timed] - self._window
        if len(timed):
            counts = np.arange(1, len(timed) + 1)
            in_a_row = counts - np.maximum.accumulate(np.where(is_late, -self._late, counts))
            if len(shown := timed[in_a_row >= STEP_PACKETS]):
                step = ClockStep(newest.item(shown[0]), times.item(shown[0]))
                self.restart(step.after)
                return newest[: shown[0]], step
            self.newest, self._late = newest.item(-1), in_a_row.item(-1)
        return newest, None

    def restart(self, time: int) -> None:
        self.newest, self._late = time, 0

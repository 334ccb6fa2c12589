"""When the capture ran and when it was unreliable: what makes a set `cut` or suspect."""

from collections import deque

from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.settings import ARRIVING
from fecscope.core.units import SECOND

SHORTEST_WITH_EDGES = 2 * SECOND
# Past this many, the two oldest become one that covers both.
MAX_SUSPECT_PERIODS = 256


class Span:
    def __init__(self) -> None:
        self.start: int | None = None
        self.end: int | None = None
        self.wholly_suspect = False
        self._suspect: deque[tuple[int, int]] = deque()

    def include(self, *times: int | None) -> None:
        if known := [time for time in (self.start, self.end, *times) if time is not None]:
            self.start, self.end = min(known), max(known)

    def extend(self, time: int) -> None:
        """A capture that has begun was still running at this time."""
        self.end = None if self.end is None else max(self.end, time)

    def suspect(self, start: int, end: int) -> None:
        periods = self._suspect
        if periods and periods[-1][0] <= start <= periods[-1][1]:
            start, earlier_end = periods.pop()
            end = max(end, earlier_end)
        periods.append((start, end))
        if len(periods) > MAX_SUSPECT_PERIODS:
            first, second = periods.popleft(), periods.popleft()
            periods.appendleft((min(first[0], second[0]), max(first[1], second[1])))

    @property
    def duration(self) -> int | None:
        return None if self.start is None or self.end is None else self.end - self.start

    @property
    def too_short(self) -> bool:
        """Whether loss cannot be told from the capture's own edges."""
        return self.duration is not None and self.duration < SHORTEST_WITH_EDGES

    def is_settled(self, fec_set: FecSet) -> bool:
        """Whether no later packet can change what `mark` would say."""
        if fec_set.opened is None or self.end is None:
            return True
        return not self.too_short and self.end - fec_set.opened > ARRIVING

    def mark(self, fec_set: FecSet, *, ended: bool) -> None:
        """Sets `cut` and `capture_suspect`. A capture that goes on has no end to be near."""
        opened = fec_set.opened
        fec_set.capture_suspect = self.wholly_suspect
        if opened is None or self.start is None or self.end is None:
            return
        near_end = ended and self.end - opened <= ARRIVING
        fec_set.cut = not (ended and self.too_short) and (
            opened - self.start <= ARRIVING or near_end
        )

        # A drop before a set's first packet or after its last may have held its missing shreds.
        first, last = opened, fec_set.last_packet or opened
        if fec_set.gap_shreds is not None or fec_set.missing_data != 0:
            first, last = first - ARRIVING, max(last, opened + ARRIVING)
        if any(start <= last and first <= end for start, end in self._suspect):
            fec_set.capture_suspect = True

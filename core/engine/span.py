"""When the capture ran and when it was unreliable: what makes a set `cut` or suspect."""

from collections import deque

from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.settings import ARRIVING
from fecscope.core.units import SECOND

SHORTEST_WITH_EDGES = 2 * SECOND
# Past this many, the two oldest become one that covers both.
MAX_SUSPECT_PERIODS = 256


class Span:
    """`start` and `end` are the lowest and highest time. A step back of the clock starts an era."""

    def __init__(self) -> None:
        self.start: int | None = None
        self.end: int | None = None
        self.wholly_suspect = False
        self._suspect: deque[tuple[int, int]] = deque()
        # The start and end of this era, and the length of those before it.
        self._era: tuple[int, int] | None = None
        self._earlier = 0
        # Once the first era is over: its start, and its last set's serial.
        self._first_era: tuple[int, int] | None = None
        self._serials_before = 0

    @property
    def now(self) -> int | None:
        """The end of this era."""
        return self._era[1] if self._era else None

    def include(self, first: int, last: int) -> None:
        start, end = self._era or (first, last)
        self._era = min(start, first), max(end, last)
        self.start = first if self.start is None else min(self.start, first)
        self.end = max(self.end or 0, last)

    def extend(self, time: int) -> None:
        """A capture that has begun was still running at this time."""
        if self._era and time > self._era[1]:
            self.include(time, time)

    def step_back(self, time: int, last_serial: int) -> None:
        start, end = self._era or (time, time)
        self._first_era = self._first_era or (start, last_serial)
        self._earlier, self._serials_before, self._era = (
            self._earlier + end - start,
            last_serial,
            None,
        )
        self.include(time, time)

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
        return self._earlier + self._era[1] - self._era[0] if self._era else None

    @property
    def too_short(self) -> bool:
        """Whether loss cannot be told from the capture's own edges."""
        duration = self.duration
        return duration is not None and duration < SHORTEST_WITH_EDGES

    def is_settled(self, fec_set: FecSet) -> bool:
        """Whether no later packet can change what `mark` would say."""
        return fec_set.opened is None or not (self.too_short or self._is_near_end(fec_set))

    def mark(self, fec_set: FecSet, *, ended: bool) -> None:
        """Marks a set at an edge, or suspect. A capture that goes on has no end to be near."""
        opened = fec_set.opened
        fec_set.capture_suspect = self.wholly_suspect
        if opened is None or self._era is None:
            return
        start, last_serial = self._first_era or (self._era[0], fec_set.id.serial)
        is_near_start = fec_set.id.serial <= last_serial and opened - start <= ARRIVING
        is_at_edge = is_near_start or (ended and self._is_near_end(fec_set))
        if ended and self.too_short:
            fec_set.cut_cause = "clock" if fec_set.cut_cause == "clock" else None
        elif is_at_edge and fec_set.cut_cause != "clock":
            fec_set.cut_cause = "edge"

        # A drop before a set's first packet or after its last may have held its missing shreds.
        if not self._suspect:
            return
        first, last = opened, fec_set.last_packet or opened
        if fec_set.gap_shreds is not None or fec_set.missing_data != 0:
            first, last = first - ARRIVING, max(last, opened + ARRIVING)
        if any(start <= last and first <= end for start, end in self._suspect):
            fec_set.capture_suspect = True

    def _is_near_end(self, fec_set: FecSet) -> bool:
        is_of_this_era = self._era is not None and fec_set.id.serial > self._serials_before
        return is_of_this_era and (self.now or 0) - (fec_set.opened or 0) <= ARRIVING

"""The running figures over time, from the last seconds to the last weeks."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from operator import itemgetter
from typing import NamedTuple

from fecscope.core.incidents.incident import Figure, Incident
from fecscope.core.incidents.verdict import Vitals
from fecscope.core.times import HOUR, MINUTE
from fecscope.core.units import SECOND

SPANS = (MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, 24 * HOUR, 7 * 24 * HOUR)

# Two hours of readings, and a month of minutes.
MAX_READINGS, MAX_MINUTES = 14_400, 44_640
# A reading stands for the time before it, but for no more than this.
_READING_COVERS = SECOND

# Rate, loss, wait and margin, as in `Vitals`.
Values = tuple[float | None, ...]
UNKNOWN: Values = (None,) * len(Vitals._fields)
_time = itemgetter(0)


class TrendPoint(NamedTuple):
    """The means of one stretch of time, and the rank of the worst incident in it."""

    start: int
    values: Values
    rank: int | None


class Trend:
    def __init__(self) -> None:
        self.revision = 0
        self._readings: list[tuple[int, Values, Values]] = []
        # By the minute's end, as a reading is.
        self._minutes: list[tuple[int, Values]] = []

    def extend(self, readings: Iterable[tuple[int, Vitals]]) -> None:
        kept = self._readings
        for time, vitals in readings:
            if kept and time <= kept[-1][0]:
                continue
            if kept and (begun := time // MINUTE * MINUTE) > kept[-1][0]:
                end = min(begun, (kept[-1][0] // MINUTE + 1) * MINUTE)
                minute = kept[bisect_left(kept, end - MINUTE, key=_time) :]
                self.add_minutes([(end, _means(minute))])
            values, usual = zip(*((each.value, each.usual) for each in vitals), strict=True)
            kept.append((time, values, usual))
            self.revision += 1
        del kept[:-MAX_READINGS]

    def add_minutes(self, minutes: Iterable[tuple[int, Values]]) -> None:
        """Each by its end. Those of a history may come at any time."""
        self._minutes = sorted((dict(self._minutes) | dict(minutes)).items())[-MAX_MINUTES:]
        self.revision += 1

    @property
    def extent(self) -> tuple[int, int] | None:
        """The first and the last instant with figures."""
        times = [each[0] for each in self._readings[:1] + self._readings[-1:]]
        if self._minutes:
            first, last = self._minutes[0][0], self._minutes[-1][0]
            if not times:
                return first - MINUTE, last
            times += [first - MINUTE] * (first <= times[0]) + [last] * (last - MINUTE > times[-1])
        return (min(times), max(times)) if times else None

    @property
    def latest(self) -> Vitals:
        return _vitals(*self._readings[-1][1:]) if self._readings else Vitals()

    def vitals_at(self, time: int) -> Vitals:
        readings, minutes = self._readings, self._minutes
        if place := bisect_right(readings, time, key=_time):
            return _vitals(*readings[place - 1][1:])
        place = bisect_left(minutes, time, key=_time)
        known = place < len(minutes) and minutes[place][0] - time <= MINUTE
        if known and (not readings or minutes[place][0] < readings[0][0]):
            return _vitals(minutes[place][1], UNKNOWN)
        return Vitals()

    def columns(
        self, start: int, end: int, count: int, incidents: Iterable[Incident]
    ) -> list[TrendPoint]:
        """They lie on a fixed grid of time, or each redraw would reshuffle them."""
        step = max(1, -(-(end - start) // count))
        first = -(-end // step) - count
        ranks: list[int | None] = [None] * count
        newest = (self.extent or (0, end))[1]
        for incident in incidents:
            until = newest if incident.end is None else incident.end
            low, high = incident.start // step - first, until // step - first + 1
            if high > 0 and low < count:
                rank = incident.rank
                for place in range(max(0, low), min(count, high)):
                    ranks[place] = max(rank, ranks[place] or 0)
        return [
            TrendPoint((first + place) * step, self._within((first + place) * step, step), rank)
            for place, rank in enumerate(ranks)
        ]

    def _within(self, start: int, step: int) -> Values:
        readings, end = self._readings, start + step
        has_readings = bool(readings) and end > readings[0][0] - _READING_COVERS
        in_minutes = step >= MINUTE and self._minutes and start < self._minutes[-1][0]
        series: Sequence[tuple[int, Values] | tuple[int, Values, Values]] = readings
        covers = _READING_COVERS
        if in_minutes or not has_readings:
            series, covers = self._minutes, MINUTE
            if readings and step < MINUTE and start // MINUTE >= readings[0][0] // MINUTE:
                return UNKNOWN
        low, high = bisect_right(series, start, key=_time), bisect_right(series, end, key=_time)
        if low == high and high < len(series) and series[high][0] - end < covers:
            high += 1
        return _means(series[low:high])


def is_unusual(figure: Figure) -> bool:
    """Whether it is far enough from its usual value to be what an incident is about."""
    value, usual = figure.value, figure.usual
    if value is None or usual is None:
        return False
    return abs(value - usual) > max(abs(value), abs(usual)) / 4


def _means(entries: Sequence[tuple[int, Values] | tuple[int, Values, Values]]) -> Values:
    if len(entries) < 2:
        return entries[0][1] if entries else UNKNOWN
    columns = zip(*map(itemgetter(1), entries), strict=True)
    known = ([value for value in column if value is not None] for column in columns)
    return tuple(sum(values) / len(values) if values else None for values in known)


def _vitals(values: Values, usual: Values) -> Vitals:
    figures = zip(Vitals(), values, usual, strict=True)
    return Vitals(*(each._replace(value=now, usual=then) for each, now, then in figures))

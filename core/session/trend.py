"""Wait and margin over the recent past, for sparklines."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from operator import is_not, itemgetter
from typing import Any

from fecscope.core.analysis.distribution import percentile
from fecscope.core.analysis.set_summary import SetSummary
from fecscope.core.units import SECOND

WINDOW = 60 * SECOND
# A growing window starts this wide, so that its first columns are not each a single set.
_NARROWEST_GROWING = 10 * SECOND
# A column's time is rounded up to this many binary digits, so that it seldom changes.
_STEP_BITS = 3

# A set that counts: when it opened, its wait, spare and margin, the sets that it stands for, and
# those of them that were never recovered.
Point = tuple[int | None, int | None, float | None, int | None, int, int]
_opened, _wait, _spare, _margin, _sets, _never = map(itemgetter, range(6))


@dataclass(frozen=True, slots=True)
class Column:
    """The worst of the sets that opened in one stretch of time. `spare` is margin over m."""

    wait: int | None
    spare: float | None
    never: bool


@dataclass(frozen=True, slots=True)
class Trend:
    """Over the sets that count: not stray, not cut, and no longer arriving."""

    columns: list[Column | None]
    span: int | None
    sets: int
    never: int
    p50: int | None
    p99: int | None
    least_margin: int | None


def points_of(rows: Iterable[SetSummary], now: int | None) -> list[Point]:
    return [
        (
            row.opened,
            row.wait,
            None
            if row.margin_without_repair is None
            else row.margin_without_repair / (row.m or row.k or 1),
            row.margin_without_repair,
            row.weight,
            row.weight * row.never_recovered,
        )
        for row in rows
        if not row.is_arriving(now) and row.counts
    ]


def trend_of(points: list[Point], now: int | None, width: int) -> Trend:
    """With no times, or with fewer sets than columns, each column is a run of sets instead."""
    times, count, span = sorted(_known(_opened, points)), len(points), None
    if times and len(times) == count:
        span = (times[-1] if now is None else now) - times[0]
    if span is None or (now is None and count <= width):
        starts = [-(-place * count // max(1, min(width, count))) for place in range(1, width)]
    else:
        # Columns lie on a fixed grid of time, or each redraw would reshuffle their sets.
        step = max(span + 1, _NARROWEST_GROWING if now else 1) // max(1, width - 1) + 1
        shift = max(0, step.bit_length() - _STEP_BITS) if now else 0
        step = -(-step >> shift) << shift
        first = max(times[0] // step, (times[0] + span) // step - width + 1)
        starts = [bisect_left(times, (first + place) * step) for place in range(1, width)]
        points = sorted(points, key=_opened)
    waits = sorted(_known(_wait, points))
    return Trend(
        columns=[_column(points[start:stop]) for start, stop in pairwise([0, *starts, count])],
        span=span,
        sets=sum(map(_sets, points)),
        never=sum(map(_never, points)),
        p50=percentile(waits, 50),
        p99=percentile(waits, 99),
        least_margin=min(_known(_margin, points), default=None),
    )


def _known(field: Callable[[Point], Any], points: list[Point]) -> Iterable[Any]:
    return filter(partial(is_not, None), map(field, points))


def _column(points: list[Point]) -> Column | None:
    if not points:
        return None
    return Column(
        wait=max(_known(_wait, points), default=None),
        spare=min(_known(_spare, points), default=None),
        never=any(map(_never, points)),
    )

"""Wait and margin over the recent past, for sparklines."""

from collections.abc import Iterable
from dataclasses import dataclass

from fecscope.core.analysis.distribution import percentile
from fecscope.core.units import SECOND
from fecscope.core.view.row import Row

WINDOW = 60 * SECOND
# A growing window starts this wide, so that its first columns are not each a single set.
_NARROWEST_GROWING = 10 * SECOND


@dataclass(slots=True)
class Column:
    """The worst of the sets that opened in one stretch of time. `spare` is margin over m."""

    wait: int | None = None
    spare: float | None = None
    never: bool = False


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


def trend_of(rows: Iterable[Row], now: int | None, width: int) -> Trend:
    """With no times, or with fewer sets than columns, each column is a run of sets instead."""
    counted = [row for row in rows if not (row.stray or row.cut or row.is_arriving(now))]
    times = [row.opened for row in counted if row.opened is not None]
    span = None
    if times and len(times) == len(counted):
        start, end = min(times), max(times) if now is None else now
        span = end - start
    if span is None or (now is None and len(counted) <= width):
        places = [n * min(width, len(counted)) // len(counted) for n in range(len(counted))]
    else:
        # Columns lie on a fixed grid of time, or each redraw would reshuffle their sets.
        step = max(span + 1, _NARROWEST_GROWING if now else 1) // max(1, width - 1) + 1
        step = 1 << (step - 1).bit_length() if now else step
        first = max(start // step, end // step - width + 1)
        places = [max(0, min(width - 1, time // step - first)) for time in times]

    columns: list[Column | None] = [None] * width
    for place, row in zip(places, counted, strict=True):
        column = columns[place] = columns[place] or Column()
        column.never |= row.never_recovered
        if row.wait is not None:
            column.wait = max(row.wait, column.wait or 0)
        if row.margin is not None:
            spare = row.margin / (row.m or row.k or 1)
            column.spare = spare if column.spare is None else min(spare, column.spare)
    waits = sorted(row.wait for row in counted if row.wait is not None)
    return Trend(
        columns=columns,
        span=span,
        sets=sum(row.weight for row in counted),
        never=sum(row.weight for row in counted if row.never_recovered),
        p50=percentile(waits, 50),
        p99=percentile(waits, 99),
        least_margin=min((row.margin for row in counted if row.margin is not None), default=None),
    )

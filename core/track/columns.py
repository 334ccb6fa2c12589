"""Arrivals packed as columns. One that holds a single value, as most do, is kept as that value."""

from typing import Any

from fecscope.core.observation import Path
from fecscope.core.track.tally import Arrival

Columns = list[tuple[Any, ...]]


def to_columns(arrivals: list[Arrival]) -> Columns:
    if not arrivals:
        return []
    times, symbols, paths, repairs, valids = zip(*arrivals, strict=True)
    rest = (symbols, repairs, valids, *zip(*paths, strict=True))
    return [times, *(each[:1] if each.count(each[0]) == len(each) else each for each in rest)]


def from_columns(columns: Columns) -> list[Arrival]:
    if not columns:
        return []
    count = len(columns[0])
    times, symbols, repairs, valids, *path = (each * (count // len(each)) for each in columns)
    return list(zip(times, symbols, map(Path, *path), repairs, valids, strict=True))

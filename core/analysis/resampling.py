"""How far a figure could be off by chance, found by drawing leader turns anew.

One leader's sets share its distance and its loss, so they are not independent: a turn of four
slots is drawn whole or not at all. The seed is fixed, so the same sets give the same interval.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import ceil, inf, sqrt
from statistics import NormalDist
from typing import Any, TypeAlias

from fecscope.core.analysis.distribution import rank
from fecscope.core.analysis.splits import MAX_PERIODS
from fecscope.core.arrays import Column, np
from fecscope.core.batch import NO_TIME
from fecscope.core.units import SECOND

RecordArray: TypeAlias = np.ndarray[Any, np.dtype[np.void]]
Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]

# The least and the greatest of five hold their median 94 times in 100. Fewer cannot tell.
ENOUGH_TURNS = 5
TOO_LITTLE = "too little data to tell"
DRAWS = 2000
_SEED = 1
_SHORTEST_PERIOD = 2 * SECOND
# Past this many turns, neighbours are drawn together.
_MAX_BLOCKS = 500
# A draw's percentile is one of these ranks around the estimate's, which are dense near it.
_RANK_OFFSETS = np.sinh(np.linspace(-7, 7, 301)) / np.sinh(7)


@dataclass(frozen=True)
class Estimate:
    """A figure, and what it was in each draw. There are no draws if too few `turns` had it."""

    value: float | None
    turns: int = 0
    draws: Floats | None = None
    confidence: float = 0.95
    bounds: tuple[float, float] = (-inf, inf)

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        """Widened by Student's t, as a few turns vary less than all that might have come."""
        if self.draws is None or self.value is None:
            return None
        tail = (1 - self.confidence) / 2
        free, z = self.turns - 1, -NormalDist().inv_cdf(tail)
        t = z + (z**3 + z) / (4 * free) + (5 * z**5 + 16 * z**3 + 3 * z) / (96 * free**2)
        ends = np.nanquantile(self.draws, (tail, 1 - tail), method="nearest")
        widened = self.value + (ends - self.value) * t / z * sqrt(self.turns / free)
        low, high = np.clip(widened, *self.bounds)
        return float(low), float(high)

    @property
    def sign(self) -> int | None:
        """1 or -1 if the whole interval is on that side of zero, 0 if not, None with none."""
        if self.interval is None:
            return None
        return (self.interval[0] > 0) - (self.interval[1] < 0)

    def __sub__(self, other: "Estimate") -> "Estimate":
        """Of one `Resampler`, so that what the two have in common cancels in each draw."""
        if self.value is None or other.value is None:
            return Estimate(None)
        draws = None if self.draws is None or other.draws is None else self.draws - other.draws
        turns = min(self.turns, other.turns)
        return Estimate(self.value - other.value, turns, draws, self.confidence)


class Resampler:
    """Each of `sides` has the turn of each of its rows. Each side keeps its size in a draw."""

    def __init__(self, *sides: Column, confidence: float = 0.95) -> None:
        self._confidence = confidence
        self._turns = np.unique(np.concatenate(sides))
        self._step = max(1, ceil(len(self._turns) / _MAX_BLOCKS))
        self._count = ceil(len(self._turns) / self._step)
        seen_by = np.zeros(self._count, np.int64)
        for place, turns in enumerate(sides):
            seen_by[self._blocks(turns)] |= 1 << place
        random = np.random.default_rng(_SEED)
        self._times_drawn = np.zeros((DRAWS, self._count))
        for kind in np.unique(seen_by):
            size = np.count_nonzero(alike := seen_by == kind)
            self._times_drawn[:, alike] = random.multinomial(size, [1 / size] * size, DRAWS)

    def _blocks(self, turns: Column) -> Column:
        return np.searchsorted(self._turns, turns) // self._step

    def ratio(self, turns: Column, parts: Any, wholes: Any, most: float = 1) -> Estimate:
        """The sum of `parts` over that of `wholes`, which are columns beside `turns`."""
        blocks = self._blocks(turns)
        part, whole = (np.bincount(blocks, each, self._count) for each in (parts, wholes))
        if not (present := int(np.count_nonzero(whole))):
            return Estimate(None)
        draws = None
        if present >= ENOUGH_TURNS:
            with np.errstate(invalid="ignore"):
                draws = (self._times_drawn @ part) / (self._times_drawn @ whole)
        return Estimate(
            float(part.sum() / whole.sum()), present, draws, self._confidence, (0, most)
        )

    def percentile(
        self, turns: Column, values: Column, percent: int, weights: Column | None = None
    ) -> Estimate:
        """Nearest rank. A tail takes more turns, since one leader's sets may make all of it."""
        if not len(values):
            return Estimate(None)
        order = np.argsort(values)
        values, blocks = values[order], self._blocks(turns)[order]
        weights = np.ones_like(values) if weights is None else weights[order]
        so_far = np.cumsum(weights)
        total, present = int(so_far[-1]), len(np.unique(blocks))
        value = int(values[np.searchsorted(so_far, rank(percent, total))])
        if present * min(percent, 100 - percent) < ENOUGH_TURNS * 50:
            return Estimate(value, present)

        ranks = np.clip(np.ceil((percent / 100 + _RANK_OFFSETS) * total), 1, total)
        steps = np.unique(values[np.searchsorted(so_far, ranks)])
        cells = blocks * len(steps) + np.searchsorted(steps, values)
        counts = np.bincount(cells, weights, self._count * len(steps)).reshape(self._count, -1)
        within = self._times_drawn @ counts.cumsum(axis=1)
        reached = (within * 100 >= within[:, -1:] * percent).argmax(axis=1)
        draws = np.where(within[:, -1] > 0, steps[reached], np.nan)
        return Estimate(value, present, draws, self._confidence, (values[0], values[-1]))


class TurnSample:
    """Rows with a `turn` field. Past `max_bytes`, only those of `one_in` so many turns stay.

    The choice depends on a turn's number alone, so two samples keep the same ones.
    """

    def __init__(self, empty: RecordArray, max_bytes: int) -> None:
        self.one_in = 1
        self._max_bytes = max_bytes
        self.replace(empty)

    def replace(self, rows: RecordArray) -> None:
        self._chunks, self._bytes = [rows], rows.nbytes

    def fit(self, row_bytes: int) -> None:
        """Thins the rows until they would fit at that size."""
        while len(self.rows()) * row_bytes > self._max_bytes:
            self.thin(2 * self.one_in)

    def add(self, rows: RecordArray) -> None:
        self._chunks.append(kept := self._kept(rows))
        self._bytes += kept.nbytes
        if self._bytes > self._max_bytes:
            self.fit(rows.itemsize)

    def thin(self, one_in: int) -> None:
        self.one_in = one_in
        self.replace(self._kept(self.rows()))

    def rows(self) -> RecordArray:
        if len(self._chunks) > 1:
            self._chunks = [np.concatenate(self._chunks)]
        return self._chunks[0]

    def _kept(self, rows: RecordArray) -> RecordArray:
        if self.one_in == 1:
            return rows
        # Multiples of the golden ratio spread evenly, and keep step with no rota of leaders.
        spread = rows["turn"].astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        kept: RecordArray = rows[spread < np.uint64(2**64 // self.one_in)]
        return kept


def percentile_of(values: Column, percent: int) -> int | None:
    return int(np.sort(values)[rank(percent, len(values)) - 1]) if len(values) else None


def grouped(rows: RecordArray, keys: Column) -> Iterator[tuple[int, RecordArray]]:
    """The rows of each key, in order."""
    order = np.argsort(keys, kind="stable")
    found, starts = np.unique(keys[order], return_index=True)
    for key, places in zip(found.tolist(), np.split(order, starts[1:]), strict=False):
        yield key, rows[places]


def periods_of(rows: RecordArray) -> tuple[int, list[tuple[int, RecordArray]]]:
    """A length, and by their `time` the start and the rows of each period, even an empty one."""
    rows, length = rows[rows["time"] != NO_TIME], _SHORTEST_PERIOD
    if not len(rows):
        return length, []
    first, last = int(rows["time"].min()), int(rows["time"].max())
    while last // length - first // length >= MAX_PERIODS:
        length *= 2
    parts = dict(grouped(rows, rows["time"] // length))
    numbers = range(first // length, last // length + 1)
    return length, [(number * length, parts.get(number, rows[:0])) for number in numbers]

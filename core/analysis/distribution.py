"""Nearest-rank percentiles of integers, in bounded memory."""

import sys
from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate, repeat
from math import ceil

from fecscope.core.arrays import Column, np

# Nearly four hours of mainnet. Past it values keep their top bits, so an answer is low by under 1%.
MAX_EXACT = 1_000_000
# For an analysis that keeps many distributions at once: on an endless input, and on a file.
ENDLESS_EXACT, ALWAYS_EXACT = 20_000, sys.maxsize
_KEPT_BITS = 8
RELATIVE_ERROR = 2 ** (1 - _KEPT_BITS)


def exact_limit(*, endless: bool) -> int:
    return ENDLESS_EXACT if endless else ALWAYS_EXACT


def rank(percent: float, count: int) -> int:
    """The nearest rank, from 1. In fractions, since 0.07 * 100 rounds up to 8 in floats."""
    return max(1, ceil(Fraction(str(percent)) * count / 100))


def percentile(ascending: Sequence[int], percent: float) -> int | None:
    return ascending[rank(percent, len(ascending)) - 1] if ascending else None


def _coarse(value: int) -> int:
    shift = max(0, value.bit_length() - _KEPT_BITS)
    return value >> shift << shift


class Distribution:
    def __init__(self, max_exact: int = MAX_EXACT) -> None:
        self.count = 0
        self.maximum: int | None = None
        self._max_exact = max_exact
        self._values = array("q")
        self._buckets: Counter[int] = Counter()
        self._cumulative: tuple[Sequence[int], Sequence[int]] | None = None

    @property
    def exact(self) -> bool:
        return not self._buckets

    def add(self, value: int, times: int = 1) -> None:
        if not times:
            return
        self.count += times
        if self.maximum is None or value > self.maximum:
            self.maximum = value
        self._cumulative = None
        if self.count > self._max_exact:
            self._coarsen()
            self._buckets[_coarse(value)] += times
        elif times == 1:
            self._values.append(value)
        else:
            self._values.extend(repeat(value, times))

    def extend(self, values: Column) -> None:
        if not len(values):
            return
        self.count += len(values)
        highest = int(values.max())
        self.maximum = highest if self.maximum is None else max(self.maximum, highest)
        self._cumulative = None
        if self.count > self._max_exact:
            self._coarsen()
            shifts = np.maximum(0, np.frexp(values)[1] - _KEPT_BITS)
            coarse, counts = np.unique(values >> shifts << shifts, return_counts=True)
            self._buckets.update(dict(zip(coarse.tolist(), counts.tolist(), strict=True)))
        else:
            self._values.frombytes(values.tobytes())

    def merge(self, other: "Distribution") -> None:
        if other.maximum is None:
            return
        self.count += other.count
        self.maximum = other.maximum if self.maximum is None else max(self.maximum, other.maximum)
        self._cumulative = None
        self._values.extend(other._values)
        self._buckets.update(other._buckets)
        if self._buckets or self.count > self._max_exact:
            self._max_exact = 0
            self._coarsen()

    def _coarsen(self) -> None:
        if self._values:
            self._buckets.update(map(_coarse, self._values))
            del self._values[:]

    def percentile(self, percent: float) -> int | None:
        return self.at_rank(rank(percent, self.count))

    def at_rank(self, place: int) -> int | None:
        """The value with `place - 1` below it, or None if there are not that many."""
        values, counts = self._ascending()
        return values[bisect_left(counts, place)] if place <= self.count else None

    def count_within(self, limit: int) -> int:
        """How many values are at most `limit`."""
        values, counts = self._ascending()
        place = bisect_right(values, limit)
        return counts[place - 1] if place else 0

    def _ascending(self) -> tuple[Sequence[int], Sequence[int]]:
        """The values in order, and how many there are up to and with each."""
        if self._cumulative is None:
            if self.exact:
                self._values = array("q", np.sort(self._values).tobytes())
                self._cumulative = self._values, range(1, self.count + 1)
            else:
                values = sorted(self._buckets)
                self._cumulative = values, list(accumulate(self._buckets[v] for v in values))
        return self._cumulative


class PairedMean:
    """The mean of a second figure over the values up to any limit.

    It grows until its owner calls `coarsen`, and from then on buckets values as above.
    """

    def __init__(self) -> None:
        self._exact = True
        self._values, self._figures = array("q"), array("q")
        self._counts: Counter[int] = Counter()
        self._sums: Counter[int] = Counter()
        self._cumulative: tuple[list[int], list[int], list[int]] | None = None

    def add(self, value: int, figure: int) -> None:
        self._cumulative = None
        self._values.append(value)
        self._figures.append(figure)
        if not self._exact:
            self.coarsen()

    def coarsen(self) -> None:
        for value, figure in zip(map(_coarse, self._values), self._figures, strict=True):
            self._counts[value] += 1
            self._sums[value] += figure
        self._exact, self._cumulative = False, None
        del self._values[:], self._figures[:]

    def within(self, limit: int) -> tuple[int, int | None]:
        """How many values are at most `limit`, and the mean of their figures, rounded down."""
        if self._cumulative is None:
            rows = [(value, count, self._sums[value]) for value, count in self._counts.items()]
            rows = sorted(rows or zip(self._values, repeat(1), self._figures))
            self._cumulative = (
                [row[0] for row in rows],
                [0, *accumulate(row[1] for row in rows)],
                [0, *accumulate(row[2] for row in rows)],
            )
        values, counts, sums = self._cumulative
        place = bisect_right(values, limit)
        return counts[place], sums[place] // counts[place] if place else None

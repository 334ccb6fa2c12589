"""Nearest-rank percentiles of integers, in bounded memory."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from fractions import Fraction
from itertools import accumulate
from math import ceil

# Nearly four hours of mainnet. Past it values keep their top bits, so an answer is low by under 1%.
MAX_EXACT = 1_000_000
_KEPT_BITS = 8
RELATIVE_ERROR = 2 ** (1 - _KEPT_BITS)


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

    def add(self, value: int) -> None:
        self.count += 1
        self.maximum = value if self.maximum is None else max(self.maximum, value)
        self._cumulative = None
        self._values.append(value)
        if self.count > self._max_exact:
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
                self._values = array("q", sorted(self._values))
                self._cumulative = self._values, range(1, self.count + 1)
            else:
                values = sorted(self._buckets)
                self._cumulative = values, list(accumulate(self._buckets[v] for v in values))
        return self._cumulative

"""Agave's stake-weighted shuffle, draw for draw."""

from collections.abc import Iterator, Sequence
from math import isqrt

_LOW_64 = 2**64 - 1


def roll(numbers: Iterator[int], bound: int) -> int:
    """A uniform number below `bound`.

    Which draws are thrown away depends on every bit of `bound`. That is why stakes that are off by
    one lamport give another tree, and not a similar one.
    """
    zone = (bound << 64 - bound.bit_length()) - 1
    while (product := next(numbers) * bound) & _LOW_64 > zone:
        pass
    return product >> 64


class WeightedShuffle:
    """Orders of the places in `weights`, whose sum must fit 64 bits.

    Weights are kept in about sqrt(n) runs and searched in line. With the heaviest first, as stakes
    are, that takes fewer steps of the interpreter than a Fenwick tree.
    """

    def __init__(self, weights: Sequence[int]) -> None:
        weighted = [(weight, place) for place, weight in enumerate(weights) if weight]
        size = isqrt(len(weighted)) + 1
        self._runs = [weighted[at : at + size] for at in range(0, len(weighted), size)]
        self._sums = [sum(weight for weight, _ in run) for run in self._runs]
        self._weightless = [place for place, weight in enumerate(weights) if not weight]

    def order(self, numbers: Iterator[int]) -> Iterator[int]:
        """Every place once, those without weight last. It draws only as far as it is read."""
        runs, sums = [run.copy() for run in self._runs], self._sums.copy()
        remaining = sum(sums)
        while remaining:
            rest, number = roll(numbers, remaining), 0
            while rest >= sums[number]:
                rest -= sums[number]
                number += 1
            run, at = runs[number], 0
            while rest >= run[at][0]:
                rest -= run[at][0]
                at += 1
            weight, place = run.pop(at)
            sums[number] -= weight
            remaining -= weight
            yield place
        weightless = self._weightless.copy()
        while weightless:
            at = roll(numbers, len(weightless))
            yield weightless[at]
            weightless[at] = weightless[-1]
            weightless.pop()

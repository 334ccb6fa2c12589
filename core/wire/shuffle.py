"""Agave's stake-weighted shuffle, draw for draw. PyNaCl and cryptography lack its ChaCha8."""

from collections.abc import Iterator, Sequence
from itertools import chain, count
from math import isqrt

from fecscope.core.arrays import np

_CONSTANTS = b"expand 32-byte k"
_NUMBERS_IN_BLOCK = 8
# Where each of a row's four words moves, so that diagonals become columns, and back.
_LEFT_1, _LEFT_2, _LEFT_3 = [1, 2, 3, 0], [2, 3, 0, 1], [3, 0, 1, 2]


def chacha_numbers(key: bytes, rounds: int, batch: int = 256) -> Iterator[int]:
    """The endless stream for a 32-byte key and a zero nonce, as 64-bit numbers.

    About `batch` of them are made at a time: one large batch costs little more than a small one.
    """
    blocks = batch // _NUMBERS_IN_BLOCK + 1
    return chain.from_iterable(_blocks(key, rounds, first, blocks) for first in count(0, blocks))


def _blocks(key: bytes, rounds: int, first: int, blocks: int) -> list[int]:
    start = np.zeros((16, blocks), "<u4")
    start[:12] = np.frombuffer(_CONSTANTS + key, "<u4")[:, None]
    start[12] = np.arange(first, first + blocks)  # no shuffle reaches the counter's high word
    a, b, c, d = start.reshape(4, 4, blocks).copy()
    for number in range(rounds):
        for far, near in ((16, 12), (8, 7)):
            a += b
            d ^= a
            d = d << far | d >> 32 - far
            c += d
            b ^= c
            b = b << near | b >> 32 - near
        for_b, for_d = (_LEFT_3, _LEFT_1) if number % 2 else (_LEFT_1, _LEFT_3)
        b, c, d = b.take(for_b, 0), c.take(_LEFT_2, 0), d.take(for_d, 0)
    words = np.concatenate((a, b, c, d)) + start
    numbers: list[int] = np.frombuffer(words.T.astype("<u4").tobytes(), "<u8").tolist()
    return numbers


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

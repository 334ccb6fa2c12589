"""The ChaCha stream as Turbine reads it. PyNaCl and cryptography lack the 8-round variant."""

from collections.abc import Iterator
from itertools import chain, count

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

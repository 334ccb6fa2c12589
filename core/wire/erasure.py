"""Solana's Reed-Solomon code over GF(2^8).

Byte by byte, data shard i is the value at i of a polynomial of degree below k, and shard j is its
value at j. Any k shards therefore give the others by Lagrange interpolation, with no matrix to
invert. reedsolo supplies the field; its `RSCodec` is a different code and cannot decode shreds.
numpy multiplies the shards by their weights, or Intel's ISA-L where the host has it.
"""

import ctypes
from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from math import prod
from threading import local
from typing import Any

import reedsolo

from fecscope.core.arrays import Rows, np

_POLYNOMIAL = 0x11D
_ORDER = 255
# More would push everything else out of the processor's cache.
_SHARDS_AT_ONCE = 4
_CACHE_LINE_BYTES, _ISAL_TABLE_BYTES = 64, 32
# A multiplier takes 0.6 MB for 32:32, and 5.5 MB at most.
MAX_MULTIPLIERS = 2

# Copied at once: reedsolo's tables are module globals that any RSCodec overwrites.
_logs, _powers, _ = reedsolo.init_tables(_POLYNOMIAL, 2, 8)
_LOG = np.array(list(_logs), dtype=np.intp)
_LOG[0] = 0  # so that the factor (h XOR h) drops out of a sum of logarithms
# Row i holds the generator's powers from i on: what each bit of a byte turns a weight into. They
# go round three times, so that a sum of three logarithms needs no division.
_TIMES_BIT = np.array([list(_powers)[bit : bit + _ORDER] * 3 for bit in range(8)], dtype=np.uint8)


def _coefficient_logs(known: Sequence[int], wanted: Sequence[int]) -> Any:
    """The logarithm of each known shard's weight in each wanted one, in barycentric form."""
    k, numbers = len(known), np.frombuffer(bytes([*known, *wanted]), dtype=np.uint8)
    differences = _LOG.take(numbers[:k, None] ^ numbers)
    # At a known shard, the product over the other known ones; at a wanted one, over all of them.
    products = np.add.reduce(differences) % _ORDER
    return products[k:] + 2 * _ORDER - products[:k, None] - differences[:, k:]


def _aligned(shape: tuple[int, ...], kind: type[Any]) -> Any:
    size = prod(shape) * np.dtype(kind).itemsize
    room = np.zeros(size + _CACHE_LINE_BYTES, np.uint8)
    start = -room.ctypes.data % _CACHE_LINE_BYTES
    return room[start : start + size].view(kind).reshape(shape)


class NumpyMultiplier:
    """Multiplies k shards by a matrix. Its arrays are aligned, and kept for the next set.

    Row (byte b, shard h) of its table holds b's share of every output, in whole 64-bit words.
    """

    def __init__(self, k: int, count: int, length: int) -> None:
        self._width = width = k | 1  # an odd one spreads a shard's rows over the cache
        words = -(-count // 8)
        by_bit = _aligned((8, width * words), np.uint64)
        table = _aligned((256, width * words), np.uint64)
        self._by_bit = by_bit.view(np.uint8).reshape(8, width, -1)[:, :k, :count]
        # The product is linear in b, so eight XORs fill the table.
        self._fills = [(table[: 1 << b], by_bit[b], table[1 << b : 2 << b]) for b in range(8)]
        self._table = table.reshape(-1, words)

        self._rows = _aligned((k, length), np.uint16)
        self._shard_numbers = np.arange(k, dtype=np.uint16).repeat(length).reshape(k, length)
        self._sums = _aligned((min(k, _SHARDS_AT_ONCE), length, words), np.uint64)
        shares = _aligned(self._sums.shape, np.uint64)
        self._steps = [
            (self._rows[at : at + _SHARDS_AT_ONCE], shares[: k - at], self._sums[: k - at])
            for at in range(0, k, _SHARDS_AT_ONCE)
        ]
        self._total = _aligned((length, words), np.uint64)
        self._outputs: Rows = self._total.view(np.uint8)[:, :count].T

    def multiply(self, logs: Any, shards: Rows) -> Rows:
        self._by_bit[:] = _TIMES_BIT.take(logs, axis=1)
        xor, take, rows = np.bitwise_xor, self._table.take, self._rows
        for lower, share, upper in self._fills:
            xor(lower, share, upper)
        np.multiply(shards, self._width, rows, dtype=np.uint16)
        rows += self._shard_numbers
        # No row is out of range, and checking that would cost a copy.
        take(self._steps[0][0], 0, self._sums, "wrap")
        for some_rows, shares, sums in self._steps[1:]:
            take(some_rows, 0, shares, "wrap")
            xor(sums, shares, sums)
        xor.reduce(self._sums, 0, None, self._total)
        return self._outputs.copy()


class IsalMultiplier:
    """As `NumpyMultiplier`. ISA-L has the same field, and takes a pointer to each row."""

    def __init__(self, k: int, count: int, length: int) -> None:
        self._library: Any = isal()
        self._weights = np.empty((count, k), np.uint8)
        self._tables = _aligned((count, k, _ISAL_TABLE_BYTES), np.uint8)
        self._shards = np.empty((k, length), np.uint8)
        self._outputs = np.empty((count, length), np.uint8)
        tables = self._tables.ctypes
        self._to_expand = k, count, self._weights.ctypes, tables
        self._to_multiply = length, k, count, tables, *map(_pointers, (self._shards, self._outputs))

    def multiply(self, logs: Any, shards: Rows) -> Rows:
        self._weights[:], self._shards[:] = _TIMES_BIT[0].take(logs.T), shards
        self._library.ec_init_tables(*self._to_expand)
        self._library.ec_encode_data(*self._to_multiply)
        return self._outputs.copy()


def _pointers(shards: Rows) -> Any:
    return (ctypes.c_void_p * len(shards))(*(row.ctypes.data for row in shards))


@cache
def isal() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libisal.so.2")
    except OSError:
        return None


class _PerThread(local):
    def __init__(self) -> None:
        self.multiplier = lru_cache(MAX_MULTIPLIERS)(lambda kind, *sizes: kind(*sizes))


_own = _PerThread()


def interpolate(known: Sequence[int], shards: Rows, wanted: Sequence[int]) -> Rows:
    """The shards numbered `wanted`, from exactly k others, numbered `known`.

    Any k shards decode to something: only a root or a signature says that it is right.
    """
    if not wanted:
        return shards[:0]
    kind = IsalMultiplier if isal() else NumpyMultiplier
    multiplier = _own.multiplier(kind, len(known), len(wanted), shards.shape[1])
    decoded: Rows = multiplier.multiply(_coefficient_logs(known, wanted), shards)
    return decoded


def shards_of(pieces: Collection[bytes], length: int) -> Rows:
    """Each is cut to `length`, or padded with zeros."""
    return np.fromiter(pieces, f"S{length}", len(pieces)).view(np.uint8).reshape(-1, length)

"""Solana's Reed-Solomon code over GF(2^8).

Byte by byte, data shard i is the value at i of a polynomial of degree below k, and shard j is its
value at j. Any k shards therefore give the others by Lagrange interpolation, with no matrix to
invert. reedsolo supplies the field; its `RSCodec` is a different code and cannot decode shreds.
"""

from collections.abc import Mapping, Sequence

import reedsolo
from numpy.typing import NDArray

from fecscope.core.arrays import np

_POLYNOMIAL = 0x11D
_ORDER = 255
# More would push everything else out of the processor's cache.
_SHARDS_AT_ONCE = 4

# Copied at once: reedsolo's tables are module globals that any RSCodec overwrites.
_logs, _powers, _ = reedsolo.init_tables(_POLYNOMIAL, 2, 8)
_LOG = np.array(list(_logs), dtype=np.intp)
_LOG[0] = 0  # so that the factor (h XOR h) drops out of a sum of logarithms
# Row i holds the generator's powers from i on: what each bit of a byte turns a weight into. They
# go round three times, so that a sum of three logarithms needs no division.
_TIMES_BIT = np.array([list(_powers)[bit : bit + _ORDER] * 3 for bit in range(8)], dtype=np.uint8)
_SHARD_NUMBERS = np.arange(256, dtype=np.uint16)[:, None]


def _coefficient_logs(known: Sequence[int], wanted: Sequence[int]) -> NDArray[np.intp]:
    """The logarithm of each known shard's weight in each wanted one, in barycentric form."""
    k, numbers = len(known), np.frombuffer(bytes([*known, *wanted]), dtype=np.uint8)
    differences = _LOG.take(numbers[:k, None] ^ numbers)
    # At a known shard, the product over the other known ones; at a wanted one, over all of them.
    products = np.add.reduce(differences) % _ORDER
    logs: NDArray[np.intp] = products[k:] + 2 * _ORDER - products[:k, None] - differences[:, k:]
    return logs


def interpolate(known: Mapping[int, bytes], wanted: Sequence[int]) -> list[bytes]:
    """The shards numbered `wanted`, from exactly k others of equal length.

    Any k shards decode to something: only a root or a signature says that it is right.
    """
    if not wanted:
        return []
    k, count = len(known), len(wanted)
    # Row (byte b, shard h) holds b's share of every output, padded to whole 64-bit words. The
    # product is linear in b, so eight XORs fill it. An odd width spreads the rows over the cache.
    words, width = -(-count // 8), k | 1
    by_bit = np.zeros((8, width, 8 * words), dtype=np.uint8)
    by_bit[:, :k, :count] = _TIMES_BIT.take(_coefficient_logs(list(known), wanted), axis=1)
    table = np.empty((256, width * words), dtype=np.uint64)
    table[0] = 0
    for bit, share in enumerate(by_bit.view(np.uint64).reshape(8, -1)):
        np.bitwise_xor(table[: 1 << bit], share, out=table[1 << bit : 2 << bit])
    shares = table.reshape(256 * width, words)

    rows = np.frombuffer(b"".join(known.values()), dtype=np.uint8).reshape(k, -1).astype(np.uint16)
    rows *= width
    rows += _SHARD_NUMBERS[:k]
    length = rows.shape[1]
    # No row is out of range, and clipping is cheaper than checking.
    sums = shares.take(rows[:_SHARDS_AT_ONCE], axis=0, mode="clip")
    for first in range(_SHARDS_AT_ONCE, k, _SHARDS_AT_ONCE):
        some = sums[: k - first]
        some ^= shares.take(rows[first : first + _SHARDS_AT_ONCE], axis=0, mode="clip")
    total = np.bitwise_xor.reduce(sums)
    outputs = total.view(np.uint8)[:, :count].tobytes("F")
    return [outputs[start : start + length] for start in range(0, len(outputs), length)]

"""Solana's Reed-Solomon code over GF(2^8).

Byte by byte, data shard i is the value at i of a polynomial of degree below k, and shard j is its
value at j. Any k shards therefore give the others by Lagrange interpolation, with no matrix to
invert. reedsolo supplies the field; its `RSCodec` is a different code and cannot decode shreds.
"""

import os
from collections.abc import Mapping, Sequence

# numpy would start a BLAS thread on every core of the host that we watch, and we use none of them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import reedsolo
from numpy.typing import NDArray

_POLYNOMIAL = 0x11D
_ORDER = 255

# Copied at once: reedsolo's tables are module globals that any RSCodec overwrites.
_logs, _powers, _ = reedsolo.init_tables(_POLYNOMIAL, 2, 8)
_LOG = np.array(list(_logs), dtype=np.intp)
_LOG[0] = 0  # so that the factor (h XOR h) drops out of a sum of logarithms
_EXP = np.array(list(_powers), dtype=np.uint8)
_BITS = np.arange(8)[:, None, None]


def _coefficient_logs(known: Sequence[int], wanted: Sequence[int]) -> NDArray[np.intp]:
    """The logarithm of each known shard's weight in each wanted one, in barycentric form."""
    have = np.array(known)[:, None]
    to_wanted = _LOG[have ^ np.array(wanted)]
    between = _LOG[have ^ have.T].sum(axis=1, keepdims=True)
    logs: NDArray[np.intp] = (to_wanted.sum(axis=0) - to_wanted - between) % _ORDER
    return logs


def interpolate(known: Mapping[int, bytes], wanted: Sequence[int]) -> list[bytes]:
    """The shards numbered `wanted`, from exactly k others of equal length.

    Any k shards decode to something: only a root or a signature says that it is right.
    """
    if not wanted:
        return []
    k, count = len(known), len(wanted)
    # Row (byte b, shard h) holds b's share of every output, padded to whole 64-bit words. The
    # product is linear in b, and bit i is the generator to the power i, so eight XORs fill it.
    width = -(-count // 8) * 8
    by_bit = np.zeros((8, k, width), dtype=np.uint8)
    by_bit[:, :, :count] = _EXP[_coefficient_logs(list(known), wanted) + _BITS]
    table = np.empty((256, k, width // 8), dtype=np.uint64)
    table[0] = 0
    for bit, share in enumerate(by_bit.view(np.uint64)):
        np.bitwise_xor(table[: 1 << bit], share, out=table[1 << bit : 2 << bit])

    rows = np.frombuffer(b"".join(known.values()), dtype=np.uint8).reshape(k, -1).astype(np.intp)
    rows *= k
    rows += np.arange(k)[:, None]
    shares = table.reshape(256 * k, -1).take(rows, axis=0)
    outputs = np.bitwise_xor.reduce(shares, axis=0).view(np.uint8)[:, :count].T.tobytes()
    length = rows.shape[1]
    return [outputs[start : start + length] for start in range(0, len(outputs), length)]

"""numpy, and the few ways in which columns are made with it."""

import os
from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import count
from typing import Any, Protocol, TypeAlias, TypeVar

# numpy would start a BLAS thread on every core of the host that we watch, and we use none of them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

__all__ = [
    "Column", "Mask", "Objects", "Rows", "chosen", "column", "distinct", "distinct_objects",
    "distinct_rows", "identities", "leading", "np", "objects", "pieces",
]  # fmt: skip

Column: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]
Mask: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]
Objects: TypeAlias = np.ndarray[Any, np.dtype[np.object_]]
# A table of bytes.
Rows: TypeAlias = np.ndarray[Any, np.dtype[np.uint8]]


class _Indexed(Protocol):
    def __len__(self) -> int: ...

    def __getitem__(self, places: Column, /) -> Any: ...


Values = TypeVar("Values", bound=_Indexed)

# Odd numbers with no pattern, one for each word of a row.
_MIXERS = np.array([pow(3, 40 + word, 2**63) for word in range(16)], np.uint64)
_HASH_BITS = 17


def column(numbers: Sequence[Any]) -> Column:
    return np.array(numbers, dtype=np.int64)


def objects(items: Collection[Any]) -> Objects:
    """One cell for each item, also if it is a tuple or bytes."""
    return np.fromiter(items, object, len(items))


def pieces(buffer: bytes | memoryview, offsets: Column, size: int) -> Any:
    """The `size` bytes at each offset."""
    windows = np.ndarray((len(buffer) - size + 1,), f"V{size}", buffer, strides=(1,))
    return windows[offsets]


def leading(holds: Mask) -> int:
    """How many are true before the first that is not."""
    return len(holds) if holds.all() else int(holds.argmin())


def distinct(keys: Iterable[Hashable]) -> tuple[Column, Column]:
    """The place of the first key of each value, and for each key which of those it equals."""
    return _numbered(_firsts(keys))


def distinct_rows(rows: np.ndarray[Any, Any]) -> tuple[Column, Column]:
    """As `distinct`, for rows of up to 16 64-bit words. It makes no object for each."""
    words = rows.view(np.uint64)
    width = words.shape[1]
    hashes = (words @ _MIXERS[:width] >> np.uint64(64 - _HASH_BITS)).view(np.int64)
    first_of_hash = np.empty(2**_HASH_BITS, np.int32)
    first_of_hash[hashes[::-1]] = np.arange(len(words))[::-1]
    firsts = first_of_hash[hashes].astype(np.int64)
    # Where rows only share a hash, as a sender can arrange, a dictionary tells them apart.
    (unequal,) = (words != words.take(firsts, 0)).ravel().nonzero()
    if len(unequal):
        (others,) = np.bincount(unequal // width).nonzero()
        firsts[others] = others[_firsts(words[others].view(f"V{8 * width}").ravel().tolist())]
    return _numbered(firsts)


def distinct_objects(items: Objects) -> tuple[Column, Column]:
    """As `distinct`, by identity."""
    return distinct_rows(identities(items)[:, None])


def identities(items: Objects) -> Column:
    """The `id` of each: the bytes of such a column are its objects' addresses."""
    return np.frombuffer(items.tobytes(), np.intp).astype(np.int64, copy=False)


def _firsts(keys: Iterable[Hashable]) -> Column:
    place_of: dict[Hashable, int] = {}
    return np.fromiter(map(place_of.setdefault, keys, count()), np.int64)


def _numbered(firsts: Column) -> tuple[Column, Column]:
    is_first = firsts == np.arange(len(firsts))
    return is_first.nonzero()[0], is_first.cumsum()[firsts] - 1


def chosen(values: Values, places: Column) -> Values:
    """The values at some rising places. Where those are all, nothing is copied."""
    return values if len(places) == len(values) else values[places]

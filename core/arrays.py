"""numpy, and the few ways in which columns are made with it."""

import os
from collections.abc import Collection, Hashable, Iterable, Sequence
from itertools import count
from typing import Any, TypeAlias, TypeVar

# numpy would start a BLAS thread on every core of the host that we watch, and we use none of them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

__all__ = ["Column", "Mask", "Objects", "chosen", "column", "distinct", "leading", "np", "objects"]

Column: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]
Mask: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]
Objects: TypeAlias = np.ndarray[Any, np.dtype[np.object_]]
Array = TypeVar("Array", bound=np.ndarray[Any, Any])


def column(numbers: Sequence[Any]) -> Column:
    return np.array(numbers, dtype=np.int64)


def objects(items: Collection[Any]) -> Objects:
    """One cell for each item, also if it is a tuple or bytes."""
    return np.fromiter(items, object, len(items))


def leading(holds: Mask) -> int:
    """How many are true before the first that is not."""
    return len(holds) if holds.all() else int(holds.argmin())


def distinct(keys: Iterable[Hashable]) -> tuple[list[int], Column]:
    """The place of the first key of each value, and for each key which of those it equals."""
    place_of: dict[Hashable, int] = {}
    firsts = np.fromiter(map(place_of.setdefault, keys, count()), np.int64)
    places, numbers = list(place_of.values()), np.empty(len(firsts), np.int64)
    numbers[places] = np.arange(len(places))
    return places, numbers[firsts]


def chosen(values: Array, places: Column) -> Array:
    """The values at some rising places. Where those are all, nothing is copied."""
    return values if len(places) == len(values) else values[places]  # type: ignore[return-value]

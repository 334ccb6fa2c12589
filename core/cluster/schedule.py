"""A leader schedule, and the shapes that it has in JSON."""

from array import array
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from fecscope.core.cluster.slot_numbers import is_slot
from fecscope.core.errors import InputError
from fecscope.core.wire.keys import parse_key

# A schedule names a few thousand keys, each many times.
_parse_key = lru_cache(maxsize=8192)(parse_key)


class Schedule:
    """Gives a slot's leader, or None. An epoch takes 7 MB."""

    def __init__(self, leaders: Mapping[int, bytes]) -> None:
        slots = sorted(leaders)
        self._slots = array("Q", slots)
        self._keys = list(map(leaders.__getitem__, slots))

    def __call__(self, slot: int) -> bytes | None:
        place = bisect_right(self._slots, slot) - 1
        return self._keys[place] if place >= 0 and self._slots[place] == slot else None


def key_in(value: object) -> bytes:
    return _parse_key(value if isinstance(value, str) else str(value))


def by_offset(result: Any) -> Iterator[tuple[int, bytes]]:
    """Each offset and leader in a result of getLeaderSchedule or of getSlotLeaders."""
    if isinstance(result, list):
        yield from enumerate(map(key_in, result))
        return
    if not isinstance(result, dict):
        raise InputError("it is not a leader schedule")
    for name, offsets in result.items():
        key = key_in(name)
        if not isinstance(offsets, list) or not all(map(is_slot, offsets)):
            raise InputError(f"the slots of {name} are not a list of whole numbers")
        for offset in offsets:
            yield offset, key

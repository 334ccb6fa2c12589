"""A leader schedule and its slot numbers, as servers send them and as people write them."""

import re
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, TypeGuard

from fecscope.core.errors import InputError
from fecscope.core.wire.keys import parse_key

_SLOT = re.compile(r"([0-9]{1,20}|[0-9]{1,3}(?:[,_' \xa0\u202f][0-9]{3}){1,6})(?:[.,]0{1,2})?")
_EXPONENT_SLOT = re.compile(r"([1-9])[.,]([0-9]{1,18})[Ee]\+?([0-9]{1,2})")
_DOTTED_SLOT = re.compile(r"([0-9]{1,3}(?:\.[0-9]{3}){2,6})")


def is_slot(value: object) -> TypeGuard[int]:
    return type(value) is int and 0 <= value < 2**64


def parse_slot(text: str) -> int:
    """A slot as people write it, also with its thousands apart, as explorers show it."""
    match = _SLOT.fullmatch(text.strip()) or _DOTTED_SLOT.fullmatch(text.strip())
    if match and is_slot(slot := int(re.sub("[^0-9]", "", match[1]))):
        return slot
    exact = _EXPONENT_SLOT.fullmatch(text.strip())
    if exact and len(exact[2]) == int(exact[3]):  # with fewer digits, a spreadsheet has rounded it
        return int(exact[1] + exact[2])
    raise InputError(f"{text[:60]!r} is not a slot number")


def parse_slots(text: str) -> range:
    """`SLOT`, or `FIRST-LAST`."""
    first, dash, last = text.replace("–", "-").replace("..", "-").partition("-")
    if dash and not (first and last):
        raise InputError(f"{text[:60]!r} is neither a slot nor FIRST-LAST")
    slots = range(parse_slot(first), parse_slot(last or first) + 1)
    if not slots:
        raise InputError(f"the range {text[:60]} runs backwards: give both numbers in full")
    return slots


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

"""Slot numbers as servers send them and as people write them."""

import re
from typing import TypeGuard

from fecscope.core.errors import InputError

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

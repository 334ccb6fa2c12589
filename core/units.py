"""Durations, sizes, shares, shapes, slots and number lists, as people type and read them."""

import re
from collections.abc import Iterable
from decimal import Decimal

from fecscope.core.errors import InputError

MICROSECOND = 1_000
MILLISECOND = 1_000_000
SECOND = 1_000_000_000

NANOSECONDS_IN = {
    "ns": 1,
    "us": MICROSECOND,
    "µs": MICROSECOND,
    "μs": MICROSECOND,
    "ms": MILLISECOND,
    "s": SECOND,
    "sec": SECOND,
    "m": 60 * SECOND,
    "min": 60 * SECOND,
    "h": 3600 * SECOND,
}
# Of the times in header rows.
TIME_UNITS = {"s": SECOND, "ms": MILLISECOND, "us": MICROSECOND, "ns": 1}
_BYTES_IN = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}
_QUANTITY = re.compile(r"\s*([0-9]{1,19}(?:\.[0-9]{0,19})?|\.[0-9]{1,19})\s*(\S*)\s*")
_SHARE = re.compile(
    r"\s*((?:[0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})(?:e[-+]?[0-9]{1,3})?)\s*(%?)\s*"
)
_SHAPE = re.compile(r"\s*([0-9]{1,9})\s*:\s*([0-9]{1,9})\s*")
_SLOT = re.compile(r"([0-9]{1,20}|[0-9]{1,3}(?:[,_' \xa0\u202f][0-9]{3}){1,6})(?:[.,]0{1,2})?")
_EXPONENT_SLOT = re.compile(r"([1-9])[.,]([0-9]{1,18})[Ee]\+?([0-9]{1,2})")
_DOTTED_SLOT = re.compile(r"([0-9]{1,3}(?:\.[0-9]{3}){2,6})")
# Above what GF(2^8) can code, since the loss model may be asked about any shape.
_LONGEST_ROW = 1024


def _quantity(text: str) -> tuple[Decimal, str] | None:
    match = _QUANTITY.fullmatch(text)
    return (Decimal(match[1]), match[2].lower()) if match else None


def parse_duration(text: str) -> int:
    """Nanoseconds in text such as `40us` or `1.5 s`. Only 0 may come without a unit."""
    if quantity := _quantity(text):
        number, unit = quantity
        if unit in NANOSECONDS_IN or (not unit and not number):
            duration = int(number * NANOSECONDS_IN.get(unit, 0))
            if duration >= 2**62:
                raise InputError(f"{text[:60]!r} is too long a time")
            return duration
        if not unit:
            raise InputError(f"{text[:60]!r} needs a unit, as in {number}ms or {number}s")
    raise InputError(f"{text[:60]!r} is not a duration such as 40us, 5ms, 30s or 2min")


def parse_size(text: str) -> int:
    """Bytes in text such as `100MB` or `1GiB`."""
    if quantity := _quantity(text):
        number, unit = quantity
        if scale := _BYTES_IN.get(unit.removesuffix("b")):
            return int(number * scale)
    raise InputError(f"{text[:60]!r} is not a size such as 500kB, 100MB or 1GiB")


def parse_share(text: str) -> float:
    """A share from 0 to 1, from `8%`, `0.08` or `1e-9`."""
    if found := _SHARE.fullmatch(text.lower()):
        share = Decimal(found[1]) / (100 if found[2] else 1)
        if share and not float(share):
            raise InputError(f"{text[:60]!r} is too small: the least is 1e-300")
        if share <= 1:
            return float(share)
    raise InputError(f"{text[:60]!r} is not a share from 0 to 1, such as 8%, 0.08 or 1e-6")


def looks_like_shape(text: str) -> bool:
    return _SHAPE.fullmatch(text) is not None


def parse_shape(text: str, longest_row: int = _LONGEST_ROW) -> tuple[int, int]:
    """A set's data and coding shreds, from `32:32`."""
    found = _SHAPE.fullmatch(text)
    if not found:
        raise InputError(f"{text[:60]!r} is not a shape K:M, such as 32:32")
    k, m = int(found[1]), int(found[2])
    if not k or max(k, m) > longest_row:
        raise InputError(f"{text[:60]!r}: k must be 1 to {longest_row}, and m 0 to {longest_row}")
    return k, m


def parse_slot(text: str) -> int:
    """A slot as people write it, also with its thousands apart, as explorers show it."""
    if len(text) < 20 and text.isascii() and text.isdigit():
        return int(text)
    match = _SLOT.fullmatch(text.strip()) or _DOTTED_SLOT.fullmatch(text.strip())
    if match and (slot := int(re.sub("[^0-9]", "", match[1]))) < 2**64:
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


def format_duration(nanoseconds: int | None) -> str:
    """About three significant digits, or `?` for an unknown time."""
    if nanoseconds is None:
        return "?"
    if nanoseconds == 0:
        return "0 ms"
    size = abs(nanoseconds)
    if size < MICROSECOND:
        return f"{nanoseconds} ns"
    if size < 999_500:
        return f"{nanoseconds / MICROSECOND:.0f} us"
    value, unit = (
        (nanoseconds / MILLISECOND, "ms") if size < 999_500_000 else (nanoseconds / SECOND, "s")
    )
    decimals = 2 if abs(value) < 9.995 else 1 if abs(value) < 99.95 else 0
    return f"{value:.{decimals}f} {unit}"


def format_share(part: float, whole: float = 1) -> str:
    """A percentage that never rounds to none or to all, or `?` with nothing to count."""
    if not whole:
        return "?"
    percent = 100 * part / whole
    if percent in (0, 100):
        return f"{percent:.0f}%"
    return "<0.1%" if percent < 0.05 else ">99.9%" if percent >= 99.95 else f"{percent:.1f}%"


def format_ranges(numbers: Iterable[int]) -> str:
    """Ascending numbers with their runs folded: `0-3, 7, 9-10`."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    return ", ".join(str(low) if low == high else f"{low}-{high}" for low, high in runs)


def counted(count: int, noun: str, plural: str = "") -> str:
    """`1 set`, `1,200 sets`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def printable(text: str) -> str:
    """Foreign text with every control character spelled out, so that it cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def quoted(cell: str) -> str:
    return f"'{printable(cell[:40])}{'...' if len(cell) > 40 else ''}'"

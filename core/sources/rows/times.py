"""The times of a text input, to nanoseconds. What could be read in two ways is never guessed."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

from dateutil.parser import parse

from fecscope.core.sources.rows.cells import Numbers, RowError, rounded
from fecscope.core.units import MICROSECOND, MILLISECOND, SECOND, TIME_UNITS, quoted

# A bare number is an epoch time if one unit puts it between 2019 and 2100. At most one does.
_EPOCH_RANGE = range(1_546_300_800 * SECOND, 4_102_444_800 * SECOND)
_MAX_TIME = 2**63
# A float printed in full has at least this many digits, unless its last ones happen to be zeros.
_FULL_FLOAT = 10**13

# dateutil reads the date, once for each day. It stops at microseconds, refuses `+530` and
# `13:56 PM`, and takes UTC+3 to lie west of Greenwich, so the clock and the offset are ours.
# A zone's name counts only beside its offset, since zones share their abbreviations.
_DATED = re.compile(
    r"(?P<date>.{7,32}?)[T _](?P<hour>\d\d?):?(?P<minute>[0-5]\d):?(?P<second>[0-5]\d)"
    r"(?:[.,](?P<fraction>\d{1,12}))? ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?"
    r"(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?: [a-z]{3,5})?| utc)?",
    re.IGNORECASE | re.ASCII,
)
# Day and month in digits before the year, in either order. With dots the day is first everywhere.
_AMBIGUOUS_DATE = re.compile(r"\d\d?([/ -])\d\d?\1|\d\d?\.\d\d?\.\d\d\b")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.]?(\d\d)[-/.]?(\d\d)")
_DAY_FIRST = re.compile(r"(\d\d?)\.")
_WITH_UNIT = re.compile(r"(.*[0-9]) ?(s|ms|[uµμ]s|ns)")
_NOT_A_NUMBER = re.compile(r"[:/]|\d-\d")


@lru_cache(maxsize=1024)
def _midnight(date: str) -> int | None:
    """In seconds since the epoch, or None if a part is missing or unclear."""
    if iso := _YEAR_FIRST.fullmatch(date):
        date = "".join(iso.groups())
    date = re.sub(r"(?i)(?<=[a-z]{3})[a-z]+", "", date)  # Sept, Januar
    day = _DAY_FIRST.match(date)
    with suppress(ValueError, ArithmeticError):
        one, other = (
            parse(date, default=default, dayfirst=bool(day), ignoretz=True)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
        is_whole = one == other and one.time() == datetime.min.time() and re.search(r"\d{4}", date)
        if is_whole and not _AMBIGUOUS_DATE.match(date) and (not day or int(day[1]) == one.day):
            return int(one.replace(tzinfo=UTC).timestamp())
    return None


def _dated(cell: str) -> int:
    parts = _DATED.fullmatch(cell)
    midnight = parts and _midnight(parts["date"])
    if not parts or midnight is None or int(parts["hour"]) > 23:
        raise RowError(
            f"{quoted(cell)} is not an epoch number or an ISO 8601 time such as "
            "2026-03-01T12:00:00.250Z; --column time= leaves the times out"
        )
    hour = int(parts["hour"])
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
    east = 60 * int(parts["hours"] or 0) + int(parts["minutes"] or 0)
    minutes = 60 * hour + int(parts["minute"]) + (east if parts["sign"] == "-" else -east)
    nanoseconds = int((parts["fraction"] or "").ljust(9, "0")[:9])
    return (midnight + 60 * minutes + int(parts["second"])) * SECOND + nanoseconds


def _scaled(digits: int, exponent: int, unit: int) -> int:
    scale: int = 10 ** abs(exponent)
    return digits * unit * scale if exponent >= 0 else (digits * unit + scale // 2) // scale


class TimeReader:
    """`unit` is the user's, in nanoseconds, and outranks the one in a column's name."""

    def __init__(self, numbers: Numbers, unit: int | None) -> None:
        self._numbers = numbers
        self._unit = unit
        self._has_full_floats = False
        # The coarsest step of a time that was written as a rounded float.
        self.float_step = 0

    def learn(self, cells: Sequence[str]) -> None:
        for cell in cells:
            if not self._has_full_floats and ("e" in cell or "E" in cell):
                with suppress(RowError):
                    self._has_full_floats = self._numbers.decimal(cell)[0] >= _FULL_FLOAT

    def read(self, cell: str, column_unit: int | None) -> int:
        unit = self._unit or column_unit
        if cell.isdecimal() and len(cell) < 20:
            time = self._counted(cell, int(cell), 0, unit)
        elif _NOT_A_NUMBER.search(cell) or cell[8:9] == "T":
            time = _dated(cell)
        elif match := _WITH_UNIT.fullmatch(cell[:64]):
            unit = TIME_UNITS.get(match[2], MICROSECOND)
            time = self._counted(cell, *self._numbers.decimal(match[1]), unit)
        else:
            time = self._counted(cell, *self._numbers.decimal(cell), unit)
        if not 0 <= time < _MAX_TIME:
            raise RowError(f"{quoted(cell)} is not between 1970 and 2262: check --time-unit")
        return time

    def _counted(self, cell: str, digits: int, exponent: int, unit: int | None) -> int:
        if not digits:
            return 0
        if unit is None:
            fitting = (
                u
                for u in (1, MICROSECOND, MILLISECOND, SECOND)
                if _scaled(digits, exponent, u) in _EPOCH_RANGE
            )
            unit = next(fitting, None)
        if unit is None:
            raise RowError(
                f"{quoted(cell)} has no unit and is no epoch time: give --time-unit s, ms, us or ns"
            )
        time = _scaled(digits, exponent, unit) if exponent else digits * unit
        if exponent and time in _EPOCH_RANGE and "e" in cell.lower():
            if not self._has_full_floats:
                raise RowError(rounded(cell))
            if digits >= _FULL_FLOAT:
                self.float_step = max(self.float_step, _scaled(1, exponent, unit))
        return time

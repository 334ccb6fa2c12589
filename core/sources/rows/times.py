"""The times of a text input, to nanoseconds. What could be read in two ways is never guessed."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from fecscope.core.sources.rows.cells import Numbers, RowError, quoted, rounded
from fecscope.core.units import MICROSECOND, MILLISECOND, SECOND

TIME_UNITS = {"s": SECOND, "ms": MILLISECOND, "us": MICROSECOND, "ns": 1}

# A bare number is an epoch time if one unit puts it between 2019 and 2100. At most one does.
_EPOCH_RANGE = range(1_546_300_800 * SECOND, 4_102_444_800 * SECOND)
_MAX_TIME = 2**63
# A float printed in full has at least this many digits, unless its last ones happen to be zeros.
_FULL_FLOAT = 10**13

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_CLOCK = (
    r"(?P<hour>\d\d?):?(?P<minute>\d\d):?(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,12}))?"
    r" ?(?P<half>[ap]m)? ?(?:z|utc|gmt)?"
    r"(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?(?: utc)?"
)
_DATES = [
    re.compile(date + _CLOCK, re.IGNORECASE | re.ASCII)
    for date in (
        r"(?P<year>\d{4})[-/.]?(?P<month>\d\d)[-/.]?(?P<day>\d\d)[t _]",
        r"(?P<month>[a-z]{3})[a-z]* +(?P<day>\d\d?),? (?P<year>\d{4}),? ",  # Wireshark's
        r"(?P<day>\d\d?)[- ](?P<month>[a-z]{3})[a-z]*[- ](?P<year>\d{4}),? ",
        r"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>\d{4}),? ",
    )
]
_WITH_UNIT = re.compile(r"(.*[0-9]) ?(s|ms|[uµμ]s|ns)")
_NOT_A_NUMBER = re.compile(r"[:/]|\d-\d")


def _dated(cell: str) -> int:
    match = next(filter(None, (form.fullmatch(cell) for form in _DATES)), None)
    if match is None:
        raise RowError(
            f"{quoted(cell)} is not an epoch number or an ISO 8601 time such as "
            "2026-03-01T12:00:00.250Z; --column time= leaves the times out"
        )
    hour, month = int(match["hour"]), match["month"].lower()
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "pm")
    try:
        date = (
            int(match["year"]),
            int(month) if month.isdigit() else _MONTHS.index(month) + 1,
            int(match["day"]),
        )
        moment = datetime(*date, hour, int(match["minute"]), int(match["second"]), tzinfo=UTC)
    except ValueError:
        raise RowError(f"{quoted(cell)} is no real date and time") from None
    zone = 3600 * int(match["hours"] or 0) + 60 * int(match["minutes"] or 0)
    seconds = int(moment.timestamp()) + (zone if match["sign"] == "-" else -zone)
    return seconds * SECOND + int((match["fraction"] or "").ljust(9, "0")[:9])


def _scaled(digits: int, exponent: int, unit: int) -> int:
    scale: int = 10 ** abs(exponent)
    return digits * unit * scale if exponent >= 0 else (digits * unit + scale // 2) // scale


class Clock:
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

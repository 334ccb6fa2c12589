"""Times as people type and read them, and the range that two of them choose. All are UTC."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple

from fecscope.core.errors import InputError
from fecscope.core.units import SECOND, parse_duration

MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
# What a signed 64-bit count of nanoseconds holds.
EARLIEST, LATEST = -(2**63), 2**63 - 1

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_CLOCK = re.compile(r"T?([0-9]{1,2})(:[0-9]{2}.*)")
# `datetime` stops at microseconds, so a second's fraction is read apart.
_FRACTION = re.compile(r"(?:(?<=:[0-9]{2}:[0-9]{2})|(?<=T[0-9]{6}))[.,]([0-9]+)")
_DISTANCE = re.compile(r"-?((?:[0-9.]+\s*[a-zµμ]+\s*){1,4}?)(?:ago)?")
_DATE = re.compile(r"[0-9]{8}[Tt]")
_TERM = re.compile(r"([0-9.]+)\s*([a-zµμ]+)")
_SINCE_EPOCH = {10: SECOND, 13: 10**6, 16: 10**3, 19: 1}


class TimeRange(NamedTuple):
    """start <= t < end, in nanoseconds since the epoch. None is no bound."""

    start: int | None = None
    end: int | None = None

    @property
    def bounds(self) -> tuple[int, int]:
        """With the farthest times in place of None."""
        start = EARLIEST if self.start is None else self.start
        end = LATEST if self.end is None else self.end
        return min(max(start, EARLIEST), LATEST), min(max(end, EARLIEST), LATEST)

    def holds(self, time: int | None) -> bool:
        """An unknown time lies only in the range that has no bounds."""
        if time is None:
            return self == ALL_TIME
        return (self.start is None or self.start <= time) and (self.end is None or time < self.end)

    def __str__(self) -> str:
        if self.start is None:
            return "all time" if self.end is None else f"before {format_time(self.end)}"
        if self.end is None:
            return f"from {format_time(self.start)}"
        start, end = format_time(self.start), format_time(self.end)
        return f"{start} to {end.removeprefix(start[:11])}"


ALL_TIME = TimeRange()


class Moment(NamedTuple):
    """Nanoseconds since the epoch, since midnight, or back from the input's end."""

    nanoseconds: int
    since: Literal["epoch", "midnight", "end"] = "epoch"

    def earliest(self, last: int) -> int:
        """The least that `resolve` can give for an input that reaches `last` or goes on from it."""
        if self.since == "midnight":
            return last - (last - self.nanoseconds) % DAY
        return last - self.nanoseconds if self.since == "end" else self.nanoseconds

    def resolve(self, first: int, last: int) -> int:
        """A time of day is the latest one that the input has, else the one nearest to it."""
        time = self.earliest(last)
        is_next_nearer = self.since == "midnight" and first - time > time + DAY - last
        return time + DAY if is_next_nearer else time


@dataclass(frozen=True, slots=True)
class TimeChoice:
    """What `--from` and `--to` say. It is false if they say nothing."""

    start: Moment | None = None
    end: Moment | None = None

    def __post_init__(self) -> None:
        start, end = self.start, self.end
        alike = start and end and start.since == end.since != "midnight"
        if start and end and alike and start.earliest(0) >= end.earliest(0):
            hint = ": a distance counts back from the input's end" if start.since == "end" else ""
            raise InputError(f"--from must be earlier than --to{hint}")

    def __bool__(self) -> bool:
        return bool(self.start or self.end)

    @property
    def needs_span(self) -> bool:
        """Whether it means nothing until the input's end is known."""
        return any(each and each.since != "epoch" for each in (self.start, self.end))

    def resolve(self, first: int = 0, last: int = 0) -> TimeRange:
        """In an input that runs from `first` to `last`."""
        start = self.start.resolve(first, last) if self.start else None
        end = self.end.resolve(first, last) if self.end else None
        if self.end and self.end.since == "midnight" and start is not None:
            end = self.end.earliest(start + DAY)  # the first one after the start
        elif self.start and self.start.since == "midnight" and end is not None:
            start = min(self.start.resolve(first, last), self.start.earliest(end - 1))
        return TimeRange(start, end)

    def earliest(self, last: int) -> int:
        """No time before this is chosen, however the input goes on from `last`."""
        if self.start is None:
            return EARLIEST
        is_led_by_end = self.start.since == "midnight" and self.end and self.end.since != "midnight"
        if self.end and is_led_by_end:
            last = min(last, self.end.earliest(last) - 1)
        return self.start.earliest(last)


def parse_time(text: str) -> Moment:
    """`2026-12-25T03:12:00Z`, `03:12`, `10min`, or a time since the epoch as exports give it."""
    typed = text.strip()
    try:
        if typed.isascii() and typed.isdigit() and len(typed) in _SINCE_EPOCH:
            return Moment(int(typed) * _SINCE_EPOCH[len(typed)])
        if typed.lower() in ("0", "now"):
            return Moment(0, "end")
        if clock := _CLOCK.fullmatch(typed.upper()):
            return Moment(_instant(f"1970-01-01T{clock[1]:0>2}{clock[2]}") % DAY, "midnight")
        if not _DATE.match(typed) and (distance := _DISTANCE.fullmatch(typed.lower())):
            return Moment(sum(_length(*term) for term in _TERM.findall(distance[1])), "end")
        return Moment(_instant(typed.upper()))
    except (ValueError, InputError):
        forms = "2026-12-25T03:12:00Z, a time of day in UTC such as 03:12, or 10min before the end"
        raise InputError(f"{text!r} is not a time such as {forms}") from None


def _length(number: str, unit: str) -> int:
    if unit in ("d", "day", "days"):
        return 24 * parse_duration(f"{number}h")
    return parse_duration(number + {"mins": "min", "hour": "h", "hours": "h"}.get(unit, unit))


def _instant(text: str) -> int:
    fraction = _FRACTION.search(text)
    moment = datetime.fromisoformat(_FRACTION.sub("", text).removesuffix("UTC").rstrip())
    if moment.microsecond:
        raise ValueError("a fraction of a minute")
    seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(seconds=1)
    return seconds * SECOND + (int(fraction[1][:9].ljust(9, "0")) if fraction else 0)


def format_time(time: int) -> str:
    """To the second, in a form that `parse_time` reads."""
    seconds = min(max(time, EARLIEST), LATEST) // SECOND
    return f"{_EPOCH + timedelta(seconds=seconds):%Y-%m-%d %H:%M:%S}"

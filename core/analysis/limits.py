"""The thresholds of a check, as people type them: `1%,5%`."""

from collections.abc import Callable
from enum import IntEnum
from math import inf
from typing import NamedTuple

from fecscope.core.errors import InputError
from fecscope.core.units import parse_duration, parse_share


class State(IntEnum):
    """The exit statuses of a monitoring plugin."""

    OK = 0
    WARNING = 1
    CRITICAL = 2
    UNKNOWN = 3


class Limit(NamedTuple):
    """A figure is in a state when it is above that state's level. `inf` is off."""

    warning: float
    critical: float

    def state_of(self, value: float | None) -> State:
        if value is None or value <= min(self):
            return State.OK
        return State.CRITICAL if value > self.critical else State.WARNING


class Limits(NamedTuple):
    """Shares from 0 to 1, and times in nanoseconds."""

    failed: Limit
    wait: Limit
    repair: Limit
    silence: Limit


def _parse(text: str, parse: Callable[[str], float], example: str) -> Limit:
    parts = [part.strip() for part in text.split(",")]
    if len(parts) > 2 or (len(parts) == 1 and parts[0].lower() != "off"):
        raise InputError(f"{text!r} is not WARNING,CRITICAL, as in {example}, or off")
    levels = [inf if part.lower() == "off" else parse(part) for part in parts]
    limit = Limit(levels[0], levels[-1])
    if inf > limit.warning > limit.critical:
        raise InputError(f"{text!r}: the warning level comes first, and is the lower")
    return limit


def _percentage(text: str) -> float:
    """Plugins take `1` for 1% and our other options for 100%, so here the sign is required."""
    if not text.endswith("%") and text != "0":
        raise InputError(f"{text!r} is not a percentage such as 0.5%")
    return parse_share(text)


def parse_share_limit(text: str) -> Limit:
    return _parse(text, _percentage, "1%,5%")


def parse_time_limit(text: str) -> Limit:
    return _parse(text, parse_duration, "250ms,1s")

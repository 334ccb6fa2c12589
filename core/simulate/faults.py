"""The faults that can be planted in a scene: one for each kind of incident that packets show."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from fecscope.core.errors import InputError
from fecscope.core.units import MILLISECOND, SECOND, format_duration, parse_duration, parse_share

_MOST = 100_000
# Packets wait in memory until they are due.
_LONGEST_DELAY = 30 * SECOND
_FAULT = re.compile(r"([^@]+)@([^+]+)\+([^:]+)(?::(.+))?")
_OF_THE_HOST = ("socket_drops", "card_drops")


def _parse_count(text: str) -> int:
    digits = re.sub(r"(?<=\d)[,_](?=\d{3}\b)", "", text)
    if not re.fullmatch(r"[0-9]{1,6}", digits) or not 0 < int(digits) <= _MOST:
        raise InputError(f"{text!r} is not a whole number from 1 to {_MOST:,}")
    return int(digits)


def _parse_delay(text: str) -> int:
    if (delay := parse_duration(text)) > _LONGEST_DELAY:
        raise InputError(f"{text!r} is too long a delay: the most is 30s")
    return delay


class FaultKind(NamedTuple):
    """`at` is where an incident should place it. One with no `parse_size` has only a length."""

    at: str
    effect: str
    size: float = 0
    parse_size: Callable[[str], float] | None = None


KINDS = {
    "loss": FaultKind("path", "SIZE of all shreds are lost", 0.35, parse_share),
    "leader_loss": FaultKind("leader", "SIZE of one leader's shreds are lost", 0.4, parse_share),
    "silence": FaultKind("path", "nothing arrives, while blocks are made"),
    "skipped": FaultKind("leader", "a leader makes no blocks"),
    "own_skipped": FaultKind("host", "the next leader builds across this host's slots"),
    "late_leader": FaultKind("leader", "a leader starts LENGTH late"),
    "repair_only": FaultKind("path", "Turbine loses SIZE, and repair makes up", 0.99, parse_share),
    "slow": FaultKind("path", "sets wait SIZE longer", 150 * MILLISECOND, _parse_delay),
    "no_coding": FaultKind("path", "SIZE of the coding shreds are lost", 1, parse_share),
    "unread": FaultKind("host", "SIZE of the sets are repaired though they came", 1, parse_share),
    "backfill": FaultKind("host", "repair brings blocks from SIZE slots back", 3000, _parse_count),
    "feed_down": FaultKind("feed", "a second feed, on port 20000, stops"),
    "flood": FaultKind("sender", "one address sends SIZE duplicates a second", 5000, _parse_count),
    "lagging_sender": FaultKind(
        "sender", "one address delivers SIZE late", 3 * SECOND, _parse_delay
    ),
    "equivocation": FaultKind("leader", "a leader signs two versions of a set in each slot"),
    "refused": FaultKind("leader", "a leader ends its batches in the middle of sets"),
    "restart": FaultKind("cluster", "the cluster halts, and returns with another shred version"),
    "capture": FaultKind("capture", "the capture's clock is set back by LENGTH"),
}


@dataclass(frozen=True, slots=True)
class Fault:
    """Times are nanoseconds into the scene, and `size` replaces the kind's own.

    Of several hosts that watch one cluster, `host` may name the only one that has the fault.
    """

    kind: str
    start: int
    length: int
    size: float | None = None
    host: int | None = None

    @property
    def end(self) -> int:
        return self.start + self.length

    @property
    def amount(self) -> float:
        return KINDS[self.kind].size if self.size is None else self.size

    @property
    def effect(self) -> str:
        kind = KINDS[self.kind]
        if kind.parse_size is parse_share:
            size = f"{self.amount * 100:g}%"
        elif kind.parse_size is _parse_delay:
            size = format_duration(int(self.amount))
        else:
            size = f"{self.amount:,.0f}"
        effect = kind.effect.replace("LENGTH", format_duration(self.length))
        return effect.replace("SIZE", size)


def parse_fault(text: str) -> Fault:
    """`KIND@START+LENGTH`, and `:SIZE` after it for a kind that has one."""
    found = _FAULT.fullmatch(text.strip())
    if not found:
        raise InputError(f"{text!r} is not KIND@START+LENGTH[:SIZE], as in loss@20s+5s:35%")
    name = re.sub(r"[-\s]", "_", found[1].strip().lower())
    if name in _OF_THE_HOST:
        raise InputError(f"{name} shows in a host's counters, not in packets: it cannot be planted")
    if name not in KINDS:
        raise InputError(f"there is no fault {found[1]!r}: choose from {', '.join(KINDS)}")
    start, length = parse_duration(found[2].strip()), parse_duration(found[3].strip())
    if not length:
        raise InputError(f"{text!r} has no length")
    if found[4] is None:
        return Fault(name, start, length)
    if (parse_size := KINDS[name].parse_size) is None:
        raise InputError(f"{name} has only a start and a length, and no size")
    return Fault(name, start, length, parse_size(found[4].strip()))

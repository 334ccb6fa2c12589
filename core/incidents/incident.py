"""An incident: a stretch of time in which something was wrong, its cause and its evidence."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from fecscope.core.units import format_duration, format_share

Kind = Literal[
    "loss", "leader_loss", "silence", "skipped", "own_skipped", "late_leader", "repair_only",
    "slow", "no_coding", "unread", "socket_drops", "card_drops", "backfill", "feed_down", "flood",
    "lagging_sender", "equivocation", "refused", "restart", "capture",
]  # fmt: skip
Place = Literal["host", "path", "leader", "sender", "feed", "cluster", "capture", "unknown"]
Severity = Literal["info", "warning", "critical"]
Unit = Literal["share", "ns", "per_second", "count"]

KINDS: tuple[Kind, ...] = get_args(Kind)
PLACES: tuple[Place, ...] = get_args(Place)
# From the mildest to the worst.
SEVERITIES: tuple[Severity, ...] = get_args(Severity)
# Every place that an incident of a kind can have. Missing packets may turn out to be the doing of
# the capture or the host's card.
PLACES_OF: dict[Kind, tuple[Place, ...]] = {
    "loss": ("path", "unknown", "host", "capture"),
    "leader_loss": ("leader",),
    "silence": ("path", "unknown", "host", "capture"),
    "skipped": ("leader", "unknown"),
    "own_skipped": ("host",),
    "late_leader": ("leader",),
    "repair_only": ("path",),
    "slow": ("path", "unknown"),
    "no_coding": ("path",),
    "unread": ("host",),
    "socket_drops": ("host",),
    "card_drops": ("host",),
    "backfill": ("host",),
    "feed_down": ("feed",),
    "flood": ("sender",),
    "lagging_sender": ("sender",),
    "equivocation": ("leader",),
    "refused": ("leader",),
    "restart": ("cluster",),
    "capture": ("capture",),
}


class Figure(NamedTuple):
    """A measured value beside its usual one. None is unknown. A share runs from 0 to 1."""

    name: str
    unit: Unit
    value: float | None
    usual: float | None = None

    @property
    def key(self) -> str:
        """Its name in a record, which ends in its unit."""
        return self.name.replace(" ", "_") + ("" if self.unit == "count" else f"_{self.unit}")

    @property
    def value_text(self) -> str:
        return _text(self.value, self.unit)

    @property
    def usual_text(self) -> str:
        return _text(self.usual, self.unit)

    def __str__(self) -> str:
        usual = "" if self.usual is None else f" (usually {self.usual_text})"
        return f"{self.name} {self.value_text}{usual}"


def _text(value: float | None, unit: Unit) -> str:
    if value is None:
        return "?"
    if unit == "share":
        return format_share(value)
    if unit == "ns":
        return format_duration(round(value))
    return f"{value:,.0f}/s" if unit == "per_second" else f"{value:,.0f}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Incident:
    """One state of an incident. A later state has the same `id`, and may differ in all else.

    What follows a silence, for one, tells its `kind` and place. `end` is None while it lasts.
    `leader` is in base58. Summary and advice hold no text from a packet.
    """

    id: int = 0
    kind: Kind
    at: Place
    severity: Severity
    start: int
    end: int | None = None
    first_slot: int | None = None
    last_slot: int | None = None
    leader: str | None = None
    sender: str | None = None
    feed: str | None = None
    summary: str
    advice: str
    evidence: tuple[Figure, ...] = ()
    # The pcapng of the seconds around it, if a history has kept one.
    packets_file: str | None = None

    @property
    def lasts(self) -> bool:
        return self.end is None

    @property
    def rank(self) -> int:
        """0 for info, up to 2 for critical."""
        return SEVERITIES.index(self.severity)

    def touches(self, slots: range) -> bool:
        first, last = self.first_slot, self.last_slot
        return first is not None and first < slots.stop and (last is None or last >= slots.start)

    def overlaps(self, start: int | None, end: int | None) -> bool:
        """Whether any of it lies in start <= t < end. None is no bound."""
        begun = end is None or self.start < end
        return begun and (start is None or self.end is None or self.end >= start)

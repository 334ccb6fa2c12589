"""What the rules share, so that one cause makes one incident."""

from collections import deque
from dataclasses import dataclass, field, replace
from typing import Literal, Protocol

from fecscope.core.incidents.incident import Incident, Place
from fecscope.core.incidents.logbook import Logbook
from fecscope.core.incidents.readings import Beat
from fecscope.core.incidents.slot_clock import SlotClock
from fecscope.core.incidents.usual import Usual
from fecscope.core.units import SECOND

MAX_HOLES = 256
# Drops are counted about once a second, so their times are no sharper.
_SLACK = SECOND

Culprit = Literal["capture", "host"]


@dataclass(slots=True)
class Situation:
    """`slow` is the wait that the user calls a problem. `live` is an interface or a socket."""

    clock: SlotClock
    slow: int
    live: bool
    logbook: Logbook = field(default_factory=Logbook)
    usual: Usual = field(default_factory=Usual)
    is_alpenglow: bool = False
    # The latest time in which a steady feed was missing.
    feed_missing: range = range(0)
    _holes: deque[tuple[Culprit, int, int, int | None]] = field(
        default_factory=lambda: deque(maxlen=MAX_HOLES)
    )

    def note_hole(self, culprit: Culprit, start: int, end: int, packets: int | None) -> None:
        """Packets came and were lost before we saw them. None is any number."""
        self._holes.append((culprit, start, end, packets))

    def forget_time(self) -> None:
        self._holes.clear()
        self.feed_missing = range(0)

    def explains(self, start: int, end: int, missing: float) -> Culprit | None:
        """Who dropped a third or more of the packets that are missing from a time."""
        dropped: dict[Culprit, float] = {}
        for culprit, first, last, packets in self._holes:
            overlap = min(last, end + _SLACK) - max(first, start - _SLACK)
            if overlap < 0:
                continue
            if packets is None:
                # It cannot excuse a fault that outlasts it many times.
                share = missing * (overlap + 2 * _SLACK) / max(1, end - start)
            else:
                share = packets * (overlap / (last - first) if last > first else 1)
            dropped[culprit] = dropped.get(culprit, 0) + share
        return next((who for who, count in dropped.items() if 3 * count >= missing), None)


class Rule(Protocol):
    def judge(self, beat: Beat) -> None: ...

    def finish(self, now: int) -> None:
        """The input has ended. What was still going on keeps no end."""


def excused(incident: Incident, culprit: Place) -> Incident:
    """An incident that turned out to be a symptom of packets dropped on this host."""
    who = "the capture itself" if culprit == "capture" else "the card or the kernel"
    return replace(
        incident,
        at=culprit,
        kind="silence" if incident.kind == "silence" else "loss",
        severity="info",
        leader=None,
        feed=None,
        summary=f"Shreds seemed to be missing or late, but {who} was losing packets meanwhile.",
        advice=f"See the {'capture' if culprit == 'capture' else 'card_drops'} incident beside it.",
    )

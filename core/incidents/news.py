"""Turns the changing states of incidents into what a log tells of them."""

from collections.abc import Iterable, Iterator
from typing import Literal

from fecscope.core.incidents.incident import Incident
from fecscope.core.track.settings import MAX_AGE
from fecscope.core.units import SECOND

# `occurred` is one that was over when it was found. `became` is another kind, place or severity.
Development = Literal["began", "became", "ended", "occurred"]
# An incident that has ended may yet be revised, so the latest of those are remembered too.
MAX_REMEMBERED = 4096
# No rule revises an incident that has been over for this long.
_FINAL_AFTER = MAX_AGE + 10 * SECOND
# Records wait for an earlier incident that lasts, to stay in order. Past this many they go on.
MAX_WAITING = 1000


class News:
    def __init__(self) -> None:
        self._told: dict[int, tuple[str, str, str, bool]] = {}

    def of(self, changes: Iterable[Incident]) -> Iterator[tuple[Development, Incident]]:
        """Leaves out those of which only the figures changed."""
        for incident in sorted(changes, key=lambda each: each.start):
            state = incident.kind, incident.at, incident.severity, incident.lasts
            before = self._told.pop(incident.id, None)
            self._told[incident.id] = state
            if len(self._told) > MAX_REMEMBERED:
                del self._told[next(iter(self._told))]
            if before is None:
                yield "began" if incident.lasts else "occurred", incident
            elif before[-1] and not incident.lasts:
                yield "ended", incident
            elif before != state:
                yield "became", incident


def by_start(incidents: Iterable[Incident]) -> list[Incident]:
    return sorted(incidents, key=lambda each: (each.start, each.id))


class Finals:
    """Gives each incident once and in order of start, as soon as it cannot change."""

    def __init__(self) -> None:
        self._waiting: dict[int, Incident] = {}

    def of(self, changes: Iterable[Incident], now: int) -> Iterator[Incident]:
        self._waiting.update((each.id, each) for each in changes)
        for each in self.rest():
            if each.end is not None and now - each.end > _FINAL_AFTER:
                yield self._waiting.pop(each.id)
            elif len(self._waiting) <= MAX_WAITING:
                break

    def rest(self) -> list[Incident]:
        return by_start(self._waiting.values())

"""Turns the changing states of incidents into what a log tells of them."""

from collections.abc import Iterable, Iterator
from typing import Literal

from fecscope.core.incidents.incident import Incident

# `occurred` is one that was over when it was found. `became` is another kind, place or severity.
Development = Literal["began", "became", "ended", "occurred"]
# An incident that has ended may yet be revised, so the latest of those are remembered too.
MAX_REMEMBERED = 4096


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

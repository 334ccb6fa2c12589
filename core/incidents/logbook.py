"""The incidents of a run, as rules begin, revise and end them."""

from collections import Counter, deque
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field, replace
from typing import Generic, TypeVar

from fecscope.core.incidents.incident import Incident, Kind
from fecscope.core.incidents.wording import in_the_past
from fecscope.core.units import SECOND

# Ended incidents that are kept: of `info`, and of the rest. The oldest go first.
MAX_ENDED = 5000
# A rule follows this many senders, feeds or leaders at a time. More wait for a place.
MAX_STREAKS = 64
# What was last seen longer than this before the input's end is over.
_OVER_AFTER = 3 * SECOND // 2

Key = TypeVar("Key", bound=Hashable)


class Logbook:
    def __init__(self) -> None:
        self.lasting: dict[int, Incident] = {}
        self._ended: dict[int, Incident] = {}
        self._ages: tuple[deque[int], deque[int]] = deque(), deque()
        self._changed: dict[int, Incident] = {}
        self._held: dict[int, tuple[int, int]] = {}
        self._last_id = 0

    def __iter__(self) -> Iterator[Incident]:
        return iter([*self._ended.values(), *self.lasting.values()])

    def get(self, number: int | None) -> Incident | None:
        return self.lasting.get(number or 0) or self._ended.get(number or 0)

    def has(self, *kinds: Kind) -> bool:
        """Whether an incident of one of these kinds lasts."""
        return any(each.kind in kinds for each in self.lasting.values())

    def write(self, incident: Incident, number: int | None = None, *, until: int = 0) -> int:
        """Begins an incident, or revises the one with this number. Gives its number.

        One that is over when it is found would never be a live verdict. So with `until` it lasts
        up to that time, and is then given its true end.
        """
        if number is None:
            number = self._last_id = self._last_id + 1
        self._held.pop(number, None)
        if not incident.lasts:
            incident = replace(incident, summary=in_the_past(incident.summary))
        if until and incident.end is not None:
            self._held[number] = until, incident.end
            incident = replace(incident, end=None)
        incident = replace(incident, id=number)
        if incident == self.get(number):
            return number
        if incident.lasts:
            self._ended.pop(number, None)
            self.lasting[number] = incident
        else:
            self.lasting.pop(number, None)
            self._keep(incident)
        self._changed[number] = incident
        return number

    def end(self, number: int | None, time: int) -> None:
        if incident := self.lasting.get(number or 0):
            self.write(replace(incident, end=max(time, incident.start)), number)

    def release(self, now: int | None) -> None:
        """Ends what was held up to now, or with None all that is held."""
        for number, (until, end) in list(self._held.items()):
            if now is None or until <= now:
                self.end(number, end)

    def changes(self) -> list[Incident]:
        changed, self._changed = self._changed, {}
        return list(changed.values())

    def _keep(self, incident: Incident) -> None:
        ages = self._ages[incident.rank > 0]
        if incident.id not in self._ended:
            ages.append(incident.id)
        self._ended[incident.id] = incident
        if len(ages) > MAX_ENDED:
            oldest = ages.popleft()
            self._ended.pop(oldest, None)
            self._changed.pop(oldest, None)


@dataclass(slots=True)
class Streak:
    """The beats in which one thing was amiss, and their sums. It may not be an incident yet."""

    start: int
    end: int
    beats: int = 0
    sums: Counter[str] = field(default_factory=Counter)
    first_slot: int | None = None
    last_slot: int | None = None
    number: int | None = None

    @property
    def duration(self) -> int:
        return self.end - self.start

    def per_second(self, name: str) -> float:
        return self.sums[name] * SECOND / max(SECOND // 2, self.duration)

    def cover(self, first_slot: int, last_slot: int) -> None:
        self.first_slot = min(first_slot, self.first_slot or first_slot)
        self.last_slot = max(last_slot, self.last_slot or last_slot)


class Streaks(Generic[Key]):
    """A streak ends when nothing was added for `patience`, or `onset` if it is no incident."""

    def __init__(self, logbook: Logbook, *, patience: int, onset: int | None = None) -> None:
        self._logbook, self._patience, self._onset = logbook, patience, onset or patience
        self.open: dict[Key, Streak] = {}

    def add(self, key: Key, start: int, end: int, **sums: int) -> Streak | None:
        """None if too many are open."""
        streak = self.open.get(key)
        if streak is None:
            if len(self.open) >= MAX_STREAKS:
                return None
            streak = self.open[key] = Streak(start, end)
        streak.start, streak.end = min(streak.start, start), max(streak.end, end)
        streak.beats += 1
        streak.sums.update(sums)
        return streak

    def report(self, streak: Streak, incident: Incident) -> None:
        """Its slots are the streak's, and its severity never falls."""
        earlier = self._logbook.get(streak.number)
        worst = max(incident, earlier or incident, key=lambda each: each.rank).severity
        incident = replace(
            incident, severity=worst, first_slot=streak.first_slot, last_slot=streak.last_slot
        )
        streak.number = self._logbook.write(incident, streak.number)

    def expire(self, now: int, *, final: bool = False) -> None:
        """`final` is the input's end, at which only what was just seen still lasts."""
        for key, streak in list(self.open.items()):
            patience = self._onset if streak.number is None else self._patience
            if now - streak.end >= (min(patience, _OVER_AFTER) if final else patience):
                self._logbook.end(self.open.pop(key).number, streak.end)

"""The time between two slots that were seen, of which five rules tell."""

from dataclasses import dataclass

from fecscope.core.incidents.incident import Figure, Incident, Kind, Place, Severity
from fecscope.core.incidents.readings import SlotReading
from fecscope.core.incidents.situation import Situation


def silence_figures(situation: Situation, length: int) -> tuple[Figure, ...]:
    """The time from one slot to the next bounds the usual silence."""
    return (
        Figure("silence", "ns", length, situation.clock.slot_time),
        Figure("shreds", "per_second", 0, situation.usual.rate.typical),
    )


@dataclass(frozen=True, slots=True)
class Gap:
    before: SlotReading
    after: SlotReading
    situation: Situation

    @property
    def length(self) -> int:
        return max(0, self.after.first - self.before.last)

    @property
    def missing(self) -> range:
        return range(self.before.slot + 1, self.after.slot)

    def incident(
        self,
        grade: tuple[Kind, Place, Severity],
        slots: range,
        summary: str,
        advice: str,
        leader: str | None = None,
    ) -> Incident:
        """One that lasted for the whole gap."""
        figures = silence_figures(self.situation, self.length)
        return Incident(
            kind=grade[0],
            at=grade[1],
            severity=grade[2],
            start=self.before.last,
            end=self.before.last + self.length,
            first_slot=slots.start,
            last_slot=slots.stop - 1,
            leader=leader,
            summary=summary,
            advice=advice,
            evidence=(*figures, Figure("slots", "count", slots.stop - slots.start, 0)),
        )

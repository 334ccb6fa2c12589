"""The deadline curves of a session, true at any instant and not only at its end."""

from fecscope.core.analysis.deadline.waits import (
    Deadlines,
    DeadlinesWithSlots,
    Measure,
    without_repair,
)
from fecscope.core.analysis.distribution import exact_limit
from fecscope.core.analysis.set_summary import SetSummary, SlotKey, summarize_set
from fecscope.core.analysis.slots.summary import summarize_slot
from fecscope.core.session.history import History
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.tables import Table

MAX_SLOTS = 1024


class RunningDeadlines(DeadlinesWithSlots):
    """Counts a slot once every set that the history has of it has been added.

    A report's ledger holds an incomplete slot back for minutes, and a complete one for seconds. On
    a screen that would hide an incident.
    """

    def __init__(self, history: History) -> None:
        super().__init__(exact_limit(endless=history.endless))
        self._history = history
        # Each set with repair and without; None once the slot is counted.
        self._held: Table[SlotKey, list[tuple[SetSummary, SetSummary]] | None] = Table(MAX_SLOTS)

    def add(self, fec_set: FecSet) -> None:
        Deadlines.add(self, fec_set)
        key = (fec_set.version, fec_set.slot)
        slot, held = self._history.slot(key), self._held.items.get(key, [])
        if slot is None or held is None:
            return
        if row := slot.rows.get(fec_set.id):
            unaided = without_repair(fec_set)
            held.append((row, row if unaided is fec_set else summarize_set(unaided)))
        is_closed = len(held) >= len(slot.rows)
        self._held.remember(key, None if is_closed else held)
        if is_closed:
            for repair, sets in zip((True, False), zip(*held, strict=True), strict=True):
                if summary := summarize_slot(sets):
                    self.count_slots(Measure("slot", repair), [summary])

"""The wait from a slot's first shred until all its sets can be used."""

from fecscope.core.analysis.curve import Curve, Fate, Timing
from fecscope.core.analysis.deadline import Deadlines, Measure, without_repair
from fecscope.core.analysis.distribution import ALWAYS_EXACT
from fecscope.core.analysis.slot_facts import SlotFacts, SlotState
from fecscope.core.analysis.slot_ledger import SlotLedger
from fecscope.core.track.fec_set import FecSet

_FATES: dict[SlotState, Fate] = {
    "complete": "reached",
    "recoverable": "reached",
    "incomplete": "never",
    "end unknown": "unseen",
}


class DeadlinesWithSlots(Deadlines):
    """Slots that are cut, and the host's own, are left out. Call `finish` once, at the end."""

    def __init__(self, max_exact: int = ALWAYS_EXACT) -> None:
        super().__init__(max_exact)
        self._ledgers = {Measure("slot", repair): SlotLedger() for repair in (True, False)}
        self.curves |= {measure: Curve(max_exact) for measure in self._ledgers}

    def add(self, fec_set: FecSet) -> None:
        super().add(fec_set)
        for measure, ledger in self._ledgers.items():
            self.count_slots(
                measure, ledger.add(fec_set if measure.repair else without_repair(fec_set))
            )

    def finish(self) -> None:
        for measure, ledger in self._ledgers.items():
            self.count_slots(measure, ledger.pending())

    def count_slots(self, measure: Measure, slots: list[SlotFacts]) -> None:
        for facts in slots:
            if not (facts.cut or facts.own):
                timing = Timing(facts.leader, facts.first_arrival, _FATES[facts.state], facts.wait)
                self.curves[measure].add(timing)

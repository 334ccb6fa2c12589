"""The wait from the first symbol until a set, or a whole slot, can be used."""

from dataclasses import replace
from typing import Literal, NamedTuple

from fecscope.core.analysis.deadline.curve import Curve, Fate, Timing
from fecscope.core.analysis.distribution import ALWAYS_EXACT
from fecscope.core.analysis.slots.ledger import SlotLedger, summaries
from fecscope.core.analysis.slots.summary import SlotState, SlotSummary
from fecscope.core.track.fec_set import NEVER_RECOVERED, FecSet
from fecscope.core.track.tally import Tally

Until = Literal["recoverable", "entry-ready", "slot"]

# The coverages whose waits are shown when the user asks for none.
USUAL_TARGETS = (0.5, 0.9, 0.99, 0.999)


class Measure(NamedTuple):
    """What is waited for, and whether repair replies count toward it."""

    until: Until = "recoverable"
    repair: bool = True


SET_MEASURES = tuple(
    Measure(until, repair) for until in ("recoverable", "entry-ready") for repair in (True, False)
)


def without_repair(fec_set: FecSet) -> FecSet:
    """The set with its repair replies taken out, as far as its counts and instants go."""
    if not fec_set.tally.repair_packets:
        return fec_set
    return replace(fec_set, arrivals=fec_set.arrivals.without_repair(), unlogged=[])


def timing_of(fec_set: FecSet, counts: Tally, measure: Measure) -> Timing:
    """`counts` is the tally under the measure's filter. Waits count from the first arrival."""
    never = Timing(fec_set.leader, fec_set.opened, "never", weight=fec_set.weight)
    if fec_set.status in NEVER_RECOVERED or len(counts.symbols) < (fec_set.k or 0):
        return never
    if counts.recoverable is None or fec_set.tally.first is None:
        return Timing(fec_set.leader, None, "reached")

    if measure.until == "recoverable":
        instant: int | None = counts.recoverable
        decoding = (fec_set.given_decode_time or 0) if counts.needed_decoding else 0
        usable = counts.recoverable + decoding
    else:
        instant = fec_set.entry_ready if measure.repair else fec_set.entry_ready_without_repair
        if instant is None:
            return never._replace(fate="unseen")
        usable = instant

    def saved(alternative: int | None) -> int | None:
        if alternative is None:
            return None
        # A batch that waits for other sets would wait for them either way.
        gain = alternative - usable
        return gain if measure.until == "recoverable" else max(0, gain)

    return never._replace(
        fate="reached",
        wait=max(0, fec_set.since_first(instant) or 0),
        saved_on_all_data=saved(counts.all_data),
        saved_on_last_symbol=saved(counts.last_symbol),
    )


class Deadlines:
    """A curve for each measure. Past `max_exact` sets, times are low by under `RELATIVE_ERROR`."""

    def __init__(self, max_exact: int = ALWAYS_EXACT) -> None:
        self.curves = {measure: Curve(max_exact) for measure in SET_MEASURES}
        self.saw_repair = False

    def add(self, fec_set: FecSet) -> None:
        if not fec_set.counts:
            return
        self.saw_repair |= fec_set.tally.repair_packets > 0
        unaided = without_repair(fec_set).tally
        for measure in SET_MEASURES:
            counts = fec_set.tally if measure.repair else unaided
            self.curves[measure].add(timing_of(fec_set, counts, measure))


_FATES: dict[SlotState, Fate] = {
    "complete": "reached",
    "recoverable": "reached",
    "incomplete": "never",
    "end unknown": "unseen",
}


class DeadlinesWithSlots(Deadlines):
    """Cut and aborted slots and the host's own are left out. Call `finish` once, at the end."""

    def __init__(self, max_exact: int = ALWAYS_EXACT) -> None:
        super().__init__(max_exact)
        self._ledgers = {Measure("slot", repair): SlotLedger() for repair in (True, False)}
        self.curves |= {measure: Curve(max_exact) for measure in self._ledgers}

    def add(self, fec_set: FecSet) -> None:
        super().add(fec_set)
        for measure, ledger in self._ledgers.items():
            finished = ledger.add(fec_set if measure.repair else without_repair(fec_set))
            self.count_slots(measure, summaries(finished))

    def finish(self) -> None:
        for measure, ledger in self._ledgers.items():
            self.count_slots(measure, summaries(ledger.pending()))

    def count_slots(self, measure: Measure, slots: list[SlotSummary]) -> None:
        for slot in slots:
            if not (slot.cut or slot.own or slot.state == "aborted"):
                timing = Timing(slot.leader, slot.first_arrival, _FATES[slot.state], slot.wait)
                self.curves[measure].add(timing)

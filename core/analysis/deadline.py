"""The wait from a set's first symbol until it can be used, with and without repair."""

from dataclasses import replace
from typing import Literal, NamedTuple

from fecscope.core.analysis.curve import Curve, Timing
from fecscope.core.analysis.distribution import ALWAYS_EXACT
from fecscope.core.track.group import NEVER_RECOVERED, Group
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


def without_repair(group: Group) -> Group:
    """The group with its repair replies taken out, as far as its counts and instants go."""
    if not group.tally.repair_packets:
        return group
    arrivals = [arrival for arrival in group.arrivals if not arrival[3]]
    return replace(group, arrivals=arrivals, unlogged=[])


def timing_of(group: Group, counts: Tally, measure: Measure) -> Timing:
    """`counts` is the tally under the measure's filter. Waits count from the first arrival."""
    never = Timing(group.leader, group.opened, "never", weight=group.weight)
    if group.status in NEVER_RECOVERED or len(counts.symbols) < (group.k or 0):
        return never
    if counts.recoverable is None or counts.last_symbol is None:
        return Timing(group.leader, None, "reached")

    if measure.until == "recoverable":
        instant: int | None = counts.recoverable
        decoding = (group.given_decode_time or 0) if counts.needed_decoding else 0
        usable = counts.recoverable + decoding
    else:
        instant = group.entry_ready if measure.repair else group.entry_ready_without_repair
        if instant is None:
            return never._replace(fate="unseen")
        usable = instant

    def saved(alternative: int) -> int:
        # A batch that waits for other sets would wait for them either way.
        gain = alternative - usable
        return gain if measure.until == "recoverable" else max(0, gain)

    return never._replace(
        fate="reached",
        wait=max(0, group.since_first(instant) or 0),
        saved_on_all_data=None if counts.all_data is None else saved(counts.all_data),
        saved_on_last_symbol=saved(counts.last_symbol),
    )


class Deadlines:
    """A curve for each measure. Past `max_exact` sets, times are low by under `RELATIVE_ERROR`."""

    def __init__(self, max_exact: int = ALWAYS_EXACT) -> None:
        self.curves = {measure: Curve(max_exact) for measure in SET_MEASURES}
        self.saw_repair = False

    def add(self, group: Group) -> None:
        if not group.counts:
            return
        self.saw_repair |= group.tally.repair_packets > 0
        unaided = without_repair(group).tally
        for measure in SET_MEASURES:
            counts = group.tally if measure.repair else unaided
            self.curves[measure].add(timing_of(group, counts, measure))

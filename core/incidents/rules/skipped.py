"""`skipped` and `own_skipped`: the next block builds across slots, so nobody got them in time."""

from collections.abc import Iterator
from dataclasses import replace

from fecscope.core.incidents.incident import Incident
from fecscope.core.incidents.readings import SlotReading
from fecscope.core.incidents.rules.gap import Gap
from fecscope.core.incidents.wording import sentence, slots_text, the_leader
from fecscope.core.turns import turn_of
from fecscope.core.units import counted
from fecscope.core.wire.keys import key_text

# Leaders are looked up for so many missing slots at most.
MAX_NAMED_SLOTS = 256


def skipped(gap: Gap, slots: range) -> Iterator[Incident]:
    """The host's own of these slots, and then the others."""
    clock, named = gap.situation.clock, slots[-MAX_NAMED_SLOTS:]
    own = [each for each in named if clock.is_own(each)]
    others = [each for each in named if each not in own]
    across = f"slot {gap.after.slot} builds on {gap.after.parent}"
    if own:
        summary = f"This host's own {slots_text(own[0], own[-1])} got skipped: {across}."
        advice = (
            "Read the validator's log for those slots: was it caught up, and on the right fork? "
            "Then check its outgoing traffic, which the cluster may not have got."
        )
        mine, key = range(own[0], own[-1] + 1), key_text(clock.leader(own[0]))
        told = gap.incident(("own_skipped", "host", "critical"), mine, summary, advice, key)
        yield _within(gap, mine, told)
    if others:
        leaders = {clock.leader(each) or turn_of(each) for each in others}
        leader = clock.leader(others[0]) if len(leaders) == 1 else None
        who = the_leader(leader, others[0]) if len(leaders) == 1 else f"{len(leaders)} leaders"
        count = counted(len(slots) - len(own), "slot")
        summary = f"{sentence(who)} skipped {count}, for the whole cluster: {across}."
        advice = "Nothing to mend here: some slots are skipped in every epoch."
        theirs = range(others[0], others[-1] + 1) if own else slots
        told = gap.incident(
            ("skipped", "leader", "info"), theirs, summary, advice, key_text(leader)
        )
        yield _within(gap, theirs, told)


def before_own_turn(gap: Gap, slots: range) -> Incident:
    summary = (
        f"Nothing came of {slots_text(slots[0], slots[-1])}, just before this host's own turn. "
        "The parent of its first block would tell whether they were skipped."
    )
    advice = "Look for the slots with `solana block`. If they exist, this host missed them."
    return _within(gap, slots, gap.incident(("skipped", "unknown", "info"), slots, summary, advice))


def built_on_after_all(own_skipped: Incident, slot: SlotReading) -> Incident | None:
    """The block that built across the host's slots may itself be left behind."""
    if slot.parent not in range(own_skipped.first_slot or 0, (own_skipped.last_slot or 0) + 1):
        return None
    return replace(
        own_skipped,
        kind="skipped",
        at="leader",
        severity="info",
        leader=None,
        summary=(
            f"The next leader built across this host's slots, but slot {slot.slot} builds on them "
            "after all."
        ),
        advice="Nothing to mend, unless it recurs: the next leader got those slots late.",
    )


def _within(gap: Gap, slots: range, incident: Incident) -> Incident:
    """Over the share of the gap that some of its slots had."""
    each = gap.length // len(gap.missing)
    start = incident.start + (slots.start - gap.missing.start) * each
    return replace(incident, start=start, end=start + len(slots) * each)

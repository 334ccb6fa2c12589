"""`late_leader`: a leader's first slot starts well after its time, and none is missing."""

from fecscope.core.incidents.incident import Figure, Incident
from fecscope.core.incidents.rules.gap import Gap
from fecscope.core.incidents.wording import lasting, leader_advice, sentence, the_leader
from fecscope.core.turns import TURN_SLOTS
from fecscope.core.units import MILLISECOND, SECOND
from fecscope.core.wire.keys import key_text

# Leaders differ in distance by less. After the longest, others would have built across it.
_LATE_SLOTS, _LATE_AFTER, _LONGEST = 1.25, 400 * MILLISECOND, 5 * SECOND


def late_leader(gap: Gap) -> Incident | None:
    slot, slot_time = gap.after, gap.situation.clock.slot_time
    is_timed = all(each.has_start and not each.by_repair for each in (gap.before, slot))
    if slot_time is None or slot.slot % TURN_SLOTS or not is_timed:
        return None
    due = gap.before.first + slot_time
    delay, leader = slot.first - due, key_text(slot.leader)
    if not max(_LATE_AFTER, _LATE_SLOTS * slot_time) < delay < _LONGEST:
        return None
    who = sentence(the_leader(slot.leader, slot.slot))
    return Incident(
        kind="late_leader",
        at="leader",
        severity="info",
        start=due,
        end=slot.first,
        first_slot=slot.slot,
        last_slot=slot.slot,
        leader=leader,
        summary=f"{who} began {lasting(delay)} late, and no slot is missing.",
        advice=leader_advice(leader),
        evidence=(Figure("since the last slot began", "ns", delay + slot_time, slot_time),),
    )

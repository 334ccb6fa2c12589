"""A slot's figures without its sets: all that a line shows, small enough to keep for hours."""

from dataclasses import dataclass
from typing import NamedTuple

from fecscope.core.analysis.set_brief import SetBrief
from fecscope.core.analysis.slot_contents import Contents
from fecscope.core.analysis.slot_facts import SlotFacts, SlotState
from fecscope.core.track.fec_set import CONFLICTS, Conflict, Status, needed_repair


class SetMark(NamedTuple):
    """One set's cell in a slot's strip. `spare` is its margin without repair, in sevenths of m."""

    status: Status
    spare: int | None = None
    repaired: bool = False
    conflict: bool = False
    slow_or_rejected: bool = False
    # Cut by the capture's edge or still arriving, so lacking symbols is no cause for alarm.
    excused: bool = False


MAX_MARKS = 1024  # a full slot of 32:32 sets
_MARKS: dict[SetMark, SetMark] = {}  # under 1,000 can exist, and slots share them


@dataclass(frozen=True, slots=True)
class SlotDigest:
    """`troubled` is a slot that lacks data or needed repair, and not for the capture's edges."""

    version: int | None
    slot: int
    leader: bytes | None
    own: bool
    own_slots: tuple[int, ...]
    parents: tuple[int, ...]
    last_index: int | None
    state: SlotState
    first_arrival: int | None
    wait: int | None
    cut: bool
    arriving: bool
    troubled: bool
    marks: tuple[SetMark, ...]
    sets: int
    absent_sets: int
    # Without repair, over the sets whose k is known.
    worst_margin: int | None
    # Data shreds: those in hand, and of them the rebuilt and those that came only by repair.
    data_shreds: int
    rebuilt: int
    repaired: int
    conflicts: tuple[Conflict, ...]
    conflict_proof: str | None
    signed: bool
    contents: Contents | None


def digest(
    facts: SlotFacts, contents: Contents | None, slow: int, *, arriving: bool = False
) -> SlotDigest:
    """While a slot is `arriving`, what it lacks is not yet trouble."""
    block = facts.block
    gaps = [each for each in facts.sets if each.status == "absent"]
    conflicted = {each.start for each in facts.sets if each.conflicts}
    marks = [
        mark
        for each in sorted(block + gaps, key=lambda each: each.start)
        for mark in [_mark(each, each.start in conflicted, slow, arriving)] * each.weight
    ]
    lacking = facts.state in ("incomplete", "end unknown") and not (facts.cut or arriving)
    margins = [each.margin_without_repair for each in block if each.ready or not arriving]
    kinds = {kind for each in facts.sets for kind in each.conflicts}
    proofs = {each.conflict_proof for each in facts.sets}
    return SlotDigest(
        version=facts.version,
        slot=facts.slot,
        leader=facts.leader,
        own=facts.own,
        own_slots=max((each.own_slots for each in block), key=len),
        parents=facts.parents,
        last_index=facts.last_index,
        state=facts.state,
        first_arrival=facts.first_arrival,
        wait=facts.wait,
        cut=facts.cut,
        arriving=arriving,
        troubled=not facts.own and (lacking or any(mark.repaired for mark in marks)),
        marks=tuple(marks[:MAX_MARKS]),
        sets=len(block),
        absent_sets=sum(each.weight for each in gaps),
        worst_margin=min((margin for margin in margins if margin is not None), default=None),
        data_shreds=sum(each.in_hand.bit_count() for each in block),
        rebuilt=sum(each.rebuilt for each in block),
        repaired=sum(each.repaired for each in block),
        conflicts=tuple(kind for kind in CONFLICTS if kind in kinds),
        conflict_proof=next((proof for proof in ("proven", "suspected") if proof in proofs), None),
        signed=all(each.signed for each in block),
        contents=contents,
    )


def _mark(brief: SetBrief, conflict: bool, slow: int, arriving: bool) -> SetMark:
    margin, excused = brief.margin_without_repair or 0, brief.cut or brief.own
    spare = min(6, 7 * max(0, margin) // brief.m) if brief.m else None
    repaired = needed_repair(brief.margin, margin) and not excused
    flawed = (brief.rejected or (brief.wait or 0) > slow) and not excused
    mark = SetMark(brief.status, spare, repaired, conflict, flawed, excused or arriving)
    return _MARKS.setdefault(mark, mark)

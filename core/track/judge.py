"""Completes a group with what depends on other groups, as far as they are known now."""

from collections.abc import Callable
from copy import copy

from fecscope.core.track.assessor import Assessor
from fecscope.core.track.conflicts import find_conflicts
from fecscope.core.track.group import CONFLICTS, Group, GroupId, StrayCause
from fecscope.core.track.neighbours import Gap, entry_ready, gap_before, known_k
from fecscope.core.track.outline import Outline
from fecscope.core.track.slots import Slot, SlotIndex

MAX_GAPS_PER_SLOT = 1024


def judge(
    member: Assessor, index: SlotIndex, is_foreign: Callable[[int], bool], *, closing: bool
) -> list[Group]:
    """An open group's groups, after the gap before them if there is one to report."""
    source = member.source
    slot = index.active[source.version, source.slot]
    assessed = member.assess()
    siblings = [outline for _, outline in assessed]
    judged = []
    for base, outline in assessed:
        group = copy(base)
        if group.k is None and (k := known_k(slot, outline)):
            group.k, group.k_source = k, "inferred"
            del group.tally
        group.stray_cause = _stray_cause(group, outline, slot, is_foreign)
        if outline.signature_status != "failed":
            group.entry_ready = entry_ready(slot, outline)
            group.entry_ready_without_repair = entry_ready(slot, outline, repair=False)

        found = [
            (kind, other.signature_status)
            for kind, other in find_conflicts(index, slot, outline, siblings)
        ]
        if source.legacy and source.legacy.conflict:
            found.append(("payload", source.legacy.conflict))
        if found:
            kinds, statuses = zip(*found, strict=True)
            group.conflicts = tuple(kind for kind in CONFLICTS if kind in kinds)
            proven = group.signature_status == "ok" and "ok" in statuses
            group.conflict_proof = "proven" if proven else "suspected"
        judged.append(group)

    for group, outline in zip(judged, siblings, strict=True):
        if not group.stray:
            gap = gap_before(slot, outline)
            if gap and _is_news(slot, outline, gap, closing):
                judged.insert(0, _absent(group, gap))
            break
    return judged


def _stray_cause(
    group: Group, outline: Outline, slot: Slot, is_foreign: Callable[[int], bool]
) -> StrayCause | None:
    if group.signature_status != "unchecked":
        return "signature" if group.signature_status == "failed" else None
    if not outline.solid and slot.is_lone():
        return "lone_slot"
    return "version" if group.version is not None and is_foreign(group.version) else None


def _is_news(slot: Slot, outline: Outline, gap: Gap, closing: bool) -> bool:
    """Whether this group is the one to report a gap: of rivals, the first to open does."""
    if any(rival.serial < outline.serial for rival in slot.at(outline.start)):
        return False
    if any(gap.indexes.start in reported for reported in slot.gaps):
        return False
    if closing and not gap.weak and len(slot.gaps) < MAX_GAPS_PER_SLOT:
        slot.gaps.append(gap.indexes)
    return True


def _absent(following: Group, gap: Gap) -> Group:
    return Group(
        id=GroupId(following.id.serial, -1),
        version=following.version,
        slot=following.slot,
        fec_set_index=gap.indexes.start,
        opened=following.opened,
        last_packet=following.opened,
        gap_shreds=len(gap.indexes),
        weight=gap.sets,
        stray_cause="weak_gap" if gap.weak else None,
    )

"""Completes a group with what depends on other groups, as far as they are known now."""

from collections.abc import Callable
from dataclasses import replace

from fecscope.core.track.assessor import Assessor
from fecscope.core.track.conflicts import find_conflicts
from fecscope.core.track.evidence import payload_witnesses, witnesses
from fecscope.core.track.group import CONFLICTS, Conflict, Group, GroupId, StrayCause
from fecscope.core.track.legacy import LegacyPayloads
from fecscope.core.track.neighbours import Gap, entry_ready, gap_before, known_k
from fecscope.core.track.outline import Outline
from fecscope.core.track.settings import Settings
from fecscope.core.track.slots import Slot, SlotIndex

MAX_GAPS_PER_SLOT = 1024
MAX_OWN_SLOTS_BACK = 32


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
        if base.k is None and (k := known_k(slot, outline)):
            group = replace(base, k=k, k_source="inferred")
        else:
            group = base if closing else base.copy()
        group.stray_cause = _stray_cause(group, outline, slot, is_foreign)
        if outline.signature_status != "failed":
            group.entry_ready, group.entry_ready_without_repair = entry_ready(slot, outline)

        found = list(find_conflicts(index, slot, outline, siblings))
        if found or source.legacy:
            _add_conflicts(group, outline, found, source.legacy)
        if source.context.settings.identity and not group.stray:
            _mark_own(group, source.context.settings)
        judged.append(group)

    for group, outline in zip(judged, siblings, strict=True):
        if not group.stray:
            gap = gap_before(slot, outline)
            if gap and _is_news(slot, outline, gap, closing):
                judged.insert(0, _absent(group, gap))
            break
    return judged


def _add_conflicts(
    group: Group,
    outline: Outline,
    found: list[tuple[Conflict, Outline]],
    legacy: LegacyPayloads | None,
) -> None:
    """Of several rivals in one kind, the one that verifies or has most symbols is shown."""
    ranked = sorted(found, key=lambda each: (each[1].signature_status == "ok", each[1].symbols))
    rivals: dict[Conflict, Outline] = dict(ranked)
    evidence = {kind: witnesses(kind, outline, rival) for kind, rival in rivals.items()}
    if legacy and legacy.conflict:
        evidence["payload"] = payload_witnesses(outline, legacy.pair, legacy.conflict)
    if evidence:
        group.conflicts = tuple(kind for kind in CONFLICTS if kind in evidence)
        group.evidence = {kind: evidence[kind] for kind in group.conflicts}
        proven = any(a.signature_status == b.signature_status == "ok" for a, b in evidence.values())
        group.conflict_proof = "proven" if proven else "suspected"


def _mark_own(group: Group, settings: Settings) -> None:
    """A host receives nothing of the slots that it leads, so the next slot must tell of them."""
    group.own = group.leader == settings.identity
    parent = group.slot if group.parent_slot is None else group.parent_slot
    own = []
    for slot in range(group.slot - 1, max(-1, group.slot - 1 - MAX_OWN_SLOTS_BACK), -1):
        if settings.leader_of and settings.leader_of(slot) == settings.identity:
            own.append(slot)
        elif slot <= parent:
            break
    group.own_slots = tuple(reversed(own))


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
        leader=following.leader,
        own=following.own,
        fec_set_index=gap.indexes.start,
        opened=following.opened,
        last_packet=following.opened,
        gap_shreds=len(gap.indexes),
        weight=gap.sets,
        stray_cause="weak_gap" if gap.weak else None,
    )

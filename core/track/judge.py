"""Completes a set with what depends on other sets, as far as they are known now."""

from collections.abc import Callable
from dataclasses import replace

from fecscope.core.track.assessor import Assessor
from fecscope.core.track.conflicts import find_conflicts
from fecscope.core.track.evidence import payload_witnesses, witnesses
from fecscope.core.track.fec_set import CONFLICTS, Conflict, FecSet, SetId, StrayCause
from fecscope.core.track.legacy import LegacyPayloads
from fecscope.core.track.neighbours import Gap, entry_ready, gap_before, known_k
from fecscope.core.track.outline import Outline
from fecscope.core.track.settings import Settings
from fecscope.core.track.slots import Slot, SlotIndex

MAX_GAPS_PER_SLOT = 1024
MAX_OWN_SLOTS_BACK = 32


def judge(
    member: Assessor, index: SlotIndex, is_foreign: Callable[[int], bool], *, closing: bool
) -> list[FecSet]:
    """An open set's sets, after the gap before them if there is one to report."""
    source = member.source
    slot = index.active[source.version, source.slot]
    assessed = member.assess()
    siblings = [outline for _, outline in assessed]
    judged = []
    for base, outline in assessed:
        if base.k is None and (k := known_k(slot, outline)):
            fec_set = replace(base, k=k, k_source="inferred")
        else:
            fec_set = base if closing else base.copy()
        fec_set.stray_cause = _stray_cause(fec_set, outline, slot, is_foreign)
        if outline.signature_status != "failed":
            fec_set.entry_ready, fec_set.entry_ready_without_repair = entry_ready(slot, outline)

        found = list(find_conflicts(index, slot, outline, siblings))
        if found or source.legacy:
            _add_conflicts(fec_set, outline, found, source.legacy)
        if source.context.settings.identity and not fec_set.stray:
            _mark_own(fec_set, source.context.settings)
        judged.append(fec_set)

    for fec_set, outline in zip(judged, siblings, strict=True):
        if not fec_set.stray:
            gap = gap_before(slot, outline)
            if gap and _is_news(slot, outline, gap, closing):
                judged.insert(0, _absent(fec_set, gap))
            break
    return judged


def _add_conflicts(
    fec_set: FecSet,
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
        fec_set.conflicts = tuple(kind for kind in CONFLICTS if kind in evidence)
        fec_set.evidence = {kind: evidence[kind] for kind in fec_set.conflicts}
        proven = any(a.signature_status == b.signature_status == "ok" for a, b in evidence.values())
        fec_set.conflict_proof = "proven" if proven else "suspected"


def _mark_own(fec_set: FecSet, settings: Settings) -> None:
    """A host receives nothing of the slots that it leads, so the next slot must tell of them."""
    fec_set.own = fec_set.leader == settings.identity
    parent = fec_set.slot if fec_set.parent_slot is None else fec_set.parent_slot
    own = []
    for slot in range(fec_set.slot - 1, max(-1, fec_set.slot - 1 - MAX_OWN_SLOTS_BACK), -1):
        if settings.leader_of and settings.leader_of(slot) == settings.identity:
            own.append(slot)
        elif slot <= parent:
            break
    fec_set.own_slots = tuple(reversed(own))


def _stray_cause(
    fec_set: FecSet, outline: Outline, slot: Slot, is_foreign: Callable[[int], bool]
) -> StrayCause | None:
    if fec_set.signature_status != "unchecked":
        return "signature" if fec_set.signature_status == "failed" else None
    if not outline.solid and slot.is_lone():
        return "lone_slot"
    return "version" if fec_set.version is not None and is_foreign(fec_set.version) else None


def _is_news(slot: Slot, outline: Outline, gap: Gap, closing: bool) -> bool:
    """Whether this set is the one to report a gap: of rivals, the first to open does."""
    if any(rival.serial < outline.serial for rival in slot.at(outline.start)):
        return False
    if any(gap.indexes.start in reported for reported in slot.gaps):
        return False
    if closing and not gap.weak and len(slot.gaps) < MAX_GAPS_PER_SLOT:
        slot.gaps.append(gap.indexes)
    return True


def _absent(following: FecSet, gap: Gap) -> FecSet:
    return FecSet(
        id=SetId(following.id.serial, -1),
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

"""Completes a set with what depends on other sets, as far as they are known now."""

from collections.abc import Callable
from dataclasses import replace

from fecscope.core.track.conflicts import find_conflicts
from fecscope.core.track.evidence import payload_witnesses, witnesses
from fecscope.core.track.fec_set import CONFLICTS, Conflict, FecSet, SetId, StrayCause
from fecscope.core.track.legacy import LegacyPayloads
from fecscope.core.track.neighbours import (
    DataGap,
    entry_ready,
    fits_given_shape,
    gap_before,
    k_around,
    known_k,
    shown_k,
)
from fecscope.core.track.outline import Outline
from fecscope.core.track.resolver import Resolver
from fecscope.core.track.slots import Slot, SlotIndex
from fecscope.core.track.version_vote import Majority
from fecscope.core.track.violations import TODAYS_RULES, in_order, todays_violations

MAX_GAPS_PER_SLOT = 1024


def finalize(
    resolver: Resolver,
    index: SlotIndex,
    majority: Callable[[], Majority],
    is_contested: bool,
    *,
    closing: bool,
) -> list[FecSet]:
    """An open set's sets, after the gap before them if there is one to report.

    `majority` is costly, and knows the cluster's version only if that `is_contested`.
    """
    open_set = resolver.open_set
    slot = index.active[open_set.version, open_set.slot]
    resolved = resolver.resolve()
    siblings = resolver.unforged_outlines()
    final = []
    for base, outline in resolved:
        if base.k is None:
            fec_set = _with_k(base, outline, index, slot)
        else:
            fec_set = base if closing else base.copy()
        is_foreign = is_contested and majority().excludes(fec_set.version, weak=outline.weak)
        fec_set.stray_cause = _stray_cause(outline, slot, is_foreign)
        if is_foreign and outline.signature_status == "ok":
            fec_set.violations = in_order({*fec_set.violations, "version"})
        if fec_set.violations and not fec_set.stray:
            is_timeless = not TODAYS_RULES.issuperset(fec_set.violations)
            fec_set.refused = is_timeless or majority().keeps_current_rules
        if outline.signature_status != "failed":
            ready = entry_ready(slot, outline, closing=closing)
            fec_set.entry_ready, fec_set.entry_ready_without_repair = ready
        if closing and fec_set.k and not (outline.weak or fec_set.stray):
            index.recent_k = fec_set.k

        found = list(find_conflicts(index, slot, outline, siblings))
        if found or open_set.legacy:
            _add_conflicts(fec_set, outline, found, open_set.legacy)
        final.append(fec_set)

    for at, (_, outline) in enumerate(resolved):
        if not (fec_set := final[at]).stray:
            gap = gap_before(index, slot, outline)
            if gap and _is_news(slot, outline, gap, closing):
                final.insert(0, _absent(fec_set, gap))
            break
    return final


def _with_k(base: FecSet, outline: Outline, index: SlotIndex, slot: Slot) -> FecSet:
    """A copy of a set that declares no shape, with what its neighbours or the user say of it."""
    k = known_k(slot, outline)
    if k is None:
        fec_set, usual_k = base.copy(), k_around(slot, outline) or index.recent_k
        fec_set.likely_whole = usual_k is not None and outline.symbols >= usual_k
        return fec_set
    if slot.shape and k == slot.shape[0] and fits_given_shape(slot, outline):
        return replace(base, k=k, m=slot.shape[1], k_source="given")
    fec_set = replace(base, k=k, k_source="inferred" if shown_k(slot, outline) else "given")
    timeless = (name for name in base.violations if name not in TODAYS_RULES)
    fec_set.violations = in_order({*timeless, *todays_violations(fec_set)})
    return fec_set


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


def _stray_cause(outline: Outline, slot: Slot, is_foreign: bool) -> StrayCause | None:
    if outline.signature_status != "unchecked":
        return "signature" if outline.signature_status == "failed" else None
    if not outline.solid and slot.is_lone():
        return "lone_slot"
    return "version" if is_foreign else None


def _is_news(slot: Slot, outline: Outline, gap: DataGap, closing: bool) -> bool:
    """Whether this set is the one to report a gap: of rivals, the first to open does."""
    if any(rival.serial < outline.serial for rival in slot.at(outline.start)):
        return False
    if any(gap.indexes.start in reported for reported in slot.gaps):
        return False
    if closing and not gap.stray and len(slot.gaps) < MAX_GAPS_PER_SLOT:
        slot.gaps.append(gap.indexes)
    return True


def _absent(following: FecSet, gap: DataGap) -> FecSet:
    return FecSet(
        id=SetId(following.id.serial, -1),
        version=following.version,
        slot=following.slot,
        leader=following.leader,
        fec_set_index=gap.indexes.start,
        opened=following.opened,
        last_packet=following.opened,
        gap_shreds=len(gap.indexes),
        weight=gap.sets,
        stray_cause="weak_gap" if gap.stray else None,
        weakly_implied=gap.weak,
        cut_cause=following.cut_cause,
    )

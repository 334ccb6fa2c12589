"""Conflicts between a set and others: two things that one honest leader would not both sign."""

from collections.abc import Iterator
from itertools import chain

from fecscope.core.track.fec_set import Conflict
from fecscope.core.track.neighbours import known_k
from fecscope.core.track.outline import Outline
from fecscope.core.track.slots import Slot, SlotIndex

# Sets overlap, if at all, within this many set indexes of each other.
_NEARBY = 4

Found = Iterator[tuple[Conflict, Outline]]


def find_conflicts(
    index: SlotIndex, slot: Slot, outline: Outline, siblings: list[Outline]
) -> Found:
    """Each conflict with the other side of it. `siblings` are its open set's unforged ones."""
    if outline.signature_status == "failed":
        return
    rivals = slot.rivals_of(outline)
    if len(siblings) > 1:
        rivals += [sibling for sibling in siblings if sibling is not outline]
    for rival in rivals:
        if kind := _rivalry(outline, rival):
            yield kind, rival
    if outline.last_index is not None or slot.may_end_below(outline.highest_index):
        yield from _last_index(slot, outline)

    start, end = outline.start, outline.end
    before = [] if start else _parents_last_sets(index, slot, outline)
    for other in chain.from_iterable(slot.before(start, _NEARBY)):
        if other.end > start:
            yield "overlap", other
        elif other.end == start:
            before.append(other)
    after = []
    for other in chain.from_iterable(slot.after(start, _NEARBY, up_to=end)):
        if other.start < end:
            yield "overlap", other
        else:
            after.append(other)

    if _breaks_chain(before, outline):
        yield from (("chain", other) for other in before)
    if outline.root is not None and known_k(slot, outline):
        versions = (
            [outline, *(rival for rival in rivals if rival.end == end)] if rivals else [outline]
        )
        for other in after:
            if _breaks_chain(versions, other):
                yield "chain", other
        if outline.last_index is not None:
            # A child that chains to any of the slot's endings is not at fault.
            versions += slot.last_sets()
            children = _childrens_first_sets(index, slot)
            yield from (("chain", other) for other in children if _breaks_chain(versions, other))


def _rivalry(one: Outline, other: Outline) -> Conflict | None:
    if one.root and other.root:
        differ = one.root != other.root
    else:
        differ = bool(one.signature and other.signature and one.signature != other.signature)
    families = {one.family, other.family} - {None}
    if differ or (len(families) == 2 and "legacy" in families):
        return "root"
    if one.serial == other.serial:
        return "root" if one.signature != other.signature else "erasure"
    # The rest is one set met twice: before and after it closed, or with and without signatures.
    return None


def _last_index(slot: Slot, outline: Outline) -> Found:
    highest, last = outline.highest_index, outline.last_index
    for other in slot.last_sets():
        if highest is not None and highest > (other.last_index or 0):
            yield "last_index", other
    if last is not None:
        for others in (slot.at(outline.start), *slot.after(outline.start, _NEARBY)):
            for other in others:
                if other.highest_index is not None and other.highest_index > last:
                    yield "last_index", other


def _breaks_chain(versions: list[Outline], following: Outline) -> bool:
    """Whether a set chains to none of the versions of the set before it, all of them hashed."""
    if (chained := following.chained_root) is None or not versions:
        return False
    return all(version.root not in (chained, None) for version in versions)


def _parents_last_sets(index: SlotIndex, slot: Slot, first: Outline) -> list[Outline]:
    version, number = slot.key
    if first.parent_slot is None or first.parent_slot == number:
        return []
    parent = index.get((version, first.parent_slot))
    return parent.last_sets() if parent else []


def _childrens_first_sets(index: SlotIndex, slot: Slot) -> list[Outline]:
    number = slot.key[1]
    firsts = (outline for child in index.children(slot.key) for outline in child.at(0))
    return [outline for outline in firsts if outline.parent_slot == number and outline.solid]

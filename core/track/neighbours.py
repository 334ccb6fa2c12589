"""What a set's neighbours in the slot say of it: its k, the gap before it, entry-ready."""

from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

from fecscope.core.track.outline import InHand, Outline, Reach
from fecscope.core.track.slots import Slot, SlotIndex
from fecscope.core.wire.layout import MAX_SHARDS

# How many set indexes to look over for one neighbour. Only forged ones put it far away.
NEARBY = 32
_AROUND = 2

_NEVER: InHand = (None, None)
_AT_ONCE: InHand = (0, 0)
# Gives a set's own part of a batch, and the next set of that batch if there is one.
Step = Callable[[Slot, Outline], tuple[InHand, Outline | None]]


class DataGap(NamedTuple):
    """`weak`: only weak sets imply it. `stray`: and they are too few, or too far out, to count."""

    indexes: range
    sets: int
    weak: bool
    stray: bool


def known_k(slot: Slot, outline: Outline) -> int | None:
    """As the shreds show it, else as the input states it, else as the user gave it."""
    if k := shown_k(slot, outline):
        return k
    stated = slot.stated_k.get((outline.slot, outline.start), 0)
    if max(1, outline.end - outline.start) <= stated <= MAX_SHARDS:
        return stated
    return slot.shape[0] if slot.shape and fits_given_shape(slot, outline) else None


def shown_k(slot: Slot, outline: Outline) -> int | None:
    """Declared, or inferred as its highest data shred ends the slot or abuts the next set."""
    length = outline.end - outline.start
    if outline.declared or outline.last_index == outline.end - 1:
        return length
    return length if length and slot.at(outline.end) else None


def fits_given_shape(slot: Slot, outline: Outline) -> bool:
    """Whether a set that declares no shape can have the one that the user gave."""
    if slot.shape is None or outline.declared:
        return False
    end = outline.start + slot.shape[0]
    following = (o for rivals in slot.after(outline.start, NEARBY) for o in rivals if o.solid)
    if next((other.start for other in following), end) < end:
        return False
    fits_rows = outline.end <= end and outline.coding_width <= slot.shape[1]
    return fits_rows and outline.last_index in (None, end - 1)


def k_around(slot: Slot, outline: Outline) -> int | None:
    """The largest known k of the sets next to it."""
    around = (*slot.before(outline.start, _AROUND), *slot.after(outline.start, _AROUND))
    found = [(not o.weak, k) for rivals in around for o in rivals if (k := known_k(slot, o))]
    return max(found)[1] if found else None


def _end(slot: Slot, rivals: list[Outline]) -> int | None:
    """Where the sets at one index end: unknown unless their strongest has a known k."""
    if len(rivals) == 1:
        k = known_k(slot, rivals[0])
        return rivals[0].start + k if k else None
    if not known_k(slot, max(rivals, key=lambda outline: outline.symbols)):
        return None
    return max((o.start + k for o in rivals if (k := known_k(slot, o))), default=None)


def gap_before(index: SlotIndex, slot: Slot, outline: Outline) -> DataGap | None:
    """The data indexes just below a set that provably belong to no set that was seen."""
    if slot.amnesic or outline.signature_status == "failed":
        return None
    earlier = next(slot.before(outline.start, NEARBY), None)
    if earlier is None and len(slot.starts) > NEARBY and slot.starts[NEARBY] < outline.start:
        return None
    start = _end(slot, earlier) if earlier else 0
    if start is None or start >= outline.start:
        return None
    # The nearest set may be a forged one that lies inside a real one.
    start = max([start, *(_end(slot, each) or 0 for each in slot.before(outline.start, NEARBY))])
    if start >= outline.start:
        return None

    def solid(rivals: list[Outline]) -> bool:
        return any(rival.solid for rival in rivals)

    below = next(filter(solid, slot.before(outline.start, NEARBY)), None)
    bounded_below = below is None or _end(slot, below) is not None
    bounded_above = (
        outline.solid
        or solid(slot.at(outline.start))
        or any(map(solid, slot.after(outline.start, NEARBY)))
    )
    around = [earlier or [], [outline], *slot.after(outline.start, NEARBY)]
    k = next((k for rivals in around for o in rivals if (k := known_k(slot, o))), None)
    length = outline.start - start
    sets = -(-length // k) if k else 1
    above = (outline, *slot.at(outline.start), *chain(*slot.after(outline.start, NEARBY)))
    is_weak = all(other.weak for other in above)
    is_stray = not (bounded_below and bounded_above)
    if is_weak and not is_stray:
        ends = [other.last_index or 0 for other in slot.last_sets() if other.start < outline.start]
        is_stray = bool(ends) or index.is_far_fetched(outline.slot, outline.start)
    return DataGap(range(start, outline.start), sets, is_weak, is_stray)


def entry_ready(slot: Slot, outline: Outline, *, closing: bool) -> InHand:
    """When the whole batch that holds a set's first data shred was in hand; and without repair."""
    ahead = _walk(slot, outline, _step_ahead)
    before = _preceding(slot, outline)
    behind = _walk(slot, before, _step_back) if before else _NEVER if outline.start else _AT_ONCE
    if closing and behind[0] is not None:
        outline.behind = behind
    return _later(ahead, behind)


def _walk(slot: Slot, first: Outline, step: Step) -> InHand:
    """Over the sets from one to its batch's end or start. A slot remembers its walks.

    So a batch over many sets is walked once, and not once for each of them.
    """
    passed, current = [], first
    while (found := slot.walks.get((step, current))) is None:
        own, following = step(slot, current)
        if following is None:
            found = own
            break
        passed.append((current, own))
        current = following
    for outline, own in reversed(passed):
        found = slot.walks[step, outline] = _later(own, found)
    return found


def _step_ahead(slot: Slot, outline: Outline) -> tuple[InHand, Outline | None]:
    head = outline.reaches.head
    if head is None or head.at_boundary:
        return _in_hand(head, outline.reaches_without_repair.head), None
    following = slot.at(outline.end) if outline.end > outline.start else []
    if not following:
        return _NEVER, None
    own = _in_hand(head, outline.reaches_without_repair.head)
    return own, max(following, key=lambda o: (chains(outline, o), o.symbols))


def _step_back(slot: Slot, outline: Outline) -> tuple[InHand, Outline | None]:
    tail = outline.reaches.tail
    own = _in_hand(tail, outline.reaches_without_repair.tail)
    if tail is None or tail.at_boundary or outline.start == 0:
        return own, None
    if outline.behind:
        return _later(own, outline.behind), None
    before = _preceding(slot, outline)
    return own if before else _NEVER, before


def _preceding(slot: Slot, outline: Outline) -> Outline | None:
    for rivals in slot.before(outline.start, NEARBY):
        if len(rivals) == 1 and rivals[0].end == outline.start:
            return rivals[0]
        if abutting := [other for other in rivals if other.end == outline.start]:
            return max(abutting, key=lambda o: (chains(o, outline), o.symbols))
    return None


def _in_hand(reach: Reach | None, unaided: Reach | None) -> InHand:
    return (reach.in_hand, unaided.in_hand if unaided else None) if reach else _NEVER


def _later(one: InHand, other: InHand) -> InHand:
    if one[0] is None or other[0] is None:
        return _NEVER
    unaided = None if one[1] is None or other[1] is None else max(one[1], other[1])
    return max(one[0], other[0]), unaided


def chains(earlier: Outline, later: Outline) -> bool:
    return earlier.root is not None and earlier.root == later.chained_root

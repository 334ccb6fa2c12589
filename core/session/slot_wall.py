"""Runs of slots, seen at once: as a wall with a column for each, and folded by leader."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Literal, NamedTuple

from fecscope.core.analysis.distribution import percentile
from fecscope.core.analysis.slots.summary import SlotSummary
from fecscope.core.turns import slots_of, turn_of

# A longer run of slots that did not come gets no more columns than this.
_LONGEST_GAP = 16


class WallColumn(NamedTuple):
    """`unseen` is a slot that was built upon, or may have been, and of which nothing came."""

    slot: int
    state: Literal["seen", "skipped", "unseen", "own"]
    summary: SlotSummary | None = None


def wall_of(slots: Iterable[SlotSummary]) -> list[WallColumn]:
    """By number, for the newest shred version. Weak and old slots are none of the present's."""
    slots = list(slots)
    oldest = min((slot.slot for slot in slots if slot.counted_sets), default=0) - _LONGEST_GAP
    firm = [slot for slot in slots if not slot.weak and slot.slot >= oldest] or slots
    ordered = sorted(
        (slot for slot in firm if slot.version == firm[-1].version), key=lambda slot: slot.slot
    )
    columns = [WallColumn(slot.slot, "seen", slot) for slot in ordered[:1]]
    for before, slot in pairwise(ordered):
        columns += [*_between(before, slot), WallColumn(slot.slot, "seen", slot)]
    return columns


def _between(before: SlotSummary, slot: SlotSummary) -> Iterator[WallColumn]:
    parent = slot.slot - 1 if slot.parent_slot is None else slot.parent_slot
    for number in range(max(before.slot + 1, slot.slot - _LONGEST_GAP), slot.slot):
        made: Literal["own", "unseen"] = "own" if number in slot.own_slots else "unseen"
        yield WallColumn(number, "skipped" if number > parent else made)


class LeaderRow(NamedTuple):
    """One leader's slots or, where no key is known, one leader window's."""

    leader: bytes | None
    first_slot: int
    slots: int
    sets: int
    lost_share: float | None
    never_recovered: int
    repaired: int
    margin: int | None
    wait: int | None
    worst: SlotSummary


def by_leader(slots: Iterable[SlotSummary]) -> list[LeaderRow]:
    """The worst first. `margin` is the least, and `wait` the median of its slots' median sets."""
    led: dict[bytes | int, list[SlotSummary]] = {}
    for slot in slots:
        if slot.counted_sets and not slot.own:
            led.setdefault(slot.leader or turn_of(slot.slot), []).append(slot)
    rows = map(_leader_row, led.values())
    return sorted(rows, key=lambda r: (-r.never_recovered / r.sets, -(r.lost_share or 0)))


def _leader_row(slots: list[SlotSummary]) -> LeaderRow:
    sent = sum(slot.symbols_sent for slot in slots)
    margins = [s.margin_without_repair for s in slots if not s.cut]
    waits = sorted(s.median_set_wait for s in slots if s.median_set_wait is not None)
    return LeaderRow(
        leader=slots[0].leader,
        first_slot=slots_of(turn_of(slots[0].slot)).start,
        slots=len(slots),
        sets=sum(slot.counted_sets for slot in slots),
        lost_share=sum(slot.symbols_lost for slot in slots) / sent if sent else None,
        never_recovered=sum(slot.never_recovered_sets for slot in slots),
        repaired=sum(slot.repaired_sets for slot in slots),
        margin=min((margin for margin in margins if margin is not None), default=None),
        wait=percentile(waits, 50),
        worst=max(slots, key=lambda slot: slot.lost_share or 0),
    )

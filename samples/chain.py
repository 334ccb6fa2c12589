"""Slots of rotating leaders, each chained to its parent, for the recipes that need a schedule."""

from collections.abc import Iterator, Mapping
from random import Random
from typing import NamedTuple

from fecscope.core.simulate.leader import Leader, SentSet
from fecscope.core.simulate.scenario import FIRST_SLOT, START
from fecscope.core.units import MILLISECOND
from fecscope.samples.leaders import signer_of

_SLOT_TIME = 400 * MILLISECOND
_SETS = 6


class Step(NamedTuple):
    """One set: its slot counted from the first, its place in the slot, and when it leaves."""

    slot: int
    place: int
    time: int
    sent: SentSet
    leader: Leader


def in_a_row(count: int) -> dict[int, int]:
    return {slot: slot - 1 for slot in range(count)}


def chain(parents: Mapping[int, int], seed: int) -> Iterator[Step]:
    """`parents` gives each slot's parent, both counted from the first slot."""
    random = Random(f"chain {seed}")
    last_roots: dict[int, bytes] = {}
    for slot, parent in sorted(parents.items()):
        leader = Leader(signer_of(FIRST_SLOT + slot), random, fill=0.1)
        sets = leader.slot(
            FIRST_SLOT + slot,
            [(32, 32)] * _SETS,
            parent_offset=slot - parent,
            chained_root=last_roots.get(parent, bytes(32)),
        )
        for place, sent in enumerate(sets):
            last_roots[slot] = sent.shreds.root or bytes(32)
            time = START + slot * _SLOT_TIME + place * _SLOT_TIME // _SETS
            yield Step(slot, place, time, sent, leader)

"""The samples in which leaders take turns, and the schedule that comes with them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from random import Random
from typing import NamedTuple

from fecscope import samples
from fecscope.core.simulate.leader import Leader, SentSet, signer_for
from fecscope.core.simulate.network import Conditions, Delivery, Network
from fecscope.core.simulate.scenario import FIRST_SLOT, START, Sending, in_arrival_order
from fecscope.core.turns import turn_of
from fecscope.core.units import MILLISECOND
from fecscope.core.wire.layout import ENDS_SLOT
from fecscope.core.wire.signing import Signer

_LEADERS = 7
_IN_A_ROW = {slot: slot - 1 for slot in range(12)}
_SLOT_TIME = 400 * MILLISECOND
_SETS = 6

# The third leader misses slots 6 and 7, the fourth makes no block, and the seventh drops its first.
_PARENTS = {s: s - 1 for s in range(32) if not 12 <= s < 16} | {8: 5, 16: 11, 25: 23}
_POOR_SLOTS = range(20, 24)
_POOR = Conditions(loss=0.5, burst=8, repair=True)

# Each is a slot and a set's place in it.
_TWO_VERSIONS, _EARLY_END, _BROKEN_CHAIN = (4, 2), (5, 3), (7, 4)

_FORGER_ADDRESS = bytes((203, 0, 113, 66))
_RACED_SLOT, _FORKED_SLOT = 4, 7
# The forger's shreds come first, whole and twice over.
_EAGER = Conditions(loss=0, duplicates=1, delay=MILLISECOND)


def sample_leaders(name: str) -> Callable[[int], bytes | None] | None:
    """The leader schedule that comes with a sample."""
    return rotating_leader if samples.checked(name) in ("fork", "equivocation", "forger") else None


@cache
def _signer(turn: int) -> Signer:
    return signer_for(turn, "rotating leader")


def signer_of(slot: int) -> Signer:
    """Seven leaders take turns, four slots each."""
    return _signer(turn_of(slot - FIRST_SLOT) % _LEADERS)


def rotating_leader(slot: int) -> bytes:
    return signer_of(slot).key


class _Step(NamedTuple):
    """One set: its slot counted from the first, its place in the slot, and when it leaves."""

    slot: int
    place: int
    time: int
    sent: SentSet
    leader: Leader


def _chain(parents: Mapping[int, int], seed: int) -> Iterator[_Step]:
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
            yield _Step(slot, place, time, sent, leader)


def fork() -> Iterator[Delivery]:
    network = Network(Random("fork"))
    return in_arrival_order(
        (time, network.carry(sent, time, _POOR if slot in _POOR_SLOTS else Conditions()))
        for slot, _, time, sent, _ in _chain(_PARENTS, seed=1)
    )


def equivocation() -> Iterator[Sending]:
    network = Network(Random("equivocation"))
    for slot, place, time, sent, leader in _chain(_IN_A_ROW, seed=2):
        arrivals = network.carry(sent, time, Conditions())
        if (slot, place) == _TWO_VERSIONS:
            arrivals += network.carry(leader.other_version(sent), time, Conditions(loss=0.6))
        elif (slot, place) == _EARLY_END:
            ending = replace(sent.plan, flags=(*sent.plan.flags[:-1], ENDS_SLOT)).shred()
            arrivals += network.carry(ending, time, Conditions(loss=0.3))
        elif (slot, place) == _BROKEN_CHAIN:
            unchained = replace(sent.plan, chained_root=bytes(range(32))).shred()
            arrivals = network.carry(unchained, time, Conditions())
        yield time, arrivals


def forger() -> Iterator[Sending]:
    network, signer = Network(Random("forger")), signer_for(1, "forger")
    for slot, place, time, sent, leader in _chain(_IN_A_ROW, seed=3):
        arrivals = network.carry(sent, time, Conditions())
        plan = None
        if slot == _RACED_SLOT and place % 2 == 0:
            plan = leader.other_version(sent).plan
        elif slot == _FORKED_SLOT and place < 2:
            ahead = replace(sent.plan.header, slot=sent.plan.header.slot + 20)
            plan = replace(sent.plan, header=ahead, parent_offset=24)
        if plan:
            forged = network.carry(replace(plan, signer=signer).shred(), time, _EAGER)
            arrivals += [delivery._replace(source=_FORGER_ADDRESS) for delivery in forged]
        yield time, arrivals

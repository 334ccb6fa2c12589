"""What a made-up cluster does: who leads, which blocks are made, and when their sets leave.

Every answer follows from the seed and the turn alone, so that a scene of any length takes no more
memory than a short one, and several hosts can watch the same cluster.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from random import Random
from typing import NamedTuple

from fecscope.core.simulate.faults import Fault
from fecscope.core.simulate.leader import SHRED_VERSION, signer_for
from fecscope.core.simulate.scenario import FIRST_SLOT
from fecscope.core.turns import TURN_SLOTS, slots_of, turn_of
from fecscope.core.units import MILLISECOND, SECOND
from fecscope.core.wire.signing import Signer

# The first leaders are the hosts that a scene can watch from. They never miss a slot by chance.
HOSTS, _LEADERS = 4, 60
# These take whole turns, and one leader is given all of a fault's turns.
BY_TURN = ("leader_loss", "skipped", "own_skipped", "equivocation", "refused")
# These hold up one turn, and so all later ones, by their length.
HALTS = ("late_leader", "restart")

# The shares of turns in which a leader is away, misses its first slot, or drops its forerunner's
# last block.
_AWAY, _MISSES_FIRST, _FORKS = 0.025, 0.015, 0.015
# So near to the edge of a scene or of a fault, none of that happens: it would blur the truth.
_CLEAR = 3 * SECOND
_MOST_SETS = 512


class SimulatedValidator(NamedTuple):
    """`loss` and `size` are multiples of the usual. Its shreds take `distance` plus a log-normal
    delay whose median is `spread`."""

    signer: Signer
    loss: float
    size: float
    distance: int
    spread: int


class Turn(NamedTuple):
    """`made` has the slots, counted from the scene's first, of which there is a block."""

    number: int
    leader: SimulatedValidator
    made: range
    fault: Fault | None = None
    forks: bool = False

    def has(self, kind: str) -> bool:
        return self.fault is not None and self.fault.kind == kind


class PlannedBlock(NamedTuple):
    """`leaves` has the time into the scene at which each of its sets leaves the leader."""

    slot: int
    parent: int
    version: int
    leaves: list[int]


@lru_cache(maxsize=4 * _LEADERS)
def validator(seed: int, number: int) -> SimulatedValidator:
    between = Random(f"validator {seed} {number}").uniform
    return SimulatedValidator(
        signer_for(seed, f"validator {number}"),
        loss=between(0.25, 1.75),
        size=between(0.5, 1.5),
        distance=int(between(2, 90) * MILLISECOND),
        spread=int(between(4, 22) * MILLISECOND),
    )


@dataclass(frozen=True, slots=True)
class Ledger:
    """`sets` is the mean number in a block."""

    seed: int
    duration: int
    slot_time: int
    sets: float
    faults: tuple[Fault, ...]

    def turns(self) -> Iterator[Turn]:
        for number in count():
            if self.start_of(number) >= self.duration:
                return
            yield self.turn(number)

    def turns_of(self, fault: Fault) -> range:
        """The turns that a fault of a leader or of the cluster falls on: the nearest ones."""
        length, turn = 0 if fault.kind in HALTS else fault.length, TURN_SLOTS * self.slot_time
        halted = sum(f.length for f in self.faults if f.kind in HALTS and f.end <= fault.start)
        first = round((fault.start - halted) / turn)
        return range(first, first + max(1, round(length / turn)))

    def time_of(self, slot: int) -> int:
        """When a slot, counted from the scene's first, begins."""
        return slot * self.slot_time + sum(fault.length for fault in self._halts_before(slot))

    def start_of(self, turn: int) -> int:
        return self.time_of(slots_of(turn).start)

    def leader_of(self, slot: int) -> bytes:
        return self.turn(turn_of(slot - FIRST_SLOT)).leader.signer.key

    def turn(self, number: int) -> Turn:
        return _turn(self, number)

    def blocks(self, turn: Turn) -> list[PlannedBlock]:
        if not turn.made:
            return []
        random = Random(f"blocks {self.seed} {turn.number}")
        earlier = (self.turn(number) for number in count(turn.number - 1, -1))
        before = next(each for each in earlier if each.made)
        hosts = [validator(self.seed, number) for number in range(HOSTS)]
        parent = before.made[-2 if turn.forks and before.leader not in hosts else -1]
        restarts = sum(fault.kind == "restart" for fault in self._halts_before(turn.made[0]))
        blocks = []
        for slot in turn.made:
            mean = self.sets * turn.leader.size * random.uniform(0.7, 1.3)
            sets, start = min(max(1, int(mean + random.random())), _MOST_SETS), self.time_of(slot)
            step = self.slot_time / sets
            leaves = [start + int(step * (n + random.random() / 2)) for n in range(sets)]
            version = SHRED_VERSION + restarts
            blocks.append(PlannedBlock(FIRST_SLOT + slot, FIRST_SLOT + parent, version, leaves))
            parent = slot
        return blocks

    def _halts_before(self, slot: int) -> list[Fault]:
        return [f for f in self.faults if f.kind in HALTS and self.turns_of(f)[0] <= turn_of(slot)]


@lru_cache(maxsize=256)
def _turn(ledger: Ledger, number: int) -> Turn:
    seed, slots = ledger.seed, slots_of(number)
    for place, fault in enumerate(ledger.faults):
        if fault.kind in (*BY_TURN, "late_leader") and number in ledger.turns_of(fault):
            # A culprit has no other turn, so its neighbours are always somebody else.
            culprit = (fault.host or 0) if fault.kind == "own_skipped" else _LEADERS + place
            made = range(0) if fault.kind.endswith("skipped") else slots
            return Turn(number, validator(seed, culprit), made, fault)

    random = Random(f"turn {seed} {number}")
    start, end = ledger.time_of(slots.start) - _CLEAR, ledger.time_of(slots.stop) + _CLEAR
    edges = [0, ledger.duration, *(time for f in ledger.faults for time in (f.start, f.end))]
    is_clear = any(start <= edge <= end for edge in edges)
    who, luck = random.randrange(HOSTS if is_clear else 0, _LEADERS), random.random()
    leader = validator(seed, who)
    if is_clear or who < HOSTS:
        return Turn(number, leader, slots)
    missed = TURN_SLOTS if luck < _AWAY else 1 if luck < _AWAY + _MISSES_FIRST else 0
    return Turn(number, leader, slots[missed:], forks=luck > 1 - _FORKS)

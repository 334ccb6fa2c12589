"""Which slots a root confirms and which it rules out. Shreds alone never say which fork wins."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal

ForkState = Literal["rooted", "pruned", "live"]

MAX_SLOTS = 2048
MAX_FORKS = 32


def fork_states(parents: Mapping[int, int | None], roots: Iterable[int]) -> dict[int, ForkState]:
    """The state of each slot in `parents`, whose parent is None where it is not certain.

    A slot is pruned only on proof: a rooted slot skipped it, it skipped a rooted slot, or its
    parent is pruned. Where the ancestry has a hole, the slots beyond the hole stay live.
    """
    rooted: set[int] = set()
    for root in roots:
        slot: int | None = root
        while slot is not None and slot not in rooted:
            rooted.add(slot)
            slot = parents.get(slot)
    ascending = sorted(rooted)

    def next_rooted(slot: int) -> int | None:
        place = bisect_right(ascending, slot)
        return ascending[place] if place < len(ascending) else None

    def was_skipped(slot: int) -> bool:
        above = next_rooted(slot)
        its_parent = None if above is None else parents.get(above)
        return slot not in rooted and its_parent is not None and its_parent < slot

    states: dict[int, ForkState] = {}
    for slot in sorted(parents):
        parent = parents[slot]
        if slot in rooted:
            states[slot] = "rooted"
            continue
        conflicts = was_skipped(slot) or (
            parent is not None
            and (
                states.get(parent) == "pruned"
                or was_skipped(parent)
                or (next_rooted(parent) or slot) < slot
            )
        )
        states[slot] = "pruned" if conflicts else "live"
    return states


def certain_parent(parents: tuple[int, ...]) -> int | None:
    """A slot whose versions name different parents proves nothing about either."""
    return parents[0] if len(parents) == 1 else None


@dataclass(slots=True)
class ForkNode:
    """`late_symbols` arrived after the slot's fork had been pruned."""

    slot: int
    parents: tuple[int, ...] = ()
    symbols: int = 0
    state: ForkState = "live"
    late_symbols: int = 0


class ForkGraph:
    """The recent slots of one shred version, kept up to date while shreds and roots arrive.

    Call `see` and `root` as things happen, then `settle`. The `pinned` slot is never evicted, nor
    are its ancestors evicted as a fork.
    """

    def __init__(self, max_slots: int = MAX_SLOTS, max_forks: int = MAX_FORKS) -> None:
        # In the order first seen, so that a forged slot number earns no place.
        self.nodes: dict[int, ForkNode] = {}
        self.pinned: int | None = None
        self.evicted_forks = 0
        self.newest_root: int | None = None
        # Goes up whenever the graph's shape or a state may have changed.
        self.revision = 0
        self._roots: list[int] = []
        self._evicted: dict[int, int] = {}  # the symbols that each had then
        self._grown: dict[int, int] = {}
        self._changed = False
        self._max_slots, self._max_forks = max_slots, max_forks

    def see(self, slot: int, parents: tuple[int, ...], symbols: int) -> None:
        """A slot as it stands now. One that was evicted stays out unless it grows."""
        if symbols <= self._evicted.get(slot, -1):
            return
        node = self.nodes.setdefault(slot, ForkNode(slot))
        self._changed |= parents != node.parents or not node.symbols
        if node.state == "pruned" or not node.symbols:
            self._grown[slot] = self._grown.get(slot, 0) + max(0, symbols - node.symbols)
        node.parents, node.symbols = parents, symbols

    def root(self, slot: int) -> None:
        if self.newest_root is None or slot > self.newest_root:
            self.settle()  # what came before this root did not come for a fork that it prunes
            self.newest_root, self._changed = slot, True
            self._roots = [*self._roots[1 - self._max_slots :], slot]

    def was_evicted(self, slot: int) -> bool:
        return slot in self._evicted and slot not in self.nodes

    def settle(self) -> None:
        if self._changed:
            self._changed = False
            self.revision += 1
            self._judge()
        for slot, symbols in self._grown.items():
            if (node := self.nodes.get(slot)) and node.state == "pruned":
                node.late_symbols += symbols
        self._grown = {}

    def _judge(self) -> None:
        parents = {slot: certain_parent(node.parents) for slot, node in self.nodes.items()}
        for slot, state in fork_states(parents, self._roots).items():
            node = self.nodes[slot]
            # The proof may rest on a slot that has since been evicted.
            node.state = node.state if state == "live" else state
        self._evict_forks()
        oldest = [slot for slot in self.nodes if slot != self.pinned]
        for slot in oldest[: max(0, len(self.nodes) - self._max_slots)]:
            self._evict(slot)

    def _evict_forks(self) -> None:
        """Pruned forks go first, then those with the fewest symbols, then the oldest.

        The newest tip is spared: it is small only because it has just begun.
        """
        children: dict[int, int] = {}
        for node in self.nodes.values():
            if node.parents and node.parents[0] != node.slot:
                children[node.parents[0]] = children.get(node.parents[0], 0) + 1
        tips = [node for node in self.nodes.values() if node.slot not in children]
        if len(tips) <= self._max_forks:
            return
        branches = [self._branch(tip, children) for tip in tips[:-1]]
        spare = [
            b for b in branches if all(n.slot != self.pinned and n.state != "rooted" for n in b)
        ]
        spare.sort(key=lambda b: (b[0].state != "pruned", sum(node.symbols for node in b)))
        for branch in spare[: len(tips) - self._max_forks]:
            self.evicted_forks += 1
            for node in branch:
                self._evict(node.slot)

    def _branch(self, tip: ForkNode, children: Mapping[int, int]) -> list[ForkNode]:
        """A tip and the ancestors that only it has."""
        branch = [tip]
        while (parents := branch[-1].parents) and children.get(parents[0]) == 1:
            if parents[0] not in self.nodes or parents[0] == branch[-1].slot:
                break
            branch.append(self.nodes[parents[0]])
        return branch

    def _evict(self, slot: int) -> None:
        self._evicted[slot] = self.nodes.pop(slot).symbols
        if len(self._evicted) > 4 * self._max_slots:
            del self._evicted[next(iter(self._evicted))]

"""A node's place in one shred's Turbine tree. It costs milliseconds, so never runs on a capture."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256

from fecscope.core.cluster.nodes import NodeList, Stakes
from fecscope.core.errors import InputError
from fecscope.core.wire.keys import to_base58
from fecscope.core.wire.shuffle import WeightedShuffle, chacha_numbers

FANOUT, ROUNDS = 200, 8
_DATA_TAG, _CODING_TAG = 0xA5, 0x5A
_MOST_SHUFFLES = 64
_EXPERIMENT_CYCLE, _EXPERIMENT_SLOTS = 359, range(11, 312, 50)


@dataclass(frozen=True, slots=True)
class ShredId:
    """`index` counts within the slot, for data and coding apart."""

    slot: int
    index: int
    is_data: bool


def seed_of(shred: ShredId, leader: bytes) -> bytes:
    tag = _DATA_TAG if shred.is_data else _CODING_TAG
    return sha256(struct.pack("<QBI", shred.slot, tag, shred.index) + leader).digest()


def parent_position(position: int, fanout: int) -> int | None:
    """None for the root, which the leader serves."""
    if position <= fanout:
        return 0 if position else None
    row, column = divmod(position - 1, fanout)
    return row - (row - 1) % fanout + column


def child_positions(position: int, fanout: int, size: int) -> range:
    if not position:
        return range(1, min(fanout + 1, size))
    column = (position - 1) % fanout
    first = (position - column) * fanout + column + 1
    return range(first, min(first + fanout * fanout, size), fanout)


def layer_starts(fanout: int, size: int) -> list[int]:
    """The first position of each layer that `size` nodes reach."""
    starts, start = [], 0
    while start < size:
        starts.append(start)
        start = start * fanout + 1
    return starts


@dataclass(frozen=True, slots=True)
class Route:
    """`ancestors` are the nodes that a shred passes on its way to one node, from the root down."""

    leader: bytes
    position: int
    ancestors: tuple[bytes, ...]

    @property
    def layer(self) -> int:
        return len(self.ancestors)

    @property
    def parent(self) -> bytes:
        return self.ancestors[-1] if self.ancestors else self.leader


@dataclass(frozen=True, slots=True)
class Tree:
    """`order` holds every node but the leader, by position."""

    leader: bytes
    order: list[bytes]
    fanout: int

    def route_to(self, node: bytes) -> Route:
        position = self.order.index(node)
        ancestors: list[bytes] = []
        above = parent_position(position, self.fanout)
        while above is not None:
            ancestors.append(self.order[above])
            above = parent_position(above, self.fanout)
        return Route(self.leader, position, tuple(reversed(ancestors)))

    def children_of(self, node: bytes) -> list[bytes]:
        if node == self.leader:
            return self.order[:1]
        positions = child_positions(self.order.index(node), self.fanout, len(self.order))
        return [self.order[position] for position in positions]


class Turbine:
    """The trees of one cluster. `rounds` is ChaCha's: 8, or 20 for captures before SIMD-0332."""

    def __init__(self, nodes: NodeList, fanout: int = FANOUT, rounds: int = ROUNDS) -> None:
        self.nodes, self.fanout, self.rounds = nodes, fanout, rounds
        self._shuffles: dict[tuple[Stakes, bytes], tuple[list[bytes], WeightedShuffle]] = {}

    def may_be_experiment(self, slot: int) -> bool:
        """Until shortly before ChaCha8 came, about 2% of slots tried other fanouts."""
        is_old = self.rounds != ROUNDS and self.fanout == FANOUT
        return is_old and slot % _EXPERIMENT_CYCLE in _EXPERIMENT_SLOTS

    def tree(self, shred: ShredId, leader: bytes) -> Tree:
        return Tree(leader, list(self._order(shred, leader)), self.fanout)

    def route(self, shred: ShredId, leader: bytes, node: bytes) -> Route | None:
        """Shuffles only as far as `node`. None if it is the leader, or not in the tree."""
        order = []
        for key in self._order(shred, leader):
            order.append(key)
            if key == node:
                return Tree(leader, order, self.fanout).route_to(node)
        return None

    def _order(self, shred: ShredId, leader: bytes) -> Iterator[bytes]:
        """Empty for a slot that no stakes cover."""
        stakes = self.nodes.stakes_at(shred.slot)
        if stakes is None:
            return iter(())
        if (stakes, leader) not in self._shuffles:
            if len(self._shuffles) >= _MOST_SHUFFLES:
                self._shuffles = {}
            members = [each for each in self.nodes.members(stakes) if each[1] != leader]
            shuffle = WeightedShuffle([stake for stake, _ in members])
            self._shuffles[stakes, leader] = [key for _, key in members], shuffle
        keys, shuffle = self._shuffles[stakes, leader]
        numbers = chacha_numbers(seed_of(shred, leader), self.rounds, batch=2 * len(keys))
        return map(keys.__getitem__, shuffle.order(numbers))


EXACT_SOURCES = (
    "the RPC call getVatActiveSetRankMap for a slot of the epoch, or the epoch message of "
    "Firedancer's GUI"
)


@dataclass(frozen=True, slots=True)
class Placement:
    """`route` is None where the node is the leader, whose only child is the root."""

    shred: ShredId
    tree: Tree
    route: Route | None
    children: list[bytes]


def place(turbine: Turbine, shred: ShredId, leader: bytes, identity: bytes) -> Placement:
    tree = turbine.tree(shred, leader)
    if not tree.order:
        raise InputError("the node list has no node but the leader")
    if identity != leader and identity not in tree.order:
        raise InputError(f"{to_base58(identity)} is not among the nodes of slot {shred.slot}")
    route = None if identity == leader else tree.route_to(identity)
    return Placement(shred, tree, route, tree.children_of(identity))


def stake_caveats(turbine: Turbine, identity: bytes, slot: int | None = None) -> list[str]:
    """What the node list itself says against any position drawn from it."""
    found = list(turbine.nodes.notes)
    stakes = turbine.nodes.stakes_at(slot)
    if stakes and identity not in stakes.lamports:
        found.append(
            "this node has no stake, so its position is never certain: "
            "it depends on which unstaked nodes each sender sees in gossip"
        )
    if slot is not None and turbine.may_be_experiment(slot):
        found.append(f"until late 2025, slots such as {slot} tried another fanout than {FANOUT}")
    return found

"""One node's place in one shred's tree, and how far that can be believed."""

from dataclasses import dataclass

from fecscope.core.analysis.tree import Route, ShredId, Tree, Turbine
from fecscope.core.errors import InputError
from fecscope.core.wire.keys import to_base58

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
    return found

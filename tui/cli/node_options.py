"""`--nodes` and the options of the Turbine tree, and what they load.

`given` holds a command's option values by name. `--rpc`, `--identity` and `--sample` count too.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from fecscope import samples
from fecscope.core.errors import InputError
from fecscope.tui.cli.options import Whole, cluster_option, together

if TYPE_CHECKING:
    from fecscope.core.analysis.turbine.tree import Turbine
    from fecscope.core.cluster.nodes import NodeList
    from fecscope.core.simulate.routing import RoutedScenario
    from fecscope.core.track.settings import Settings

nodes_option = cluster_option(
    "--nodes",
    multiple=True,
    metavar="FILE",
    help="Nodes, stakes and names: CSV with pubkey,stake,ip, or a saved reply. May repeat.",
)
tree_options = together(
    nodes_option,
    cluster_option(
        "--fanout",
        type=Whole(2, 100_000),
        metavar="N",
        help="The children of a node in the Turbine tree. [default: 200]",
    ),
    cluster_option(
        "--chacha",
        type=click.Choice([8, 20]),
        help="The rounds of the tree's shuffle: older captures need 20. [default: 8]",
    ),
)


def sample_cluster(given: dict[str, Any]) -> "RoutedScenario | None":
    """The cluster that the chosen sample brings with it, if any."""
    return samples.cluster(given["sample"]) if given.get("sample") else None


def nodes_from(given: dict[str, Any]) -> "NodeList | None":
    """The files, with what they lack from the server; else a sample's own list. It may block."""
    from fecscope.core.cluster.node_files import read_node_files
    from fecscope.core.cluster.node_server import completed

    paths, rpc = given.get("nodes") or (), given.get("rpc")
    if not paths and not rpc:
        sample = sample_cluster(given)
        return sample.turbine.nodes if sample else None
    if "-" in paths and "-" in given.get("inputs", ()):
        raise InputError("standard input cannot be both the packets and --nodes")
    nodes = read_node_files(paths)
    return completed(nodes, rpc) if rpc else nodes


def sender_names(given: dict[str, Any]) -> Callable[[bytes], str | None]:
    """From a packed address to its validator's printable name, or None. Calling it never blocks.

    Names are a nicety, so a server that fails costs only a warning.
    """
    from fecscope.core.cluster.nodes import NodeList
    from fecscope.core.cluster.rpc import RpcError
    from fecscope.tui.cli.printing import warn

    try:
        nodes = nodes_from(given)
    except RpcError as error:
        warn(f"senders have no names: {error}")
        nodes = nodes_from(given | {"rpc": None}) if "-" not in given.get("nodes", ()) else None
    return (nodes or NodeList()).name_at


def turbine_from(given: dict[str, Any], nodes: "NodeList | None" = None) -> tuple["Turbine", bytes]:
    """The cluster's trees, and the identity whose place in them is wanted. It may block."""
    from fecscope.core.analysis.turbine.tree import FANOUT, ROUNDS, Turbine
    from fecscope.core.wire.keys import to_base58

    sample = sample_cluster(given)
    identity = given.get("identity") or (sample.identity if sample else None)
    if not (sample or given.get("nodes") or given.get("rpc")):
        raise InputError("give the cluster's nodes with --nodes FILE or --rpc URL")
    if identity is None:
        raise InputError("give the watched validator's key with --identity KEY")
    nodes = nodes or nodes_from(given)
    if nodes is None or nodes.stakes_at(given.get("slot")) is None:
        covered = [each.slots for each in nodes.stakes if each.slots] if nodes else []
        raise InputError(
            f"the stakes are for slots {', '.join(f'{r.start}-{r.stop - 1}' for r in covered)} only"
            if covered
            else "the node list has no stakes: add a file that has, with another --nodes"
        )
    if not nodes.is_member(identity):
        raise InputError(
            f"{to_base58(identity)} is not in the node list: --identity takes the identity key, "
            "not the vote account, and an unstaked node needs a list from gossip too"
        )
    fanout = given.get("fanout") or (sample.turbine.fanout if sample else FANOUT)
    return Turbine(nodes, fanout, given.get("chacha") or ROUNDS), identity


def tree_leaders(given: dict[str, Any], settings: "Settings") -> Callable[[int], bytes | None]:
    """A slot's leader, without which it has no trees. A sample's cluster brings its own."""
    from fecscope.core.track.settings import OneLeader

    if settings.leader_of:
        return settings.leader_of
    if sample := sample_cluster(given):
        return OneLeader(sample.leader)
    raise InputError("a tree depends on its slot's leader: give --rpc, --schedule or --leader")

"""The options with which `simulate` routes through a Turbine tree."""

import shlex
from typing import TYPE_CHECKING, Any

from fecscope.core.errors import InputError
from fecscope.core.units import MILLISECOND, SECOND, parse_duration
from fecscope.tui.cli.help import shared_options
from fecscope.tui.cli.node_options import tree_options, turbine_from
from fecscope.tui.cli.options import Whole, together
from fecscope.tui.cli.tracking_options import identity_option

if TYPE_CHECKING:
    from fecscope.core.cluster.nodes import NodeList
    from fecscope.core.simulate.routing import RoutedScenario
    from fecscope.core.simulate.scenario import Scenario

_SLOW_BY, _SLOWEST = 150 * MILLISECOND, 10 * SECOND

routing_option = shared_options("Turbine tree")
routing_options = together(
    routing_option(
        "--cluster",
        type=Whole(3, 50_000),
        metavar="N",
        help="Route through a made-up cluster of node-1, the most staked, to node-N.",
    ),
    tree_options,
    identity_option,
    routing_option(
        "--dead-relay",
        multiple=True,
        metavar="NODE",
        help="A node, by name or key, that forwards nothing. May repeat.",
    ),
    routing_option(
        "--slow-relay",
        multiple=True,
        metavar="NODE[=TIME]",
        help="A node that holds each shred, by default for 150ms. May repeat.",
    ),
    routing_option(
        "--write-nodes", "nodes_output", metavar="FILE", help="Save the cluster's nodes as CSV."
    ),
)


def routed_from(given: dict[str, Any], scenario: "Scenario") -> "RoutedScenario | None":
    from fecscope.core.analysis.turbine.tree import FANOUT, ROUNDS, Turbine
    from fecscope.core.simulate.routing import RoutedScenario, synthetic_cluster

    if given["cluster"] and (given["nodes"] or given["identity"]):
        raise InputError("--cluster makes its own nodes and identity: drop --nodes and --identity")
    if given["cluster"]:
        nodes, identity = synthetic_cluster(given["cluster"], scenario.seed)
        turbine = Turbine(nodes, given["fanout"] or FANOUT, given["chacha"] or ROUNDS)
    elif given["nodes"]:
        turbine, identity = turbine_from(given)
    else:
        for name in ("dead_relay", "slow_relay", "fanout", "chacha", "identity"):
            if given[name]:
                raise InputError(f"--{name.replace('_', '-')} needs --cluster N or --nodes FILE")
        return None

    dead = frozenset(_relay(text, turbine.nodes, identity) for text in given["dead_relay"])
    slow = {}
    for text in given["slow_relay"]:
        name, _, time = text.rpartition("=") if "=" in text else (text, "", "")
        delay = parse_duration(time) if time else _SLOW_BY
        if delay > _SLOWEST:
            raise InputError("--slow-relay may hold a shred for at most 10s")
        slow[_relay(name, turbine.nodes, identity)] = delay
    return RoutedScenario(scenario, turbine, identity, dead, slow)


def write_nodes(routed: "RoutedScenario | None", path: str | None) -> str | None:
    """Saves the node list, and returns the options with which `relays` reads the traffic."""
    from fecscope.core.analysis.turbine.tree import FANOUT, ROUNDS
    from fecscope.core.cluster.node_files import node_table
    from fecscope.core.export.output import open_output
    from fecscope.core.wire.keys import to_base58

    if path is None:
        return None
    if routed is None:
        raise InputError("--write-nodes needs --cluster N, --nodes FILE or --sample relays")
    turbine = routed.turbine
    with open_output(path) as file:
        file.write(node_table(turbine.nodes).encode())
    words = ["--nodes", path, "--identity", to_base58(routed.identity)]
    words += ["--leader", to_base58(routed.leader)]
    words += ["--fanout", str(turbine.fanout)] if turbine.fanout != FANOUT else []
    words += ["--chacha", str(turbine.rounds)] if turbine.rounds != ROUNDS else []
    return shlex.join(words)


def _relay(text: str, nodes: "NodeList", identity: bytes) -> bytes:
    from fecscope.core.wire.keys import KEY_BYTES, from_base58

    text = text.strip()
    keys = [key for key, name in nodes.names.items() if name == text]
    if (key := from_base58(text, KEY_BYTES)) and nodes.is_member(key):
        keys = [key]
    if len(keys) != 1:
        cause = "names several nodes: give its key" if keys else "is no node's name or key"
        raise InputError(f"{text[:60]!r} {cause}")
    if keys[0] == identity:
        raise InputError(f"{text!r} is the watched host, which relays nothing to itself")
    return keys[0]

"""From a command's settings to what is known of the cluster: leaders, nodes and Turbine's trees."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from fecscope import samples
from fecscope.core.analysis.turbine.tree import FANOUT, ROUNDS, Turbine
from fecscope.core.cluster.leaders import LeaderOf, RpcLeaders
from fecscope.core.cluster.node_files import read_node_files
from fecscope.core.cluster.node_server import completed
from fecscope.core.cluster.nodes import NodeList
from fecscope.core.cluster.rpc import Rpc, RpcError, parse_rpc
from fecscope.core.cluster.schedule import read_schedule
from fecscope.core.errors import InputError
from fecscope.core.track.settings import OneLeader, Settings
from fecscope.core.wire.keys import to_base58
from fecscope.tui.cli.options.fields import OptionGroup
from fecscope.tui.cli.options.shared import Files, LeaderOptions, Nodes, Sampled, TreeOptions
from fecscope.tui.cli.output import warn

if TYPE_CHECKING:
    from fecscope.core.simulate.routing import RoutedScenario


def server_of(options: OptionGroup) -> Rpc | None:
    if not isinstance(options, LeaderOptions) or options.rpc is None:
        return None
    try:
        return parse_rpc(options.rpc)
    except InputError as error:
        raise InputError(f"--rpc: {error}") from None


def sample_cluster(options: OptionGroup) -> "RoutedScenario | None":
    """The cluster that the chosen sample brings with it, if any."""
    is_sample = isinstance(options, Sampled) and options.sample
    return samples.cluster(is_sample) if is_sample else None


def _reads_standard_input(options: OptionGroup) -> bool:
    return isinstance(options, Files) and "-" in options.inputs


def leaders_from(options: LeaderOptions, *, live: bool = False) -> LeaderOf | None:
    """What gives a slot's leader."""
    leaders: LeaderOf | None = None
    server = server_of(options)
    if options.leader and options.schedule:
        raise InputError("--leader names the leader of every slot: give it or --schedule")
    if options.schedule:
        if "-" in options.schedule and _reads_standard_input(options):
            raise InputError("standard input cannot be both the schedule and the input")
        leaders = read_schedule(options.schedule, options.schedule_start)
    elif options.schedule_start is not None:
        raise InputError("--schedule-start needs --schedule FILE")
    elif options.leader:
        leaders = OneLeader(options.leader)
    elif isinstance(options, Sampled) and options.sample:
        from fecscope.samples.leaders import sample_leaders  # it brings the simulator

        leaders = sample_leaders(options.sample)
    return RpcLeaders(server, live, leaders) if server else leaders


def listed_nodes(options: Nodes) -> NodeList | None:
    """Those of the files, else a sample's own. No server is asked."""
    if not options.nodes:
        sample = sample_cluster(options)
        return sample.turbine.nodes if sample else None
    if "-" in options.nodes and _reads_standard_input(options):
        raise InputError("standard input cannot be both the packets and --nodes")
    return read_node_files(options.nodes)


def nodes_from(options: Nodes) -> NodeList | None:
    """The files, with what they lack from the server; else a sample's own list. It may block."""
    if not (server := server_of(options)):
        return listed_nodes(options)
    return completed((options.nodes and listed_nodes(options)) or NodeList(), server)


def sender_names(options: Nodes) -> Callable[[bytes], str | None]:
    """From a packed address to its validator's printable name, or None. Calling it never blocks.

    Names are a nicety, so a server that fails costs only a warning.
    """
    nodes = listed_nodes(options) or NodeList()
    if server := server_of(options):
        try:
            nodes = completed(nodes, server)
        except RpcError as error:
            warn(f"senders have no names: {error}")
    return nodes.name_at


def turbine_from(
    options: TreeOptions, nodes: NodeList | None = None, slot: int | None = None
) -> tuple[Turbine, bytes]:
    """The cluster's trees, and the identity whose place in them is wanted. It may block."""
    sample = sample_cluster(options)
    identity = options.identity or (sample.identity if sample else None)
    if not (sample or options.nodes or server_of(options)):
        raise InputError("give the cluster's nodes with --nodes FILE or --rpc URL")
    if identity is None:
        raise InputError("give the watched validator's key with --identity KEY")
    nodes = nodes or nodes_from(options)
    if nodes is None or nodes.stakes_at(slot) is None:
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
    fanout = options.fanout or (sample.turbine.fanout if sample else FANOUT)
    return Turbine(nodes, fanout, options.chacha or ROUNDS), identity


def tree_leaders(options: OptionGroup, settings: Settings) -> Callable[[int], bytes | None]:
    """A slot's leader, without which it has no trees. A sample's cluster brings its own."""
    if settings.leader_of:
        return settings.leader_of
    if sample := sample_cluster(options):
        return OneLeader(sample.leader)
    raise InputError("a tree depends on its slot's leader: give --rpc, --schedule or --leader")

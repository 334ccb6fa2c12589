"""`fecscope simulate`: synthetic traffic, as a capture or over UDP."""

import shlex
import sys

import click

from fecscope import samples
from fecscope.core.analysis.turbine.tree import FANOUT, ROUNDS, Turbine
from fecscope.core.cluster.node_files import node_table
from fecscope.core.cluster.nodes import NodeList
from fecscope.core.errors import InputError
from fecscope.core.export.output import open_output
from fecscope.core.simulate import output as outputs
from fecscope.core.simulate.network import Conditions
from fecscope.core.simulate.routing import RoutedScenario, synthetic_cluster
from fecscope.core.simulate.scenario import Scenario
from fecscope.core.units import MILLISECOND, SECOND, parse_duration
from fecscope.core.wire.keys import KEY_BYTES, from_base58, to_base58
from fecscope.core.wire.layout import MAX_SHARDS
from fecscope.tui.cli.cluster import turbine_from
from fecscope.tui.cli.options.synthetic import Simulate
from fecscope.tui.cli.output import is_read

_SLOW_BY, _SLOWEST = 150 * MILLISECOND, 10 * SECOND


def run_simulate(options: Simulate) -> None:
    output, send, sample = options.output, options.send, options.sample
    nodes_output = options.nodes_output
    if (output is None) == (send is None):
        raise InputError("give -o FILE (- is standard output) or --send ADDRESS:PORT")
    if output == "-" and sys.stdout.isatty():
        raise InputError("standard output is a terminal: pipe the capture, or give -o FILE")
    for path in filter(None, (output, nodes_output)):
        if is_read(path, options):
            raise InputError(f"writing {path} would replace the input")
    if sample:
        if typed := options.typed - {"--sample", "--output", "--send", "--write-nodes"}:
            raise InputError(f"a sample is fixed, so {min(typed)} cannot apply")
        deliveries, signed_by = samples.deliveries(sample), ""
        routed = samples.cluster(sample)
    else:
        scenario = _scenario(options)
        routed = _routed(options, scenario)
        deliveries = (routed or scenario).deliveries()
        signed_by = f", signed by {to_base58(scenario.leader().signer.key)}"
    if nodes_output == output and output is not None:
        raise InputError("-o and --write-nodes name the same file")
    read_with = _write_nodes(routed, nodes_output)
    if send:
        count = outputs.send(deliveries, send)
    else:
        with open_output(output) as file:
            count = outputs.write_capture(deliveries, file, output or "")
    click.echo(f"{count:,} synthetic packets{signed_by}", err=True)
    if read_with and output:
        click.echo(f"to read them: fecscope relays {shlex.quote(output)} {read_with}", err=True)


def _scenario(options: Simulate) -> Scenario:

    for k, m in options.shapes:
        if not m or k + m > MAX_SHARDS:
            raise InputError(f"--shape {k}:{m}: a real set has coding, and at most 256 shreds")
    if options.slot_time < MILLISECOND:
        raise InputError("--slot-time must be at least 1ms")
    if options.delay > 10 * SECOND:
        raise InputError("--delay may be at most 10s")
    network = Conditions(
        loss=options.loss,
        burst=options.burst,
        delay=options.delay,
        jitter=options.jitter,
        duplicates=options.duplicates,
        damage=options.damage,
        repair=options.repair,
    )
    return Scenario(
        shapes=options.shapes,
        conditions=network,
        seed=options.seed,
        duration=options.duration,
        rate=options.rate,
        slot_time=options.slot_time,
        family=options.family,
        fill=options.fill,
    )


def _routed(options: Simulate, scenario: Scenario) -> RoutedScenario | None:

    if options.cluster and (options.nodes or options.identity):
        raise InputError("--cluster makes its own nodes and identity: drop --nodes and --identity")
    if options.cluster:
        nodes, identity = synthetic_cluster(options.cluster, scenario.seed)
        turbine = Turbine(nodes, options.fanout or FANOUT, options.chacha or ROUNDS)
    elif options.nodes:
        turbine, identity = turbine_from(options)
    else:
        for flag in ("--dead-relay", "--slow-relay", "--fanout", "--chacha", "--identity"):
            if flag in options.typed:
                raise InputError(f"{flag} needs --cluster N or --nodes FILE")
        return None

    dead = frozenset(_relay(text, turbine.nodes, identity) for text in options.dead_relays)
    slow = {}
    for text in options.slow_relays:
        name, _, time = text.rpartition("=") if "=" in text else (text, "", "")
        delay = parse_duration(time) if time else _SLOW_BY
        if delay > _SLOWEST:
            raise InputError("--slow-relay may hold a shred for at most 10s")
        slow[_relay(name, turbine.nodes, identity)] = delay
    return RoutedScenario(scenario, turbine, identity, dead, slow)


def _write_nodes(routed: RoutedScenario | None, path: str | None) -> str | None:
    """Saves the node list, and returns the options with which `relays` reads the traffic."""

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


def _relay(text: str, nodes: NodeList, identity: bytes) -> bytes:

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

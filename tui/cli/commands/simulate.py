"""`fecscope simulate`: synthetic traffic, as a capture or over UDP."""

import shlex
import sys
from collections.abc import Iterable

import click

from fecscope import samples
from fecscope.core.analysis.turbine.tree import FANOUT, ROUNDS, Turbine
from fecscope.core.cluster.node_files import node_table
from fecscope.core.cluster.nodes import NodeList
from fecscope.core.errors import InputError
from fecscope.core.export.output import open_output
from fecscope.core.simulate import output as outputs
from fecscope.core.simulate.network import Conditions, Delivery
from fecscope.core.simulate.routing import RoutedScenario, synthetic_cluster
from fecscope.core.simulate.scenario import START, Scenario
from fecscope.core.simulate.scene import Scene
from fecscope.core.units import MILLISECOND, SECOND, parse_duration
from fecscope.core.wire.keys import KEY_BYTES, from_base58, to_base58
from fecscope.core.wire.layout import MAX_SHARDS
from fecscope.tui.cli.cluster import turbine_from
from fecscope.tui.cli.options.synthetic import SimulateCommand
from fecscope.tui.cli.output import is_read, warn

_SLOW_BY, _SLOWEST = 150 * MILLISECOND, 10 * SECOND
_OF_A_SCENE = {
    *("--fault", "--untidy", "--write-schedule", "--headers-only", "--output", "--send", "--seed"),
    *("--duration", "--rate", "--slot-time", "--fill", "--loss", "--duplicates", "--repair"),
}


def run_simulate(options: SimulateCommand) -> None:
    output = options.output
    if (output is None) == (options.send is None):
        raise InputError("give -o FILE (- is standard output) or --send ADDRESS:PORT")
    if output == "-" and sys.stdout.isatty():
        raise InputError("standard output is a terminal: pipe the capture, or give -o FILE")
    for path in filter(None, (output, options.nodes_output)):
        if is_read(path, options):
            raise InputError(f"writing {path} would replace the input")
    for flag, other in ("nodes", options.nodes_output), ("schedule", options.schedule_output):
        if output and output == other:
            raise InputError(f"-o and --write-{flag} name the same file")
    if options.slot_time < MILLISECOND:
        raise InputError("--slot-time must be at least 1ms")

    if options.sample:
        if typed := options.typed - {"--sample", "--output", "--send", "--write-nodes"}:
            raise InputError(f"a sample is fixed, so {min(typed)} cannot apply")
        deliveries = samples.deliveries(options.sample)
        _make(options, deliveries, _write_nodes(samples.cluster(options.sample), options))
    elif options.faults or options.untidy:
        _make_scene(options)
    else:
        if typed := options.typed & {"--write-schedule", "--headers-only"}:
            raise InputError(f"{min(typed)} needs --fault or --untidy")
        scenario = _scenario(options)
        routed = _routed(options, scenario)
        signed_by = f", signed by {to_base58(scenario.leader().signer.key)}"
        _make(options, (routed or scenario).deliveries(), _write_nodes(routed, options), signed_by)


def _make(
    options: SimulateCommand, deliveries: Iterable[Delivery], reading: list[str], remark: str = ""
) -> None:
    """`reading` is the command that reads the capture, and then its options."""
    if options.send:
        count = outputs.send(deliveries, options.send)
    else:
        with open_output(options.output) as file:
            count = outputs.write_capture(
                deliveries, file, options.output or "", headers_only=options.headers_only
            )
    click.echo(f"{count:,} synthetic packets{remark}", err=True)
    if reading and options.output:
        words = [reading[0], options.output, *reading[1:]]
        click.echo(f"to read them: fecscope {shlex.join(words)}", err=True)


def _make_scene(options: SimulateCommand) -> None:
    if typed := options.typed - _OF_A_SCENE:
        raise InputError(
            f"untidy traffic has its own leaders and network, so {min(typed)} cannot apply"
        )
    if options.send and (options.headers_only or any(f.kind == "capture" for f in options.faults)):
        raise InputError("cut shreds and a stepped clock belong to a capture: give -o FILE")
    if options.send and any(fault.kind == "feed_down" for fault in options.faults):
        raise InputError("feed_down takes two ports, and --send has one: give -o FILE")
    duration = options.duration
    if options.faults and "--duration" not in options.typed:
        duration += max(fault.end for fault in options.faults)
    scene = Scene(
        seed=options.seed,
        duration=duration,
        faults=options.faults,
        rate=options.rate,
        slot_time=options.slot_time,
        loss=options.loss,
        duplicates=options.duplicates,
        fill=options.fill,
    )
    reading = ["incidents"]
    if options.schedule_output:
        with open_output(options.schedule_output) as file:
            file.writelines(f"{slot} {to_base58(key)}\n".encode() for slot, key in scene.schedule())
        reading += ["--schedule", options.schedule_output, "--identity", to_base58(scene.identity)]
    elif any(fault.kind == "own_skipped" for fault in options.faults):
        warn("without --write-schedule, nothing tells that the skipped slots are this host's own")
    for planted in scene.planted():
        start, end = ((time - START) / SECOND for time in (planted.start, planted.end))
        who = f" ({name})" if (name := planted.leader or planted.sender) else ""
        click.echo(f"{planted.kind} from {start:g} to {end:g} s: {planted.effect}{who}", err=True)
    _make(options, scene.deliveries(signed=not options.headers_only), reading)


def _scenario(options: SimulateCommand) -> Scenario:
    for k, m in options.shapes:
        if not m or k + m > MAX_SHARDS:
            raise InputError(f"--shape {k}:{m}: a real set has coding, and at most 256 shreds")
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


def _routed(options: SimulateCommand, scenario: Scenario) -> RoutedScenario | None:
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


def _write_nodes(routed: RoutedScenario | None, options: SimulateCommand) -> list[str]:
    """Saves the node list, and returns the command that reads the traffic."""
    if (path := options.nodes_output) is None:
        return []
    if routed is None:
        raise InputError("--write-nodes needs --cluster N, --nodes FILE or --sample relays")
    turbine = routed.turbine
    with open_output(path) as file:
        file.write(node_table(turbine.nodes).encode())
    words = ["relays", "--nodes", path, "--identity", to_base58(routed.identity)]
    words += ["--leader", to_base58(routed.leader)]
    words += ["--fanout", str(turbine.fanout)] if turbine.fanout != FANOUT else []
    words += ["--chacha", str(turbine.rounds)] if turbine.rounds != ROUNDS else []
    return words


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

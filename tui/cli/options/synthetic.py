"""The commands that make and list synthetic traffic."""

from typing import Any, get_args

import click

from fecscope.core.simulate.faults import KINDS, parse_fault
from fecscope.core.wire.layout import Family
from fecscope.tui.cli.options import kinds, shared
from fecscope.tui.cli.options.fields import (
    Command,
    Declaration,
    OptionGroup,
    flag,
    many,
    one,
    optional,
)
from fecscope.tui.cli.options.kinds import DURATION, FILE, SHARE, TEXT, Number, Whole, choice

_FAMILIES: tuple[Family, ...] = get_args(Family)


class SamplesCommand(Command):
    """List the synthetic samples that --sample NAME opens."""

    summary = "List the synthetic samples."
    examples = (
        "fecscope --sample incident",
        "fecscope simulate --sample incident -o incident.pcapng",
    )


class _Blocks(OptionGroup):
    topic = "Blocks"
    slot_time = one(DURATION, "--slot-time", default="400ms", help="The length of a slot.")
    shapes = many(kinds.SHAPE, "--shape", default=("32:32",), help="Each set's k:m.")
    family = one(
        choice(*_FAMILIES),
        "--family",
        default="chained",
        metavar="FAMILY",
        help="legacy, merkle, chained or resigned.",
    )
    fill = one(SHARE, "--fill", default="100%", help="How full the sets are.")


class _Network(OptionGroup):
    topic = "Network"
    loss = one(SHARE, "--loss", default="8%", help="Shreds that are lost.")
    burst = optional(
        Number(1, 1e6),
        "--burst",
        metavar="N",
        help="The mean run of lost shreds. Without it, losses are independent.",
    )
    delay = one(DURATION, "--delay", default="12ms", help="The median delay of a shred.")
    jitter = one(
        Number(0, 3),
        "--jitter",
        default="0.5",
        metavar="SIGMA",
        help="The spread of the delay's logarithm.",
    )
    duplicates = one(SHARE, "--duplicates", default="10%", help="Shreds that arrive twice.")
    damage = one(SHARE, "--damage", default="0%", help="Shreds with a flipped bit.")
    repair = flag("--repair", help="Repair the sets that are short after 250 ms.")


class _Routing(shared.TreeOptions):
    topic = "Turbine tree"
    cluster = optional(
        Whole(3, 50_000),
        "--cluster",
        metavar="N",
        help="Route through a made-up cluster of node-1, the most staked, to node-N.",
    )
    dead_relays = many(
        TEXT, "--dead-relay", metavar="NODE", help="A node, by name or key, that forwards nothing."
    )
    slow_relays = many(
        TEXT,
        "--slow-relay",
        metavar="NODE[=TIME]",
        help="A node that holds each shred, by default for 150ms.",
    )
    nodes_output = optional(
        FILE, "--write-nodes", metavar="FILE", help="Save the cluster's nodes as CSV."
    )


class _Faults(OptionGroup):
    topic = "Faults"
    faults = many(
        kinds.Parsed("kind@start+length[:size]", parse_fault, KINDS.keys),
        "--fault",
        help=f"Plant a fault in untidy traffic: {', '.join(KINDS)}.",
    )
    untidy = flag("--untidy", help="That traffic with no fault: many leaders, skips and repair.")
    schedule_output = optional(
        FILE, "--write-schedule", metavar="FILE", help="Save its leader schedule."
    )
    headers_only = flag("--headers-only", help="Write only the headers of its shreds, unsigned.")


class SimulateCommand(Command, shared.Sampled, _Faults, _Blocks, _Network, _Routing):
    """Make signed, decodable shreds from a seed, and lose and delay them as you choose.

    With --cluster or --nodes each shred takes its own Turbine tree, and --loss and --delay apply
    to every hop. With --fault, it goes on for 10 s after the last one, unless --duration says.
    """

    summary = "Make synthetic traffic, as a capture or over UDP."
    examples = (
        "fecscope simulate -o lossy.pcapng --loss 45% --burst 8 --repair",
        "fecscope simulate -o bad.pcapng --fault loss@10s+5s:35% --rate 1000",
        "fecscope simulate -o old.pcap.gz --shape 4:19 --shape 32:32 --family legacy",
        "fecscope simulate -o tree.pcapng --cluster 50 --dead-relay node-2",
        "fecscope simulate --send 127.0.0.1:20000 --duration 1min",
    )
    output = optional(
        FILE, "-o", "--output", metavar="FILE", help="pcapng, or pcap by its name; .gz zips it."
    )
    send = optional(kinds.ENDPOINT, "--send", help="Send the shreds there over UDP, in real time.")
    seed = one(
        click.INT, "--seed", default="1", metavar="N", help="The same seed gives the same bytes."
    )
    duration = one(
        kinds.SOME_TIME,
        "--duration",
        default="10s",
        help="How much to make, rounded up to whole slots.",
    )
    rate = one(
        Whole(1, 1_000_000),
        "--rate",
        default="5000",
        metavar="N",
        help="Packets a second that arrive.",
    )

    @classmethod
    def variable(cls, field: Declaration[Any]) -> None:
        """It makes up its own host."""

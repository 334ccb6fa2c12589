import shlex
import sys
from typing import TYPE_CHECKING, Any

import click

from fecscope.core.errors import InputError
from fecscope.tui.cli import options
from fecscope.tui.cli.help import shared_options, subcommand
from fecscope.tui.cli.options import DURATION, ENDPOINT, SHAPE, SHARE, Number, Whole, above_zero
from fecscope.tui.cli.output_options import is_read
from fecscope.tui.cli.routing_options import routed_from, routing_options, write_nodes

if TYPE_CHECKING:
    from fecscope.core.addresses import Endpoint
    from fecscope.core.simulate.scenario import Scenario

_block_option, _network_option = shared_options("Blocks"), shared_options("Network")


@subcommand(
    "simulate",
    "Make synthetic traffic, as a capture or over UDP.",
    "fecscope simulate -o lossy.pcapng --loss 45% --burst 8 --repair",
    "fecscope simulate -o old.pcap.gz --shape 4:19 --shape 32:32 --family legacy",
    "fecscope simulate -o tree.pcapng --cluster 50 --dead-relay node-2",
    "fecscope simulate --send 127.0.0.1:20000 --duration 1min",
    show_default=True,
)
@click.option("-o", "--output", metavar="FILE", help="pcapng, or pcap by its name; .gz zips it.")
@click.option("--send", type=ENDPOINT, help="Send the shreds there over UDP, in real time.")
@options.sample
@click.option(
    "--seed", type=int, default=1, metavar="N", help="The same seed gives the same bytes."
)
@click.option(
    "--duration",
    type=DURATION,
    default="10s",
    callback=above_zero,
    help="How much to make, rounded up to whole slots.",
)
@click.option(
    "--rate",
    type=Whole(1, 1_000_000),
    default=5000,
    metavar="N",
    help="Packets a second that arrive.",
)
@_block_option("--slot-time", type=DURATION, default="400ms", help="The length of a slot.")
@_block_option(
    "--shape", type=SHAPE, multiple=True, default=["32:32"], help="Each set's k:m. May repeat."
)
@_block_option(
    "--family",
    type=click.Choice(["legacy", "merkle", "chained", "resigned"], case_sensitive=False),
    default="chained",
    metavar="FAMILY",
    help="legacy, merkle, chained or resigned.",
)
@_block_option("--fill", type=SHARE, default="100%", help="How full the sets are.")
@_network_option("--loss", type=SHARE, default="8%", help="Shreds that are lost.")
@_network_option(
    "--burst",
    type=Number(1, 1e6),
    metavar="N",
    help="The mean run of lost shreds. Without it, losses are independent.",
)
@_network_option("--delay", type=DURATION, default="12ms", help="The median delay of a shred.")
@_network_option(
    "--jitter",
    type=Number(0, 3),
    default=0.5,
    metavar="SIGMA",
    help="The spread of the delay's logarithm.",
)
@_network_option("--duplicates", type=SHARE, default="10%", help="Shreds that arrive twice.")
@_network_option("--damage", type=SHARE, default="0%", help="Shreds with a flipped bit.")
@_network_option("--repair", is_flag=True, help="Repair the sets that are short after 250 ms.")
@routing_options
def command(
    output: str | None,
    send: "Endpoint | None",
    sample: str | None,
    nodes_output: str | None,
    **given: Any,
) -> None:
    """Make signed, decodable shreds from a seed, and lose and delay them as you choose.

    With --cluster or --nodes each shred takes its own Turbine tree, and --loss and --delay apply
    to every hop.
    """
    from fecscope import samples
    from fecscope.core.export.output import open_output
    from fecscope.core.simulate import output as outputs
    from fecscope.core.wire.keys import to_base58

    if (output is None) == (send is None):
        raise InputError("give -o FILE (- is standard output) or --send ADDRESS:PORT")
    if output == "-" and sys.stdout.isatty():
        raise InputError("standard output is a terminal: pipe the capture, or give -o FILE")
    for path in filter(None, (output, nodes_output)):
        if is_read(path, given):
            raise InputError(f"writing {path} would replace the input")
    if sample:
        source = click.get_current_context().get_parameter_source
        if typed := [n for n in given if source(n) is click.core.ParameterSource.COMMANDLINE]:
            raise InputError(f"a sample is fixed, so --{typed[0].replace('_', '-')} cannot apply")
        deliveries, signed_by = samples.deliveries(sample), ""
        routed = samples.cluster(sample)
    else:
        scenario = _scenario(given)
        routed = routed_from(given, scenario)
        deliveries = (routed or scenario).deliveries()
        signed_by = f", signed by {to_base58(scenario.leader().signer.key)}"
    if nodes_output == output and output is not None:
        raise InputError("-o and --write-nodes name the same file")
    read_with = write_nodes(routed, nodes_output)
    if send:
        count = outputs.send(deliveries, send)
    else:
        with open_output(output) as file:
            count = outputs.write_capture(deliveries, file, output or "")
    click.echo(f"{count:,} synthetic packets{signed_by}", err=True)
    if read_with and output:
        click.echo(f"to read them: fecscope relays {shlex.quote(output)} {read_with}", err=True)


def _scenario(given: dict[str, Any]) -> "Scenario":
    from fecscope.core.simulate.network import Conditions
    from fecscope.core.simulate.scenario import Scenario
    from fecscope.core.units import MILLISECOND, SECOND
    from fecscope.core.wire.layout import MAX_SHARDS

    for k, m in given["shape"]:
        if not m or k + m > MAX_SHARDS:
            raise InputError(f"--shape {k}:{m}: a real set has coding, and at most 256 shreds")
    if given["slot_time"] < MILLISECOND:
        raise InputError("--slot-time must be at least 1ms")
    if given["delay"] > 10 * SECOND:
        raise InputError("--delay may be at most 10s")
    network = ("loss", "burst", "delay", "jitter", "duplicates", "damage", "repair")
    ledger = ("seed", "duration", "rate", "slot_time", "family", "fill")
    return Scenario(
        shapes=given["shape"],
        conditions=Conditions(**{name: given[name] for name in network}),
        **{name: given[name] for name in ledger},
    )

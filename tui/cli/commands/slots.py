from typing import TYPE_CHECKING, Any

import click

from fecscope.core.errors import InputError
from fecscope.tui.cli import options
from fecscope.tui.cli.help import subcommand
from fecscope.tui.cli.inputs import input_options, source_from
from fecscope.tui.cli.node_options import nodes_option, sender_names
from fecscope.tui.cli.output_options import (
    ANALYSIS_FORMATS,
    output_options,
)
from fecscope.tui.cli.tracking_options import root_option

if TYPE_CHECKING:
    from fecscope.tui.cli.printing import Output


@subcommand(
    "slots",
    "Is each block whole, and is it me or the leader?",
    "fecscope slots shreds.pcap --rpc http://127.0.0.1:8899",
    "fecscope slots -i eth0 --duration 30s",
    "fecscope slots --sample incident --slot 400000024-400000035",
    "fecscope slots --sample fork --graph --root 400000026",
    "fecscope slots --sample equivocation --evidence .",
)
@options.slots
@root_option
@click.option("--graph", is_flag=True, help="Draw the fork graph in place of the table.")
@click.option("--entries", is_flag=True, help="Show each slot's entries, ticks and votes too.")
@click.option(
    "--evidence",
    type=click.Path(exists=True, file_okay=False, writable=True),
    metavar="FOLDER",
    help="Save the two shreds of each conflict there, as a capture.",
)
@output_options(*ANALYSIS_FORMATS)
@nodes_option
@input_options
def command(
    output: "Output", graph: bool, entries: bool, evidence: str | None, **given: Any
) -> None:
    """Print a line for each slot of INPUT, grouped by leader, and both sides of each conflict.

    The verdict says whether trouble follows certain leaders, or this host whoever leads.
    """
    from fecscope.core.export.slots import slot_record
    from fecscope.tui.cli.running import Run
    from fecscope.tui.cli.slot_run import SlotRun

    if graph and (entries or not output.is_text):
        raise InputError("--graph is a drawing of its own: drop --entries and --format")
    name_of = sender_names(given) if given["nodes"] else None
    source = source_from(given, keep_data=True)
    with Run(source, given["slots"], warns=not output.shows_notes) as run, output.open() as printer:
        slots = SlotRun(run, evidence)
        if output.is_text:
            for lines in slots.text(printer.width, graph=graph, contents=entries, name_of=name_of):
                printer.lines(lines)
        else:
            placed = (each for batch in slots.batches() for each in batch)
            printer.records("slots", map(slot_record, placed))
            printer.notes(slots.warnings())

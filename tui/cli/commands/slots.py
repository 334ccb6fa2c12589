from typing import Any

import click

from fecscope.tui.cli import options
from fecscope.tui.cli.inputs import input_options, job_from
from fecscope.tui.cli.node_options import nodes_option, sender_names
from fecscope.tui.cli.tracking import root_option


@click.command(
    "slots",
    short_help="Is each block whole, who led it, and which fork is it on?",
    epilog="""\b
Examples:
  fecscope slots shreds.pcap --rpc http://127.0.0.1:8899
  fecscope slots --sample fork --graph --root 400000012
  fecscope slots shreds.pcap --schedule leaders.txt --format jsonl
  fecscope slots --sample equivocation --evidence .""",
)
@options.output_format("text", "jsonl")
@root_option
@click.option("--graph", is_flag=True, help="Draw the fork graph in place of the table.")
@click.option("--entries", is_flag=True, help="Show each slot's entries, ticks and votes too.")
@click.option(
    "--evidence",
    type=click.Path(exists=True, file_okay=False, writable=True),
    metavar="FOLDER",
    help="Save the two shreds of each conflict there, as a capture.",
)
@nodes_option
@options.ascii_only
@input_options
def command(
    output_format: str,
    graph: bool,
    entries: bool,
    evidence: str | None,
    ascii_only: bool,
    **given: Any,
) -> None:
    """Print a line for each slot of INPUT, grouped by leader, and both sides of each conflict."""
    from fecscope.core.export.jsonl import json_lines
    from fecscope.core.export.output import open_output
    from fecscope.core.export.slot_record import slot_record
    from fecscope.tui.cli.printing import print_lines, text_width
    from fecscope.tui.cli.running import Run
    from fecscope.tui.cli.slot_run import SlotRun

    if graph and (entries or output_format != "text"):
        raise click.UsageError("--graph is a drawing of its own: drop --entries and --format")
    name_of = sender_names(given) if given["nodes"] else None
    with Run(job_from(given, keep_data=True)) as run:
        slots = SlotRun(run, evidence)
        if output_format == "text":
            for lines in slots.text(text_width(), graph=graph, contents=entries, name_of=name_of):
                print_lines(lines, ascii_only=ascii_only)
            return
        with open_output(None) as output:
            for placed in slots.batches():
                output.write(json_lines(map(slot_record, placed)))
                output.flush()
        slots.warn()

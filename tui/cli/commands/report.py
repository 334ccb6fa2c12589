from typing import TYPE_CHECKING, Any

import click

from fecscope.core.errors import InputError
from fecscope.tui.cli import options
from fecscope.tui.cli.help import subcommand
from fecscope.tui.cli.inputs import input_options, source_from
from fecscope.tui.cli.output_options import (
    RECORD_FORMATS,
    SETS_LISTED,
    list_limit,
    listing_options,
    output_options,
)

if TYPE_CHECKING:
    from fecscope.tui.cli.printing import Output


@subcommand(
    "report",
    "Print a summary and the problem sets, or export every set.",
    "fecscope report shreds.pcap",
    "fecscope report -i eth0 --duration 30s",
    "fecscope report --sample incident --slot 400000026",
    "fecscope report shreds.pcap -o sets.parquet",
)
@listing_options("sets", SETS_LISTED, "List every set, not only the problems.")
@options.slots
@output_options(*RECORD_FORMATS)
@click.option("--arrivals", is_flag=True, help="Export a row for each packet, not each set.")
@click.option("--payloads", is_flag=True, help="Export the SHA-256 of each set's data too.")
@input_options
def command(output: "Output", arrivals: bool, payloads: bool, **given: Any) -> None:
    """Print a summary of INPUT and its problem sets, or export a record for every set.

    INPUT is a capture, bare shreds or header rows, known by its content; - is standard input.
    """
    from fecscope.core.export.writing import write_sets
    from fecscope.tui.cli.running import Run
    from fecscope.tui.cli.text_report import text_report

    if output.is_text and (arrivals or payloads):
        flag = "--arrivals" if arrivals else "--payloads"
        raise InputError(f"{flag} is for an export: give --format jsonl, csv or parquet")
    if arrivals and payloads:
        raise InputError("--payloads is a field of sets, which --arrivals replaces")
    limit = list_limit(given, output)
    source = source_from(given, keep_data=payloads)
    with Run(source, given["slots"], warns=not output.shows_notes) as run:
        if output.is_text:
            with output.open() as printer:
                printer.lines(text_report(run, printer.width, limit, every=given["every"]))
        else:
            write_sets(
                run.batches(),
                output.path,
                output.format,
                arrivals=arrivals,
                payloads=payloads,
                prompt=source.endless,
            )

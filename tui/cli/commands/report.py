from typing import Any

import click

from fecscope.core.errors import InputError
from fecscope.tui.cli import options
from fecscope.tui.cli.exporting import (
    RECORD_FORMATS,
    check_not_input,
    chosen_format,
    export_options,
)
from fecscope.tui.cli.inputs import input_options, job_from


@click.command(
    "report",
    short_help="Print a summary and the problem sets, or export every set.",
    epilog="""\b
Examples:
  fecscope report shreds.pcap
  fecscope report --sample incident --format jsonl
  fecscope report shreds.pcap -o sets.parquet
  fecscope report headers.csv --column time=seen --time-unit us
  fecscope report -i eth0 --duration 30s""",
)
@export_options("text", *RECORD_FORMATS)
@click.option("--arrivals", is_flag=True, help="Export a row for each packet, not each set.")
@click.option("--payloads", is_flag=True, help="Export the SHA-256 of each set's data too.")
@click.option("--all", "every", is_flag=True, help="Draw every set, not only the problems.")
@click.option(
    "--limit",
    type=click.IntRange(0, 100_000),
    default=20,
    show_default=True,
    metavar="N",
    help="The most sets to draw.",
)
@options.ascii_only
@input_options
def command(
    output_format: str | None,
    output: str | None,
    arrivals: bool,
    payloads: bool,
    every: bool,
    limit: int,
    ascii_only: bool,
    **given: Any,
) -> None:
    """Print a summary of INPUT and its problem sets, or export a record for every set.

    INPUT is a capture, bare shreds, header rows or a description, recognised by its content.
    """
    from fecscope.core.export.writing import write_groups
    from fecscope.tui.cli.running import Run
    from fecscope.tui.cli.text_report import text_report, width_for, write_text

    output_format = chosen_format(output_format, output, "text")
    if arrivals and output_format == "text":
        raise InputError("--arrivals is an export: give --format jsonl, csv or parquet")
    if arrivals and payloads:
        raise InputError("--payloads is a field of sets, which --arrivals replaces")
    check_not_input(output, given)
    with Run(job_from(given, keep_data=payloads)) as run:
        if output_format == "text":
            write_text(
                lambda: text_report(run, width_for(output), limit, every), output, ascii_only
            )
        else:
            write_groups(
                run.batches(),
                output,
                output_format,
                arrivals=arrivals,
                payloads=payloads,
                prompt=run.job.endless,
            )

from typing import Any

import click

from fecscope.tui.cli import options
from fecscope.tui.cli.inputs import input_options, job_from


@click.command(
    "report",
    short_help="Print a summary and the problem sets, or export every set.",
    epilog="""\b
Examples:
  fecscope report shreds.pcap
  fecscope report --sample incident --format jsonl
  fecscope report -i eth0 --duration 30s""",
)
@options.output_format("text", "jsonl")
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
    output_format: str, payloads: bool, every: bool, limit: int, ascii_only: bool, **given: Any
) -> None:
    """Print a summary of INPUT and its problem sets, or export a record for every set."""
    from fecscope.core.export.jsonl import json_lines
    from fecscope.core.export.output import open_output
    from fecscope.core.export.record import record_of
    from fecscope.tui.cli.printing import print_lines, text_width
    from fecscope.tui.cli.running import Run
    from fecscope.tui.cli.text_report import text_report

    with Run(job_from(given, keep_data=payloads)) as run:
        if output_format == "text":
            print_lines(text_report(run, text_width(), limit, every), ascii_only=ascii_only)
            return
        with open_output(None) as output:
            for groups in filter(None, run.batches()):
                output.write(json_lines(record_of(group, payloads=payloads) for group in groups))
                if run.job.endless:
                    output.flush()

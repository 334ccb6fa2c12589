from typing import Any

import click

from fecscope.tui.cli.exporting import check_not_input, chosen_format, export_options
from fecscope.tui.cli.inputs import input_options, job_from


@click.command(
    "decode",
    short_help="Write the header of every received shred, a row each.",
    epilog="""\b
Examples:
  fecscope decode shreds.pcap -o headers.csv
  fecscope decode --sample worked-example --format jsonl
  fecscope decode shreds.pcap | fecscope report -""",
)
@export_options("csv", "jsonl", "parquet")
@input_options
def command(output_format: str | None, output: str | None, **given: Any) -> None:
    """Write a header row for each received shred packet of INPUT.

    Every command reads the rows back to the same counts and arrival times.
    """
    from fecscope.core.export.fields import HEADER_FIELDS
    from fecscope.core.export.header_rows import HeaderRows
    from fecscope.core.export.writing import open_records
    from fecscope.tui.cli.running import Run

    check_not_input(output, given)
    output_format = chosen_format(output_format, output, "csv")
    with Run(job_from(given | {"no_decode": True})) as run:
        rows = HeaderRows(run.engine)
        with open_records(output, output_format, HEADER_FIELDS, prompt=run.job.endless) as write:
            for _ in run.batches():
                write(rows.take())

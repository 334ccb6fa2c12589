from typing import TYPE_CHECKING, Any

from fecscope.tui.cli.help import subcommand
from fecscope.tui.cli.inputs import input_options, source_from
from fecscope.tui.cli.output_options import (
    output_options,
)

if TYPE_CHECKING:
    from fecscope.tui.cli.printing import Output


@subcommand(
    "decode",
    "Export the header of every received shred, a row each.",
    "fecscope decode shreds.pcap -o headers.csv",
    "fecscope decode --sample worked-example --format jsonl",
    "fecscope decode shreds.pcap | fecscope report -",
)
@output_options("csv", "jsonl", "parquet")
@input_options
def command(output: "Output", **given: Any) -> None:
    """Write a header row for each received shred packet of INPUT.

    Every command reads the rows back to the same counts and arrival times.
    """
    from fecscope.core.export.fields import HEADER_FIELDS
    from fecscope.core.export.header_rows import HeaderRows
    from fecscope.core.export.writing import open_records
    from fecscope.tui.cli.running import Run

    with Run(source_from(given | {"no_decode": True})) as run:
        rows, prompt = HeaderRows(run.engine), run.source.endless
        with open_records(output.path, output.format, HEADER_FIELDS, prompt=prompt) as write:
            for _ in run.batches():
                write(rows.take())

"""`fecscope decode`: a header row for each received shred."""

from fecscope.core.export.fields import HEADER_FIELDS
from fecscope.core.export.header_rows import HeaderRows
from fecscope.core.export.writing import open_records
from fecscope.tui.cli.options.exports import DecodeCommand
from fecscope.tui.cli.output import output_of
from fecscope.tui.cli.running import CommandRun
from fecscope.tui.cli.sources import source_from


def run_decode(options: DecodeCommand) -> None:
    output = output_of(options)
    with CommandRun(source_from(options, decode=False)) as run:
        rows, prompt = HeaderRows(run.reading.need_engine("decode")), run.source.endless
        with open_records(output.path, output.format, HEADER_FIELDS, prompt=prompt) as write:
            for _ in run.batches():
                write(rows.take())

from typing import TYPE_CHECKING

import click

from fecscope.tui.cli import options
from fecscope.tui.cli.help import subcommand
from fecscope.tui.cli.output_options import (
    RECORD_FORMATS,
    output_options,
)

if TYPE_CHECKING:
    from fecscope.tui.cli.printing import Output


@subcommand(
    "set",
    "Work out one set from counts that you type.",
    "fecscope set 32:32 data=29 coding=7",
    "fecscope set 32:32 data=29 coding=2 duplicates=1",
    "fecscope set 32:32 d0-28@0ms c0-1@2ms c1@3ms c2@4ms",
    "fecscope set 8:23 d0,2,5-7 c3x4",
)
@click.argument("words", nargs=-1, metavar="K:M [COUNT | SYMBOLS]...")
@output_options(*RECORD_FORMATS)
@options.decode_time
def command(words: tuple[str, ...], output: "Output", decode_time: int | None) -> None:
    """Draw one set of K data and M coding shreds, with its arithmetic and verdict.

    Any K different shreds of a set, data or coding, rebuild all its data. Each is a symbol, and
    a second copy adds none. The margin is how many symbols there are to spare.

    Give counts (data=, coding=, duplicates=), or symbols: d for data or c for coding, then
    positions from 0, then xN for N copies and @TIME for when they arrived.
    """
    from fecscope.core.export.writing import write_sets
    from fecscope.core.sources.description import described_set, parse_description
    from fecscope.core.track.settings import Settings
    from fecscope.tui.cli.printing import warn
    from fecscope.tui.cli.text_report import described_lines

    description = parse_description(" ".join(words))
    fec_set = described_set(description, decode_time)
    if output.is_text:
        with output.open() as printer:
            printer.lines(described_lines(fec_set, Settings().slow, printer.width))
            printer.notes(filter(None, [description.note]))
        return
    write_sets([[fec_set]], output.path, output.format)
    if description.note:
        warn(description.note)

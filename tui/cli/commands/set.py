import click

from fecscope.tui.cli import options
from fecscope.tui.cli.exporting import RECORD_FORMATS, chosen_format, export_options


@click.command(
    "set",
    short_help="Work out one set that you describe.",
    epilog="""\b
Examples:
  fecscope set 32:32 data=29 coding=7
  fecscope set 32:32 data=29 coding=2 duplicates=1
  fecscope set 32:32 d0-28@0ms c0-1@2ms c1@3ms c2@4ms
  fecscope set 8:23 d0,2,5-7 c3x4""",
)
@click.argument("words", nargs=-1, required=True, metavar="K:M [COUNT | SYMBOLS]...")
@export_options("text", *RECORD_FORMATS)
@options.decode_time
@options.ascii_only
def command(
    words: tuple[str, ...],
    output_format: str | None,
    output: str | None,
    decode_time: int | None,
    ascii_only: bool,
) -> None:
    """Draw one set of K data and M coding shreds, with its arithmetic and verdict.

    Give counts (data=, coding=, duplicates=), or symbols: d for data or c for coding, then
    positions from 0, then xN for N copies and @TIME for when they arrived.
    """
    from fecscope.core.description import described_group, parse_description
    from fecscope.core.export.writing import write_groups
    from fecscope.core.track.settings import Settings
    from fecscope.tui.cli.printing import warn
    from fecscope.tui.cli.text_report import described_lines, width_for, write_text
    from fecscope.tui.draw.line import wrapped

    description = parse_description(" ".join(words))
    group = described_group(description, decode_time)
    output_format = chosen_format(output_format, output, "text")
    if output_format == "text":
        width = width_for(output)
        lines = described_lines(group, Settings().slow, width)
        note = wrapped(f" Note: {description.note}.", width, "warning") if description.note else []
        write_text(lambda: lines + note, output, ascii_only)
        return
    write_groups([[group]], output, output_format)
    if description.note:
        warn(description.note)

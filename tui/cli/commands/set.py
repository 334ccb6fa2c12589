import click

from fecscope.tui.cli import options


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
@options.output_format("text", "jsonl")
@options.decode_time
@options.ascii_only
def command(
    words: tuple[str, ...], output_format: str, decode_time: int | None, ascii_only: bool
) -> None:
    """Draw one set of K data and M coding shreds, with its arithmetic and verdict.

    Give counts (data=, coding=, duplicates=), or symbols: d for data or c for coding, then
    positions from 0, then xN for N copies and @TIME for when they arrived.
    """
    from fecscope.core.description import described_group, parse_description
    from fecscope.core.export.jsonl import json_lines
    from fecscope.core.export.output import open_output
    from fecscope.core.export.record import record_of
    from fecscope.core.track.settings import Settings
    from fecscope.tui.cli.printing import print_lines, text_width, warn
    from fecscope.tui.draw.detail import Detail
    from fecscope.tui.draw.grid import legend
    from fecscope.tui.draw.line import wrapped

    description = parse_description(" ".join(words))
    group = described_group(description, decode_time)
    if output_format == "text":
        width = text_width()
        lines = [*Detail(group, Settings().slow).lines(width), [(" ", "plain"), *legend()]]
        note = wrapped(f" Note: {description.note}.", width, "warning") if description.note else []
        print_lines(lines + note, ascii_only=ascii_only)
        return
    with open_output(None) as output:
        output.write(json_lines([record_of(group)]))
    if description.note:
        warn(description.note)

from typing import Any

import click

from fecscope.tui.cli.file_inputs import file_options
from fecscope.tui.cli.help import subcommand
from fecscope.tui.cli.inputs import common_options, source_from
from fecscope.tui.cli.screen import has_terminal, screen_options, show


def _speed(_: click.Context, __: click.Parameter, text: str) -> float | None:
    if text.lower() == "max":
        return None
    try:
        speed = float(text.lower().removesuffix("x"))
    except ValueError:
        speed = 0
    if not 0.001 <= speed <= 1000:
        raise click.BadParameter(f"{text!r} is neither a factor from 0.001 to 1000 nor 'max'")
    return speed


@subcommand(
    "replay",
    "Play a capture back, and step through its sets.",
    "fecscope replay shreds.pcap",
    "fecscope replay --sample incident --speed max",
    "fecscope replay --follow shreds.pcap",
    "ssh HOST tcpdump -U -w - udp | fecscope replay -",
)
@click.option(
    "--speed",
    default="1",
    callback=_speed,
    metavar="FACTOR",
    show_default=True,
    help="How fast to play; max shows it all at once.",
)
@screen_options
@file_options
@common_options
def command(speed: float | None, **given: Any) -> None:
    """Play INPUT in the terminal UI, where ? lists the keys.

    INPUT is a capture, bare shreds or header rows, known by its content; - is standard input.
    When standard output is not a terminal, it prints the text report.
    """
    show(source_from(given, on_screen=has_terminal()), given, speed)

"""`fecscope replay`: the terminal UI on a capture."""

from fecscope.tui.cli.options.watching import ReplayCommand
from fecscope.tui.cli.screen import has_terminal, show
from fecscope.tui.cli.sources import source_from


def run_replay(options: ReplayCommand) -> None:
    show(source_from(options, on_screen=has_terminal()), options, options.speed)

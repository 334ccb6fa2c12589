"""`fecscope live`: the terminal UI on this host's shreds."""

from fecscope.core.units import SECOND
from fecscope.tui.cli.options.watching import LiveCommand
from fecscope.tui.cli.screen import has_terminal, show
from fecscope.tui.cli.sources import source_from

_UNATTENDED_LOOK = 10 * SECOND


def run_live(options: LiveCommand) -> None:
    on_screen = has_terminal()
    look = None if on_screen else _UNATTENDED_LOOK
    show(source_from(options, on_screen=on_screen, live=True, look=look), options)

from typing import Any

import click

from fecscope.tui.cli.inputs import common_options, job_from
from fecscope.tui.cli.live_inputs import live_options
from fecscope.tui.cli.screen import has_terminal, screen_options, show

_UNATTENDED_LOOK = 10 * 10**9


@click.command(
    "live",
    short_help="Watch this host's shreds in the terminal UI.",
    epilog="""\b
Examples:
  fecscope live
  fecscope live -i bond0 --write shreds.pcapng --rotate-size 500MB
  fecscope live --listen 127.0.0.1:20000""",
)
@live_options
@screen_options
@common_options
def command(**given: Any) -> None:
    """Watch shreds as they arrive, on whichever interfaces and ports carry them.

    It reads copies of packets: it never takes one from the validator, and never sends one. When
    standard output is not a terminal, it looks for 10 s and prints the text report.
    """
    if not has_terminal() and given["duration"] is None:
        given["duration"] = _UNATTENDED_LOOK
    show(job_from(given, on_screen=has_terminal(), live=True), given)

from typing import Any

from fecscope.tui.cli.help import subcommand
from fecscope.tui.cli.inputs import common_options, source_from
from fecscope.tui.cli.live_inputs import live_options
from fecscope.tui.cli.screen import has_terminal, screen_options, show

_UNATTENDED_LOOK = 10 * 10**9


@subcommand(
    "live",
    "Watch this host's shreds as they arrive.",
    "fecscope live",
    "fecscope live -i bond0 --port 8002 --rpc http://127.0.0.1:8899",
    "fecscope live --write shreds.pcapng --rotate-size 500MB",
    "fecscope live --listen 127.0.0.1:20000",
)
@live_options
@screen_options
@common_options
def command(**given: Any) -> None:
    """Watch this host's shreds in the terminal UI, where ? lists the keys. It finds the
    interfaces and ports that carry them; if nothing shows, run 'fecscope doctor'.

    It reads copies of packets, and never takes one from the validator or sends one. When
    standard output is not a terminal, it looks for 10 s and prints the text report.
    """
    if not has_terminal() and given["duration"] is None:
        given["duration"] = _UNATTENDED_LOOK
    show(source_from(given, on_screen=has_terminal(), live=True), given)

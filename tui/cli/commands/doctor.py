from typing import Any

from fecscope.tui.cli import options
from fecscope.tui.cli.help import subcommand
from fecscope.tui.cli.inputs import reader_options
from fecscope.tui.cli.live_inputs import source_options

_LOOK = 3 * 10**9


@subcommand(
    "doctor",
    "Are shreds arriving, and if not, why?",
    "fecscope doctor",
    "fecscope doctor -i eth0 --port 8002",
)
@source_options
@reader_options
@options.ascii_only
def command(ascii_only: bool, **given: Any) -> None:
    """Check the permissions and interfaces, capture for 3 s, and say what came."""
    from fecscope.core.checkup import checkup
    from fecscope.core.errors import InputError
    from fecscope.tui.cli.live_inputs import live_options_from
    from fecscope.tui.cli.printing import Output
    from fecscope.tui.render.checkup import checkup_lines

    result = checkup(live_options_from({**given, "duration": given["duration"] or _LOOK}))
    with Output(ascii_only=ascii_only).open() as printer:
        printer.lines(checkup_lines(result, printer.width))
    if result.failure:
        raise InputError(result.failure)

from typing import Any

import click

from fecscope.tui.cli import options
from fecscope.tui.cli.inputs import reader_options
from fecscope.tui.cli.live_inputs import source_options

_LOOK = 3 * 10**9


@click.command(
    "doctor",
    short_help="Find out why no shreds show, and what to do.",
    epilog="""\b
Examples:
  fecscope doctor
  fecscope doctor -i eth0 --port 8002""",
)
@source_options
@reader_options
@options.ascii_only
def command(ascii_only: bool, **given: Any) -> None:
    """Check the permissions and interfaces, capture for 3 s, and say what came."""
    from fecscope.core.checkup import checkup
    from fecscope.core.errors import InputError
    from fecscope.tui.cli.live_inputs import live_options_from
    from fecscope.tui.cli.printing import print_lines, text_width
    from fecscope.tui.draw.checkup import checkup_lines

    result = checkup(live_options_from({**given, "duration": given["duration"] or _LOOK}))
    print_lines(checkup_lines(result, text_width()), ascii_only=ascii_only)
    if result.failure:
        raise InputError(result.failure)

"""`fecscope doctor`: are shreds arriving, and if not, why?"""

from fecscope.core.checkup import checkup
from fecscope.core.errors import InputError
from fecscope.core.units import SECOND
from fecscope.tui.cli.live_source import live_options
from fecscope.tui.cli.options.watching import DoctorCommand
from fecscope.tui.cli.output import Output
from fecscope.tui.cli.printing import printing
from fecscope.tui.render.checkup import checkup_lines

_LOOK = 3 * SECOND


def run_doctor(options: DoctorCommand) -> None:
    result = checkup(live_options(options, _LOOK), discover=not options.no_discover)
    with printing(Output(ascii_only=options.ascii_only)) as printer:
        printer.lines(checkup_lines(result, printer.width))
    if result.failure:
        raise InputError(result.failure)

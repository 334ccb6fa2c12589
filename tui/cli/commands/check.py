"""`fecscope check`: one line, and a status that only the result decides."""

import os
import sys
import time
from contextlib import suppress
from typing import NoReturn

import psutil

from fecscope.core.export.plugin_line import plugin_line
from fecscope.core.incidents.check import KIND_OF_LIMIT, Checker, CheckResult, Limit, Limits, State
from fecscope.core.units import SECOND
from fecscope.tui.cli.options import watching
from fecscope.tui.cli.output import warn
from fecscope.tui.cli.printing import rendered
from fecscope.tui.cli.running import CommandRun
from fecscope.tui.cli.sources import source_from

# Seconds. check_nrpe gives up after 10, which must also cover the start and the end.
_LONGEST_LOOK, _SHORTEST_LOOK, _IN_ALL = 7, 2.5, 9.5


def _look() -> int:
    """A host that was slow to start us will be slow to end us too."""
    age = time.time() - psutil.Process().create_time()
    return round(SECOND * max(_SHORTEST_LOOK, min(_LONGEST_LOOK, _IN_ALL - 1.5 * age)))


def run_check(options: watching.CheckCommand) -> None:
    levels = options.max_failed, options.max_wait, options.max_repair, options.max_silence
    set_by_user = [kind for name, kind in KIND_OF_LIMIT.items() if f"--max-{name}" in options.given]
    check = Checker(Limits(*(Limit(*each) for each in levels)), left_to_limits=set_by_user)
    watch = options.incidents == "on"
    with CommandRun(source_from(options, live=True, look=_look()), warns=False, watch=watch) as run:
        for fec_sets in run.batches():
            check.add(fec_sets)
    incidents = run.reading.incidents() if watch else None
    result = check.result(run.traffic(), incidents, live=not options.names_files)
    for text in run.warnings():
        if text not in result.reason:
            warn(text)
    conclude(result)


def conclude(result: CheckResult) -> NoReturn:
    with suppress(OSError):  # unbuffered, so that a closed pipe cannot change the status at exit
        os.write(1, rendered([[(plugin_line(result), "plain")]]))
    sys.exit(result.state.value)


def unknown(reason: str) -> NoReturn:
    conclude(CheckResult(State.UNKNOWN, reason))

"""`fecscope check`: one line, and a status that only the verdict decides."""

import os
import sys
from contextlib import suppress
from typing import NoReturn

from fecscope.core.analysis.check import Check, Limit, Limits, State, Verdict
from fecscope.core.export.plugin_line import plugin_line
from fecscope.core.units import SECOND
from fecscope.tui.cli.options import watching
from fecscope.tui.cli.output import warn
from fecscope.tui.cli.printing import rendered
from fecscope.tui.cli.running import Run
from fecscope.tui.cli.sources import source_from

_LOOK = 10 * SECOND


def run_check(options: watching.Check) -> None:
    live = not options.names_files
    levels = options.max_failed, options.max_wait, options.max_repair, options.max_silence
    check = Check(Limits(*(Limit(*each) for each in levels)))
    with Run(source_from(options, live=True, look=_LOOK), warns=False) as run:
        for fec_sets in run.batches():
            check.add(fec_sets)
    verdict = check.verdict(run.traffic(), live=live)
    for text in run.warnings():
        if text not in verdict.reason:
            warn(text)
    conclude(verdict)


def conclude(verdict: Verdict) -> NoReturn:
    with suppress(OSError):  # unbuffered, so that a closed pipe cannot change the status at exit
        os.write(1, rendered([[(plugin_line(verdict), "plain")]]))
    sys.exit(verdict.state.value)


def unknown(reason: str) -> NoReturn:
    conclude(Verdict(State.UNKNOWN, reason))

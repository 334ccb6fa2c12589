"""How `fecscope check` ends: its one line, and a status that only the verdict decides."""

import os
import sys
from contextlib import suppress
from typing import NoReturn

from fecscope.core.analysis.check import State, Verdict
from fecscope.core.export.plugin_line import plugin_line
from fecscope.tui.cli.printing import rendered


def conclude(verdict: Verdict) -> NoReturn:
    with suppress(OSError):  # unbuffered, so that a closed pipe cannot change the status at exit
        os.write(1, rendered([[(plugin_line(verdict), "plain")]]))
    sys.exit(verdict.state.value)


def unknown(reason: str) -> NoReturn:
    conclude(Verdict(State.UNKNOWN, reason))

from collections.abc import Callable
from typing import Any, NoReturn

import click

from fecscope.tui.cli.file_inputs import names_files
from fecscope.tui.cli.help import subcommand
from fecscope.tui.cli.inputs import input_options, source_from
from fecscope.tui.cli.options import Function, Parsed

_LOOK = 10 * 10**9
_SHARES = Parsed("warn,crit", "analysis.check", "parse_share_limit")
_TIMES = Parsed("warn,crit", "analysis.check", "parse_time_limit")


def _limit(name: str, kind: Parsed, default: str, meaning: str) -> Callable[[Function], Function]:
    return click.option(
        f"--max-{name}", type=kind, default=default, show_default=True, help=meaning
    )


@subcommand(
    "check",
    "Give one line and an exit status, for Nagios or a script.",
    "fecscope check -i bond0",
    "fecscope check --duration 30s --max-failed 0.5%,2% --max-repair off",
    "fecscope check shreds.pcap",
)
@_limit("failed", _SHARES, "1%,5%", "The share of sets that were never recovered.")
@_limit("wait", _TIMES, "250ms,1s", "The p99 wait, from a set's first symbol to its k-th.")
@_limit("repair", _SHARES, "5%,20%", "The share of symbols that only repair brought.")
@_limit("silence", _TIMES, "4s,8s", "The longest time without a shred.")
@input_options
def command(**given: Any) -> NoReturn:
    """Look at this host for 10 s, or at INPUT, and exit 0 (ok), 1 (warning) or 2 (critical).

    Exit 3 (unknown) for bad usage, unreadable input, nothing to count, a look under 2 s, or a
    capture that dropped. A limit, or either of its levels, may be 'off'.
    """
    from fecscope.core.analysis.check import Check, Limits
    from fecscope.tui.cli.plugin import conclude
    from fecscope.tui.cli.printing import warn
    from fecscope.tui.cli.running import Run

    live = not names_files(given)
    if (live or given["follow"]) and given["duration"] is None:
        given["duration"] = _LOOK
    check = Check(Limits(*(given[f"max_{name}"] for name in Limits._fields)))
    with Run(source_from(given, live=True, prefer_native=True), warns=False) as run:
        for fec_sets in run.batches():
            check.add(fec_sets)
    verdict = check.verdict(run.traffic(), live=live)
    for text in run.warnings():
        if text not in verdict.reason:
            warn(text)
    conclude(verdict)

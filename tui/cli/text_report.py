"""Gathers and draws the text report, for `report` and for a UI with no terminal."""

from fecscope.core.incidents.incident import Figure
from fecscope.core.track.fec_set import FecSet
from fecscope.tui.cli.output import Output
from fecscope.tui.cli.printing import printing
from fecscope.tui.cli.running import CommandRun
from fecscope.tui.render.detail import Detail
from fecscope.tui.render.grid import legend
from fecscope.tui.render.incidents import brief, verdict_lines
from fecscope.tui.render.line import Line
from fecscope.tui.render.report import report_lines


def described_lines(fec_set: FecSet, slow: int, width: int) -> list[Line]:
    return [*Detail(fec_set, slow).lines(width), [(" ", "plain"), *legend()]]


def print_report(run: CommandRun, output: Output, limit: int, *, every: bool = False) -> None:
    """Draws up to `limit` sets: the problems, or with `every` all of them."""
    with printing(output) as printer:
        printer.lines(_report(run, printer.width, limit, every))


def print_brief(run: CommandRun, output: Output) -> None:
    with printing(output) as printer:
        for _ in run.fec_sets():
            pass
        totals, traffic, reading = run.summary, run.traffic(), run.reading
        more = (
            Figure("sets", "count", totals.sets),
            Figure("never recovered", "count", totals.never_recovered),
            Figure("p99 wait", "ns", totals.waits.percentile(99)),
        )
        incidents = run.touching(reading.incidents())
        facts = run.verdict(), reading.vitals(), incidents, traffic.start, traffic.end, more
        printer.lines([(line, "plain")] for line in brief(run.label, *facts).splitlines())


def _report(run: CommandRun, width: int, limit: int, every: bool) -> list[Line]:
    slow = run.source.settings.slow
    drawn: list[FecSet] = []
    wanted = 0
    for fec_set in run.fec_sets():
        if every or fec_set.described or (fec_set.counts and fec_set.problems(slow)):
            wanted += 1
            if len(drawn) < limit:
                drawn.append(fec_set)
    if drawn and drawn[0].described:
        return described_lines(drawn[0], slow, width)
    drawn.sort(key=lambda fec_set: fec_set.id)
    body = report_lines(run.label, run.summary, run.traffic(), drawn, wanted, width)
    return [*verdict_lines(run.verdict(), width), [], *body]

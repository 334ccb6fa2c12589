"""Gathers and draws the text report, for `report` and for a UI with no terminal."""

from fecscope.core.analysis.summary import Summary
from fecscope.core.track.group import Group
from fecscope.tui.cli.running import Run
from fecscope.tui.draw.line import Line
from fecscope.tui.draw.report import report_lines

DEFAULT_LIMIT = 20


def text_report(
    run: Run, width: int, limit: int = DEFAULT_LIMIT, every: bool = False
) -> list[Line]:
    """Draws up to `limit` groups: the problems, or with `every` all of them."""
    slow = run.job.settings.slow
    summary = Summary(slow)
    drawn: list[Group] = []
    wanted = 0
    for group in run.groups():
        summary.add(group)
        if every or (group.counts and group.problems(slow)):
            wanted += 1
            if len(drawn) < limit:
                drawn.append(group)
    drawn.sort(key=lambda group: group.id)
    return report_lines(run.job.label, summary, run.traffic(), drawn, wanted, width)

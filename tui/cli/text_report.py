"""Gathers and draws the text report, for `report` and for a UI with no terminal."""

from fecscope.core.track.group import Group
from fecscope.tui.cli.running import Run
from fecscope.tui.draw.detail import Detail
from fecscope.tui.draw.grid import legend
from fecscope.tui.draw.line import Line
from fecscope.tui.draw.report import report_lines


def described_lines(group: Group, slow: int, width: int) -> list[Line]:
    return [*Detail(group, slow).lines(width), [(" ", "plain"), *legend()]]


def text_report(run: Run, width: int, limit: int, *, every: bool = False) -> list[Line]:
    """Draws up to `limit` groups: the problems, or with `every` all of them."""
    slow = run.job.settings.slow
    drawn: list[Group] = []
    wanted = 0
    for group in run.groups():
        if every or group.described or (group.counts and group.problems(slow)):
            wanted += 1
            if len(drawn) < limit:
                drawn.append(group)
    if drawn and drawn[0].described:
        return described_lines(drawn[0], slow, width)
    drawn.sort(key=lambda group: group.id)
    return report_lines(run.label, run.summary, run.traffic(), drawn, wanted, width)

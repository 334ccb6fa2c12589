"""Gathers and draws the text report, for `report` and for a UI with no terminal."""

from collections.abc import Callable

from fecscope.core.analysis.summary import Summary
from fecscope.core.export.output import open_output
from fecscope.core.track.group import Group
from fecscope.tui.cli.printing import print_lines, rendered, text_width
from fecscope.tui.cli.running import Run
from fecscope.tui.draw.detail import Detail
from fecscope.tui.draw.grid import legend
from fecscope.tui.draw.line import Line
from fecscope.tui.draw.report import report_lines

DEFAULT_LIMIT = 20
_FILE_WIDTH = 100


def width_for(output: str | None) -> int:
    return text_width() if output in (None, "-") else _FILE_WIDTH


def write_text(draw: Callable[[], list[Line]], output: str | None, ascii_only: bool) -> None:
    """Opens the file first, so that a wrong name is refused before a long input is read."""
    if output in (None, "-"):
        print_lines(draw(), ascii_only=ascii_only)
        return
    with open_output(output) as file:
        file.write(rendered(draw(), ascii_only=ascii_only))


def described_lines(group: Group, slow: int, width: int) -> list[Line]:
    return [*Detail(group, slow).lines(width), [(" ", "plain"), *legend()]]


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
        if every or group.described or (group.counts and group.problems(slow)):
            wanted += 1
            if len(drawn) < limit:
                drawn.append(group)
    if drawn and drawn[0].described:
        return described_lines(drawn[0], slow, width)
    drawn.sort(key=lambda group: group.id)
    return report_lines(run.job.label, summary, run.traffic(), drawn, wanted, width)

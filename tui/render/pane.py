"""The lower pane: one set in a fixed height, with its arrivals beside it if there is room."""

from fecscope.core.analysis.feeds.senders import NameOf
from fecscope.tui.render.arrivals import arrival_lines
from fecscope.tui.render.detail import Detail
from fecscope.tui.render.grid import legend
from fecscope.tui.render.line import Line, filled, inset, plain, rule, side_by_side
from fecscope.tui.render.timeline import timeline_lines

_SIDE_BY_SIDE = 150
_ARRIVALS_WIDTH = 64
_ROOM_FOR_IDENTITY = 110
_LEAST_LIST = 6


def pane_height(height: int) -> int:
    """It never depends on the set, or the list would jump as the cursor moves."""
    wanted = 14 if height < 28 else 16 if height < 40 else 18
    return max(0, min(wanted, height - _LEAST_LIST))


def _fitted(detail: Detail, width: int, height: int) -> list[Line]:
    """What gives way, in order: the sparkline, long remarks, long lists of indexes, the badges."""
    room = height - 1
    head, remarks = detail.grid(width) + detail.verdict(width), detail.remarks(width)
    absent, timeline = detail.absent(width), timeline_lines(detail.fec_set, width)

    def excess() -> int:
        return len(head) + len(remarks) + len(absent) + len(timeline) - room

    if excess() > 0 and len(timeline) > 1:
        del timeline[0]
    if excess() > 0:
        remarks = detail.remarks(width, one_line=True)
    if excess() > 0:
        absent = detail.absent(width, max(1, len(absent) - excess()))
    if excess() > 0:
        head = detail.grid(width, badges=False) + detail.verdict(width)
    lines = head + remarks + absent + timeline
    last = inset([legend()] if detail.fec_set.gap_shreds is None else [[]])
    if excess() > 0:
        last = [[(" … Enter, twice, shows all of this set", "dim")]]
    elif width >= _ROOM_FOR_IDENTITY:
        lines += detail.identity(width)
    return filled(lines, room) + last


def pane_lines(detail: Detail, width: int, height: int, name_of: NameOf | None) -> list[Line]:
    fec_set = detail.fec_set
    if width < _SIDE_BY_SIDE or not fec_set.arrivals or fec_set.described == "counts":
        return _fitted(detail, width, height)
    heading, *arrivals = arrival_lines(fec_set, _ARRIVALS_WIDTH, name_of)
    room = max(0, height - 2)
    focus = detail.step - 1 if detail.step else fec_set.deciding_arrival or 0
    if detail.step:
        arrivals[focus] = [(plain(arrivals[focus]), "selected")]
    top = max(0, min(focus - room // 2, len(arrivals) - room))
    right = [rule([("arrivals", "title")], _ARRIVALS_WIDTH), heading, *arrivals[top : top + room]]
    column = width - _ARRIVALS_WIDTH
    return side_by_side(_fitted(detail, column - 2, height), right, column)[:height]

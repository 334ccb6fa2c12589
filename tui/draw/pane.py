"""The lower pane: one set in a fixed height, with its arrivals beside it if there is room."""

from fecscope.tui.draw.arrivals import Namer, arrival_lines
from fecscope.tui.draw.detail import Detail
from fecscope.tui.draw.grid import legend
from fecscope.tui.draw.line import Line, padded, plain, rule

_SIDE_BY_SIDE = 150
_ARRIVALS_WIDTH = 62
_LEAST_LIST = 6


def pane_height(height: int) -> int:
    """It never depends on the set, or the list would jump as the cursor moves."""
    wanted = 14 if height < 28 else 16 if height < 40 else 18
    return max(0, min(wanted, height - _LEAST_LIST))


def _fitted(detail: Detail, width: int, height: int) -> list[Line]:
    lines = detail.lines(width)
    if len(lines) >= height:
        lines = detail.lines(width, brief=True)
    # The sparkline and then the badges give way before any fact does.
    for label in (" symbols", " copies"):
        if len(lines) >= height:
            lines = [line for line in lines if not plain(line).startswith(label)]
    last: Line = [(" ", "plain"), *legend()] if detail.group.gap_shreds is None else []
    if len(lines) >= height:
        last = [(" … Enter, twice, shows all of this set", "dim")]
    return [*(lines + [[]] * height)[: height - 1], last]


def pane_lines(detail: Detail, width: int, height: int, name_of: Namer | None) -> list[Line]:
    group = detail.group
    if width < _SIDE_BY_SIDE or not group.arrivals or group.described == "counts":
        return _fitted(detail, width, height)
    left = _fitted(detail, width - _ARRIVALS_WIDTH - 2, height)
    heading, *arrivals = arrival_lines(group, name_of, short=True)
    room = height - 2
    focus = detail.step - 1 if detail.step else group.deciding_arrival or 0
    if detail.step:
        arrivals[focus] = [(plain(arrivals[focus]), "selected")]
    top = max(0, min(focus - room // 2, len(arrivals) - room))
    right = [rule([("arrivals", "title")], _ARRIVALS_WIDTH), heading, *arrivals[top : top + room]]
    right += [[]] * (height - len(right))
    return [[*padded(a, width - _ARRIVALS_WIDTH), *b] for a, b in zip(left, right, strict=True)]

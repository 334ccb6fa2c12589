"""One set in full: its packets, each with the grid as it stood then, and its facts."""

from fecscope.core.track.fec_set import FecSet
from fecscope.tui.app import glossary
from fecscope.tui.app.memo import Memo
from fecscope.tui.app.scrolling import Pager, Window, movement
from fecscope.tui.app.view import Key, View, twin
from fecscope.tui.app.workspace import Workspace
from fecscope.tui.render import words
from fecscope.tui.render.arrivals import arrival_lines
from fecscope.tui.render.detail import Detail
from fecscope.tui.render.grid import legend
from fecscope.tui.render.line import Line, filled, inset, paragraph, plain, rule, side_by_side

_LEAST_ARRIVALS = 8
_SIDE_BY_SIDE, _LIST_WIDTH = 160, 80


class ArrivalsView(View):
    name = "arrivals"
    terms = (("have", "the different symbols in hand after that packet."), *glossary.SET)

    def __init__(self, workspace: Workspace, fec_set: FecSet, step: int | None) -> None:
        self._workspace = workspace
        self._set = fec_set
        self._slow = workspace.session.source.settings.slow
        self._table: Memo[list[Line]] = Memo()
        self._cursor = step - 1 if step else fec_set.deciding_arrival or 0
        self._window = Window()
        self._has_list = bool(fec_set.arrivals) and fec_set.described != "counts"

    def draw(self, width: int, height: int) -> list[Line]:
        if not self._has_list:
            return self._facts(width)
        step = self._cursor + 1
        if width >= _SIDE_BY_SIDE:
            column = width - _LIST_WIDTH
            facts = self._facts(column - 2, step)
            return side_by_side(facts, self._list(_LIST_WIDTH, height), column)
        # As high as the finished set's grid, so that the list stays put while badges appear.
        finished = len(Detail(self._set, self._slow).grid(width))
        room = max(1, min(finished, height - _LEAST_ARRIVALS))
        head = filled(Detail(self._set, self._slow, step=step).grid(width), room)
        return head + self._list(width, height - room)

    def keys(self) -> list[Key]:
        if not self._has_list:
            return []
        return [
            *movement(self._move, self._window.height, "arrival", "step"),
            twin(("left", "h"), lambda: self._move(-1)),
            twin(("right", "l"), lambda: self._move(1)),
            Key(("enter",), "Enter", "all facts of this set", self._show_facts, "all facts"),
        ]

    def _list(self, width: int, height: int) -> list[Line]:
        name_of = self._workspace.extensions.name_of
        heading, *arrivals = self._table.get(
            width, lambda: arrival_lines(self._set, width, name_of)
        )
        lines = [rule([("arrivals", "title")], width), heading]
        for place in self._window.around(self._cursor, len(arrivals), height - len(lines)):
            line = arrivals[place]
            is_cursor = place == self._cursor
            lines.append([(">", "key"), (plain(line)[1:], "selected")] if is_cursor else line)
        return lines

    def _move(self, by: int) -> None:
        there = max(0, min(len(self._set.arrivals) - 1, self._cursor + by))
        self._window.moved(there - self._cursor)
        self._cursor = there

    def _show_facts(self) -> None:
        self._workspace.push(Pager("all facts", self._facts, glossary.SET))

    def _facts(self, width: int, step: int | None = None) -> list[Line]:
        detail = Detail(self._set, self._slow, step=step)
        limits = paragraph(words.LIMITS, width, "dim")
        return [*detail.lines(width), *inset([legend()]), [], *detail.identity(width), [], *limits]

"""One set in full: its packets, each with the grid as it stood then, and its facts."""

from fecscope.core.track.group import Group
from fecscope.core.wire.keys import to_base58
from fecscope.tui.app.view import Key, Pager, View, movement
from fecscope.tui.app.workspace import Workspace
from fecscope.tui.draw import words
from fecscope.tui.draw.arrivals import arrival_lines
from fecscope.tui.draw.detail import Detail
from fecscope.tui.draw.grid import legend
from fecscope.tui.draw.line import Line, labelled, plain, rule, wrapped

_LEAST_ARRIVALS = 8


class ArrivalsView(View):
    name = "arrivals"

    def __init__(self, workspace: Workspace, group: Group, step: int | None) -> None:
        self._workspace = workspace
        self._group = group
        self._slow = workspace.session.job.settings.slow
        self._heading, *self._arrivals = arrival_lines(group, workspace.extensions.name_of)
        self._cursor = step - 1 if step else group.deciding_arrival or 0
        self._top: int | None = None
        self._page = 1

    def draw(self, width: int, height: int) -> list[Line]:
        group = self._group
        if not group.arrivals or group.described == "counts":
            return self._facts(width)
        # As high as the finished set's grid, so that the list stays put while badges appear.
        head_height = min(len(Detail(group, self._slow).head(width)), height - _LEAST_ARRIVALS)
        head = Detail(group, self._slow, step=self._cursor + 1).head(width)[: max(1, head_height)]
        head += [[]] * (head_height - len(head))
        self._page = page = max(1, height - len(head) - 2)
        top = self._cursor - page // 2 if self._top is None else self._top
        top = max(self._cursor - page + 1, min(top, self._cursor))
        if self._cursor == len(group.arrivals) - 1:
            top = len(self._arrivals)
        self._top = top = max(0, min(top, len(self._arrivals) - page))
        lines: list[Line] = [
            [(">", "key"), (plain(line)[1:], "selected")] if place == self._cursor else line
            for place, line in enumerate(self._arrivals[top : top + page], top)
        ]
        return [*head, rule([("arrivals", "title")], width), self._heading, *lines]

    def keys(self) -> list[Key]:
        return [
            *movement(self._move, self._page, "arrival", "step"),
            Key(("left", "h"), "", "", lambda: self._move(-1)),
            Key(("right", "l"), "", "", lambda: self._move(1)),
            Key(("enter",), "Enter", "all facts of this set", self._show_facts, "all facts"),
        ]

    def _move(self, by: int) -> None:
        self._cursor = max(0, min(len(self._group.arrivals) - 1, self._cursor + by))

    def _show_facts(self) -> None:
        self._workspace.push(Pager("all facts", self._facts))

    def _facts(self, width: int) -> list[Line]:
        group = self._group
        facts = {
            "first arrival": group.tally.first and words.clock_time(group.tally.first, date=True),
            "shred version": group.version,
            "parent slot": group.parent_slot,
            "Merkle root": group.root and group.root.hex(),
            "signature": group.signature and to_base58(group.signature),
        }
        lines = [*Detail(group, self._slow).lines(width), [(" ", "plain"), *legend()], []]
        for name, value in facts.items():
            if value is not None and not group.described:
                lines += labelled(f" {name}", wrapped(str(value), width - 15), 15)
        return [*lines, [], *labelled("", wrapped(words.LIMITS, width - 2, "dim"), 1)]

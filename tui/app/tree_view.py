"""The `t` key: who owed us each symbol of the selected set. Its trees are made in a thread."""

from collections.abc import Callable
from functools import partial
from heapq import nsmallest
from threading import Thread

from fecscope.core.analysis.set_trace import SetTrace
from fecscope.core.errors import InputError
from fecscope.core.job import Job
from fecscope.core.track.group import Group
from fecscope.core.track.settings import ARRIVING
from fecscope.tui.app.view import Key, View, movement
from fecscope.tui.app.workspace import Workspace
from fecscope.tui.draw.line import Line, labelled, rule, wrapped
from fecscope.tui.draw.set_trace import trace_head, trace_table

# From an input, one of its sets and some sets near that one. It may block.
Tracer = Callable[[Job, Group, list[Group]], SetTrace]

_NEARBY_SLOTS, _NEARBY_SETS = 9, 4
_LEAST_ROWS = 4


def tree_keys(tracer: Tracer, workspace: Workspace) -> list[Key]:
    if workspace.selected is None or workspace.selected.described:
        return []
    does = "the set's Turbine trees: each symbol's layer, parent and sender"
    return [Key(("t",), "t", does, partial(_open, tracer, workspace), "tree")]


def _open(tracer: Tracer, workspace: Workspace) -> None:
    group, session = workspace.selected_group(), workspace.session
    if group is None:
        raise InputError("that set is no longer kept")
    if group.stray:
        raise InputError("a stray set did not come through this cluster's trees")
    history, serial = session.history, group.id.serial
    slots = nsmallest(_NEARBY_SLOTS, history.slots, key=lambda slot: abs(slot.serial - serial))
    rows = [row for slot in slots for row in slot.rows.values() if not row.never_recovered]
    rows = [row for row in rows if row.id != group.id]
    nearest = nsmallest(_NEARBY_SETS, rows, key=lambda row: abs(row.id.serial - serial))
    nearby = [other for row in nearest if (other := history.group(row.id))]
    now = session.traffic.end if session.job.endless and not session.ended else None
    arriving = now is not None and now - (group.opened or 0) < ARRIVING
    workspace.push(TreeView(group, partial(tracer, session.job, group, nearby), arriving))


class TreeView(View):
    name = "tree"

    def __init__(self, group: Group, trace: Callable[[], SetTrace], arriving: bool) -> None:
        self._arriving = arriving
        self._title = f"slot {group.slot} · set {group.fec_set_index} · Turbine"
        self._result: SetTrace | InputError | None = None
        self._drawn: tuple[object, list[Line], list[Line]] | None = None
        self._only_odd = False
        self._top, self._page = 0, 1
        # A daemon, so that a server that hangs cannot keep the program from ending.
        self.worker = Thread(target=self._work, args=(trace,), name="tree", daemon=True)
        self.worker.start()

    def _work(self, trace: Callable[[], SetTrace]) -> None:
        try:
            self._result = trace()
        except InputError as error:
            self._result = error

    def draw(self, width: int, height: int) -> list[Line]:
        result, title = self._result, rule([(self._title, "title")], width)
        if result is None:
            return [title, [(" making a tree for each symbol…", "dim")]]
        if isinstance(result, InputError):
            return [title, *labelled("", wrapped(str(result), width - 2, "warning"), 1)]
        if self._drawn is None or self._drawn[0] != (width, self._only_odd):
            table = trace_table(result, width - 2, only_odd=self._only_odd)
            self._drawn = (width, self._only_odd), trace_head(result, width - 2), table
        _, head, (heading, *rows) = self._drawn
        head = head[: max(1, height - _LEAST_ROWS - 2)]
        self._page = page = max(1, height - len(head) - 2)
        self._top = top = max(0, min(self._top, len(rows) - page))
        shown = f"{top + 1}-{min(len(rows), top + page)} of {len(rows)}" if rows else "none"
        shown += " not from their parent" if self._only_odd else ""
        note: Line = [
            ("traced while still arriving", "warning") if self._arriving else (shown, "dim")
        ]
        title = rule([(self._title, "title")], width, note)
        return [title, *labelled("", [*head, heading, *rows[top : top + page]], 1)]

    def keys(self) -> list[Key]:
        keys = movement(self._scroll, self._page, "symbol", "scroll")
        if isinstance(self._result, SetTrace) and self._result.routes:
            does = "only the symbols that did not come from their parent, or all"
            keys.append(Key(("m",), "m", does, self._toggle, "all" if self._only_odd else "missed"))
        return keys

    def _scroll(self, lines: int) -> None:
        self._top += lines

    def _toggle(self) -> None:
        self._only_odd, self._top = not self._only_odd, 0

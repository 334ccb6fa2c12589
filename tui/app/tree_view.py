"""The `t` key: who owed us each symbol of the selected set. Its trees are made in a thread."""

from collections.abc import Callable
from functools import partial
from heapq import nsmallest
from threading import Thread

from fecscope.core.analysis.turbine.set_trace import SetTrace
from fecscope.core.errors import InputError
from fecscope.core.source import Source
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.settings import ARRIVING
from fecscope.core.units import counted
from fecscope.tui.app import glossary
from fecscope.tui.app.memo import Memo
from fecscope.tui.app.scrolling import Scroll
from fecscope.tui.app.view import Key, Need, View
from fecscope.tui.app.workspace import Workspace
from fecscope.tui.render.line import Line, inset, paragraph, rule
from fecscope.tui.render.set_trace import trace_head, trace_table

# From an input, one of its sets and some sets near that one. It may block.
Tracer = Callable[[Source, FecSet, list[FecSet]], SetTrace]

_NEARBY_SLOTS, _NEARBY_SETS = 9, 4
_LEAST_ROWS = 4


def tree_keys(tracer: Tracer, workspace: Workspace) -> list[Key]:
    if workspace.selected is None or workspace.selected.described:
        return []
    does = "the set's Turbine trees: each symbol's layer, parent and sender"
    return [Key(("t",), "t", does, partial(_open, tracer, workspace), "tree", Need.PRESSING)]


def _open(tracer: Tracer, workspace: Workspace) -> None:
    fec_set, session = workspace.selected_set(), workspace.session
    if fec_set is None:
        raise InputError("that set is no longer kept")
    if fec_set.stray:
        raise InputError("a stray set did not come through this cluster's trees")
    history, serial = session.history, fec_set.id.serial
    slots = nsmallest(_NEARBY_SLOTS, history.slots, key=lambda slot: abs(slot.serial - serial))
    rows = [row for slot in slots for row in slot.rows.values() if not row.never_recovered]
    rows = [row for row in rows if row.id != fec_set.id]
    nearest = nsmallest(_NEARBY_SETS, rows, key=lambda row: abs(row.id.serial - serial))
    nearby = [other for row in nearest if (other := history.fec_set(row.id))]
    now = session.traffic.end if workspace.is_live else None
    arriving = now is not None and now - (fec_set.opened or 0) < ARRIVING
    workspace.push(TreeView(fec_set, partial(tracer, session.source, fec_set, nearby), arriving))


class TreeView(View):
    name = "tree"
    terms = glossary.TREE

    def __init__(self, fec_set: FecSet, trace: Callable[[], SetTrace], arriving: bool) -> None:
        self._arriving = arriving
        self._title = f"slot {fec_set.slot} · set {fec_set.fec_set_index} · Turbine"
        self._result: SetTrace | InputError | None = None
        self._drawn: Memo[tuple[list[Line], list[Line]]] = Memo()
        self._only_odd = False
        self._scroll = Scroll()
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
            return [title, *paragraph(str(result), width, "warning")]
        room, only_odd = width - 2, self._only_odd
        head, (heading, *rows) = self._drawn.get(
            (width, only_odd),
            lambda: (trace_head(result, room), trace_table(result, room, only_odd=only_odd)),
        )
        head = head[: max(1, height - _LEAST_ROWS - 2)]
        note: Line = [(counted(len(rows), "symbol") + " not from their parent" * only_odd, "dim")]
        if self._arriving:
            note = [("traced while still arriving", "warning")]
        shown = self._scroll.shown(rows, height - len(head) - 2)
        return [rule([(self._title, "title")], width, note), *inset([*head, heading, *shown])]

    def keys(self) -> list[Key]:
        keys = self._scroll.keys()
        if isinstance(self._result, SetTrace) and self._result.routes:
            does = "only the symbols that did not come from their parent, or all"
            keys.append(Key(("m",), "m", does, self._toggle, "all" if self._only_odd else "missed"))
        return keys

    def _toggle(self) -> None:
        self._only_odd, self._scroll.top = not self._only_odd, 0

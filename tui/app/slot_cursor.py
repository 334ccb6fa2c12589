"""What the slots and forks views share: a cursor on one slot, its pane, and the way to its sets."""

from abc import abstractmethod

from fecscope.core.analysis.set_summary import SetSummary
from fecscope.core.session.history import SlotEntry
from fecscope.core.session.listing import Place
from fecscope.tui.app.jumps import follow_key, problem_keys, slot_key
from fecscope.tui.app.scrolling import Window, movement
from fecscope.tui.app.view import Key, View
from fecscope.tui.app.workspace import Workspace
from fecscope.tui.render.line import Line, filled, paragraph
from fecscope.tui.render.slot_pane import PANE_HEIGHT, slot_pane

_LEAST_LIST = 7


class SlotCursorView(View):
    """Follows the newest slot until the cursor is moved. The history then keeps that slot."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._board = workspace.listing.board
        self._window = Window()

    @abstractmethod
    def _order(self) -> list[SlotEntry]:
        """The slots that the cursor can reach, from the top down."""

    @abstractmethod
    def _list(self, selected: SlotEntry, width: int, height: int) -> list[Line]: ...

    def draw(self, width: int, height: int) -> list[Line]:
        board, workspace = self._board, self._workspace
        board.refresh()
        entry = self._selected()
        if entry is None:
            strays = workspace.session.history.strays.rows
            why = " Stray sets count toward none: Esc lists them." if strays else ""
            return [[], *paragraph(f"No slots yet.{why}", width)]
        workspace.selected = workspace.session.history.pinned = self._first_row(entry)
        board.parse(entry)
        slot = board.summary(entry)
        has_room = height >= PANE_HEIGHT + _LEAST_LIST
        pane = slot_pane(slot, width) if slot and has_room else []
        room = height - len(pane)
        return filled(self._list(entry, width, room), room) + pane

    def keys(self) -> list[Key]:
        workspace = self._workspace
        return [
            *movement(self._move, self._window.height, "slot"),
            *problem_keys(workspace, self._slot_edge, self._arrive),
            Key(("enter",), "Enter", "this slot's sets", self._enter, "open"),
            slot_key(workspace, self._arrive),
            follow_key(workspace, self._follow, following=self._picked() is None),
        ]

    def _picked(self) -> SlotEntry | None:
        key = self._workspace.picked
        entry = self._workspace.session.history.slot(key) if key else None
        return entry if entry and entry in self._board.entries else None

    def _selected(self) -> SlotEntry | None:
        entries = self._board.entries
        return self._picked() or (entries[-1] if entries else None)

    def _marked(self, line: Line, slot: int) -> Line:
        """Puts the cursor on a line that starts with a blank column."""
        return [
            (">", "key"),
            *((t, "selected" if t.strip() == str(slot) else role) for t, role in line[1:]),
        ]

    def _first_row(self, entry: SlotEntry) -> SetSummary | None:
        """A conflict if there is one, so that the conflict key works on the slot."""
        rows = self._workspace.session.rows(entry)
        return min(rows, key=lambda row: "conflict" not in row.problems, default=None)

    def _slot_edge(self, backwards: bool) -> Place | None:
        """Where the search for a problem starts, so that it passes over the whole slot."""
        entry = self._picked()
        if entry is None:
            return None
        last = max(entry.rows.values(), key=lambda row: (row.fec_set_index, row.id))
        return entry.key, None if backwards else last.id

    def _arrive(self, row: SetSummary) -> None:
        if row.stray:
            self._workspace.go_to(row)
        else:
            self._workspace.picked, self._window.offset = row.slot_key, None

    def _move(self, by: int) -> None:
        order, entry = self._order(), self._selected()
        if order:
            here = order.index(entry) if entry and entry in order else 0
            there = max(0, min(len(order) - 1, here + by))
            self._workspace.picked = order[there].key
            self._window.moved(there - here)

    def _follow(self) -> None:
        self._workspace.picked = None

    def _enter(self) -> None:
        entry = self._selected()
        if row := entry and self._first_row(entry):
            self._workspace.go_to(row)

    def _around(self, lines: list[Line], cursor: int, height: int) -> list[Line]:
        return [lines[at] for at in self._window.around(cursor, len(lines), height)]

"""What the slots and forks views share: a cursor on one slot, its pane, and the way to its sets."""

from abc import abstractmethod

from fecscope.core.analysis.forks import ForkState
from fecscope.core.view.history import SlotEntry
from fecscope.core.view.row import Row, SlotKey
from fecscope.tui.app.view import Key, View, movement
from fecscope.tui.app.workspace import Workspace
from fecscope.tui.draw.line import Line
from fecscope.tui.draw.slot_pane import PANE_HEIGHT, slot_pane

_LEAST_LIST = 7


class SlotCursorView(View):
    """Follows the newest slot until the cursor is moved. The history then keeps that slot."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._board = workspace.listing.board
        self._key: SlotKey | None = None
        # The cursor's line, which stays where it is while slots come and go.
        self._offset = 0
        self._page = 1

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
            return [[], [(" No slots yet. Stray groups count toward none: Esc lists them.", "dim")]]
        workspace.selected = workspace.session.history.pinned = self._first_row(entry)
        board.parse(entry)
        slot = board.digest(entry)
        has_room = height >= PANE_HEIGHT + _LEAST_LIST
        pane = slot_pane(slot, self._fork(entry), width) if slot and has_room else []
        self._page = height - len(pane)
        return (self._list(entry, width, self._page) + [[]] * height)[: self._page] + pane

    def keys(self) -> list[Key]:
        following = self._key is None or self._workspace.session.now is None
        return [
            *movement(self._move, max(1, self._page - 4), "slot", "select"),
            Key(("enter",), "Enter", "this slot's sets", self._enter, "sets"),
            Key(("f",), "f", "follow the newest slot", self._follow, "" if following else "follow"),
        ]

    def _fork(self, entry: SlotEntry) -> ForkState:
        node = self._board.node(entry.key)
        return node.state if node else "live"

    def _selected(self) -> SlotEntry | None:
        entries = self._board.entries
        entry = self._workspace.session.history.slot(self._key) if self._key else None
        if entry is None or entry not in entries:
            self._key = None
            return entries[-1] if entries else None
        return entry

    def _marked(self, line: Line, slot: int) -> Line:
        """Puts the cursor on a line that starts with a blank column."""
        return [
            (">", "key"),
            *((t, "selected" if t.strip() == str(slot) else role) for t, role in line[1:]),
        ]

    def _first_row(self, entry: SlotEntry) -> Row | None:
        """A conflict if there is one, so that the conflict key works on the slot."""
        rows = self._workspace.session.rows(entry)
        return min(rows, key=lambda row: "conflict" not in row.problems, default=None)

    def _move(self, by: int) -> None:
        order, entry = self._order(), self._selected()
        if order:
            here = order.index(entry) if entry and entry in order else 0
            there = max(0, min(len(order) - 1, here + by))
            self._key, self._offset = order[there].key, self._offset + there - here

    def _follow(self) -> None:
        self._key = None

    def _enter(self) -> None:
        entry = self._selected()
        if row := entry and self._first_row(entry):
            self._workspace.go_to(row)

    def _window(self, lines: list[Line], cursor: int, height: int) -> list[Line]:
        margin = 1 if height > 4 else 0
        self._offset = max(margin, min(self._offset, height - 1 - margin))
        top = max(0, min(cursor - self._offset, len(lines) - height))
        self._offset = cursor - top
        return lines[top : top + height]

"""Slots as columns, with a cell for each set."""

from functools import lru_cache

from textual import events
from textual.message import Message

from fecscope.core.analysis.set_summary import SlotKey
from fecscope.core.analysis.slots import summary as marks
from fecscope.core.session.overview import Overview
from fecscope.core.session.slot_board import SlotBoard
from fecscope.core.session.slot_wall import WallColumn
from fecscope.core.turns import turn_of
from fecscope.core.units import SECOND
from fecscope.tui.render.line import BARS, Line, Role, Span, joined, runs, width_of
from fecscope.tui.widgets.empty import why_empty
from fecscope.tui.widgets.panel import Panel

_LOST: Span = ("✗", "on_problem")
_REPAIRED: Span = ("●", "on_repaired")
_THIN: Span = ("~", "on_warning")
_SKIPPED: Span = ("·", "dim")
_LACKING = (marks.CONFLICT, marks.FAILED, marks.ABSENT, marks.SHORT, marks.UNKNOWN)
# The worst first.
_TROUBLE = (
    (frozenset(_LACKING), _LOST),
    (frozenset(marks.REPAIRED), _REPAIRED),
    (frozenset(marks.SLOW_OR_REJECTED + "0"), _THIN),
)
_ABSENT: dict[str, Span] = {
    "skipped": _SKIPPED,
    "unseen": ("?", "on_problem"),
    "own": ("o", "calm"),
}
_WIDEST_SLOT = 4


@lru_cache(maxsize=512)
def _cells(slot_marks: str, each: int, height: int, role: Role) -> list[Span]:
    """From the bottom up. A cell stands for `each` sets, and shows the worst of them."""
    cells: list[Span] = []
    for start in range(0, min(len(slot_marks), each * height), each):
        share = slot_marks[start : None if len(cells) == height - 1 else start + each]
        trouble = next((span for kinds, span in _TROUBLE if not kinds.isdisjoint(share)), None)
        part = max(1, min(len(share), each) * (len(BARS) - 1) // each)
        cells.append(trouble or (BARS[part - 1], role))
    return cells


class SlotWall(Panel, can_focus=False):
    ABOUT = "A column is a slot, as high as it has sets. The shade changes with the leader."
    TERMS = (
        ("~ thin", "a set with under a seventh of m to spare, or slow, or with a rejected shred."),
        ("● repaired", "it reached k only through repair."),
        ("✗ lost", "it is short, absent, failed, of unknown k, or in conflict."),
        ("· ? o", "a slot that was skipped; that was made and never came; that this host led."),
    )

    class Clicked(Message):
        def __init__(self, key: SlotKey) -> None:
            super().__init__()
            self.key = key

    def __init__(self, overview: Overview, board: SlotBoard) -> None:
        super().__init__()
        self._overview, self._board = overview, board
        self._columns: list[WallColumn] = []
        # Of the slots in view. It is a new list whenever they were drawn anew.
        self.keys: list[SlotKey] = []
        # Which of the columns is at each place across.
        self._across: list[int] = []
        self._each = 1
        self._drawn: object = None

    def draw(self, width: int, height: int) -> None:
        session = self._overview.session
        self._board.refresh()
        # Each step moves every cell, which costs more bytes than all else: one step a second.
        second = session.now and session.now // SECOND
        stamp = (second, self._overview.focus, width, height)
        if second and stamp == self._drawn and len(self._columns) == width:
            return None
        self._drawn = stamp
        columns = self._columns = self._board.wall(width, self._overview.focus)
        self.keys = [column.summary.key for column in columns if column.summary]
        if not columns:
            self.label("Slots")
            return self.show(self._why_empty(width))
        widest = 1 if session.now is not None else _WIDEST_SLOT
        filled = min(width, widest * len(columns))
        self._across = [place * len(columns) // filled for place in range(filled)]
        counts = sorted(len(column.summary.marks) for column in columns if column.summary)
        needed = -(-counts[len(counts) * 19 // 20] // height) or 1
        if not needed <= self._each <= needed + needed // 3:  # so that the scale seldom changes
            self._each = needed
        tall = 2 if 2 * counts[-1] <= height else 1
        stacks = [self._stack(column, height, tall) for column in columns]
        self.show([self._row(stacks, row) for row in reversed(range(height))])
        sets = "each set" if self._each == 1 else f"{self._each} sets"
        title: Line = [("Slots", "title"), (f"  {columns[0].slot} to {columns[-1].slot}", "dim")]
        return self.label([*title, (f", a cell for {sets}", "dim")], self._legend(width))

    def _stack(self, column: WallColumn, height: int, tall: int) -> list[Span]:
        if column.summary is None:
            return [_ABSENT[column.state]]
        role: Role = "other_area" if turn_of(column.slot) % 2 else "area"
        cells = _cells(column.summary.marks, self._each, height, role)
        if tall == 1:
            return cells
        below = ((BARS[-1], role) if cell[1] == role else cell for cell in cells)
        return [part for cell, low in zip(cells, below, strict=True) for part in (low, cell)]

    def _row(self, stacks: list[list[Span]], row: int) -> Line:
        """A blank takes the colour before it, since each change of colour costs bytes."""
        cells: Line = []
        role: Role = "area"
        for stack in map(stacks.__getitem__, self._across):
            if row < len(stack):
                glyph, role = stack[row]
            else:
                glyph, role = " ", "area" if role.startswith("on_") else role
            cells.append((glyph, role))
        return runs(cells)

    def _legend(self, width: int) -> Line:
        named = {
            "spare": (BARS[-2], "area"),
            "thin": _THIN,
            "repaired": _REPAIRED,
            "lost": _LOST,
            "skipped": _SKIPPED,
        }
        for state, name in (("unseen", "never came"), ("own", "own")):
            if any(column.state == state for column in self._columns):
                named[name] = _ABSENT[state]
        legend = joined(([span, (f" {name}", "dim")] for name, span in named.items()), "  ")
        return legend if width_of(legend) < width else []

    def _why_empty(self, width: int) -> list[Line]:
        session = self._overview.session
        if self._overview.focus is None or not len(session.store):
            return why_empty(session, width)
        way = "Enter reads them from the history" if session.past else "--history would keep them"
        return [[(f"The sets of that time are not in memory: {way}.", "dim")]]

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        for number in self._across[at.x :][:1] if at is not None and self._columns else ():
            if summary := self._columns[number].summary:
                self.post_message(self.Clicked(summary.key))

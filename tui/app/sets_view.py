"""The main view: the list of slots and sets, above the selected set."""

from fecscope.core.analysis.set_summary import SetSummary, SlotKey
from fecscope.core.session.filters import parse_filter
from fecscope.core.session.history import STRAYS
from fecscope.core.session.listing import Place
from fecscope.core.track.fec_set import FecSet
from fecscope.core.units import counted
from fecscope.tui.app import glossary
from fecscope.tui.app.arrivals_view import ArrivalsView
from fecscope.tui.app.empty import empty_lines
from fecscope.tui.app.jumps import follow_key, problem_keys, slot_key
from fecscope.tui.app.memo import Memo
from fecscope.tui.app.scrolling import movement
from fecscope.tui.app.selection import Selection
from fecscope.tui.app.view import Key, View, twin
from fecscope.tui.app.workspace import Workspace
from fecscope.tui.render.columns import Columns, columns_for
from fecscope.tui.render.detail import Detail
from fecscope.tui.render.line import Line, filled, padded, paragraph, rule, width_of
from fecscope.tui.render.pane import pane_height, pane_lines
from fecscope.tui.render.set_line import set_line
from fecscope.tui.render.slot_line import slot_line

_ROOM_FOR_DIVIDER = 10


class SetsView(View):
    name = "sets"
    terms = glossary.SETS

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._session, self._listing = workspace.session, workspace.listing
        self._selection = Selection(self._listing)
        self._picked: SlotKey | None = None
        self._filter = ""
        self._pane_hidden = False
        self._unpacked: tuple[SetSummary, FecSet | None] | None = None
        self._pane: Memo[list[Line]] = Memo()

    def draw(self, width: int, height: int) -> list[Line]:
        workspace, selection = self._workspace, self._selection
        self._listing.refresh()
        if workspace.wanted:
            self._show(workspace.wanted)
            workspace.wanted = None
        elif workspace.picked != self._picked:
            self._show_slot(workspace.picked)
        row = workspace.selected = self._session.history.pinned = selection.row
        item = None if selection.following else selection.item
        workspace.picked = self._picked = item.key if item else None
        if row is None:
            return self._why_empty(width)
        self._listing.board.refresh()
        below = 0 if self._pane_hidden else pane_height(height)
        return self._list(width, height - below) + self._pane_lines(row, width, below)

    def keys(self) -> list[Key]:
        workspace, selection = self._workspace, self._selection
        enter = "open or fold a slot; list a set's arrivals"
        step = "step through the set's arrivals"
        return [
            twin(("end", "G"), selection.follow),
            *movement(selection.move, selection.window.height, "line"),
            *problem_keys(workspace, self._cursor_place, selection.select),
            Key(("enter",), "Enter", enter, self._enter, "open"),
            Key(("left", "h"), "←→ h l", step, lambda: self._step(-1), "step"),
            twin(("right", "l"), lambda: self._step(1)),
            slot_key(workspace, self._show),
            Key(("/",), "/", "filter the sets", self._ask_filter, "filter"),
            follow_key(workspace, selection.follow, following=selection.following),
            Key(("z",), "z", "hide or show the lower pane", self._toggle_pane),
            Key(
                ("escape",), "Esc", "stop stepping, clear the filter, or fold the slot", self._back
            ),
        ]

    def follow(self) -> None:
        self._selection.follow()

    def _why_empty(self, width: int) -> list[Line]:
        if not self._filter:
            return empty_lines(self._session, width)
        later = "" if self._session.now is None else " so far"
        text = f"No set matches the filter '{self._filter}'{later}. Esc clears it."
        return [[], *paragraph(text, width)]

    def _list(self, width: int, height: int) -> list[Line]:
        listing, selection, now = self._listing, self._selection, self._session.now
        columns = columns_for(width, leaders=self._session.source.settings.leader_of is not None)
        pinned = self._pinned(height - 1) if selection.following else []
        lines = [self._heading(columns)]
        lines += [set_line(row, now, columns, with_slot=True) for row in pinned]
        if pinned and height >= _ROOM_FOR_DIVIDER:
            lines.append(rule([("↑ the latest problems", "dim")], width))
        cursor = selection.index
        for index in selection.shown(height - len(lines)):
            item = listing.items[index]
            if item.row is None:
                line = slot_line(item, columns, listing.board)
            else:
                line = set_line(item.row, item.now, columns, with_slot=item.key == STRAYS)
            if index == cursor and not selection.following:
                line = [(">", "key"), (line[1][0], "selected"), *line[2:]]
            lines.append(line)
        return filled(lines, height)

    def _heading(self, columns: Columns) -> Line:
        *names, figures = columns.heading()
        if self._filter:
            title: Line = [(" filter ", "dim"), (self._filter, "warning"), ("  Esc clears", "dim")]
            names = padded(title, width_of(names))
        return [*names, figures]

    def _pinned(self, height: int) -> list[SetSummary]:
        """The latest problems that are not listed as sets, so that they stay in view."""
        if self._session.now is None and len(self._listing.items) <= height:
            return []
        listed = {item.row.id for item in self._listing.items[-height:] if item.row}
        latest = self._listing.problems[-2 * height :]
        return [row for row in latest if row.id not in listed][-max(1, height // 3) :]

    def _set(self, row: SetSummary) -> FecSet | None:
        if self._unpacked is None or self._unpacked[0] is not row:
            self._unpacked = row, self._session.fec_set(row)
        return self._unpacked[1]

    def _pane_lines(self, row: SetSummary, width: int, height: int) -> list[Line]:
        fec_set = self._set(row)
        if fec_set is None or not height:
            return []
        arriving, step = row.is_arriving(self._session.now), self._selection.step
        detail = Detail(fec_set, self._session.source.settings.slow, arriving, step)
        name_of = self._workspace.extensions.name_of
        stamp = (id(fec_set), row.id, arriving, step, width, height)
        return self._pane.get(stamp, lambda: pane_lines(detail, width, height, name_of))

    def _shown_set(self) -> FecSet | None:
        """Puts the cursor on the set in the pane, if it is not there yet."""
        selection = self._selection
        row, item = selection.row, selection.item
        if row and item and (selection.following or item.row is None):
            selection.select(row)
        row = selection.row
        return self._set(row) if row else None

    def _step(self, by: int) -> None:
        fec_set, selection = self._shown_set(), self._selection
        if fec_set is None or not fec_set.arrivals or fec_set.described == "counts":
            self._workspace.say("there are no arrivals to step through")
            return
        count = len(fec_set.arrivals)
        if selection.step is None:
            selection.step = 1 if by > 0 else max(1, count - 1)
        else:
            selection.step = max(1, min(count, selection.step + by))

    def _enter(self) -> None:
        selection = self._selection
        item = selection.item
        if item and item.row is None and not selection.following:
            self._listing.set_unfolded(item.key, not item.unfolded)
        elif selection.following:
            self._shown_set()
        elif fec_set := self._shown_set():
            self._workspace.push(ArrivalsView(self._workspace, fec_set, selection.step))

    def _back(self) -> None:
        selection = self._selection
        item = selection.item
        if selection.step is not None:
            selection.step = None
        elif self._filter:
            self._set_filter("")
        elif item and item.unfolded and not selection.following:
            selection.move_to(self._listing.index_of((item.key, None)) or 0)
            self._listing.set_unfolded(item.key, False)

    def _cursor_place(self, _backwards: bool) -> Place | None:
        item = None if self._selection.following else self._selection.item
        return item.place if item else None

    def _ask_filter(self) -> None:
        self._workspace.ask("filter", self._set_filter, self._filter, "short, margin<5, wait>20ms")

    def _set_filter(self, text: str) -> None:
        selection, listing = self._selection, self._listing
        row = None if selection.following else selection.row
        listing.set_filter(parse_filter(text))
        self._filter = " ".join(text.split())
        listing.refresh()
        if row and listing.matches(row):
            selection.select(row)
        elif row:
            selection.move_to(1)
        if self._filter and self._session.now is not None and not self._session.source.endless:
            total = sum(1 for _ in listing.all_rows())
            self._workspace.say(
                f"{counted(total, 'match', 'matches')} in all; e shows the unplayed too"
            )

    def _show_slot(self, key: SlotKey | None) -> None:
        """Takes over the cursor from another view."""
        if key and self._listing.index_of((key, None)) is None:
            self._set_filter("")
        index = self._listing.index_of((key, None)) if key else None
        if index is None:
            self._selection.follow()
        else:
            self._selection.window.offset = None
            self._selection.move_to(index)

    def _show(self, row: SetSummary) -> None:
        if not self._listing.matches(row):
            self._set_filter("")
        self._selection.select(row)

    def _toggle_pane(self) -> None:
        self._pane_hidden = not self._pane_hidden

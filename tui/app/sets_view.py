"""The main view: the list of slots and sets, above the selected set."""

import re

from fecscope.core.errors import InputError
from fecscope.core.track.group import Group
from fecscope.core.units import counted
from fecscope.core.view.filters import parse_filter
from fecscope.core.view.history import STRAYS
from fecscope.core.view.row import Row
from fecscope.tui.app.arrivals_view import ArrivalsView
from fecscope.tui.app.empty import empty_lines
from fecscope.tui.app.selection import Selection
from fecscope.tui.app.view import Key, View, movement
from fecscope.tui.app.workspace import Workspace
from fecscope.tui.draw.columns import Columns
from fecscope.tui.draw.detail import Detail
from fecscope.tui.draw.line import Line, plain, spread
from fecscope.tui.draw.pane import pane_height, pane_lines
from fecscope.tui.draw.set_line import set_line
from fecscope.tui.draw.slot_line import slot_line


class SetsView(View):
    name = "sets"

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._session, self._listing = workspace.session, workspace.listing
        self._selection = Selection(self._listing)
        self._filter = ""
        self._pane_hidden = False
        self._page = 1
        self._unpacked: tuple[Row, Group | None] | None = None
        self._pane: tuple[object, list[Line]] | None = None

    def draw(self, width: int, height: int) -> list[Line]:
        workspace, selection = self._workspace, self._selection
        self._listing.refresh()
        if workspace.wanted:
            self._show(workspace.wanted)
            workspace.wanted = None
        row = workspace.selected = selection.row
        self._session.history.pinned = row
        if row is None:
            return empty_lines(self._session, self._filter, width)
        # While following, the set on screen changes every second: too often to parse its slot.
        self._listing.board.look_at(None if selection.following else row)
        below = 0 if self._pane_hidden else pane_height(height)
        return self._list(width, height - below) + self._pane_lines(row, width, below)

    def keys(self) -> list[Key]:
        selection = self._selection
        keys = [
            *movement(selection.move, self._page, "line", "select")[:-1],
            Key(
                ("left", "h"),
                "←→ h l",
                "step through the set's arrivals",
                lambda: self._step(-1),
                "step",
            ),
            Key(("right", "l"), "", "", lambda: self._step(1)),
            Key(
                ("enter",),
                "Enter",
                "open or fold a slot; list a set's arrivals",
                self._enter,
                "open",
            ),
            Key(
                ("n",),
                "n N",
                "the next or previous problem",
                lambda: self._problem(False),
                "problem",
            ),
            Key(("N",), "", "", lambda: self._problem(True)),
            Key(("/",), "/", "filter the sets", self._ask_filter, "filter"),
            Key(("g",), "g", "go to a slot, by its number or last digits", self._ask_slot),
            Key(("end", "G", "f"), "End G f", "follow the newest sets", selection.follow),
            Key(("z",), "z", "hide or show the lower pane", self._toggle_pane),
            Key(
                ("escape",), "Esc", "stop stepping, clear the filter, or fold the slot", self._back
            ),
        ]
        if not selection.following and self._session.now is not None:
            keys.insert(0, Key(("end",), "End", "", selection.follow, "follow"))
        return keys

    def follow(self) -> None:
        self._selection.follow()

    def _list(self, width: int, height: int) -> list[Line]:
        listing, selection, now = self._listing, self._selection, self._session.now
        columns = Columns.fitting(width)
        heading = columns.heading()
        if self._filter:
            title: Line = [(" filter ", "dim"), (self._filter, "warning"), ("  Esc clears", "dim")]
            heading = spread(
                title, [(plain(heading)[-20:] + " " * (columns.note + 1), "dim")], width
            )
        pinned = self._pinned(height - 1) if selection.following else []
        self._page = max(1, height - 1 - len(pinned))
        lines = [heading, *(set_line(row, now, columns, with_slot=True) for row in pinned)]
        cursor = selection.index
        for index in selection.window(self._page):
            item = listing.items[index]
            if item.row is None:
                line = slot_line(item, columns, listing.board)
            else:
                line = set_line(item.row, item.slot.now, columns, with_slot=item.key == STRAYS)
            if index == cursor and not selection.following:
                line = [(">", "key"), (line[1][0], "selected"), *line[2:]]
            lines.append(line)
        return lines + [[]] * (height - len(lines))

    def _pinned(self, height: int) -> list[Row]:
        """The latest problems that are not listed as sets, so that they stay in view."""
        if self._session.now is None and len(self._listing.items) <= height:
            return []
        listed = {item.row.id for item in self._listing.items[-height:] if item.row}
        latest = self._listing.problems[-2 * height :]
        return [row for row in latest if row.id not in listed][-max(1, height // 3) :]

    def _group(self, row: Row) -> Group | None:
        if self._unpacked is None or self._unpacked[0] is not row:
            self._unpacked = row, self._session.group(row)
        return self._unpacked[1]

    def _pane_lines(self, row: Row, width: int, height: int) -> list[Line]:
        group = self._group(row)
        if group is None or not height:
            return []
        arriving, step = row.is_arriving(self._session.now), self._selection.step
        stamp = (id(group), row.id, arriving, step, width, height)
        if self._pane is None or self._pane[0] != stamp:
            detail = Detail(group, self._session.job.settings.slow, arriving, step)
            self._pane = (
                stamp,
                pane_lines(detail, width, height, self._workspace.extensions.name_of),
            )
        return self._pane[1]

    def _shown_group(self) -> Group | None:
        """Puts the cursor on the set in the pane, if it is not there yet."""
        selection = self._selection
        row, item = selection.row, selection.item
        if row and item and (selection.following or item.row is None):
            selection.select(row)
        row = selection.row
        return self._group(row) if row else None

    def _step(self, by: int) -> None:
        group, selection = self._shown_group(), self._selection
        if group is None or not group.arrivals or group.described == "counts":
            self._workspace.say("there are no arrivals to step through")
            return
        count = len(group.arrivals)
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
            self._shown_group()
        elif group := self._shown_group():
            self._workspace.push(ArrivalsView(self._workspace, group, selection.step))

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

    def _problem(self, backwards: bool) -> None:
        selection, listing = self._selection, self._listing
        item = selection.item
        if selection.following and listing.problems:
            row: Row | None = listing.problems[-1]
        else:
            after = item.place if item and not selection.following else None
            row = listing.next_problem(after, backwards=backwards)
        if row:
            selection.select(row)
        else:
            unread = "" if self._session.ended or backwards else " yet"
            self._workspace.say(f"no {'earlier' if backwards else 'further'} problem{unread}")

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
        if self._filter and self._session.now is not None and not self._session.job.endless:
            total = sum(1 for _ in listing.all_rows())
            self._workspace.say(
                f"{counted(total, 'match', 'matches')} in all; e shows the unplayed too"
            )

    def _ask_slot(self) -> None:
        self._workspace.ask(
            "go to slot", self._go_to_slot, example="its number, or its last digits"
        )

    def _go_to_slot(self, text: str) -> None:
        digits = re.sub(r"[\s,_]", "", text)
        if not digits:
            return
        if not re.fullmatch(r"[0-9]{1,20}", digits):
            raise InputError("a slot is a whole number")
        row = self._listing.find_slot(digits)
        if row is None:
            raise InputError(f"no slot {digits} is here{'' if self._session.ended else ' yet'}")
        slot = self._session.history.slot(row.slot_key)
        for sibling in slot.rows.values() if slot else ():
            self._session.reveal(sibling)
        self._show(row)

    def _show(self, row: Row) -> None:
        if not self._listing.matches(row):
            self._set_filter("")
        self._selection.select(row)

    def _toggle_pane(self) -> None:
        self._pane_hidden = not self._pane_hidden

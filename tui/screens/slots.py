"""The Slots view: the slots with their forks, one slot's facts, and the leaders."""

from typing import ClassVar

from textual.app import ComposeResult

from fecscope.core.analysis.set_summary import SetSummary
from fecscope.core.session.selection import Selection
from fecscope.tui.screens.frame import Row, laid_out
from fecscope.tui.screens.setup import Setup
from fecscope.tui.screens.view import View, show_sets
from fecscope.tui.widgets.panel import Keys, key
from fecscope.tui.widgets.slot_list import LeaderList, SlotDetail, SlotList, selected_slot


class SlotsView(View):
    NAME = "Slots"
    BINDINGS: ClassVar[Keys] = [
        key("enter", "open", "go to the slot's sets", "open"),
        key("v", "next_panel", "go to the table by leader, or back", "by leader"),
    ]

    def __init__(self, selection: Selection, setup: Setup) -> None:
        super().__init__(selection, setup)
        self._slots, self._leaders = SlotList(selection), LeaderList(selection, "turn")

    def compose(self) -> ComposeResult:
        yield self._slots
        yield Row(SlotDetail(self.selection, "turn"), self._leaders)

    @property
    def row(self) -> SetSummary | None:
        entry = selected_slot(self.selection)
        return self.selection.board.thinnest([entry.key]) if entry else None

    @property
    def is_behind(self) -> bool:
        unparsed = map(self.selection.board.is_unparsed, self._slots.near)
        return self.display and (bool(self._leaders.pending) or any(unparsed))

    def catch_up(self) -> None:
        board = self.selection.board
        if self._leaders.pending:
            self._leaders.catch_up()
        else:
            board.parse(next(filter(board.is_unparsed, self._slots.near)))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self.session.slots())

    async def action_next_panel(self) -> None:
        leaders = self._leaders
        goes_back = self.screen.focused is leaders
        self.turn_to(self.query_one(SlotDetail) if goes_back else leaders)
        self.set_class(not goes_back, "-leaders")
        await laid_out(self)
        self.screen.set_focus(self._slots if goes_back else leaders)

    async def action_open(self) -> None:
        await show_sets(self, self.row)

"""The Sets view, and the pages of one set: all of it, and its conflicts."""

from typing import ClassVar

from textual.app import ComposeResult

from fecscope.core.analysis.feeds.senders import NameOf
from fecscope.core.analysis.set_summary import SetSummary
from fecscope.core.errors import InputError
from fecscope.core.export.evidence import save_evidence
from fecscope.core.session.listing import ORDERS
from fecscope.core.session.selection import Selection
from fecscope.core.track.fec_set import FecSet
from fecscope.core.units import counted
from fecscope.tui.render.conflict import conflict_lines
from fecscope.tui.render.line import Line
from fecscope.tui.screens.frame import Column, Panels, Row, ask, open_page
from fecscope.tui.screens.view import View
from fecscope.tui.widgets.footer import Question
from fecscope.tui.widgets.panel import Keys, Panel, TextPanel, key
from fecscope.tui.widgets.set_detail import ArrivalList, SetDetail, TransactionList
from fecscope.tui.widgets.set_list import SetList

_STEPPING = [
    key("left,h", "step(-1)", "step through the set's arrivals; also h l", "step", "←→"),
    key("right,l", "step(1)"),
]


def _step(selection: Selection, by: int) -> None:
    if not selection.step_by(by):
        raise InputError("there are no arrivals to step through")


class SetsView(View):
    NAME = "Sets"
    BINDINGS: ClassVar[Keys] = [
        key("enter", "open", "open or fold a slot; show all of a set", "open"),
        *_STEPPING,
        key("slash", "filter", "filter the sets", "filter"),
        key("s", "sort", "sort by margin, by wait, by duplicates, or by time", "sort"),
        key("z", "toggle_detail", "hide or show the lower panels"),
        key("escape", "back", "stop stepping, clear the filter or the order, or fold the slot"),
    ]

    def compose(self) -> ComposeResult:
        yield SetList(self.selection)
        arrivals = ArrivalList(self.selection, self.setup.name_of)
        arrivals.can_focus = False
        yield Row(SetDetail(self.selection), arrivals, id="detail")

    @property
    def row(self) -> SetSummary | None:
        return self.selection.row

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        selection, listing = self.selection, self.selection.listing
        if action == "back":
            item = selection.item
            is_open = item and item.unfolded and len(listing.items) > 2
            return bool(selection.step or listing.filter or listing.order != "time" or is_open)
        if action in ("open", "step", "sort", "toggle_detail"):
            return bool(listing.items)
        if action == "filter":
            return bool(len(self.session.store))
        return super().check_action(action, parameters)

    async def action_open(self) -> None:
        selection = self.selection
        item, row = selection.item, selection.row
        if item is None and row:
            selection.select(row)
        elif item and item.row is None:
            selection.listing.set_unfolded(item.key, not item.unfolded)
        elif item:
            await open_page(self, SetPage(selection, self.setup.name_of))

    def action_step(self, by: int) -> None:
        _step(self.selection, by)

    async def action_filter(self) -> None:
        example = "short, margin<5, wait>20ms"
        await ask(self, Question("filter", self._filter, self.selection.listing.filter, example))

    def _filter(self, text: str) -> None:
        listing = self.selection.listing
        self.selection.set_filter(text)
        if listing.filter and self.session.now is not None and not self.session.source.endless:
            total = counted(sum(1 for _ in listing.all_rows()), "match", "matches")
            self.notify(f"{total} in all; e shows the unplayed too")

    def action_sort(self) -> None:
        order = ORDERS[(ORDERS.index(self.selection.listing.order) + 1) % len(ORDERS)]
        self.selection.set_order(order)

    def action_toggle_detail(self) -> None:
        detail = self.query_one("#detail")
        detail.display = not detail.display

    def action_back(self) -> None:
        selection, listing, item = self.selection, self.selection.listing, self.selection.item
        if selection.step is not None:
            selection.step = None
        elif listing.filter:
            selection.set_filter("")
        elif listing.order != "time":
            selection.set_order("time")
        elif item:
            listing.set_unfolded(item.key, False)
            selection.select_slot(item.key)


class SetPage(Panels):
    BINDINGS: ClassVar[Keys] = [*_STEPPING, key("enter", "next_panel")]

    def __init__(self, selection: Selection, name_of: NameOf | None) -> None:
        super().__init__()
        self._selection, self._name_of = selection, name_of

    def compose(self) -> ComposeResult:
        selection = self._selection
        yield SetDetail(selection)
        with Row():
            yield ArrivalList(selection, self._name_of, "turn")
            with Column():
                yield TransactionList(selection, "turn")
                yield SetDetail(selection, "turn", whole=True)

    def turn_to(self, panel: Panel) -> None:
        super().turn_to(panel)
        self.set_class(not isinstance(panel, ArrivalList), "-past-arrivals")
        self.set_class(isinstance(panel, SetDetail), "-facts")

    def action_step(self, by: int) -> None:
        _step(self._selection, by)


class ConflictPage(Panels):
    BINDINGS: ClassVar[Keys] = [
        key("s", "save", "save the two shreds of each conflict here, as a capture", "save evidence")
    ]

    def __init__(self, fec_set: FecSet, name_of: NameOf | None) -> None:
        super().__init__()
        self._set, self._name_of = fec_set, name_of

    def compose(self) -> ComposeResult:
        yield TextPanel("Both sides of the conflict", self._both_sides)

    def _both_sides(self, width: int) -> list[Line]:
        drawn = (conflict_lines(self._set, k, width, self._name_of) for k in self._set.evidence)
        return [line for lines in drawn for line in lines]

    def action_save(self) -> None:
        paths = [save_evidence(self._set, kind) for kind in self._set.evidence]
        self.notify(f"saved {', '.join(paths)}", markup=False)

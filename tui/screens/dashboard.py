"""One input: its five views under their tabs, and the keys that work in all of them.

What brings an analysis or an export of its own is imported when first used, for a quick start.
"""

import re
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from time import monotonic
from typing import ClassVar

from textual.widget import Widget
from textual.widgets import Tab, Tabs

from fecscope.core.analysis.set_summary import SetSummary
from fecscope.core.errors import InputError
from fecscope.core.incidents.incident import Incident
from fecscope.core.session.ingest import Ingest
from fecscope.core.session.listing import worst_of
from fecscope.core.session.past import recalled, time_of_slot
from fecscope.core.session.selection import Selection, set_at, set_of_slot, sets_of, whole_sets_near
from fecscope.core.session.session import Session
from fecscope.core.source import Source
from fecscope.core.times import format_time, parse_time
from fecscope.core.track.fec_set import FecSet
from fecscope.core.units import SECOND
from fecscope.tui.screens.frame import Column, Panels, laid_out, open_page
from fecscope.tui.screens.overview import OverviewView
from fecscope.tui.screens.sets import ConflictPage, SetsView
from fecscope.tui.screens.setup import Setup
from fecscope.tui.screens.slots import SlotsView
from fecscope.tui.screens.view import Target, View, ViewHolder
from fecscope.tui.widgets.footer import Question
from fecscope.tui.widgets.panel import Keys, key

VIEW_NAMES = ("Overview", "Sets", "Slots", "Deadline", "Feeds")
_NEARBY_SETS = 4
# Between two slices of long work, in which keys get their turn; and between frames that show it.
_REST_SECONDS, _PROGRESS_SECONDS = 0.005, 0.25
# A slice can outlast a frame, so the view in use starts none this soon after a key.
_TYPING_SECONDS = 0.12


def _view_named(name: str) -> type[View]:
    if name == "Deadline":
        from fecscope.tui.screens.deadline import DeadlineView

        return DeadlineView
    if name == "Feeds":
        from fecscope.tui.screens.feeds import FeedsView

        return FeedsView
    return {each.NAME: each for each in (OverviewView, SetsView, SlotsView)}[name]


class Dashboard(ViewHolder):
    """A view is made when it is first shown. `recall` opens another input above this one."""

    BINDINGS: ClassVar[Keys] = [
        key("c", "conflict", "show both sides of this set's conflict", "conflict"),
        key("t", "tree", "the set's Turbine trees: each symbol's layer, parent and sender", "tree"),
        key("f", "follow", "follow the newest slot", "follow"),
        key("n", "problem(False)", "go to the next problem, even ahead of a replay", "problem"),
        key("N", "problem(True)", "go to the previous problem"),
        key("g", "go_to", "go to a slot or a time", "go to"),
        key("space", "pause", "pause the view or resume it; the capture never pauses", "pause"),
        key("e", "skip_to_end", "skip to the end of the replay", "to end"),
        key("r", "restart", "restart the replay", "replay"),
        key("greater_than_sign,plus,equals_sign", "speed(True)", "replay faster"),
        key("less_than_sign,minus,underscore", "speed(False)", "replay slower"),
        key("w", "save_recent", "write the last seconds of packets to a file", "save packets"),
        key("x", "export_set", "export the set in view"),
        key("X", "export_all", "export all sets that the filter lets through"),
        key("tab", "next_view(1)", "go to the next view; Shift and Tab goes back"),
        key("shift+tab", "next_view(-1)"),
        key("escape", "app.close_input", "go back to the input beneath this one", "back"),
        key("escape", "overview", "go back to the overview"),
    ]

    def __init__(
        self,
        session: Session,
        ingest: Ingest | None,
        setup: Setup,
        recall: Callable[[Source, Target], None],
        greeting: str = "",
    ) -> None:
        super().__init__(session, greeting)
        self.ingest, self.selection = ingest, Selection(session)
        self._setup, self._recall = setup, recall
        # Whether it is still open which view the input calls for.
        self._is_undecided = session.has_trends is None
        first = SetsView if session.has_trends is False else OverviewView
        self.view: View = first(self.selection, setup)
        self._views: dict[str, View] = {first.NAME: self.view}
        tabs = (Tab(f"{number} {name}", id=name) for number, name in enumerate(VIEW_NAMES, 1))
        self._tabs = Tabs(*tabs, active=first.NAME)
        self._tabs.can_focus = False
        self._body = Column(self.view, id="views")
        self._has_planned, self._drawn, self._keyed = False, 0.0, 0.0

    def tabs(self) -> Iterable[Widget]:
        return [self._tabs]

    def body(self) -> Widget:
        return self._body

    @property
    def shown(self) -> Panels:
        return self.view

    def tick(self, seconds: float) -> None:
        self.session.advance(seconds)
        if self._is_undecided and self.session.has_trends is not None and self.is_mounted:
            self._is_undecided = False
            if not self.session.has_trends and self.is_active:
                self.app.call_later(self.show_view, SetsView.NAME)
        for view in self._views.values():
            view.tick()
        self._plan_work()

    def redraw(self) -> None:
        super().redraw()
        self._drawn = monotonic()
        self._plan_work()

    @property
    def is_behind(self) -> bool:
        return any(view.is_behind for view in self._views.values())

    def _plan_work(self) -> None:
        if not self._has_planned and self.is_running and self.is_behind:
            self._has_planned = True
            self.set_timer(_REST_SECONDS, self._work)

    def _work(self) -> None:
        """A slice for each view that is behind. A frame costs more, so only some get one."""
        self._has_planned, was_behind = False, self.view.is_behind
        is_typing = monotonic() - self._keyed < _TYPING_SECONDS
        for view in self._views.values():
            if view.is_behind and not (is_typing and view is self.view):
                view.catch_up()
        is_due = not self.view.is_behind or monotonic() - self._drawn > _PROGRESS_SECONDS
        if was_behind and is_due and self.is_active:
            self.redraw()
        self._plan_work()

    def keep_view(self) -> None:
        """The user has taken over, so a view that shows something no longer changes by itself."""
        self.verdict.greeting, self._keyed = "", monotonic()
        self._is_undecided &= not len(self.session.store)

    async def show_view(self, name: str) -> None:
        """Closes any page above it."""
        self._is_undecided = False
        while self.app.screen is not self and self in self.app.screen_stack:
            await self.app.pop_screen()
        if name == self.view.NAME or not self.is_attached:
            return
        with self.app.batch_update():
            self.view.display = False
            if name not in self._views:
                self._views[name] = _view_named(name)(self.selection, self._setup)
                await self._body.mount(self._views[name])
                if self.ingest and name in (SetsView.NAME, SlotsView.NAME):
                    self.ingest.ask_for_data()  # for the transactions that they show
            self.view = self._views[name]
            self.view.display, self._tabs.active = True, name
            self.view.redraw()
            self.view.focus_first()
        await laid_out(self)

    def on_tabs_tab_activated(self, event: Tabs.TabActivated) -> None:
        if event.tab.id == self._tabs.active != self.view.NAME:
            self.keep_view()
            self.app.call_later(self.show_view, event.tab.id)

    async def action_next_view(self, by: int) -> None:
        await self.show_view(VIEW_NAMES[(VIEW_NAMES.index(self.view.NAME) + by) % len(VIEW_NAMES)])

    async def show_sets(self, target: Target) -> None:
        session = self.session
        row = target if isinstance(target, SetSummary) else None
        if isinstance(target, Incident):
            row = worst_of(sets_of(session, target))
        if row is None and isinstance(target, Incident | int):
            time = target if isinstance(target, int) else target.start
            if (row := set_at(session, time)) is None:
                if session.past is None:
                    raise InputError(f"no set of {format_time(time)} is in memory")
                return self._recall(recalled(session.source, session.past, time), target)
        if row:
            self.selection.select(row)
        await self.show_view(SetsView.NAME)
        return self.redraw()

    async def _arrive(self, row: SetSummary) -> None:
        """The Slots view goes to a set's slot, and any other gives way to the Sets view."""
        if isinstance(self.view, SlotsView) and not row.stray:
            self.selection.select(row)
        else:
            await self.show_sets(row)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        session = self.session
        has_sets, is_running = bool(len(session.store)), session.now is not None
        if action in ("conflict", "tree", "export_set"):
            row = self.view.row
            if action == "tree":
                return bool(row and self._setup.trees and not row.described)
            return bool(row and (row.conflicts or action == "export_set"))
        return {
            "follow": not self.view.is_following and (is_running or self.view.NAME == "Overview"),
            "overview": isinstance(self.view, SetsView) and bool(session.has_trends),
            "problem": has_sets,
            "export_all": has_sets,
            "go_to": has_sets or session.past is not None,
            "pause": has_sets and is_running,
            "speed": has_sets and session.can_replay,
            "restart": has_sets and session.can_replay,
            "skip_to_end": has_sets and session.can_replay and is_running,
            "save_recent": bool(session.source.save_recent and self.ingest and not session.ended),
        }.get(action, True)

    async def action_overview(self) -> None:
        await self.show_view(OverviewView.NAME)

    def action_follow(self) -> None:
        for view in self._views.values():
            view.follow()

    async def action_problem(self, backwards: bool) -> None:
        selection, session = self.selection, self.session
        place = selection.place
        if place and isinstance(self.view, SlotsView) and (entry := session.store.slot(place[0])):
            last = max(entry.rows.values(), key=lambda row: (row.fec_set_index, row.id))
            place = place[0], None if backwards else last.id
        if row := selection.listing.next_problem(place, backwards=backwards):
            await self._arrive(row)
        elif backwards:
            self.notify("no earlier set with a problem")
        else:
            back = "; N goes back" if selection.listing.problems else ""
            self.notify(f"no further set with a problem{'' if session.ended else ' yet'}{back}")

    async def action_go_to(self) -> None:
        example = "a slot or its last digits; 03:12 (UTC); 10min back"
        await self.ask(Question("go to", self._go_to, example=example))

    def _go_to(self, text: str) -> Awaitable[None] | None:
        """Finds the place at once, so that a mistake is told in the prompt."""
        session, digits = self.session, re.sub(r"[\s,_]", "", text)
        if not digits:
            return None
        if not re.fullmatch(r"[0-9]{1,20}", digits):
            return self._go_to_time(text)
        if row := set_of_slot(session, digits):
            slot = session.store.slot(row.slot_key)
            for sibling in slot.rows.values() if slot else ():
                session.reveal(sibling)
            return self._arrive(row)
        if session.past and (time := time_of_slot(session.past, int(digits))):
            return self.show_sets(time)
        raise InputError(f"no slot {digits} is here{'' if session.ended else ' yet'}")

    def _go_to_time(self, text: str) -> Awaitable[None] | None:
        moment, span = parse_time(text), self.session.span
        if span is None:
            raise InputError("this input has no times")
        time = moment.resolve(*span)
        if not span[0] - 60 * SECOND < time <= span[1] + SECOND:
            raise InputError(f"this input runs from {' to '.join(map(format_time, span))} UTC")
        time = max(time, span[0])
        if isinstance(self.view, OverviewView):
            self.view.overview.go_to(time)
            return None
        row = set_at(self.session, time)
        return self._arrive(row) if row else self.show_sets(time)

    def action_pause(self) -> None:
        self.session.playback.paused = not self.session.playback.paused

    def action_speed(self, faster: bool) -> None:
        self.session.playback.change_speed(faster=faster)
        if self.session.now is None or self.session.playback.paused:
            self.notify(f"speed {self.session.playback.speed:g}×")

    def action_restart(self) -> None:
        self.session.restart()
        self.action_follow()

    def action_skip_to_end(self) -> None:
        self.session.skip_to_end()

    def action_save_recent(self) -> None:
        assert self.ingest
        self.ingest.save_recent()

    async def action_export_set(self) -> None:
        if row := self.view.row:
            stem = "set" if row.described else f"set-{row.slot}-{row.fec_set_index}"
            await self._export([row], stem)

    async def action_export_all(self) -> None:
        await self._export(list(self.selection.listing.all_rows()), "sets")

    async def _export(self, rows: list[SetSummary], stem: str) -> None:
        from fecscope.tui.screens.exporting import export_question

        await self.ask(export_question(self, self.session.store, rows, stem))

    def _whole_set(self) -> tuple[SetSummary, FecSet]:
        """The set in view with all that is known of it, whatever the instant shown."""
        row = self.view.row
        fec_set = row and self.session.store.fec_set(row.id)
        if row is None or fec_set is None:
            raise InputError("that set is no longer in memory")
        return row, fec_set

    async def action_conflict(self) -> None:
        await open_page(self, ConflictPage(self._whole_set()[1], self._setup.name_of))

    async def action_tree(self) -> None:
        from fecscope.tui.screens.tree import TreePanel

        (row, fec_set), session = self._whole_set(), self.session
        if fec_set.stray:
            raise InputError("a stray set did not come through this cluster's trees")
        assert self._setup.trees
        nearby = whole_sets_near(session, row, _NEARBY_SETS)
        trace = partial(self._setup.trees.trace, session.source, fec_set, nearby)
        arriving = session.is_live and session.is_young(row)
        await open_page(self, Panels(TreePanel(fec_set, trace, arriving)))

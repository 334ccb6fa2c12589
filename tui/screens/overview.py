"""The overview: is something wrong, since when, and where? And one incident's evidence."""

from typing import ClassVar

from textual.app import ComposeResult

from fecscope.core.analysis.set_summary import SetSummary
from fecscope.core.incidents.incident import Incident
from fecscope.core.incidents.wording import slots_text
from fecscope.core.session.listing import worst_of
from fecscope.core.session.overview import Overview
from fecscope.core.session.selection import Selection, sets_of
from fecscope.core.session.trend import is_unusual
from fecscope.core.times import format_time
from fecscope.core.units import printable
from fecscope.tui.render.incidents import where
from fecscope.tui.render.line import Line, labelled, labelled_text, wrapped
from fecscope.tui.screens.frame import Panels, Row, open_page
from fecscope.tui.screens.setup import Setup
from fecscope.tui.screens.view import View, show_sets
from fecscope.tui.widgets.header import LEVEL_ROLES, fits_in_verdict
from fecscope.tui.widgets.incidents import IncidentList, length_text
from fecscope.tui.widgets.losses import Losses
from fecscope.tui.widgets.panel import Keys, Panel, key
from fecscope.tui.widgets.set_detail import ThinnestSet
from fecscope.tui.widgets.slot_wall import SlotWall
from fecscope.tui.widgets.trends import Trends

_WIDEST_TEXT = 110


class OverviewView(View):
    NAME = "Overview"
    BINDINGS: ClassVar[Keys] = [
        key("enter", "open", "the incident's evidence and advice, or the thinnest set", "open"),
        key("minus,underscore", "zoom(True)", "zoom out, up to all that is known", "zoom", "+-"),
        key("plus,equals_sign", "zoom(False)", "zoom in, down to a minute"),
        key("y", "app.copy_report", "copy a brief report to the clipboard, over ssh too", "copy"),
        key("left,h", "pan(-1)", "go back or forth in time; also h l", shown="←→"),
        key("right,l", "pan(1)"),
        key("escape", "screen.follow"),
    ]

    def __init__(self, selection: Selection, setup: Setup) -> None:
        super().__init__(selection, setup)
        self.overview = Overview(self.session)
        self._wall = SlotWall(self.overview, selection.board)
        self._losses = Losses(self.overview, "turn")
        self._turned_for: int | None = None
        self._thinnest: tuple[object, SetSummary | None] = None, None

    def compose(self) -> ComposeResult:
        yield Trends(self.overview)
        yield self._wall
        yield Row(ThinnestSet(self.session, lambda: self.row, "turn"), self._losses)
        yield IncidentList(self.overview)

    @property
    def row(self) -> SetSummary | None:
        if self._thinnest[0] is not (keys := self._wall.keys):
            self._thinnest = keys, self.selection.board.thinnest(keys)
        return self._thinnest[1]

    def tick(self) -> None:
        """Where the two share a place, the host's drops take it when they are the trouble."""
        worst = self.session.verdict().incident
        if worst and worst.id != self._turned_for and worst.kind.endswith("_drops"):
            self._turned_for = worst.id
            self.turn_to(self._losses)

    def follow(self) -> None:
        super().follow()
        self.overview.follow()

    @property
    def is_following(self) -> bool:
        return self.overview.at is None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "open":
            return bool(self.session.incidents or self._wall.keys or self.overview.at)
        if action in ("zoom", "pan"):
            return self.overview.window is not None and (action == "pan" or self.overview.can_zoom)
        return super().check_action(action, parameters)

    async def action_open(self) -> None:
        overview, incident = self.overview, self.overview.incident
        if overview.at is not None and overview.chosen is None:
            await show_sets(self, self.row or overview.at)
        elif incident:
            await open_page(self, IncidentPage(self.selection, incident))
        else:
            await show_sets(self, self.row)

    def action_zoom(self, out: bool) -> None:
        self.overview.zoom(out=out)

    def action_pan(self, steps: int) -> None:
        self.overview.pan(steps)

    def on_trends_clicked(self, event: Trends.Clicked) -> None:
        self.overview.go_to(event.instant)
        self.redraw()

    def on_slot_wall_clicked(self, event: SlotWall.Clicked) -> None:
        self.app.call_later(show_sets, self, self.selection.board.thinnest([event.key]))


class Evidence(Panel):
    ABOUT = "Each figure stands beside its usual value, which is learnt from this input."

    def __init__(self, overview: Overview) -> None:
        super().__init__()
        self._overview = overview

    def draw(self, width: int, height: int) -> None:
        session, incident, width = (
            self._overview.session,
            self._overview.incident,
            min(width, _WIDEST_TEXT),
        )
        if incident is None:
            return self.show([])
        badge, role = LEVEL_ROLES[incident.severity]
        kind = incident.kind.replace("_", " ")
        self.label([(f" {incident.severity.upper()} ", badge), (f" {kind}", "title")])
        when = f"{format_time(incident.start)} UTC, {length_text(incident, live=session.is_live)}"
        if incident.first_slot is not None:
            when += (
                f"; {slots_text(incident.first_slot, incident.last_slot or incident.first_slot)}"
            )
        place = (
            f"leader {incident.leader}"
            if incident.leader and incident.at == "leader"
            else where(incident)
        )
        room = max((len(each.name) for each in incident.evidence), default=0) + 1
        figures: list[Line] = [
            [
                (printable(each.name).ljust(room), "plain"),
                (each.value_text.rjust(9), role if incident.rank and is_unusual(each) else "title"),
                ("" if each.usual is None else f"   usually {each.usual_text}", "dim"),
            ]
            for each in incident.evidence
        ]
        summary = printable(incident.summary)
        is_above = incident == session.verdict().incident and fits_in_verdict(
            session, incident.severity, summary, self.app.size.width
        )
        lines = [] if is_above else wrapped(summary, width, role)
        lines += labelled_text("where", printable(place), width) + labelled_text(
            "when", when, width
        )
        lines += labelled("evidence", figures) + labelled_text(
            "next", printable(incident.advice), width, "calm"
        )
        if incident.packets_file:
            lines += labelled_text("packets", printable(incident.packets_file), width)
        self.styles.height = len(lines) + 2
        return self.show(lines)


class IncidentPage(Panels):
    BINDINGS: ClassVar[Keys] = [key("enter", "show_sets", "go to the incident's sets", "its sets")]

    def __init__(self, selection: Selection, incident: Incident) -> None:
        super().__init__()
        self._selection, self._overview = selection, Overview(selection.session)
        self._overview.choose(incident)
        self._worst: tuple[Incident | None, SetSummary | None] = None, None

    def compose(self) -> ComposeResult:
        overview = self._overview
        yield Evidence(overview)
        yield Trends(overview)
        yield SlotWall(overview, self._selection.board)
        yield ThinnestSet(overview.session, self._thinnest)

    def _thinnest(self) -> SetSummary | None:
        incident = self._overview.incident
        if incident and incident is not self._worst[0]:
            self._worst = incident, worst_of(sets_of(self._overview.session, incident))
        return self._worst[1]

    async def action_show_sets(self) -> None:
        await show_sets(self, self._overview.incident)

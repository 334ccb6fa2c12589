"""The incidents, a line for each."""

from itertools import chain

from fecscope.core.incidents.incident import Incident
from fecscope.core.session.overview import Overview
from fecscope.core.session.trend import is_unusual
from fecscope.core.times import HOUR, format_time
from fecscope.core.units import counted, printable
from fecscope.tui.render.incidents import how_long, where
from fecscope.tui.render.line import Line, Span, clipped
from fecscope.tui.widgets.header import time_text
from fecscope.tui.widgets.panel import CursorList

# By rank.
MARKS: tuple[Span, ...] = (("○", "dim"), ("▲", "warning"), ("✗", "problem"))
_WIDEST_PLACE, _LEAST_SENTENCE = 22, 45


def length_text(incident: Incident, *, live: bool) -> str:
    return "ongoing" if live and incident.lasts else how_long(incident)


def _gist(incident: Incident, room: int) -> str:
    """Its sentence or, where little of that would show, its first figure that is unusual."""
    known = [each for each in incident.evidence if each.value is not None]
    telling = (each for each in known if each.usual is None or is_unusual(each))
    figure = next(chain(telling, known), None)
    if figure is None or room >= _LEAST_SENTENCE:
        return printable(incident.summary)
    texts = (
        str(figure),
        str(figure).removeprefix(f"{figure.name} "),
        str(figure._replace(usual=None)),
    )
    fitting = texts if figure.name in incident.kind else texts[::2]
    return printable(next((text for text in fitting if len(text) <= room), figure.value_text))


class IncidentList(CursorList):
    ABOUT = (
        "An incident is a stretch of time in which something was wrong, with where its cause lies."
    )
    TERMS = (("○ ▲ ✗", "for information; a warning; critical."),)

    def __init__(self, overview: Overview) -> None:
        super().__init__()
        self._overview = overview
        self._listed: list[Incident] = []
        self._places: dict[int, int] = {}
        self._kind_width = self._place_width = 0

    def can_move(self) -> bool:
        return len(self._listed) > 1 or bool(self._listed and self._overview.chosen is None)

    def move_to(self, index: int) -> None:
        self._overview.choose(self._listed[index])

    def draw(self, width: int, height: int) -> None:
        session, chosen = self._overview.session, self._overview.incident
        listed = session.listed_incidents
        if listed is not self._listed:  # a day has thousands, so they are measured once
            self._listed, self._places = listed, {each.id: at for at, each in enumerate(listed)}
            self._kind_width = max((len(each.kind) for each in listed), default=0)
            self._place_width = max((len(where(each)) for each in listed), default=0)
        self.label(
            "Incidents", [(counted(len(listed), "incident"), "dim")] * (len(listed) > height)
        )
        self.styles.height = max(1, len(listed)) + 2  # the style sheet bounds it
        if chosen is None:
            judged = session.verdict().level != "unknown"
            none = "None." if session.ended else "None so far."
            head: Line = [(f" {none if judged else 'Too little was seen to tell.'}", "dim")]
            return self.show_rows(0, lambda _: [], None, [head])
        kinds, places = self._kind_width, min(_WIDEST_PLACE, self._place_width)
        is_dated = (session.span or (0, 0))[1] - listed[-1].start > 12 * HOUR

        def line_at(index: int) -> Line:
            incident = listed[index]
            mark, role = MARKS[incident.rank]
            time = format_time(incident.start)[5:] if is_dated else time_text(incident.start)
            return [
                (f" {mark} ", role),
                (time, "dim"),
                (f"{length_text(incident, live=session.is_live):>9}  ", "dim"),
                (
                    incident.kind.replace("_", " ").ljust(kinds + 2),
                    role if incident.rank else "plain",
                ),
                (clipped(where(incident), places).ljust(places + 2), "plain"),
                (_gist(incident, width - kinds - places - len(time) - 19), "dim"),
            ]

        return self.show_rows(len(listed), line_at, self._places[chosen.id])

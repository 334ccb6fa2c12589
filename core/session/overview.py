"""The stretch of time that the overview shows, and what lies in it."""

from fecscope.core.incidents.incident import Incident
from fecscope.core.session.session import Session
from fecscope.core.session.trend import SPANS, UNKNOWN, TrendPoint
from fecscope.core.units import SECOND

_ALL = 2**62
_INTO_INCIDENT = 5 * SECOND
# Sets enter the figures only once they have had time to arrive.
_FIGURES_LAG = 2 * SECOND


class Overview:
    """`at` is the instant that the user has gone to, and None while the view follows."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.at: int | None = None
        # The id of the incident under the cursor, once the user has moved it.
        self.chosen: int | None = None
        self._span: int | None = None
        self._columns: tuple[object, list[TrendPoint]] = None, []

    @property
    def span(self) -> int:
        """Until the user zooms, a minute while time runs, and all of an input that stands."""
        if self._span is None and self.session.now is None and not self.session.is_live:
            return self._spans()[-1]
        return min(self._span or SPANS[0], self._spans()[-1])

    def _spans(self) -> list[int]:
        """Each step of the zoom, up to all that there is."""
        first, last = self.session.trend.extent or (0, 0)
        return [span for span in SPANS if span < last - first] + [max(SPANS[0], last - first)]

    @property
    def can_zoom(self) -> bool:
        return len(self._spans()) > 1

    def zoom(self, *, out: bool) -> None:
        further = [
            span for span in self._spans() if (span > self.span if out else span < self.span)
        ]
        if further:
            self._span = _ALL if out and len(further) == 1 else further[0 if out else -1]

    @property
    def window(self) -> tuple[int, int] | None:
        """Live it ends now; in a file it never reaches past either end."""
        session, extent, span = self.session, self.session.trend.extent, self.span
        if extent is None:
            return None
        first, last = extent
        if not (session.source.endless or session.past):  # the very first reading is of no time
            first = max(first, session.traffic.start or first)
            last = max(first, last)
        if session.is_live:
            last = min(last, session.now or last)
        elif last - first < span and session.ended:
            return first, max(last, first + 1)
        end = (session.now or last) if self.at is None else self.at + span // 2
        end = min(end, last) if session.is_live else max(first + span, min(end, last))
        return end - span, end

    def go_to(self, time: int) -> None:
        first, last = self.session.trend.extent or (time, time)
        self.at, self.chosen = max(first, min(last, time)), None
        if not self.session.source.endless:
            self.session.playback.reach(self.at)

    def pan(self, steps: int) -> None:
        if window := self.window:
            here = self.at or self.session.now or window[1]
            self.go_to(here + steps * (window[1] - window[0]) // 20)

    def choose(self, incident: Incident) -> None:
        """Goes to its middle; in a long one to near its start, and in a short one to its end."""
        end = incident.end or (self.session.trend.extent or (0, incident.start))[1]
        length = max(0, end - incident.start)
        self.go_to(
            incident.start + min(_INTO_INCIDENT, max(length // 2, min(length, _FIGURES_LAG)))
        )
        self.chosen = incident.id

    def follow(self) -> None:
        self.at = self.chosen = None

    @property
    def incident(self) -> Incident | None:
        """The one chosen, else the verdict's, else the first listed."""
        session = self.session
        chosen = None if self.chosen is None else session.incidents.get(self.chosen)
        return chosen or session.verdict().incident or next(iter(session.listed_incidents), None)

    @property
    def focus(self) -> int | None:
        """The instant whose slots are shown. In an input that stands, that of the verdict."""
        session = self.session
        if self.at is not None or session.now is not None or session.is_live:
            return self.at
        incident = session.verdict().incident
        # Mere news is not worth leaving a history's newest slots, which are those in memory.
        return incident.start if incident and (incident.rank or not session.past) else None

    def rank_at(self, time: int | None) -> int | None:
        """Of the worst incident at an instant."""
        if time is None:
            return None
        if self.session.is_live and self.at is None:
            during = (each for each in self.session.incidents.values() if each.lasts)
        else:
            during = (
                each
                for each in self.session.incidents.values()
                if each.start <= time and (each.end is None or time <= each.end)
            )
        return max((each.rank for each in during), default=None)

    def columns(self, count: int) -> list[TrendPoint]:
        session, window = self.session, self.window
        if window is None:
            return [TrendPoint(0, UNKNOWN, None)] * count
        stamp = (window, count, session.trend.revision, session.ended)
        if stamp != self._columns[0]:
            incidents = session.incidents.values()
            self._columns = stamp, session.trend.columns(*window, count, incidents)
        return self._columns[1]

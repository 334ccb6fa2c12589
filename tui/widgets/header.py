"""The top of every screen: what is being watched, and the verdict."""

from fecscope.core.incidents.verdict import Level
from fecscope.core.session.session import Session
from fecscope.core.units import SECOND, format_duration, printable
from fecscope.tui.render import words
from fecscope.tui.render.line import (
    Line,
    Role,
    Span,
    clipped,
    cropped,
    joined,
    plain,
    width_of,
    wrapped,
)
from fecscope.tui.render.report import endpoints_text
from fecscope.tui.widgets.panel import Panel

# For each level: its badge, and its text.
LEVEL_ROLES: dict[Level, tuple[Role, Role]] = {
    "ok": ("on_calm", "plain"),
    "unknown": ("selected", "plain"),
    "info": ("on_calm", "plain"),
    "warning": ("on_warning", "warning"),
    "critical": ("on_problem", "problem"),
}
_LEAST_LABEL = 5


def seconds_text(nanoseconds: int) -> str:
    seconds = nanoseconds / SECOND
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds:,.0f} s"


def time_text(time: int | None) -> str:
    """To the second."""
    text = words.clock_time(time)
    return text[:8] if ":" in text else seconds_text(time or 0)


def _shortened(label: str, room: int) -> str:
    """To its last words, or to the start of a name that is too long by itself."""
    if len(label) <= room:
        return label
    if room < _LEAST_LABEL:
        return ""
    last = label.rpartition("/")[2].rpartition(" ")[2]
    if len(last) >= room:
        return clipped(last, room)
    end = label[len(label) - room + 1 :]
    return f"…{end.partition(' ')[2] if ' ' in end else end}"


def _badged(session: Session, level: Level, text: str, width: int) -> list[Line]:
    """Trouble may take more lines. Live, mere news may not: the panels would keep jumping."""
    badge_role, role = LEVEL_ROLES[level]
    badge = f" {level.upper()} "
    first, *rest = wrapped(text, width - len(badge) - 1, role)
    may_wrap = level in ("warning", "critical") or (level == "info" and not session.is_live)
    if not (rest and may_wrap):
        return [cropped([(badge, badge_role), (f" {text}", role)], width)]
    more = " ".join(map(plain, rest))
    # The sentence ends by saying where the fault lies, so the indent gives way, and then a panel.
    indent = min(len(badge) + 1, max(1, width - width_of([(more, role)])))
    second, *third = wrapped(more, width - indent, role)
    later = [plain(second), *([" ".join(map(plain, third))] if third else [])]
    return [
        [(badge, badge_role), (" ", "plain"), *first],
        *(cropped([(" " * indent + each, role)], width) for each in later),
    ]


def fits_in_verdict(session: Session, level: Level, text: str, screen_width: int) -> bool:
    return not plain(_badged(session, level, text, screen_width - 2)[-1]).endswith("…")


class StatusLine(Panel, can_focus=False):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session

    def draw(self, width: int, height: int) -> None:
        """The last figures give way first, then the program's name, then the input's."""
        session, state, width = self._session, [self._state()], width - 1
        label = endpoints_text(session.traffic.endpoints) if session.source.endless else ""
        name: Line = [(label or session.source.label, "dim")]
        head, figures = [("fecscope ", "title"), *state], self._figures()
        while len(figures) > 1 and width_of(joined([head, name, *figures], "  ")) > width:
            figures.pop()
        if width_of(joined([head, name, *figures], "  ")) > width:
            head = state
        room = width - width_of(joined([head, *figures], "  ")) - 2
        if room < len(name[0][0]) and session.is_live and figures and figures[0][0][1] == "dim":
            figures, room = [], width - width_of(head) - 2
        text = _shortened(name[0][0], room)
        self.show([joined([head, [(text, "dim")] * bool(text), *figures], "  ")])

    def _state(self) -> Span:
        session, playback = self._session, self._session.playback
        if session.failure:
            return "STOPPED", "problem"
        if session.ended and (session.now is None or session.source.endless):
            return "END", "key"
        if playback.paused:
            return "PAUSED", "warning"
        if session.source.endless:
            return "LIVE", "key"
        return ("READING" if session.now is None else f"PLAY {playback.speed:g}×"), "key"

    def _figures(self) -> list[Line]:
        session, traffic, now = self._session, self._session.traffic, self._session.now
        figures: list[Line] = []
        if session.is_live:
            age, lag = (
                (traffic.end or 0) - (traffic.last_shred or traffic.end or 0),
                traffic.lag or 0,
            )
            troubles = {
                f"no shred for {seconds_text(age)}": age > SECOND,
                f"lag {seconds_text(lag)}": lag > SECOND,
                f"drops {traffic.drops or 0:,}": traffic.drops,
            }
            figures += [[(text, "problem")] for text, holds in troubles.items() if holds]
        elif traffic.start is not None and traffic.duration is not None:
            length = ("" if session.ended else "over ") + seconds_text(traffic.duration)
            played = f"{((now or 0) - traffic.start) // SECOND} of {length}"
            figures.append([(format_duration(traffic.duration) if now is None else played, "dim")])
        if not session.ended and traffic.progress is not None:
            figures.append([(f"read {traffic.progress:.0%}", "dim")])
        if now is not None:
            clock = time_text(now)
            figures.append([(clock + " UTC" * (":" in clock), "dim")])
            figures += [[(f"slot {slot.key[1]}", "dim")] for slot in session.slots()[-1:]]
            if session.is_live and (rate := session.trend.latest.rate).value is not None:
                figures.append([(rate.value_text, "dim")])
        elif traffic.packets:
            figures.append([(f"{traffic.packets:,} packets", "dim")])
        return figures


class VerdictLine(Panel, can_focus=False):
    """The verdict, and under it the most pressing reason to doubt it, if there is one."""

    def __init__(self, session: Session, greeting: str = "") -> None:
        super().__init__()
        self._session = session
        # Stands in for a doubt while there is none.
        self.greeting = greeting

    def draw(self, width: int, height: int) -> None:
        lines = self._verdict(width - 1) + self._doubt(width - 1)
        self.show(lines)
        self.styles.height = len(lines)

    def _verdict(self, width: int) -> list[Line]:
        session, verdict = self._session, self._session.verdict()
        text, level = printable(verdict.summary), verdict.level
        if session.failure and not session.traffic.packets:
            text = printable(session.failure)
        elif level == "unknown" and session.ended and session.traffic.too_short:
            text = f"{words.TOO_SHORT[0].upper()}{words.TOO_SHORT[1:]}."
        elif not session.ended and not session.source.endless and level in ("ok", "info"):
            text = f"In what is read so far, {text[0].lower()}{text[1:]}"
        elif not session.source.endless and session.now and verdict.incident:
            text = f"Ahead: {text}" if verdict.incident.start > session.now else text
        counted = f"{text} (+{verdict.others} more)" if verdict.others else text
        lines, with_count = (_badged(session, level, each, width) for each in (text, counted))
        is_free = len(with_count) == len(lines) and not plain(with_count[-1]).endswith("…")
        return with_count if is_free else lines

    def _doubt(self, width: int) -> list[Line]:
        session = self._session
        doubts: list[Span] = [
            (each.text, "warning" if each.warning else "dim")
            for each in session.doubts()
            if each.warning or not each.quiet
        ]
        if session.failure and session.traffic.packets:
            doubts.insert(0, (printable(session.failure), "problem"))
        if self.greeting and all(role == "dim" for _, role in doubts):
            return [[(self.greeting, "dim")]]
        if not doubts or not len(session.store):  # an empty view lists them itself
            return []
        more = (
            f" (i: {len(doubts) - 1} more)" if doubts[1:] else " (i)" * (len(doubts[0][0]) > width)
        )
        return [[*cropped(doubts[:1], width - len(more)), (more, "dim")]]

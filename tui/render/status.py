"""The screen's first line: what is being watched, and whether to trust it."""

from fecscope.core.session.session import Session
from fecscope.core.session.usage import Usage
from fecscope.core.units import SECOND, format_duration
from fecscope.tui.render import words
from fecscope.tui.render.line import Line, Span, cropped, joined, quiet_figure, width_of
from fecscope.tui.render.report import drops_text, endpoints_text

_WIDE = 110
_WORRYING = SECOND


def _seconds(nanoseconds: int) -> str:
    seconds = nanoseconds / SECOND
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds:.0f} s"


def _state(session: Session) -> Span:
    playback = session.playback
    if session.failure:
        return "STOPPED", "problem"
    if session.ended and (session.now is None or session.source.endless):
        return "END", "key"
    if playback.paused:
        return "PAUSED", "warning"
    if session.source.endless:
        return "LIVE", "key"
    return ("READING" if session.now is None else f"PLAY {playback.speed:g}×"), "key"


def _live_figures(session: Session, usage: Usage, roomy: bool) -> list[Line]:
    traffic, rate = session.traffic, session.rate
    age = None
    if traffic.end is not None and traffic.last_shred is not None:
        age = max(0, traffic.end - traffic.last_shred)
    count = "?" if rate is None else f"{rate:,.0f}"
    cpu = "?" if usage.cpu is None else f"{usage.cpu:.0%}"
    return [
        [(count, "plain"), (" shreds/s" if roomy else "/s", "dim")],
        quiet_figure(
            "shred age" if roomy else "age",
            "?" if age is None else _seconds(age),
            "problem" if (age or 0) > _WORRYING else "plain",
        ),
        quiet_figure("drops", drops_text(traffic), "problem" if traffic.drops else "plain"),
        quiet_figure(
            "lag",
            "?" if traffic.lag is None else _seconds(traffic.lag),
            "problem" if (traffic.lag or 0) > _WORRYING else "plain",
        ),
        quiet_figure("cpu", f"{cpu} {(usage.memory or 0) // 10**6} MB"),
    ]


def _replay_figures(session: Session) -> list[Line]:
    traffic, now = session.traffic, session.now
    figures: list[Line] = []
    if traffic.start is not None and traffic.duration is not None:
        length = ("" if session.ended else "over ") + _seconds(traffic.duration)
        if now is None:
            figures.append([(format_duration(traffic.duration), "plain")])
        else:
            figures.append([(f"{_seconds(now - traffic.start)} of {length}", "plain")])
    if not session.ended and traffic.progress is not None:
        figures.append(quiet_figure("read", f"{traffic.progress:.0%}"))
    elif traffic.packets:
        figures.append([(f"{traffic.packets:,}", "plain"), (" packets", "dim")])
    if traffic.drops:
        figures.append(quiet_figure("drops", drops_text(traffic), "problem"))
    return figures


def status_line(session: Session, usage: Usage, width: int) -> Line:
    """The source's name gives way first, so that the figures are always in view."""
    roomy = width >= _WIDE
    label = session.source.label
    if session.source.endless:
        label = endpoints_text(session.traffic.endpoints) or label
        figures = _live_figures(session, usage, roomy)
    else:
        figures = _replay_figures(session)
    if roomy and session.now is not None:
        figures.append([(f"{words.clock_time(session.now)[:8]} UTC", "dim")])
    right = joined(figures, "  " if width >= 90 or not session.source.endless else " ")
    left: Line = [(" ", "plain"), _state(session), (" ", "plain")]
    if roomy or not session.source.endless:
        left = [(" fecscope ", "title"), *left, (" ", "plain")]
    room = max(1, width - width_of(left) - width_of(right) - 2)
    name = cropped([(label, "plain")], room)
    return [*left, *name, (" " * (room - width_of(name) + 1), "plain"), *right]

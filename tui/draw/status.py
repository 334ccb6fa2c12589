"""The top of the screen: what is being watched, whether to trust it, and how it has been going."""

from math import log

from fecscope.core.units import MILLISECOND, SECOND, format_duration, format_share
from fecscope.core.view.session import Session
from fecscope.core.view.trend import Column, Trend
from fecscope.core.view.usage import Usage
from fecscope.tui.draw import words
from fecscope.tui.draw.line import Line, Role, Span, bar, cropped, joined, runs, width_of
from fecscope.tui.draw.summary import drops_text, endpoints_text

_FIGURES_WIDTH = 58
_WORRYING = SECOND


def _seconds(nanoseconds: int) -> str:
    seconds = nanoseconds / SECOND
    return f"{seconds:.1f}s" if seconds < 100 else f"{seconds:.0f}s"


def _figure(name: str, value: str, role: Role = "plain") -> Line:
    return [(f"{name} ", "dim"), (value, role)]


def _state(session: Session) -> Span:
    playback = session.playback
    if session.failure:
        return "STOPPED", "problem"
    if session.ended and (session.now is None or session.job.endless):
        return "END", "key"
    if playback.paused:
        return "PAUSED", "warning"
    if session.job.endless:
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
        _figure(
            "last shred" if roomy else "age",
            "?" if age is None else _seconds(age),
            "problem" if (age or 0) > _WORRYING else "plain",
        ),
        _figure("drops", drops_text(traffic), "problem" if traffic.drops else "plain"),
        _figure(
            "lag",
            "?" if traffic.lag is None else _seconds(traffic.lag),
            "problem" if (traffic.lag or 0) > _WORRYING else "plain",
        ),
        _figure("cpu", f"{cpu} {(usage.memory or 0) // 10**6}MB"),
    ]


def _replay_figures(session: Session) -> list[Line]:
    traffic, now = session.traffic, session.now
    figures: list[Line] = []
    if traffic.start is not None and traffic.duration is not None:
        length = _seconds(traffic.duration) + ("" if session.ended else "+")
        if now is None:
            figures.append([(format_duration(traffic.duration), "plain")])
        else:
            figures.append([(f"{_seconds(now - traffic.start)} of {length}", "plain")])
    if not session.ended and traffic.progress is not None:
        figures.append(_figure("read", f"{traffic.progress:.0%}"))
    elif traffic.packets:
        figures.append([(f"{traffic.packets:,}", "plain"), (" packets", "dim")])
    if traffic.drops:
        figures.append(_figure("drops", drops_text(traffic), "problem"))
    return figures


def status_line(session: Session, usage: Usage, width: int) -> Line:
    """The source's name gives way first, so that the figures are always in view."""
    roomy = width >= 110
    source = session.job.label
    if session.job.endless:
        source = endpoints_text(session.traffic.endpoints) or source
        figures = _live_figures(session, usage, roomy)
    else:
        figures = _replay_figures(session)
    if roomy and session.now is not None:
        figures.append([(f"{words.clock_time(session.now)[:8]} UTC", "dim")])
    right = joined(figures, "  " if width >= 90 or not session.job.endless else " ")
    left: Line = [(" ", "plain"), _state(session), (" ", "plain")]
    if roomy or not session.job.endless:
        left = [(" fecscope ", "title"), *left, (" ", "plain")]
    room = max(1, width - width_of(left) - width_of(right) - 2)
    name = cropped([(source, "plain")], room)
    return [*left, *name, (" " * (room - width_of(name) + 1), "plain"), *right]


def spark_width(width: int) -> int:
    return max(4, min(60, (width - _FIGURES_WIDTH - (12 if width >= 110 else 0)) // 2))


def trend_line(trend: Trend, slow: int, width: int) -> Line:
    """Waits are drawn on a log scale from a millisecond to `slow`, so that calm looks calm."""

    def wait(column: Column | None) -> Span:
        if column is None:
            return " ", "calm"
        if column.wait is None:
            return ("!", "problem") if column.never else ("·", "dim")
        height = log(max(1, column.wait / MILLISECOND)) / log(max(2, slow / MILLISECOND))
        return bar(height**2), "warning" if column.wait > slow else "calm"

    def margin(column: Column | None) -> Span:
        if column is None:
            return " ", "calm"
        if column.never or (column.spare or 0) < 0:
            return "!", "problem" if column.never else "warning"
        return bar(0.8 * (column.spare or 0)), "calm"

    least = trend.least_margin
    over = f"  over {format_duration(trend.span)}" if width >= 110 and trend.span else ""
    return [
        (" wait ", "dim"),
        *runs(map(wait, trend.columns)),
        *_figure(" p50", format_duration(trend.p50).replace(" ", "")),
        *_figure(" p99", format_duration(trend.p99).replace(" ", "")),
        *_figure(
            " never", format_share(trend.never, trend.sets), "problem" if trend.never else "plain"
        ),
        ("  margin ", "dim"),
        *runs(map(margin, trend.columns)),
        *_figure(" min", words.signed(least), "problem" if (least or 0) < 0 else "plain"),
        (over, "dim"),
    ]

"""The screen's second line: how the wait and the margin have been going."""

from math import log

from fecscope.core.session.trend import Column, Trend
from fecscope.core.units import MILLISECOND, format_duration, format_share
from fecscope.tui.render import words
from fecscope.tui.render.line import Line, Span, bar, padded, quiet_figure, runs, spread

_WAITS_WIDTH, _MARGINS_WIDTH, _SPAN_WIDTH = 42, 17, 13
_WIDE, _LONGEST_SPARK = 110, 64


def spark_width(width: int) -> int:
    room = width - _WAITS_WIDTH - _MARGINS_WIDTH - _SPAN_WIDTH * (width >= _WIDE)
    return max(4, min(_LONGEST_SPARK, room // 2))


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

    least, never = trend.least_margin, format_share(trend.never, trend.sets)
    waits = [
        *quiet_figure(" wait p50", format_duration(trend.p50)),
        *quiet_figure(" p99", format_duration(trend.p99)),
        *quiet_figure(" never", never, "problem" if trend.never else "plain"),
    ]
    margins = quiet_figure(
        "  margin min", words.signed(least), "problem" if (least or 0) < 0 else "plain"
    )
    line = [
        *padded(waits, _WAITS_WIDTH),
        *runs(map(wait, trend.columns)),
        *padded(margins, _MARGINS_WIDTH),
        *runs(map(margin, trend.columns)),
    ]
    if width < _WIDE or not trend.span:
        return line
    return spread(line, [(f"over {format_duration(trend.span)} ", "dim")], width)

"""The deadline analysis: how long sets took, and what each wait would buy."""

from collections.abc import Sequence
from heapq import nlargest

from fecscope.core.analysis.deadline.curve import Curve, LogScale, Trade, Waits
from fecscope.core.analysis.deadline.waits import Deadlines, Measure
from fecscope.core.units import MILLISECOND, SECOND, counted, format_duration, format_share
from fecscope.tui.render import analysis_frame as frame
from fecscope.tui.render import plots
from fecscope.tui.render.analysis_frame import section, share_text
from fecscope.tui.render.line import Line, Role, figure, flowed, wrapped
from fecscope.tui.render.table import Cell, alarm, figure_table

_UNTIL = {"recoverable": "recoverable", "entry-ready": "entry-ready", "slot": "a complete slot"}
_PERCENTS = (50, 90, 99)
_MOST_COLUMNS = 140


def _measure_text(measure: Measure) -> str:
    return _UNTIL[measure.until] + ("" if measure.repair else ", no repair")


def title_of(measure: Measure) -> str:
    return (
        f"From first {'shred' if measure.until == 'slot' else 'symbol'} to {_measure_text(measure)}"
    )


def noun_of(measure: Measure) -> str:
    return "slot" if measure.until == "slot" else "set"


def scale_for(curve: Curve, width: int) -> LogScale:
    return LogScale(curve.times, max(10, min(_MOST_COLUMNS, width - plots.LABEL - 1)))


def percentile_lines(waits: Waits, noun: str, width: int) -> list[Line]:
    """Never without the share that they leave out."""
    times = waits.times
    parts = [figure(f"p{p}", format_duration(times.percentile(p))) for p in _PERCENTS]
    never = format_share(waits.never, waits.total)
    parts += [
        figure("max", format_duration(times.maximum)),
        [(f"over {counted(times.count, noun)}{'' if times.exact else ', within 1%'}", "dim")],
        figure("never", never, "problem" if waits.never else "title"),
    ]
    if waits.unseen:
        parts.append(figure("not seen", format_share(waits.unseen, waits.total), "warning"))
    return flowed(parts, width, "  ")


def why_no_plot(curve: Curve, noun: str) -> str:
    if not curve.total:
        return f"There is no whole {noun} to count."
    if not curve.timed:
        return "This input has no arrival times, so no wait can be measured."
    return f"No {noun} was seen to get there, so no wait covers any."


def _tick_text(time: int) -> str:
    if time >= SECOND:
        return f"{time // SECOND} s"
    return f"{time // MILLISECOND} ms" if time >= MILLISECOND else format_duration(time)


def plot_lines(
    curve: Curve, scale: LogScale, noun: str, heights: tuple[int, int], wait: int | None = None
) -> list[Line]:
    """A histogram above the cumulative curve. With a `wait`, what lies past it is dimmed."""
    counts = scale.histogram(curve.times)
    cursor = None if wait is None else scale.step_of(wait)
    roles: list[Role] = ["faint" if wait is not None and e > wait else "area" for e in scale.edges]
    coverages = [curve.coverage(edge) or 0 for edge in scale.edges]
    decades_first = sorted(scale.round, key=lambda time: str(time)[0])
    ticks = {scale.step_of(time): _tick_text(time) for time in decades_first}
    most = max(counts)
    shares = [count / most for count in counts]
    return [
        *plots.columns(shares, roles, heights[0], (f"{most:,}", f"{noun}s"), cursor),
        [],
        *plots.columns(coverages, roles, heights[1], ("100%", "within"), cursor),
        *plots.axis(ticks, len(counts), cursor),
    ]


def _target_text(target: float) -> str:
    return f"{target * 100:.10g}%"


def unreached_text(curve: Curve, target: float) -> str:
    return f"no wait reaches {_target_text(target)}: the most is {share_text(curve.best_coverage)}"


def target_lines(curve: Curve, targets: Sequence[float], width: int) -> list[Line]:
    parts: list[Line] = []
    for target in sorted(targets):
        if (wait := curve.wait_for(target)) is None:
            parts.append([(unreached_text(curve, target), "warning")])
            break
        parts.append(figure(f"{_target_text(target)} needs", format_duration(wait)))
    return flowed(parts, width)


def trade_lines(trade: Trade, noun: str) -> list[Line]:
    """One wait in words. The count of lines is fixed, so that a plot above them holds still."""
    covers = [
        *figure("wait", format_duration(trade.wait), "key"),
        *figure(" covers", share_text(trade.coverage)),
        *figure(" and gives up", counted(trade.given_up, noun)),
    ]
    if trade.given_up:
        later = "all" if trade.later == trade.given_up else f"{trade.later:,}"
        covers += [*figure(", of which", later), (" come later", "plain")]
    if noun == "slot":
        return [covers]
    never = f" ({trade.never_all_data:,} never got it all)" if trade.never_all_data else ""
    on_all_data: Line = [
        *figure("decoding saves", format_duration(trade.saved_on_all_data)),
        (f" a set on waiting for all data{never}", "plain"),
    ]
    if trade.saved_on_all_data is None and trade.never_all_data:
        on_all_data = [("none of those covered got all its data: they need decoding", "plain")]
    return [
        covers,
        on_all_data,
        [
            *figure("decoding saves", format_duration(trade.saved_on_last_symbol)),
            (" a set on waiting for every shred", "plain"),
        ],
    ]


def _trade_table(curve: Curve, waits: Sequence[int], noun: str, width: int) -> list[Line]:
    heading = ["wait", "coverage", f"{noun}s\ngiven up", "of them,\nready later"]
    heading += ["saved on\nall data", "all data\nnever came", "saved on\nevery shred"]
    rows = [
        [
            format_duration(trade.wait),
            share_text(trade.coverage),
            f"{trade.given_up:,}",
            f"{trade.later:,}",
            format_duration(trade.saved_on_all_data),
            f"{trade.never_all_data:,}",
            format_duration(trade.saved_on_last_symbol),
        ]
        for trade in map(curve.trade, waits)
    ]
    return figure_table(heading[:4] if noun == "slot" else heading, rows, width, names=0)


def _waits_table(name: str, rows: Sequence[tuple[str, Waits]], width: int) -> list[Line]:
    any_unseen = any(waits.unseen for _, waits in rows)

    def cells(waits: Waits) -> list[Cell]:
        return [
            f"{waits.total:,}",
            alarm(format_share(waits.never, waits.total), waits.never),
            format_share(waits.unseen, waits.total) if any_unseen else "",
            *(format_duration(waits.times.percentile(percent)) for percent in _PERCENTS),
            format_duration(waits.times.maximum),
        ]

    heading = [name, "count", "never", "not seen", *(f"p{percent}" for percent in _PERCENTS), "max"]
    return figure_table(heading, [[label, *cells(waits)] for label, waits in rows], width)


def _over_time_lines(curve: Curve, width: int) -> list[Line]:
    parts = [part for _, part in curve.periods.in_order()]
    if len(parts) < 2:
        return []
    lines = []
    for percent in (50, 99):
        times = [part.times.percentile(percent) for part in parts]
        top = format_duration(max((t for t in times if t is not None), default=None))
        lines.append(plots.sparkline(f"p{percent}", times, top, width))
    never = [(part.never + part.unseen) / part.total if part.total else None for part in parts]
    top = format_share(max(share or 0 for share in never))
    lines.append(plots.sparkline("never", never, top, width, "problem"))
    return [*lines, frame.period_axis(curve.periods, width)]


def trade_section(curve: Curve, waits: Sequence[int], noun: str, width: int) -> list[Line]:
    """With no `waits`, the round times on the axis are tried."""
    if not waits and curve.times.count:
        waits = scale_for(curve, width).round[1:]
    trades = _trade_table(curve, waits, noun, width) if curve.timed else []
    means = "" if noun == "slot" else "savings are means over the sets covered"
    return section("What a wait buys", trades, width, means)


def over_time_section(curve: Curve, width: int) -> list[Line]:
    lines = _over_time_lines(curve, width)
    return section("Over time", lines, width, frame.period_note(curve.periods))


def measure_section(deadlines: Deadlines, width: int) -> list[Line]:
    curves = deadlines.curves
    shown = [each for each in curves if each.repair or deadlines.saw_repair]
    rows = [(_measure_text(each), curves[each]) for each in shown if curves[Measure()].total]
    return section("Each measure", _waits_table("until", rows, width), width)


def leader_section(curve: Curve, width: int) -> list[Line]:
    def badness(item: tuple[bytes | None, Waits]) -> tuple[float, int]:
        waits = item[1]
        return (waits.never + waits.unseen) / waits.total, waits.times.percentile(90) or 0

    listed = curve.leaders.listed()
    worst = nlargest(frame.MOST_ROWS, listed, key=badness)
    rows = [(frame.leader_text(key, width), waits) for key, waits in worst]
    note = frame.worst_note(len(listed), "leader")
    return section("By leader", _waits_table("leader", rows, width), width, note)


def deadline_lines(
    deadlines: Deadlines,
    measure: Measure,
    waits: Sequence[int],
    targets: Sequence[float],
    width: int,
) -> list[Line]:
    curve, noun = deadlines.curves[measure], noun_of(measure)
    top = percentile_lines(curve, noun, width) if curve.total else []
    if curve.times.count:
        top += plot_lines(curve, scale_for(curve, width), noun, (5, 6))
        top += target_lines(curve, targets, width)
    else:
        top += wrapped(why_no_plot(curve, noun), width)
    return [
        *section(title_of(measure), top, width, counted(curve.total, noun)),
        *trade_section(curve, waits, noun, width),
        *over_time_section(curve, width),
        *measure_section(deadlines, width),
        *leader_section(curve, width),
    ]

"""A set's life on a time axis: how its symbols added up, and the instants that matter."""

from bisect import bisect_right

from fecscope.core.track.fec_set import FecSet
from fecscope.core.units import format_duration
from fecscope.tui.render.grid import INDENT
from fecscope.tui.render.line import Line, Span, bar, flowed, inset, labelled, runs

_MAX_COLUMNS = 120


def _instants(fec_set: FecSet) -> list[tuple[str, str, int]]:
    """The letter, name and time of each instant that came. Where two collide the first shows."""
    counts = fec_set.tally
    kth = "k-th symbol" if fec_set.recovery_start is None else "k-th symbol, recovery start"
    measured = "" if fec_set.given_decode_time is not None else " (measured)"
    named = (
        ("K", kth, counts.recoverable),
        ("R", f"recovered{measured}", fec_set.recovered),
        ("E", "entry-ready", fec_set.entry_ready),
        ("D", "first data", counts.first_data),
        ("A", "all data", counts.all_data),
        ("L", "last symbol", counts.last_symbol),
    )
    return [(letter, name, time) for letter, name, time in named if time is not None]


def _caption(axis: list[Span], start: int, end: int, captions: tuple[str, ...]) -> None:
    """Writes the longest caption that fits the longest free stretch between two columns."""
    free = "".join(glyph if glyph == "─" else " " for glyph, _ in axis[start:end])
    stretch = max(free.split(), key=len, default="")
    text = next((f" {c} " for c in captions if len(c) + 2 <= len(stretch)), "")
    at = start + free.find(stretch) + (len(stretch) - len(text)) // 2
    axis[at : at + len(text)] = [(char, "dim") for char in text]


def timeline_lines(fec_set: FecSet, width: int, cursor: int | None = None) -> list[Line]:
    """A sparkline, the axis and the instants; or one line that says why not. `cursor` is marked."""
    counts = fec_set.tally
    times = [time for time in counts.symbols.values() if time is not None]
    if not times:
        unknown: Line = [("no arrival times in this input", "dim")]
        return labelled(" time", [unknown], INDENT) if counts.symbols else []
    instants = _instants(fec_set)
    first = times[0]
    span = max(1, *(time - first for _, _, time in instants))
    columns = max(10, min(_MAX_COLUMNS, width - INDENT - 1))

    def column(time: int) -> int:
        return max(0, min(columns - 1, (time - first) * columns // span))

    threshold = columns if counts.recoverable is None else column(counts.recoverable)
    arrived = [column(time) for time in times]
    most = max(len(times), fec_set.k or 0)
    bars: list[Span] = [
        (bar(bisect_right(arrived, at) / most), "dim" if at < threshold else "calm")
        for at in range(columns)
    ]
    axis: list[Span] = [("─", "dim")] * columns
    for letter, _, time in reversed(instants):
        axis[column(time)] = (letter, "key")
    if fec_set.k is not None:
        _caption(axis, 0, threshold, ("too early to decode", "too early"))
        if fec_set.status != "failed":
            _caption(axis, threshold, columns, ("waiting gains nothing", "no gain"))
    if cursor is not None:
        axis[column(cursor)] = (axis[column(cursor)][0], "selected")

    notes: list[Line] = [
        [(letter, "key"), (f" {name} ", "dim"), (format_duration(time - first), "plain")]
        for letter, name, time in sorted(instants, key=lambda instant: instant[2])
    ]
    return [
        *labelled(" symbols", [runs(bars)], INDENT),
        *labelled(" time", [runs(axis)], INDENT),
        *inset(flowed(notes, width - 1, "  ")),
    ]

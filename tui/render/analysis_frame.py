"""What the analysis reports share: their head, sections, splits and what they leave out."""

from collections.abc import Iterable, Sequence
from typing import Any

from fecscope.core.analysis.splits import Periods
from fecscope.core.analysis.totals import BlindSpots, Totals
from fecscope.core.engine.traffic import Traffic
from fecscope.core.units import counted, format_duration, format_share
from fecscope.core.wire.keys import to_base58
from fecscope.tui.render import words
from fecscope.tui.render.line import Line, cropped, flowed, rule, wrapped
from fecscope.tui.render.plots import spark_axis
from fecscope.tui.render.report import caveats, left_out_sets
from fecscope.tui.render.table import Sheet, table

MOST_ROWS = 10
_WIDE_ENOUGH_FOR_KEYS = 100


def heading(name: str, label: str, width: int) -> Line:
    return cropped([(f"fecscope {name}", "title"), (f"  {label}", "plain")], width)


def section(title: str, lines: Sequence[Line], width: int, note: str = "") -> list[Line]:
    """Nothing, if there are no lines."""
    top = rule([(title, "title")], width, [(note, "dim")] if note else None)
    return [[], top, *lines] if lines else []


def sheet_lines(sheet: Sheet, width: int) -> list[Line]:
    if not sheet.columns[0].cells:
        return []
    lines = table(sheet.columns, width) + wrapped(sheet.footer, width, "dim")
    return section(sheet.title, lines, width, sheet.note)


def share_text(share: float | None) -> str:
    return "?" if share is None else format_share(share)


def count_text(count: int, whole: int) -> str:
    """`3 (1.5%)`, or a bare 0."""
    return f"{count:,} ({format_share(count, whole)})" if count else "0"


def leader_text(key: bytes | None, width: int) -> str:
    if key is None:
        return "unknown"
    return to_base58(key) if width >= _WIDE_ENOUGH_FOR_KEYS else words.short_key(key)


def worst_note(count: int, noun: str) -> str:
    whole = counted(count, noun)
    return whole if count <= MOST_ROWS else f"the worst {MOST_ROWS} of {whole}"


def period_axis(periods: Periods[Any], width: int) -> Line:
    starts = [start for start, _ in periods.in_order()]
    ends = words.clock_time(starts[0]), words.clock_time(starts[-1] + periods.length)
    return spark_axis(*ends, len(starts), width)


def period_note(periods: Periods[Any]) -> str:
    return f"in steps of {format_duration(periods.length)}"


def notes(texts: Iterable[str], width: int) -> list[Line]:
    return [line for text in texts for line in wrapped(text, width, "warning")]


def unseen_lines(spots: BlindSpots, longest_silence: int | None, width: int) -> list[Line]:
    """A lost slot has no sets to count, so its signs stand beside every rate."""
    ends = counted(spots.ends_never_seen, "slot end")
    texts = (
        f"never seen: {ends}, {counted(spots.parents_never_seen, 'parent slot')}",
        f"longest silence {format_duration(longest_silence)}",
    )
    return flowed(([(text, "plain")] for text in texts), width)


def framed(
    title: Line, body: list[Line], summary: Totals, traffic: Traffic, width: int
) -> list[Line]:
    """Reasons to doubt the figures come before them, and what they leave out comes after."""
    left_out = wrapped(f"sets: {', '.join(left_out_sets(summary)) or 'none'}", width)
    left_out += unseen_lines(summary.blind_spots, traffic.longest_silence, width)
    doubts = notes((f"note: {caveat}" for caveat in caveats(summary, traffic)), width)
    return [title, *doubts, *body, *section("Not in these figures", left_out, width)]

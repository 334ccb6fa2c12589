"""The list's line for one slot: a strip of its sets, each as high as its margin."""

from itertools import pairwise

from fecscope.core.units import counted, format_duration
from fecscope.core.view.history import STRAYS
from fecscope.core.view.listing import Item
from fecscope.core.view.row import Row
from fecscope.tui.draw import words
from fecscope.tui.draw.columns import Columns, badge
from fecscope.tui.draw.line import Line, Role, Span, bar, runs
from fecscope.tui.draw.set_line import role_of

_SEVERITY: dict[Role, int] = {"problem": 2, "warning": 1}


def _mark(row: Row, now: int | None) -> Span:
    role = role_of(row, now)
    if row.is_arriving(now):
        return "…", role
    if row.status in ("absent", "unknown"):
        return "·" if row.status == "absent" else "?", role
    if row.problems:
        return "!", role
    # Never the full block, which would merge with the line above.
    return bar(0.8 * (row.margin or 0) / (row.m or 1)), role


def strip(rows: list[Row], now: int | None, width: int) -> Line:
    """One mark a set. Where there are more sets than columns, each shows the worst of several."""
    marks = [mark for row in rows for mark in [_mark(row, now)] * min(row.weight, width)]
    if len(marks) > width:
        edges = [len(marks) * column // width for column in range(width + 1)]
        marks = [
            min(marks[start:end], key=lambda mark: (-_SEVERITY.get(mark[1], 0), mark[0]))
            for start, end in pairwise(edges)
        ]
    return runs(marks)


def slot_line(item: Item, columns: Columns) -> Line:
    slot, fold = item.slot, "▾" if item.unfolded else "▸"
    first = slot.rows[0]
    if item.key == STRAYS:
        text = f"{counted(len(slot.rows), 'group')}, in no figure"
        return columns.line(f"{fold} stray", [(text, "dim")], "dim")
    notes = [f"{slot.problems} bad"] if slot.problems else []
    if columns.note > len("end unknown") and not first.described:
        notes.append(counted(sum(row.weight for row in slot.rows), "set"))
        notes += [] if slot.ended or slot.now else ["end unknown"]
    return columns.line(
        f"{fold} {'' if first.described else first.slot}",
        strip(list(slot.rows), slot.now, columns.grid),
        "title" if slot.problems else "plain",
        time=words.clock_time(min((r.opened for r in slot.rows if r.opened), default=None)),
        margin="" if slot.margin is None else words.signed(slot.margin),
        wait="" if slot.wait is None else format_duration(slot.wait),
        duplicates=badge(slot.duplicates),
        note=", ".join(notes),
    )

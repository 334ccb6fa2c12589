"""The list's line for one set. It takes one colour, from its status."""

from fecscope.core.units import format_duration
from fecscope.core.view.row import Row
from fecscope.tui.draw import words
from fecscope.tui.draw.columns import Columns, badge
from fecscope.tui.draw.grid import GLYPHS
from fecscope.tui.draw.line import Line, Role, clipped


def role_of(row: Row, now: int | None) -> Role:
    if not row.is_problem(now):
        return "dim" if row.stray or row.is_arriving(now) or (row.cut and row.problems) else "calm"
    return "problem" if row.never_recovered or "conflict" in row.problems else "warning"


def _cells(states: str, known: bool, width: int) -> str:
    drawn = states.translate(GLYPHS) + ("" if known else "?")
    return clipped(drawn, width).ljust(width)


def set_line(row: Row, now: int | None, columns: Columns, *, with_slot: bool = False) -> Line:
    """`with_slot` names the slot too, for a line that is shown away from its slot's."""
    role, arriving = role_of(row, now), row.is_arriving(now)
    notes = ["arriving"] if arriving else list(row.problems)
    if len(notes) > 1 and notes[0] in ("short", "unknown"):
        notes.append(notes.pop(0))  # the other columns say that much
    notes = ["stray"] * row.stray + ["cut"] * row.cut + notes + ["suspect"] * row.suspect
    notes = notes if len(", ".join(notes)) <= columns.note else notes[:1]
    name = "described" if row.described else f"{row.index:>11}"
    if with_slot:
        digits = str(row.slot)[len(str(row.index)) - 9 :]
        name = f"{'!' if row.is_problem(now) else ' '} {digits}/{row.index}"
        name = name if digits == str(row.slot) else f"{name[0]} …{name[3:]}"
    time = words.clock_time(row.opened)
    if row.gap_shreds is not None:
        gap: Line = [(words.gap_text(row.index, row.gap_shreds), role)]
        return columns.line(name, gap, role, note=", ".join(notes))

    grid = _cells(row.data_cells, row.k is not None, columns.cells)
    if columns.coding:
        grid += "  " + _cells(row.coding_cells, row.m is not None, columns.cells)
    wait = "" if row.status == "failed" else format_duration(row.wait)
    return columns.line(
        name,
        [(grid, role)],
        role,
        time=time,
        shape=words.shape_text(row.k, row.m),
        margin=words.signed(row.margin),
        wait=f"needs {row.needs}" if row.needs else wait,
        duplicates=badge(row.duplicates),
        note=", ".join(notes) or (row.status if columns.note >= len("recoverable") else ""),
    )

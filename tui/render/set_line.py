"""The list's line for one set. It takes one colour, from its status."""

from fecscope.core.analysis.set_summary import SetSummary
from fecscope.core.units import format_duration
from fecscope.tui.render import words
from fecscope.tui.render.columns import Columns, badge
from fecscope.tui.render.grid import GLYPHS
from fecscope.tui.render.line import Line, Role, clipped


def _role(row: SetSummary, now: int | None) -> Role:
    if not row.is_problem(now):
        return "dim" if row.stray or row.is_arriving(now) or (row.cut and row.problems) else "calm"
    return "problem" if row.never_recovered or "conflict" in row.problems else "warning"


def _cells(states: str, known: bool, width: int) -> str:
    drawn = states.translate(GLYPHS) + ("" if known else "?")
    return clipped(drawn, width).ljust(width)


def set_line(
    row: SetSummary, now: int | None, columns: Columns, *, with_slot: bool = False
) -> Line:
    """`with_slot` names the slot too, for a line that is shown away from its slot's."""
    role = _role(row, now)
    notes = ["arriving"] if row.is_arriving(now) else list(row.problems)
    if len(notes) > 1 and notes[0] in ("short", "unknown"):
        notes.append(notes.pop(0))  # the other columns say that much
    notes = ["stray"] * row.stray + ["cut"] * row.cut + notes + ["suspect"] * row.capture_suspect
    status = columns.fitting_status(notes) or (row.status if "status" in columns.extras else "")
    name = "described" if row.described else f"{row.fec_set_index:>11}"
    if with_slot:
        name = f"{'!' if row.is_problem(now) else ' '} {row.slot}/{row.fec_set_index}"
    if row.gap_shreds is not None:
        gap: Line = [(words.gap_text(row.fec_set_index, row.gap_shreds), role)]
        return columns.line(name, gap, role, status=status)

    grid = _cells(row.data_cells, row.k is not None, columns.cells)
    if "coding" in columns.extras:
        grid += "  " + _cells(row.coding_cells, row.m is not None, columns.cells)
    wait = "" if row.status == "failed" else format_duration(row.wait)
    return columns.line(
        name,
        [(grid, role)],
        role,
        time=words.clock_time(row.opened) if "time" in columns.extras else "",
        shape=words.shape_text(row.k, row.m),
        margin=words.signed(row.margin_without_repair),
        wait=f"needs {row.needs}" if row.needs else wait,
        duplicates=badge(row.duplicates),
        rebuilt=words.whole_percent(row.rebuilt, row.k or 0) if row.rebuilt else "",
        repair=words.whole_percent(row.repaired, row.k or 0) if row.repaired else "",
        status=status,
    )

"""A set's two aligned rows of cells, with their ruler, badges and legend."""

from fecscope.core.analysis.set_summary import (
    BY_REPAIR,
    LATE,
    MISSING,
    REBUILT,
    RECEIVED,
    REJECTED,
    ShredType,
    row_cells,
)
from fecscope.core.track.fec_set import NEVER_RECOVERED, FecSet
from fecscope.core.track.tally import Tally
from fecscope.core.units import counted
from fecscope.core.wire.shred import CODING
from fecscope.tui.render.line import Line, Role, Span, joined, runs, width_of

INDENT = 9
_RULER_STEP = 8
_ROOM_FOR_TOTALS = 36

_STATES: dict[str, tuple[str, str, Role]] = {
    RECEIVED: ("■", "received", "calm"),
    LATE: ("▲", "late", "late"),
    BY_REPAIR: ("●", "repair", "repaired"),
    REBUILT: ("◆", "rebuilt", "rebuilt"),
    MISSING: ("□", "missing", "dim"),
    REJECTED: ("✗", "rejected", "rejected"),
}
CELLS: dict[str, Span] = {state: (glyph, role) for state, (glyph, _, role) in _STATES.items()}


def symbol_state(tally: Tally, symbol: int) -> str:
    """Of a symbol that came."""
    return BY_REPAIR if symbol in tally.repair_only else LATE if symbol in tally.late else RECEIVED


def legend(*, duplicates: bool = True) -> Line:
    parts: list[Line] = [[(g, role), (f" {word}", "dim")] for g, word, role in _STATES.values()]
    return joined([*parts, [("2", "warning"), (" duplicates", "dim")] * duplicates], "  ")


def _ruler(start: int, end: int, pitch: int) -> Line:
    marks = "".join(str(n).ljust(_RULER_STEP * pitch) for n in range(start, end, _RULER_STEP))
    return [(" " * INDENT + marks.rstrip(), "dim")]


def _totals(fec_set: FecSet, row: ShredType) -> Line:
    counts = fec_set.tally
    received = len(counts.data if row == "data" else counts.coding)
    text = f"{received} received"
    repaired = counts.repair_only.intersection(counts.data)
    if row == "data" and repaired and not fec_set.missing_data:
        text += f" ({len(repaired)} by repair)"
    elif row == "data" and (late := counts.late.keys() - repaired):
        text += f" ({len(late)} late)"
    if row == "data" and fec_set.missing_data:
        text += (
            f", {fec_set.missing_data} {'rebuilt' if fec_set.status == 'recovered' else 'missing'}"
        )
    line: Line = [(text, "plain")]
    rejected = sum(n for s, n in counts.rejections.items() if (s < CODING) == (row == "data"))
    return [*line, (f", {rejected} rejected", "rejected")] if rejected else line


def _badges(fec_set: FecSet, base: int, start: int, end: int, pitch: int) -> str:
    copies = [fec_set.tally.copies.get(base + position, 0) for position in range(start, end)]
    return "".join(("+" if count > 9 else str(count or "")).ljust(pitch) for count in copies)


def grid_lines(
    fec_set: FecSet, width: int, *, alarm: bool = True, mark: int | None = None, badges: bool = True
) -> list[Line]:
    """Long rows wrap together, each part under its ruler. `mark` is a symbol to highlight."""
    rows: dict[ShredType, str] = {
        "data": row_cells(fec_set, "data"),
        "coding": row_cells(fec_set, "coding"),
    }
    if fec_set.k is None:
        rows["data"] += "?"
    if fec_set.m is None:
        rows["coding"] += "?"
    longest = max(map(len, rows.values()))
    room = max(_RULER_STEP, (width - INDENT) // _RULER_STEP * _RULER_STEP)
    step = longest if longest <= width - INDENT else room
    pitch = 2 if INDENT + 2 * longest + _ROOM_FOR_TOTALS <= width else 1
    in_trouble = alarm and fec_set.status in NEVER_RECOVERED
    positions = fec_set.described != "counts"

    lines: list[Line] = []
    totals_below: list[Line] = []
    for start in range(0, longest, step):
        end = min(longest, start + step)
        not_given: Line = [(" " * INDENT + "positions were not given: only the counts", "dim")]
        lines += [_ruler(start, end, pitch)] if positions else [not_given] if not start else []
        for row, states in rows.items():
            base = 0 if row == "data" else CODING
            drawn: Line = []
            for position, state in enumerate(states[start:end], start):
                glyph, _, role = _STATES.get(state, ("?", "", "dim"))
                if state == MISSING and row == "data" and in_trouble:
                    role = "problem"
                drawn.append((glyph.ljust(pitch), "marked" if base + position == mark else role))
            line: Line = [(f" {row}".ljust(INDENT), "dim"), *runs(drawn)]
            if start == 0:
                totals = _totals(fec_set, row)
                if INDENT + longest * pitch + 2 + width_of(totals) <= width:
                    line += [(" " * ((longest - len(drawn)) * pitch + 2), "plain"), *totals]
                else:
                    totals_below.append([(f"{row} ", "dim"), *totals])
            if drawn or start == 0:
                lines.append(line)
            if (
                badges
                and positions
                and (digits := _badges(fec_set, base, start, end, pitch)).strip()
            ):
                lines.append([(" dup".ljust(INDENT), "dim"), (digits, "warning")])
                copies = sum(n for s, n in fec_set.tally.copies.items() if 0 <= s - base < CODING)
                if step == longest and INDENT + longest + 18 <= width:
                    lines[-1].append((f"  {counted(copies, 'duplicate')}", "plain"))
    if not positions and fec_set.tally.duplicates:
        totals_below.append([(counted(fec_set.tally.duplicates, "duplicate"), "warning")])
    if totals_below:
        lines.append([(" " * INDENT, "plain"), *joined(totals_below)])
    return lines

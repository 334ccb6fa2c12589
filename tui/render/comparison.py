"""Two stretches of traffic side by side."""

from collections.abc import Sequence

from fecscope.core.analysis.comparison import Comparison, Difference, LeaderDifference
from fecscope.core.export.comparison import Compared, summary_of
from fecscope.core.turns import slots_of
from fecscope.core.units import counted, printable
from fecscope.tui.render import words
from fecscope.tui.render.analysis_frame import MOST_ROWS, leader_text, notes, sheet_lines
from fecscope.tui.render.incidents import where
from fecscope.tui.render.line import Line, labelled_text, wrapped
from fecscope.tui.render.table import Cell, Column, Sheet

_RESULTS: dict[str | None, Cell] = {
    "better": ("better", "calm"),
    "worse": ("worse", "problem"),
    "same": "within chance",
    None: ("too little data", "dim"),
}
_ROOM_FOR_FIGURES = 10
_LEAST_SHOWN = 0.001


def comparison_notes(comparison: Comparison, sides: Sequence[Compared]) -> list[str]:
    """A short incident, or a silence with no set to count, may move none of the figures."""
    found = []
    for side, about in zip(comparison.whole, sides, strict=True):
        if serious := [each for each in about.incidents if each.rank]:
            worst = max(serious, key=lambda each: each.rank)
            more = f" (and {len(serious) - 1} more)" if serious[1:] else ""
            found.append(f"{side.name}: a {worst.severity} incident{more}: {worst.summary}")
    if comparison.shared_sets:
        found.append(
            "the inputs hold the same sets: their clocks must agree, or an offset is a lead"
        )
    if comparison.one_turn_in > 1:
        found.append(f"the figures are those of one leader turn in {comparison.one_turn_in}")
    return found


def _change(difference: Difference, value: float | None) -> str:
    if value is None:
        return "?"
    if difference.unit == "share" and 0 < abs(value) < _LEAST_SHOWN:
        return f"{value:+.2%}"
    size = difference.text(abs(value)).lstrip("+")
    return f"{'+' if value > 0 else '-'}{size}" if value else "0"


def _figure_sheet(comparison: Comparison) -> Sheet:
    a, b, rows = comparison.a, comparison.b, list(comparison.differences.values())
    sides: list[list[Cell]] = [[row.text(row.a.value) for row in rows]]
    sides.append([row.text(row.b.value) for row in rows])
    if comparison.b_later.value is not None:
        lag = comparison.b_later
        rows.append(Difference("", "same set decodable", "ns", lag, lag, lag))
        sides = [[*cells, ""] for cells in sides]
    intervals = [" to ".join(_change(r, end) for end in r.change.interval or ()) for r in rows]
    columns = [
        Column("", [row.name for row in rows]),
        Column(a.name, sides[0], True),
        Column(b.name, sides[1], True),
        Column("change", [_change(row, row.change.value) for row in rows], True),
        Column("99% interval", intervals, True, 1),
        Column(f"{b.name} is", [_RESULTS[row.result] for row in rows]),
    ]
    title = "The slots that both watched" if comparison.of_two_hosts else "Side by side"
    sets = f"{a.sets:,} and {counted(b.sets, 'set')}"
    return Sheet(title, columns, f"{sets}, {a.turns:,} and {counted(b.turns, 'leader turn')}")


def _leader_sheet(comparison: Comparison, leaders: Sequence[LeaderDifference], width: int) -> Sheet:
    def who(each: LeaderDifference) -> str:
        if each.turn is None:
            return leader_text(each.leader, width - _ROOM_FOR_FIGURES)
        slots = slots_of(each.turn)
        return f"{slots[0]}-{slots[-1]}"

    def after(row: Difference) -> Cell:
        text = row.text(row.b.value)
        return (f"{text} {row.result}", "key") if row.change.sign else text

    a, b = comparison.a.name, comparison.b.name
    columns = [Column("leader" if leaders and leaders[0].leader else "slots", [*map(who, leaders)])]
    for name, rows in (
        ("loss", [e.loss for e in leaders]),
        ("wait p50", [e.wait for e in leaders]),
    ):
        columns.append(Column(f"{name}\n{a}", [row.text(row.a.value) for row in rows], True))
        columns.append(Column(f"{name}\n{b}", [after(row) for row in rows], True))
    for place, name in enumerate((a, b)):
        columns.append(Column(f"sets\n{name}", [f"{e.sets[place]:,}" for e in leaders], True, 1))
    footer = "A leader's difference may be chance, unless it is called better or worse."
    return Sheet("The leaders that differ most", columns, footer=footer)


def _incident_sheet(comparison: Comparison, sides: Sequence[Compared]) -> Sheet:
    names = [side.name for side in comparison.whole]
    rows = [
        (name, incident)
        for name, side in zip(names, sides, strict=True)
        for incident in sorted(side.incidents, key=lambda i: (-i.rank, i.start))[:MOST_ROWS]
    ]
    columns = [
        Column("side", [name for name, _ in rows]),
        Column("from (UTC)", [words.clock_time(each.start) for _, each in rows]),
        Column("severity", [each.severity for _, each in rows]),
        Column("kind", [each.kind for _, each in rows]),
        Column("where", [where(each) for _, each in rows]),
    ]
    counts = (f"{name}: {len(side.incidents):,}" for name, side in zip(names, sides, strict=True))
    return Sheet("Incidents", columns, ", ".join(counts))


def comparison_sheets(
    comparison: Comparison,
    sides: Sequence[Compared],
    leaders: Sequence[LeaderDifference],
    width: int,
) -> list[Sheet]:
    figures = _figure_sheet(comparison)
    if not any(side.incidents for side in sides):
        figures = figures._replace(footer="Neither side has an incident.")
    return [figures, _incident_sheet(comparison, sides), _leader_sheet(comparison, leaders, width)]


def comparison_lines(
    comparison: Comparison,
    sides: Sequence[Compared],
    leaders: Sequence[LeaderDifference],
    doubts: Sequence[str],
    width: int,
) -> list[Line]:
    lines = [*wrapped(summary_of(comparison, sides), width, "title"), []]
    for side, about in zip(comparison.whole, sides, strict=True):
        lines += labelled_text(
            side.name, printable(about.label), width, indent=len(comparison.a.name) + 2
        )
    lines += notes((f"note: {doubt}" for doubt in doubts), width)
    for sheet in comparison_sheets(comparison, sides, leaders, width):
        lines += sheet_lines(sheet, width)
    return lines

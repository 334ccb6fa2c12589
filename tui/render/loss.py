"""The text of `fecscope loss`: what was lost, where and when."""

from collections.abc import Sequence

from fecscope.core.analysis.loss.findings import findings
from fecscope.core.analysis.loss.measured import Loss, LossCounts
from fecscope.core.analysis.loss.model import format_chance
from fecscope.core.units import counted, format_share
from fecscope.tui.render import analysis_frame as frame
from fecscope.tui.render import plots
from fecscope.tui.render.analysis_frame import count_text, section, share_text
from fecscope.tui.render.line import Line, Role, wrapped
from fecscope.tui.render.table import Cell, alarm, figure_table

_RUN_CLASSES = ((1, 1), (2, 2), (3, 4), (5, 8), (9, 16), (17, 256))


def _set_lines(loss: Loss, width: int) -> list[Line]:
    total = loss.total
    fates: tuple[tuple[str, int, Role], ...] = (
        ("by Turbine alone", total.by_turbine, "calm"),
        ("only with repair", total.by_repair, "warning"),
        ("never", total.never, "problem"),
    )
    lines: list[Line] = [
        [
            (f"{name:<17}{count:>9,} {format_share(count, total.sets):>6}  ", "plain"),
            *plots.meter(count / total.sets, max(4, width - 35), role),
        ]
        for name, count, role in fates
    ]
    causes = {"absent": loss.absent, "of unknown k": loss.unknown, "failed": loss.undecodable}
    if named := [f"{count:,} {cause}" for cause, count in causes.items() if count]:
        lines += wrapped(f"among those never recovered: {', '.join(named)}", width)
    if loss.repair_replies:
        useful = count_text(loss.useful_replies, loss.repair_replies)
        surplus = count_text(loss.surplus_replies, loss.repair_replies)
        lines += wrapped(f"repair replies: {useful} useful, {surplus} surplus", width)
    return lines


def _shred_lines(loss: Loss, width: int) -> list[Line]:
    parts = [("data", loss.data.shreds), ("coding", loss.coding.shreds)]
    parts += [("absent sets' data", loss.gaps)] if loss.gaps.sent else []
    rows: list[list[Cell]] = [
        [
            name,
            (share_text(part.loss), "title"),
            *(format_share(n, part.sent) for n in (part.missing, part.repaired, part.late)),
            format_share(part.in_time, part.sent),
            f"{part.sent:,}",
        ]
        for name, part in (*parts, ("all", loss.total))
    ]
    heading = ["", "lost", "never\narrived", "only by\nrepair", "merely\nlate", "in time", "sent"]
    return figure_table(heading, rows, width) if loss.total.sent else []


def _position_lines(loss: Loss, width: int) -> list[Line]:
    rows = {"data": loss.data.by_position(), "coding": loss.coding.by_position()}
    shares = {name: [lost / sent for sent, lost in row] for name, row in rows.items() if row}
    most = max((max(row) for row in shares.values()), default=0)
    if not most:
        return []
    longest = max(map(len, shares.values()))
    lines = []
    for name, row in shares.items():
        cells = plots.fitted([*row, *[None] * (longest - len(row))], width - plots.LABEL)
        heights = [(cell or 0) / most for cell in cells]
        lines += plots.columns(heights, ["calm"] * len(cells), 3, (format_share(most), name))
    ticks = {at * len(cells) // longest: str(at) for at in range(0, longest, 8)}
    return lines + plots.axis(ticks, len(cells))


def _over_time_lines(loss: Loss, width: int) -> list[Line]:
    parts = [part for _, part in loss.periods.in_order()]
    if len(parts) < 2:
        return []
    series: tuple[tuple[str, list[float | None], Role], ...] = (
        ("lost", [part.loss for part in parts], "calm"),
        ("repair", [p.by_repair / p.sets if p.sets else None for p in parts], "warning"),
        ("never", [p.never / p.sets if p.sets else None for p in parts], "problem"),
    )
    lines = [
        plots.sparkline(name, shares, format_share(max(s or 0 for s in shares)), width, role)
        for name, shares, role in series
    ]
    return [*lines, frame.period_axis(loss.periods, width)]


def _run_lines(loss: Loss, width: int) -> list[Line]:
    runs = loss.runs
    if not runs.lengths:
        return []
    classes = [range(low, high + 1) for low, high in _RUN_CLASSES]
    names = [f"{low}" if low == high else f"{low}-{high}" for low, high in _RUN_CLASSES]
    seen = [f"{sum(runs.lengths[n] for n in lengths):,}" for lengths in classes]
    expected = [f"{sum(map(runs.expected, lengths)):,.0f}" for lengths in classes]
    return figure_table(["length", *names], [["seen", *seen], ["if independent", *expected]], width)


def _shape_lines(loss: Loss, width: int) -> list[Line]:
    rows: list[list[Cell]] = [
        [
            f"{shape.k}:{shape.m}",
            f"{shape.sets:,}",
            alarm(format_chance(shape.short / shape.sets), shape.short),
            format_chance(shape.predicted),
            f"{shape.short:,}",
            f"{shape.predicted * shape.sets:,.1f}",
        ]
        for shape in loss.shapes()[: frame.MOST_ROWS]
    ]
    heading = ["k:m", "sets", "observed", "predicted", "sets\nobserved", "sets\npredicted"]
    return figure_table(heading, rows, width)


def _worst_lines(name: str, parts: Sequence[tuple[str, LossCounts]], width: int) -> list[Line]:
    worst = sorted(parts, key=lambda item: (item[1].loss or 0, item[1].never), reverse=True)
    rows: list[list[Cell]] = [
        [
            label,
            share_text(part.loss),
            f"{part.sets:,}",
            f"{part.by_repair:,}",
            alarm(f"{part.never:,}", part.never),
            format_share(part.late, part.sent),
        ]
        for label, part in worst[: frame.MOST_ROWS]
    ]
    return figure_table([name, "lost", "sets", "by repair", "never", "late"], rows, width)


def loss_lines(loss: Loss, width: int) -> list[Line]:
    said = [line for sentence in findings(loss) for line in wrapped(sentence, width)]
    lines = section("What the evidence supports", said, width)
    if not loss.total.sets:
        return lines
    slots = [(str(slot), part) for slot, part in loss.slots.items()] if loss.total.lost else []
    leaders = [(frame.leader_text(key, width), part) for key, part in loss.leaders.listed()]
    shapes = f"at {share_text(loss.declared.loss)} loss"
    if (count := len(loss.shapes())) > frame.MOST_ROWS:
        shapes += f", the commonest of {count:,} shapes"
    sections = (
        ("Sets recovered", _set_lines(loss, width), counted(loss.total.sets, "set")),
        ("Shreds", _shred_lines(loss, width), "late is after the k-th symbol"),
        ("Sets short of k without repair", _shape_lines(loss, width), shapes),
        (
            "Runs of lost shreds",
            _run_lines(loss, width),
            "longer than by chance" if loss.runs.clustered else "",
        ),
        ("Lost by position", _position_lines(loss, width), ""),
        ("Over time", _over_time_lines(loss, width), frame.period_note(loss.periods)),
        ("By slot", _worst_lines("slot", slots, width), frame.worst_note(len(slots), "slot")),
        (
            "By leader",
            _worst_lines("leader", leaders, width),
            frame.worst_note(len(leaders), "leader"),
        ),
    )
    return lines + [
        line for name, body, note in sections for line in section(name, body, width, note)
    ]

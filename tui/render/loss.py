"""The text of `fecscope loss`: what was lost, where and when, and the model's answers."""

from collections.abc import Sequence
from decimal import Decimal

from fecscope.core.analysis.loss.findings import findings
from fecscope.core.analysis.loss.measured import Loss, LossCounts
from fecscope.core.analysis.loss.model import Answer, WhatIf, format_chance
from fecscope.core.units import counted, format_share
from fecscope.core.wire.layout import MAX_SHARDS
from fecscope.tui.render import analysis_frame as frame
from fecscope.tui.render import plots
from fecscope.tui.render.analysis_frame import count_text, notes, section, share_text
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
        ("repair", [part.repair_share for part in parts], "warning"),
        ("never", [part.never_share for part in parts], "problem"),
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
            alarm(format_chance(shape.observed), shape.short),
            format_chance(shape.predicted),
            f"{shape.short:,}",
            f"{shape.predicted_sets:,.1f}",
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


_HEADING = ("k:m", "a set\nfails", "a block\nfails", "a block\nsurvives", "sets a\nblock")


def _cells(answer: Answer) -> list[str]:
    chances = (answer.of_set.failure, *answer.of_block)
    return [f"{answer.k}:{answer.m}", *map(format_chance, chances), f"{answer.sets:,}"]


def _needed(m: int | None) -> str:
    return "none" if m is None else str(m)


def _times(ratio: Decimal | None) -> str:
    if ratio is None:
        return "?"
    return f"×{float(ratio):#.3g}".rstrip(".") if 0.01 <= ratio < 999 else f"×{ratio:.2e}"


def what_if_lines(question: WhatIf, width: int) -> list[Line]:
    loss = format_chance(question.shred_loss)
    given = (
        f"At the measured loss of {loss}."
        if question.measured
        else f"With {format_chance(question.loss)} lost on each of "
        f"{counted(question.depth, 'hop')}, {loss} of shreds are lost."
    )
    given += f" A block has {counted(question.block_shreds, 'data shred')}."
    answers = question.answers()
    heading, rows = list(_HEADING), [_cells(answer) for answer in answers]
    closing = "Losses are taken as independent. In bursts, the same rate usually fails more."
    if question.target is not None:
        heading += ["m for\na set", "m for\na block"]
        for row, answer in zip(rows, answers, strict=True):
            row += [_needed(answer.m_for_set), _needed(answer.m_for_block)]
        target = format_chance(question.target)
        given += f" The m shown is the least that fails at most {target} of the time"
        given += f", within {MAX_SHARDS} shreds a set."
    unreal = [
        f"{each.k}:{each.m} cannot be one real set: GF(2^8) codes at most {MAX_SHARDS} shreds"
        for each in answers
        if each.k + each.m > MAX_SHARDS
    ]
    body = [*wrapped(given, width), *figure_table(heading, rows, width), *notes(unreal, width)]
    variable = [
        [*_cells(answer), f"{answer.m / answer.k:.2f}", _times(ratio)]
        for answer, ratio in question.variable_shapes()
    ]
    compared = figure_table(
        [*_HEADING, "coding\nper data", "set fails,\nto 32:32"], variable, width
    )
    return [
        *section("What if", body + wrapped(closing, width, "dim"), width),
        *section("The variable shapes against 32:32", compared, width),
    ]

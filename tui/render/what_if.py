"""The loss model's answers."""

from decimal import Decimal

from fecscope.core.analysis.loss.model import Answer, WhatIf, format_chance
from fecscope.core.units import counted
from fecscope.core.wire.layout import MAX_SHARDS
from fecscope.tui.render.analysis_frame import notes, section
from fecscope.tui.render.line import Line, wrapped
from fecscope.tui.render.table import figure_table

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

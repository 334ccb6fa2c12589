"""Measured loss and what-if answers as records. The field names are a contract."""

from decimal import Decimal

from fecscope.core.analysis.loss.findings import findings
from fecscope.core.analysis.loss.measured import Loss, LossCounts, RowLoss
from fecscope.core.analysis.loss.model import Answer, WhatIf, log10
from fecscope.core.export.record import Record
from fecscope.core.wire.keys import to_base58


def _shreds_record(losses: LossCounts) -> Record:
    return {
        "shreds": losses.sent,
        "in_time": losses.in_time,
        "late": losses.late,
        "repaired": losses.repaired,
        "never_arrived": losses.missing,
        "loss": losses.loss,
    }


def _losses_record(losses: LossCounts) -> Record:
    return {
        "sets": losses.sets,
        "sets_by_turbine": losses.by_turbine,
        "sets_by_repair": losses.by_repair,
        "sets_never": losses.never,
        **_shreds_record(losses),
    }


def _row_record(row: RowLoss) -> Record:
    positions = [{"shreds": sent, "lost": lost} for sent, lost in row.by_position()]
    return {**_shreds_record(row.shreds), "positions": positions}


def loss_record(loss: Loss) -> Record:
    runs = loss.runs
    return {
        **_losses_record(loss.total),
        "sets_absent": loss.absent,
        "sets_unknown": loss.unknown,
        "sets_undecodable": loss.undecodable,
        "sets_own": loss.own,
        "repair_useful": loss.useful_replies,
        "repair_surplus": loss.surplus_replies,
        "data": _row_record(loss.data),
        "coding": _row_record(loss.coding),
        "gap_shreds": loss.gaps.sent,
        "burstiness": loss.burstiness,
        "dispersion": loss.spread.dispersion,
        "mean_run": runs.mean,
        "mean_run_if_shuffled": runs.mean_if_shuffled,
        "runs": [
            {"length": length, "runs": count, "expected": runs.expected(length)}
            for length, count in sorted(runs.lengths.items())
        ],
        "shapes_loss": loss.declared.loss,
        "shapes": [{**shape._asdict(), "observed": shape.observed} for shape in loss.shapes()],
        "findings": findings(loss),
        "period_ns": loss.periods.length,
        "periods": [{"start_ns": at, **_losses_record(p)} for at, p in loss.periods.in_order()],
        "slots": [{"slot": slot, **_losses_record(p)} for slot, p in sorted(loss.slots.items())],
        "slots_dropped": loss.slots_dropped,
        "leaders": [
            {"leader": key and to_base58(key), **_losses_record(part)}
            for key, part in loss.leaders.listed()
        ],
    }


def _chance(name: str, chance: Decimal) -> Record:
    """The logarithm holds what is too small for a float."""
    return {name: float(chance), f"{name}_log10": log10(chance)}


def _answer_record(answer: Answer) -> Record:
    return {
        "k": answer.k,
        "m": answer.m,
        "sets_per_block": answer.sets,
        **_chance("set_failure", answer.of_set.failure),
        **_chance("block_failure", answer.of_block.failure),
        **_chance("block_success", answer.of_block.success),
        "m_for_set_target": answer.m_for_set,
        "m_for_block_target": answer.m_for_block,
    }


def what_if_record(question: WhatIf) -> Record:
    return {
        "hop_loss": question.loss,
        "measured": question.measured,
        "depth": question.depth,
        "shred_loss": float(question.shred_loss),
        "block_shreds": question.block_shreds,
        "target": question.target,
        "shapes": [_answer_record(answer) for answer in question.answers()],
        "variable_shapes": [
            {**_answer_record(answer), "against_fixed_log10": None if r is None else log10(r)}
            for answer, r in question.variable_shapes()
        ],
    }

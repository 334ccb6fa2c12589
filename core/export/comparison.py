"""A comparison as one record. The field names are a contract, and unknown is None."""

from collections.abc import Sequence
from typing import NamedTuple

from fecscope.core.analysis.comparison import Comparison, Difference, LeaderDifference, Side
from fecscope.core.analysis.resampling import Estimate
from fecscope.core.export.feeds import TURN_FIELD, time_fields
from fecscope.core.export.fields import LEADER_FIELD, SCHEMA_FIELD, Field
from fecscope.core.export.incidents import INCIDENT_FIELDS, incident_record
from fecscope.core.export.record import SCHEMA, Record
from fecscope.core.incidents.incident import SEVERITIES, Incident
from fecscope.core.turns import slots_of
from fecscope.core.wire.keys import to_base58

_SIDE = (
    Field("input", "text", "What was read.", True),
    Field("groups", "integer", "Its sets, as `deadline` counts them.", True),
    Field("never_recoverable", "integer", "Of those.", True),
    Field("lost_share", "number", "Symbols that only repair or nothing brought."),
    Field("never_share", "number", "Sets that never became recoverable."),
    Field("repair_share", "number", "Sets that reached k only through repair."),
    Field("margin_p50", "integer", "The median margin without repair."),
    Field("margin_p10", "integer", "What the worst tenth of the sets stay at or under."),
    Field("p50_ns", "integer", "The median wait, from a set's first symbol to its k-th."),
    Field("p90_ns", "integer", "Its tail."),
    Field("p99_ns", "integer", "Its tail."),
    Field("leader_turns", "integer", "The turns that its sets lie in.", True),
    Field("incidents", "records", "As `incidents` writes them.", True, parts=INCIDENT_FIELDS),
)
_DIFFERENCE = (
    Field("a", "number", "On A's side."),
    Field("b", "number", "On B's."),
    Field("low", "number", "The low end of the 99% interval of B less A."),
    Field("high", "number", "The high end."),
    Field(
        "result", "text", "For B. Null with too little data.", False, ("better", "same", "worse")
    ),
)
_LEADER = (
    LEADER_FIELD,
    TURN_FIELD,
    Field("groups", "integers", "Its sets on each side.", True),
    Field("differences", "named", "Its `lost_share` and `p50_ns`.", True, parts=_DIFFERENCE),
)
COMPARISON_FIELDS = (
    Field("summary", "text", "How B stands to A, in a sentence.", True),
    Field("a", "record", "The first input, or the time before --split.", True, parts=_SIDE),
    Field("b", "record", "The second, or the time after.", True, parts=_SIDE),
    Field("shared_sets", "integer", "Sets that count and are recoverable on both sides.", True),
    Field("b_later_p50_ns", "integer", "Over those, B's recoverable instant minus A's."),
    Field("b_later_p50_interval_ns", "integers", "Low and high end of its 99% interval."),
    Field(
        "differences",
        "named",
        "By the names of a side's figures. For two hosts, over the slots that both watched.",
        True,
        parts=_DIFFERENCE,
    ),
    Field("leaders", "records", "Up to --limit that differ most.", True, parts=_LEADER),
    Field(
        "one_turn_in",
        "integer",
        "1, unless the figures are estimated from a sample of a long input's turns.",
        True,
    ),
    SCHEMA_FIELD,
)


class Compared(NamedTuple):
    """What is known of a side beside its sets."""

    label: str
    incidents: Sequence[Incident]


def summary_of(comparison: Comparison, sides: Sequence[Compared]) -> str:
    """One bad spell is within chance to a test of turns, so it is named beside the figures."""
    a, b = (max((each.rank for each in side.incidents), default=0) for side in sides)
    if a == b:
        return comparison.sentence()
    side, severity = comparison.whole[a < b].name, SEVERITIES[max(a, b)]
    return f"{comparison.sentence().removesuffix('.')}; only {side} had a {severity} incident."


def _differences(differences: Sequence[Difference]) -> Record:
    return {
        each.key: {
            "a": each.a.value,
            "b": each.b.value,
            **dict(zip(("low", "high"), each.change.interval or (None, None), strict=True)),
            "result": each.result,
        }
        for each in differences
    }


def _side(side: Side, about: Compared, figures: dict[str, Estimate], scale: int) -> Record:
    return {
        "input": about.label,
        "groups": side.sets * scale,
        "never_recoverable": int(side.rows["never"].sum()) * scale,
        **{key: figure.value for key, figure in figures.items()},
        "leader_turns": side.turns * scale,
        "incidents": [incident_record(each) for each in about.incidents],
    }


def comparison_record(
    comparison: Comparison, sides: Sequence[Compared], leaders: Sequence[LeaderDifference]
) -> Record:
    (a, b), figures, scale = comparison.whole, comparison.figures, comparison.one_turn_in
    return {
        "summary": summary_of(comparison, sides),
        "a": _side(a, sides[0], {key: each.a for key, each in figures.items()}, scale),
        "b": _side(b, sides[1], {key: each.b for key, each in figures.items()}, scale),
        "shared_sets": comparison.shared_sets * scale,
        **time_fields("b_later_p50", comparison.b_later),
        "differences": _differences(list(comparison.differences.values())),
        "leaders": [
            {
                "leader": each.leader and to_base58(each.leader),
                "first_slot": None if each.turn is None else slots_of(each.turn).start,
                "groups": list(each.sets),
                "differences": _differences([each.loss, each.wait]),
            }
            for each in leaders
        ],
        "one_turn_in": scale,
        "schema": SCHEMA,
    }

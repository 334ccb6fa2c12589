"""The deadline analysis as a record. The field names are a contract, and unknown is None."""

from collections.abc import Sequence

from fecscope.core.analysis.deadline.curve import LogScale, Trade, Waits
from fecscope.core.analysis.deadline.waits import Deadlines, Measure
from fecscope.core.analysis.distribution import RELATIVE_ERROR
from fecscope.core.export.record import Record
from fecscope.core.wire.keys import to_base58

_CURVE_STEPS = 48


def _waits_record(waits: Waits, asked: Sequence[int]) -> Record:
    times = waits.times
    return {
        "groups": waits.total,
        "never_recoverable": waits.never,
        "unseen": waits.unseen,
        "samples": times.count,
        **{f"p{percent}_ns": times.percentile(percent) for percent in (50, 90, 99)},
        "max_ns": times.maximum,
        "relative_error": 0 if times.exact else RELATIVE_ERROR,
        "waits": [{"wait_ns": wait, "coverage": waits.coverage(wait)} for wait in asked],
    }


def _trade_record(trade: Trade) -> Record:
    return {
        "wait_ns": trade.wait,
        "covered": trade.covered,
        "given_up": trade.given_up,
        "recoverable_later": trade.later,
        "saved_on_all_data_mean_ns": trade.saved_on_all_data,
        "never_all_data": trade.never_all_data,
        "saved_on_last_symbol_mean_ns": trade.saved_on_last_symbol,
    }


def deadline_record(
    deadlines: Deadlines, measure: Measure, waits: Sequence[int], targets: Sequence[float]
) -> Record:
    """The chosen measure in full, and every measure in brief."""
    curve = deadlines.curves[measure]
    scale = LogScale(curve.times, _CURVE_STEPS)
    steps = zip(scale.edges, scale.histogram(curve.times), strict=True) if curve.times.count else ()
    return {
        **measure._asdict(),
        **_waits_record(curve, waits),
        "trades": [_trade_record(curve.trade(wait)) for wait in waits],
        "targets": [{"coverage": share, "wait_ns": curve.wait_for(share)} for share in targets],
        "best_coverage": curve.best_coverage,
        "curve": [
            {"wait_ns": edge, "groups": count, "coverage": curve.coverage(edge)}
            for edge, count in steps
        ],
        "measures": [
            {**each._asdict(), **_waits_record(other, waits)}
            for each, other in deadlines.curves.items()
        ],
        "period_ns": curve.periods.length,
        "periods": [
            {"start_ns": start, **_waits_record(part, waits)}
            for start, part in curve.periods.in_order()
        ],
        "leaders": [
            {"leader": key and to_base58(key), **_waits_record(part, waits)}
            for key, part in curve.leaders.listed()
        ],
    }

"""The fields that stand beside an analysis's rates. Their names are a contract."""

from fecscope.core.analysis.totals import Totals
from fecscope.core.engine.traffic import Traffic
from fecscope.core.export.record import SCHEMA, Record


def context_record(summary: Totals, traffic: Traffic) -> Record:
    """What was left out of the rates, and the loss that leaves no set to count."""
    return {
        "cut": summary.cut,
        "stray": summary.stray,
        "capture_suspect": summary.suspect,
        "too_short": traffic.too_short,
        "slot_ends_never_seen": summary.blind_spots.ends_never_seen,
        "parents_never_seen": summary.blind_spots.parents_never_seen,
        "longest_silence_ns": traffic.longest_silence,
        "schema": SCHEMA,
        "likely_whole": summary.likely_whole,
        "cut_by_cause": dict(summary.cuts),
        "stray_by_cause": dict(summary.strays),
    }

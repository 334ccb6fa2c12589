"""A set as the record that every export carries. The field names are a contract."""

from collections.abc import Sequence
from hashlib import sha256
from typing import Any

from fecscope.core import VERSION
from fecscope.core.analysis.feeds.rules import FeedFinder
from fecscope.core.track.fec_set import FecSet
from fecscope.core.wire.keys import key_text, to_base58
from fecscope.core.wire.shred import symbol_name
from fecscope.core.wire.signature_text import signature_texts

SCHEMA = 1

Record = dict[str, Any]

_POSITIONS = ("data_received", "coding_received", "data_missing", "duplicate_counts")


def record_of(
    fec_set: FecSet, *, payloads: bool = False, feeds: FeedFinder | None = None
) -> Record:
    """Unknown is None. `payloads` adds `data_sha256`, and needs `Settings.keep_data`."""
    signature = to_base58(fec_set.signature) if fec_set.signature else None
    return _record(fec_set, signature, payloads, feeds)


def records_of(
    fec_sets: Sequence[FecSet], *, payloads: bool = False, feeds: FeedFinder | None = None
) -> list[Record]:
    """As `record_of` for each, but faster for many."""
    signatures = signature_texts([each.signature for each in fec_sets]) if fec_sets else []
    return [_record(*each, payloads, feeds) for each in zip(fec_sets, signatures, strict=True)]


def _record(
    fec_set: FecSet, signature: str | None, payloads: bool, feeds: FeedFinder | None
) -> Record:
    counts, after, status = fec_set.tally, fec_set.since_first, fec_set.status
    decode_time = fec_set.decode_time
    given = fec_set.given_decode_time is not None
    record: Record = {
        "shred_version": fec_set.version,
        "slot": fec_set.slot,
        "fec_set_index": fec_set.fec_set_index,
        "family": fec_set.form.family,
        "proof_length": fec_set.form.proof_length,
        "first_coding_index": fec_set.first_coding_index,
        "merkle_root": fec_set.root.hex() if fec_set.root else None,
        "signature": signature,
        "k": fec_set.k,
        "m": fec_set.m,
        "k_source": fec_set.k_source,
        "gap_shreds": fec_set.gap_shreds,
        "data_received": counts.data,
        "coding_received": counts.coding,
        "data_missing": fec_set.data_missing,
        "data_late": list(counts.late),
        "data_rebuilt": fec_set.data_rebuilt,
        "received_data": len(counts.data),
        "received_coding": len(counts.coding),
        "missing_data": fec_set.missing_data,
        "total_independent": fec_set.total_independent,
        "margin": fec_set.margin,
        "margin_without_repair": fec_set.margin_without_repair,
        "status": status,
        "failure_reason": fec_set.decoding.failure if fec_set.decoding else None,
        "packets": counts.packets,
        "duplicates": counts.duplicates,
        "rejected": counts.rejected,
        "repair_packets": counts.repair_packets,
        "duplicate_counts": {symbol_name(s): n for s, n in sorted(counts.copies.items())},
        "conflicts": list(fec_set.conflicts),
        "conflict_proof": fec_set.conflict_proof,
        "stray": fec_set.stray,
        "cut": fec_set.cut,
        "capture_suspect": fec_set.capture_suspect,
        "integrity": fec_set.integrity,
        "signature_status": fec_set.signature_status,
        "first_arrival_ns": counts.first,
        "first_data_after_ns": after(counts.first_data),
        "recoverable_after_ns": after(counts.recoverable),
        "recovery_start_after_ns": after(fec_set.recovery_start),
        "recovered_after_ns": after(fec_set.recovered),
        "entry_ready_after_ns": after(fec_set.entry_ready),
        "all_data_after_ns": after(counts.all_data),
        "last_symbol_after_ns": after(counts.last_symbol),
        "late_by_ns": list(counts.late.values()),
        "decode_ns": decode_time,
        "decode_source": None if decode_time is None else "given" if given else "measured",
        "parser_version": VERSION,
        "schema": SCHEMA,
    }
    if fec_set.described:
        record.update(dict.fromkeys(("slot", "fec_set_index", "first_arrival_ns")))
    if fec_set.described == "counts":
        record.update(dict.fromkeys(_POSITIONS))
    if payloads:
        record["data_sha256"] = _data_sha256(fec_set)
    record["leader"] = key_text(fec_set.leader)
    record["deciding_feed"] = _deciding_feed(fec_set, feeds) if feeds and feeds.rules else None
    record["violations"] = list(fec_set.violations)
    record["cut_cause"] = fec_set.cut_cause
    record["stray_cause"] = fec_set.stray_cause
    record["likely_whole"] = fec_set.likely_whole
    return record


def _deciding_feed(fec_set: FecSet, feeds: FeedFinder) -> str | None:
    place = fec_set.deciding_arrival
    return None if place is None else feeds.name_of(fec_set.arrivals[place][2])


def _data_sha256(fec_set: FecSet) -> str | None:
    if fec_set.k is None or len(fec_set.data) < fec_set.k:
        return None
    return sha256(b"".join(fec_set.data[position] for position in range(fec_set.k))).hexdigest()

"""A group as the record that every export carries. The field names are a contract."""

from hashlib import sha256
from typing import Any

from fecscope.core import VERSION
from fecscope.core.track.group import Group
from fecscope.core.wire.keys import to_base58
from fecscope.core.wire.shred import symbol_name

SCHEMA = 1

Record = dict[str, Any]

_POSITIONS = ("data_received", "coding_received", "data_missing", "duplicate_counts")


def record_of(group: Group, *, payloads: bool = False) -> Record:
    """Unknown is None. `payloads` adds `data_sha256`, and needs `Settings.keep_data`."""
    counts, after, status = group.tally, group.since_first, group.status
    decode_time = group.decode_time
    given = group.given_decode_time is not None
    record = {
        "shred_version": group.version,
        "slot": group.slot,
        "fec_set_index": group.fec_set_index,
        "family": group.form.family,
        "proof_length": group.form.proof_length,
        "first_coding_index": group.first_coding_index,
        "merkle_root": group.root.hex() if group.root else None,
        "signature": to_base58(group.signature) if group.signature else None,
        "k": group.k,
        "m": group.m,
        "k_source": group.k_source,
        "gap_shreds": group.gap_shreds,
        "data_received": counts.data,
        "coding_received": counts.coding,
        "data_missing": group.data_missing,
        "data_late": list(counts.late),
        "data_rebuilt": group.data_rebuilt,
        "received_data": len(counts.data),
        "received_coding": len(counts.coding),
        "missing_data": group.missing_data,
        "total_independent": group.total_independent,
        "margin": group.margin,
        "margin_without_repair": group.margin_without_repair,
        "status": status,
        "failure_reason": group.decoding.failure if group.decoding else None,
        "packets": counts.packets,
        "duplicates": counts.duplicates,
        "rejected": counts.rejected,
        "repair_packets": counts.repair_packets,
        "duplicate_counts": {symbol_name(s): n for s, n in sorted(counts.copies.items())},
        "conflicts": list(group.conflicts),
        "conflict_proof": group.conflict_proof,
        "stray": group.stray,
        "cut": group.cut,
        "capture_suspect": group.capture_suspect,
        "integrity": group.integrity,
        "signature_status": group.signature_status,
        "first_arrival_ns": counts.first,
        "first_data_after_ns": after(counts.first_data),
        "recoverable_after_ns": after(counts.recoverable),
        "recovery_start_after_ns": after(group.recovery_start),
        "recovered_after_ns": after(group.recovered),
        "entry_ready_after_ns": after(group.entry_ready),
        "all_data_after_ns": after(counts.all_data),
        "last_symbol_after_ns": after(counts.last_symbol),
        "late_by_ns": list(counts.late.values()),
        "decode_ns": decode_time,
        "decode_source": None if decode_time is None else "given" if given else "measured",
        "parser_version": VERSION,
        "schema": SCHEMA,
    }
    if group.described:
        record.update(dict.fromkeys(("slot", "fec_set_index", "first_arrival_ns")))
    if group.described == "counts":
        record.update(dict.fromkeys(_POSITIONS))
    if payloads:
        record["data_sha256"] = _data_sha256(group)
    return record


def _data_sha256(group: Group) -> str | None:
    if group.k is None or len(group.data) < group.k:
        return None
    return sha256(b"".join(group.data[position] for position in range(group.k))).hexdigest()

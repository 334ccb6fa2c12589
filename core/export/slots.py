"""One record for each slot. Its field names are a contract."""

from fecscope.core.analysis.slots.summary import SlotSummary
from fecscope.core.export.record import SCHEMA, Record
from fecscope.core.wire.keys import to_base58


def slot_record(slot: SlotSummary) -> Record:
    inside = slot.contents
    return {
        "shred_version": slot.version,
        "slot": slot.slot,
        "parent_slot": slot.parent_slot,
        "last_index": slot.last_index,
        "complete": slot.complete,
        "state": slot.state.replace(" ", "_"),
        "fork": slot.fork,
        "leader": to_base58(slot.leader) if slot.leader else None,
        "own": slot.own,
        "own_slots_before": list(slot.own_slots),
        "signature_status": "ok" if slot.signed else "unchecked",
        "conflicts": list(slot.conflicts),
        "conflict_proof": slot.conflict_proof,
        "sets": slot.sets,
        "absent_sets": slot.absent_sets,
        "worst_margin": slot.margin_without_repair,
        "data_shreds": slot.data_shreds,
        "rebuilt_shreds": slot.rebuilt,
        "repaired_shreds": slot.repaired,
        "first_arrival_ns": slot.first_arrival,
        "complete_after_ns": slot.wait if slot.complete else None,
        "cut": slot.cut,
        "batches": inside and inside.batches,
        "entries": inside and inside.entries,
        "ticks": inside and inside.ticks,
        "transactions": inside and inside.transactions,
        "legacy_transactions": inside and inside.legacy,
        "v0_transactions": inside and inside.v0,
        "v1_transactions": inside and inside.v1,
        "votes": inside and inside.votes,
        "markers": inside and inside.markers,
        "undecoded_batches": inside and inside.undecoded_batches,
        "undecoded": inside and [batch._asdict() for batch in inside.undecoded],
        "schema": SCHEMA,
    }

"""One record for each slot. Its field names are a contract."""

from typing import get_args

from fecscope.core.analysis.slots.forks import ForkState
from fecscope.core.analysis.slots.summary import SlotState, SlotSummary
from fecscope.core.export.fields import LEADER_FIELD, SCHEMA_FIELD, VERSION_FIELD, Field
from fecscope.core.export.record import SCHEMA, Record
from fecscope.core.track.fec_set import CONFLICTS, VIOLATIONS
from fecscope.core.wire.entries import MARKER_KINDS
from fecscope.core.wire.keys import key_text

_STATES = [state.replace(" ", "_") for state in get_args(SlotState)]
_UNDECODED = (
    Field("first_index", "integer", "The batch's first data shred.", True),
    Field("last_index", "integer", "Its last.", True),
    Field("reason", "text", "What could not be read.", True),
)
SLOT_FIELDS = (
    VERSION_FIELD,
    Field("slot", "slot", "The slot.", True),
    Field("parent_slot", "slot", "What most shreds, or an update-parent, name as its parent."),
    Field("last_index", "integer", "The index of its last data shred."),
    Field("complete", "boolean", "Whether all its data is in hand, and it was not aborted.", True),
    Field("state", "text", "`recoverable` has enough symbols and was not decoded.", True, _STATES),
    Field("fork", "text", "What the root says of it.", True, get_args(ForkState)),
    LEADER_FIELD,
    Field("own", "boolean", "Whether `--identity` led it.", True),
    Field("own_slots_before", "integers", "The host's own slots just before it.", True),
    Field("signature_status", "text", "`ok` if every set verifies.", True, ("ok", "unchecked")),
    Field("conflicts", "texts", "The kinds of conflict among its sets.", True, CONFLICTS),
    Field("conflict_proof", "text", "Whether both sides verify.", False, ("suspected", "proven")),
    Field("sets", "integer", "The sets seen, with one version of each.", True),
    Field("absent_sets", "integer", "The sets that would fill its gaps.", True),
    Field("worst_margin", "integer", "The least `margin_without_repair` of its sets."),
    Field("data_shreds", "integer", "Data shreds received or rebuilt.", True),
    Field("rebuilt_shreds", "integer", "Of those, the rebuilt.", True),
    Field("repaired_shreds", "integer", "Of those, the ones that only repair brought.", True),
    Field("first_arrival_ns", "integer", "Its first symbol, since the epoch."),
    Field("complete_after_ns", "integer", "From then until all its data was in hand."),
    Field("cut", "boolean", "Whether one of its sets is cut.", True),
    Field("batches", "integer", "Whole batches whose start is certain. Counts cover only these."),
    Field("entries", "integer", "Entries, ticks included."),
    Field("ticks", "integer", "Entries without transactions."),
    Field("transactions", "integer", "Transactions, votes included."),
    Field("legacy_transactions", "integer", "Those in the legacy format."),
    Field("v0_transactions", "integer", "Those in format 0."),
    Field("v1_transactions", "integer", "Those in format 1."),
    Field("votes", "integer", "Vote transactions. Alpenglow blocks have none."),
    Field("markers", "texts", "Its Alpenglow markers, in order.", False, MARKER_KINDS),
    Field("undecoded_batches", "integer", "Batches that could not be read to their end."),
    Field("undecoded", "records", "The first 64 of those.", parts=_UNDECODED),
    SCHEMA_FIELD,
    Field("lost_share", "number", "The share of symbols that only repair or nothing brought."),
    Field("violations", "texts", "The rules that its sets break.", True, VIOLATIONS),
    Field("parent_updated", "boolean", "Whether an update-parent replaced its parent.", True),
    Field("voided_transactions", "integer", "Those before an update-parent, in no other count."),
    Field("marker_faults", "texts", "The rules that its markers break.", True),
    Field("footer_time_ns", "integer", "The footer's time. It is clamped, and no send time."),
    Field("user_agent", "text", "What the footer calls the leader's software."),
)


def slot_record(slot: SlotSummary) -> Record:
    inside = slot.contents
    footer = inside and inside.footer
    return {
        "shred_version": slot.version,
        "slot": slot.slot,
        "parent_slot": slot.parent_slot,
        "last_index": slot.last_index,
        "complete": slot.complete,
        "state": slot.state.replace(" ", "_"),
        "fork": slot.fork,
        "leader": key_text(slot.leader),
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
        "lost_share": slot.lost_share,
        "violations": list(slot.violations),
        "parent_updated": slot.parent_updated,
        "voided_transactions": inside and inside.voided.transactions,
        "marker_faults": list(slot.marker_faults),
        "footer_time_ns": footer.producer_time if footer else None,
        "user_agent": footer.user_agent if footer else None,
    }

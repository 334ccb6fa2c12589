"""What describes an exported field, and the fields of sets and their packets.

CSV, Parquet and the JSON Schema all follow from these. New fields go last.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple, get_args

from fecscope.core.track.fec_set import CONFLICTS, STATUSES, VIOLATIONS, CutCause, StrayCause
from fecscope.core.wire.layout import FAMILIES

# `slot` is a whole unsigned 64-bit number; every other integer fits a signed one. `records`
# is a list of objects, and `named` an object of them, each with the field's `parts`.
Type = Literal[
    "integer", "slot", "number", "boolean", "text",
    "integers", "texts", "counts", "record", "records", "named",
]  # fmt: skip

_CHECKS = ("ok", "failed", "unchecked")
_TYPES = ("data", "coding")


class Field(NamedTuple):
    """A field is null where it is unknown, unless it is `certain`."""

    name: str
    type: Type
    meaning: str
    certain: bool = False
    choices: Sequence[str] = ()
    parts: Sequence["Field"] = ()


VERSION_FIELD = Field("shred_version", "integer", "The cluster's shred version.")
SCHEMA_FIELD = Field("schema", "integer", "The version of these fields: 1.", True)
LEADER_FIELD = Field("leader", "text", "The slot's leader, in base58.")
_SLOT = Field("slot", "slot", "The slot. Null for a typed description.")
_SET_INDEX = Field("fec_set_index", "integer", "The index of the set's first data shred.")
_ROOT = Field("merkle_root", "text", "The Merkle root, in hex. Legacy sets have none.")
_SIGNATURE = Field("signature", "text", "The leader's signature, in base58.")
_TYPE = Field("type", "text", "The shred's row.", True, _TYPES)
_TIME = Field("timestamp_ns", "integer", "When the packet arrived, since the epoch.")
_REPAIR = Field("repair", "boolean", "Whether the packet is a repair reply.", True)
_SIGNATURE_STATUS = Field(
    "signature_status", "text", "Whether the leader's key verifies it.", True, _CHECKS
)
_PATH = (
    Field("source", "text", "The sender's address."),
    Field("source_port", "integer", "The sender's port."),
    Field("destination", "text", "The address that it was sent to."),
    Field("port", "integer", "The port that it was sent to."),
    Field("interface", "text", "The interface that it was captured on."),
    Field("file", "text", "The input that it was read from."),
)

PAYLOAD_FIELD = Field(
    "data_sha256", "text", "With `--payloads`: the SHA-256 of its k data payloads, joined."
)
SET_FIELDS_WITH_PAYLOAD = (
    VERSION_FIELD,
    _SLOT,
    _SET_INDEX,
    Field("family", "text", "The variant's family.", False, FAMILIES),
    Field("proof_length", "integer", "The entries in each shred's Merkle proof."),
    Field("first_coding_index", "integer", "The index of the set's first coding shred."),
    _ROOT,
    _SIGNATURE,
    Field("k", "integer", "The set's data shreds, and so the symbols that it needs."),
    Field("m", "integer", "The set's coding shreds."),
    Field("k_source", "text", "How k is known.", False, ("declared", "inferred", "given")),
    Field("gap_shreds", "integer", "In an `absent` row, the data shreds of the gap."),
    Field("data_received", "integers", "The data positions that arrived."),
    Field("coding_received", "integers", "The coding positions that arrived."),
    Field("data_missing", "integers", "The data positions that never arrived."),
    Field("data_late", "integers", "The data positions that came after the k-th symbol.", True),
    Field("data_rebuilt", "integers", "The missing positions that were really rebuilt.", True),
    Field("received_data", "integer", "Distinct valid data shreds.", True),
    Field("received_coding", "integer", "Distinct valid coding shreds.", True),
    Field("missing_data", "integer", "k minus `received_data`."),
    Field("total_independent", "integer", "`received_data` plus `received_coding`.", True),
    Field("margin", "integer", "`received_coding` minus `missing_data`. Below 0 it is short."),
    Field("margin_without_repair", "integer", "The margin without what only repair brought."),
    Field("status", "text", "The verdict.", True, STATUSES),
    Field("failure_reason", "text", "Why a `failed` set could not be rebuilt."),
    Field("packets", "integer", "Symbols, duplicates and rejected packets together.", True),
    Field("duplicates", "integer", "Further copies of symbols.", True),
    Field("rejected", "integer", "Packets that claim the set and contradict it.", True),
    Field("repair_packets", "integer", "Repair replies, duplicates included.", True),
    Field("duplicate_counts", "counts", "The further copies of each symbol, as `d3` or `c7`."),
    Field("conflicts", "texts", "The kinds of conflict that it is in.", True, CONFLICTS),
    Field("conflict_proof", "text", "Whether both sides verify.", False, ("suspected", "proven")),
    Field("stray", "boolean", "Whether anyone could have sent it. It enters no rate.", True),
    Field("cut", "boolean", "Whether it has a `cut_cause`. It enters no rate.", True),
    Field("capture_suspect", "boolean", "Whether the capture dropped or lagged meanwhile.", True),
    Field("integrity", "text", "Whether its shreds agree on one root.", True, _CHECKS),
    _SIGNATURE_STATUS,
    Field("first_arrival_ns", "integer", "Its first symbol, since the epoch."),
    Field("first_data_after_ns", "integer", "From the first symbol to the first data symbol."),
    Field("recoverable_after_ns", "integer", "To the k-th distinct symbol: the wait."),
    Field("recovery_start_after_ns", "integer", "The same, if data was missing then."),
    Field("recovered_after_ns", "integer", "To the start of recovery, plus `decode_ns`."),
    Field("entry_ready_after_ns", "integer", "To when its first entry batch was whole."),
    Field("all_data_after_ns", "integer", "To the last data shred, if all of them arrived."),
    Field("last_symbol_after_ns", "integer", "To its last new symbol."),
    Field("late_by_ns", "integers", "How long after the k-th each of `data_late` came.", True),
    Field("decode_ns", "integer", "The time to decode it."),
    Field("decode_source", "text", "Whose figure that is.", False, ("given", "measured")),
    Field("parser_version", "text", "The version of fecscope.", True),
    SCHEMA_FIELD,
    PAYLOAD_FIELD,
    LEADER_FIELD,
    Field("deciding_feed", "text", "With `--feed`: the feed of its k-th symbol."),
    Field("violations", "texts", "The rules for which validators refuse it.", True, VIOLATIONS),
    Field(
        "cut_cause",
        "text",
        "It began at the capture's edge, was sent long before it came, or met a clock step.",
        choices=get_args(CutCause),
    ),
    Field("stray_cause", "text", "Why it is stray.", choices=get_args(StrayCause)),
    Field("likely_whole", "boolean", "k is unknown, but it looks whole. It enters no rate.", True),
)
SET_FIELDS = tuple(field for field in SET_FIELDS_WITH_PAYLOAD if field is not PAYLOAD_FIELD)

ARRIVAL_FIELDS = (
    _TIME,
    VERSION_FIELD,
    _SLOT,
    _SET_INDEX,
    _ROOT,
    _SIGNATURE,
    _TYPE,
    Field("position", "integer", "The shred's place in its row, from 0."),
    Field("index", "integer", "The shred's index in the slot."),
    Field("outcome", "text", "What it was to the set.", True, ("symbol", "duplicate", "rejected")),
    Field("packets", "integer", "1; in a flood, how many untimed copies the row stands for.", True),
    Field("after_ns", "integer", "From the set's first symbol to this packet."),
    Field("total_independent", "integer", "The set's distinct symbols, after this packet.", True),
    Field("deciding", "boolean", "Whether it was the k-th symbol.", True),
    Field("late", "boolean", "Whether it was a data symbol that came after the k-th.", True),
    _REPAIR,
    *_PATH,
)

HEADER_FIELDS = (
    _TIME,
    _SLOT._replace(meaning="The slot.", certain=True),
    Field("index", "integer", "The shred's index in the slot.", True),
    _SET_INDEX._replace(certain=True),
    _TYPE,
    Field("variant", "text", "The variant byte, as `0x96`."),
    VERSION_FIELD._replace(name="version"),
    Field("num_data_shreds", "integer", "In a coding shred: k."),
    Field("num_coding_shreds", "integer", "In a coding shred: m."),
    Field("position", "integer", "In a coding shred: its place in the coding row."),
    Field("flags", "integer", "In a data shred: 64 ends a batch, and 192 the slot."),
    Field("parent_offset", "integer", "In a data shred: the slot minus its parent."),
    Field("size", "integer", "In a data shred: the bytes of its header and data."),
    _REPAIR,
    _SIGNATURE,
    _ROOT._replace(meaning="The root that this shred's proof leads to, in hex."),
    _SIGNATURE_STATUS,
    Field("integrity", "text", "`failed` for a legacy shred's second payload.", True, _CHECKS),
    *_PATH,
)

"""One record for each transaction, or for each entry batch. The field names are a contract."""

from base64 import b64encode

from fecscope.core.analysis.feeds.rules import FeedFinder
from fecscope.core.analysis.slots.block import EntryBatch
from fecscope.core.analysis.transactions import Transaction, in_hand_so_far
from fecscope.core.export.fields import SCHEMA_FIELD, VERSION_FIELD, Field
from fecscope.core.export.record import SCHEMA, Record
from fecscope.core.wire.entries import VERSIONS
from fecscope.core.wire.keys import to_base58

_SLOT = Field("slot", "slot", "The slot.", True)
_READY = Field("ready_ns", "integer", "When the whole batch was in hand, since the epoch.")

TRANSACTION_FIELDS = (
    Field("signature", "text", "Its first signature, in base58.", True),
    _SLOT,
    Field("vote", "boolean", "Whether it is a simple vote.", True),
    Field("version", "text", "Its format.", True, VERSIONS),
    Field("first_index", "integer", "The data shred that holds its first byte.", True),
    Field("last_index", "integer", "The one that holds its last.", True),
    _READY,
    Field("earliest_ns", "integer", "When the batch was in hand through `last_index`."),
    Field("feed", "text", "With `--feed`: the feed of the packet that decided `earliest_ns`."),
    VERSION_FIELD,
    SCHEMA_FIELD,
)
BATCH_FIELDS = (
    _SLOT,
    Field("first_index", "integer", "Its first data shred.", True),
    Field("last_index", "integer", "Its last.", True),
    _READY,
    Field("data", "text", "Its bytes, in base64.", True),
    VERSION_FIELD,
    SCHEMA_FIELD,
)


def transaction_record(transaction: Transaction, feeds: FeedFinder) -> Record:
    decided = transaction.decided
    return {
        "signature": to_base58(transaction.signature),
        "slot": transaction.slot,
        "vote": transaction.vote,
        "version": transaction.version,
        "first_index": transaction.first_index,
        "last_index": transaction.last_index,
        "ready_ns": transaction.ready,
        "earliest_ns": transaction.earliest,
        "feed": feeds.name_of(decided.path) if decided and feeds.rules else None,
        "shred_version": transaction.shred_version,
        "schema": SCHEMA,
    }


def batch_record(batch: EntryBatch) -> Record:
    fec_set, last = batch.pieces[0].fec_set, in_hand_so_far(batch)[-1]
    return {
        "slot": fec_set.slot,
        "first_index": batch.first_index,
        "last_index": batch.last_index,
        "ready_ns": last.time if last else None,
        "data": b64encode(batch.data).decode(),
        "shred_version": fec_set.version,
        "schema": SCHEMA,
    }

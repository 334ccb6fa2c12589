"""Picks, for each kind of conflict, the two shreds that show it."""

from fecscope.core.track.fec_set import Conflict
from fecscope.core.track.outline import Outline
from fecscope.core.track.witness import Witness
from fecscope.core.wire.layout import DATA_HEADER, LAYOUT_OF_VARIANT, SIGNATURE_BYTES
from fecscope.core.wire.shred import Check

Pair = tuple[Witness, Witness]


def witnesses(kind: Conflict, ours: Outline, theirs: Outline) -> Pair:
    return _witness(ours, _shred(kind, ours, theirs)), _witness(theirs, _shred(kind, theirs, ours))


def payload_witnesses(outline: Outline, pair: tuple[bytes | None, bytes], status: Check) -> Pair:
    """Two legacy payloads for one symbol: one set, and a signature for each."""
    first, second = (
        _witness(outline, shred)._replace(
            signature=shred and shred[:SIGNATURE_BYTES], signature_status=status
        )
        for shred in pair
    )
    return first, second


def _shred(kind: Conflict, side: Outline, other: Outline) -> bytes | None:
    """A coding shred states its set's extent; only data names a parent or ends a slot."""
    coding, highest, ending = side.samples.coding, side.samples.highest, side.samples.ending
    if kind == "last_index":
        end = other.last_index
        if end is None or (side.last_index is not None and side.last_index <= end):
            return ending
        is_past = highest and DATA_HEADER.unpack_from(highest, SIGNATURE_BYTES)[2] > end
        return highest if is_past else ending or coding
    if side.slot != other.slot:
        return (ending if side.slot < other.slot else highest) or coding
    return coding or highest


def _witness(outline: Outline, shred: bytes | None) -> Witness:
    k, m, first_coding_index = outline.shape
    return Witness(
        slot=outline.slot,
        fec_set_index=outline.start,
        family=outline.family,
        k=k,
        m=m,
        first_coding_index=first_coding_index,
        symbols=outline.symbols,
        highest_index=outline.highest_index,
        last_index=outline.last_index,
        parent_slot=outline.parent_slot,
        root=outline.root,
        chained_root=outline.chained_root,
        signature=outline.signature,
        signature_status=outline.signature_status,
        leader=outline.leader,
        first=outline.first,
        path=outline.path,
        # Without the nonce of a repair reply.
        shred=shred and shred[: LAYOUT_OF_VARIANT[shred[SIGNATURE_BYTES]].length],
    )

"""What a slot needs to know of one set: a tenth of the set's size, and no arrivals."""

from typing import NamedTuple

from fecscope.core.track.fec_set import Conflict, FecSet, Status
from fecscope.core.track.settings import SOLID_SYMBOLS


class SetBrief(NamedTuple):
    """`in_hand` has a bit for each data position that was received or rebuilt."""

    version: int | None
    slot: int
    start: int
    k: int | None
    m: int | None
    status: Status
    weight: int
    symbols: int
    margin: int | None
    margin_without_repair: int | None
    in_hand: int
    rebuilt: int
    repaired: int
    rejected: bool
    first: int | None
    wait: int | None
    # When its data was in hand, by decoding or by its last data shred, whichever came first.
    ready: int | None
    root: bytes | None
    chained_root: bytes | None
    parent_slot: int | None
    last_index: int | None
    leader: bytes | None
    own: bool
    own_slots: tuple[int, ...]
    signed: bool
    conflicts: tuple[Conflict, ...]
    conflict_proof: str | None
    cut: bool
    batch_ends: tuple[int, ...]
    data: dict[int, bytes] | None

    @property
    def solid(self) -> bool:
        return self.symbols >= SOLID_SYMBOLS or self.signed


def brief_of(fec_set: FecSet, *, with_data: bool = False) -> SetBrief:
    counts, status = fec_set.tally, fec_set.status
    if status in ("complete", "recovered"):
        in_hand = (1 << (fec_set.k or 0)) - 1
    else:
        in_hand = sum(map((1).__lshift__, counts.data))
    ready = counts.all_data
    if fec_set.recovery_start is not None and status != "failed":
        decoded = fec_set.recovery_start + (fec_set.given_decode_time or 0)
        ready = decoded if ready is None else min(decoded, ready)
    return SetBrief(
        version=fec_set.version,
        slot=fec_set.slot,
        start=fec_set.fec_set_index,
        k=fec_set.k,
        m=fec_set.m,
        status=status,
        weight=fec_set.weight,
        symbols=len(counts.symbols),
        margin=fec_set.margin,
        margin_without_repair=fec_set.margin_without_repair,
        in_hand=in_hand,
        rebuilt=in_hand.bit_count() - len(counts.data),
        repaired=len(counts.repair_only.intersection(counts.data)),
        rejected=bool(counts.rejections),
        first=counts.first,
        wait=fec_set.wait,
        ready=ready,
        root=fec_set.root,
        chained_root=fec_set.chained_root,
        parent_slot=fec_set.parent_slot,
        last_index=fec_set.last_index,
        leader=fec_set.leader,
        own=fec_set.own,
        own_slots=fec_set.own_slots,
        signed=fec_set.signature_status == "ok",
        conflicts=fec_set.conflicts,
        conflict_proof=fec_set.conflict_proof,
        cut=fec_set.cut,
        batch_ends=fec_set.batch_ends if with_data else (),
        data=fec_set.data if with_data else None,
    )

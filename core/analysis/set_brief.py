"""What a slot needs to know of one group: a tenth of the group's size, and no arrivals."""

from typing import NamedTuple

from fecscope.core.track.group import Conflict, Group, Status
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


def brief_of(group: Group, *, with_data: bool = False) -> SetBrief:
    counts, status = group.tally, group.status
    if status in ("complete", "recovered"):
        in_hand = (1 << (group.k or 0)) - 1
    else:
        in_hand = sum(map((1).__lshift__, counts.data))
    ready = counts.all_data
    if group.recovery_start is not None and status != "failed":
        decoded = group.recovery_start + (group.given_decode_time or 0)
        ready = decoded if ready is None else min(decoded, ready)
    return SetBrief(
        version=group.version,
        slot=group.slot,
        start=group.fec_set_index,
        k=group.k,
        m=group.m,
        status=status,
        weight=group.weight,
        symbols=len(counts.symbols),
        margin=group.margin,
        margin_without_repair=group.margin_without_repair,
        in_hand=in_hand,
        rebuilt=in_hand.bit_count() - len(counts.data),
        repaired=len(counts.repair_only.intersection(counts.data)),
        rejected=bool(counts.rejections),
        first=counts.first,
        wait=group.wait,
        ready=ready,
        root=group.root,
        chained_root=group.chained_root,
        parent_slot=group.parent_slot,
        last_index=group.last_index,
        leader=group.leader,
        own=group.own,
        own_slots=group.own_slots,
        signed=group.signature_status == "ok",
        conflicts=group.conflicts,
        conflict_proof=group.conflict_proof,
        cut=group.cut,
        batch_ends=group.batch_ends if with_data else (),
        data=group.data if with_data else None,
    )

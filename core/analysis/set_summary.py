"""A set without its arrivals and bytes: what lists, slots and incident rules read of it."""

from bisect import bisect_left
from typing import Literal, NamedTuple

from fecscope.core.track.fec_set import (
    NEVER_RECOVERED,
    Conflict,
    CutCause,
    FecSet,
    SetId,
    Status,
    Violation,
    needed_repair,
)
from fecscope.core.track.settings import ARRIVING, SOLID_SYMBOLS, Settings
from fecscope.core.wire.entries import ABORT
from fecscope.core.wire.layout import MAX_SHARDS, Family
from fecscope.core.wire.shred import CODING, Check

SlotKey = tuple[int | None, int]  # shred version and slot
ShredType = Literal["data", "coding"]

# One letter for each cell of a set's grid, so that a row is a short string.
RECEIVED, LATE, REBUILT, MISSING, REJECTED, BY_REPAIR = "r", "l", "b", "m", "x", "p"

DEFAULT_SLOW = Settings().slow


class SetSummary(NamedTuple):
    """A field that `FecSet` has too means the same here."""

    id: SetId
    version: int | None
    slot: int
    fec_set_index: int
    family: Family | None
    k: int | None
    m: int | None
    status: Status
    gap_shreds: int | None
    weight: int

    total_independent: int
    margin: int | None
    margin_without_repair: int | None
    # The symbols with a copy that was no repair reply.
    turbine_data: int
    turbine_coding: int
    # Data shreds that only repair brought, and those that never came and were rebuilt.
    repaired: int
    rebuilt: int
    duplicates: int
    # A bit for each data position that was received or rebuilt.
    in_hand: int
    data_cells: str
    coding_cells: str

    opened: int | None
    last_packet: int | None
    first_arrival: int | None
    wait: int | None
    # When its data was in hand, by decoding or by its last data shred, whichever came first.
    ready: int | None

    root: bytes | None
    chained_root: bytes | None
    parent_slot: int | None
    last_index: int | None
    # Its first entry bytes, if they are no batch of entries, and the last index that ends a batch.
    opening: bytes | None
    batch_end: int | None
    leader: bytes | None
    own: bool
    own_slots: tuple[int, ...]

    problems: tuple[str, ...]
    conflicts: tuple[Conflict, ...]
    conflict_proof: str | None
    signature_status: Check
    stray: bool
    cut: bool
    at_seam: bool
    capture_suspect: bool
    described: bool
    counts: bool
    violations: tuple[Violation, ...]
    cut_cause: CutCause | None
    weak: bool
    likely_whole: bool

    @property
    def slot_key(self) -> SlotKey:
        return self.version, self.slot

    @property
    def signed(self) -> bool:
        return self.signature_status == "ok"

    @property
    def solid(self) -> bool:
        return self.total_independent >= SOLID_SYMBOLS or self.signed

    @property
    def never_recovered(self) -> bool:
        return self.status in NEVER_RECOVERED

    @property
    def needed_repair(self) -> bool:
        return needed_repair(self.margin, self.margin_without_repair)

    @property
    def is_thin(self) -> bool:
        """Whether it has under a seventh of m to spare without repair."""
        return bool(self.m) and 7 * (self.margin_without_repair or 0) < (self.m or 0)

    @property
    def needs(self) -> int:
        """How many symbols it lacks to be recoverable."""
        return max(0, -(self.margin or 0))

    @property
    def symbols_sent(self) -> int:
        """In the rows whose length is known: a gap's data too, but not its coding."""
        return self.gap_shreds or (self.k or 0) + (self.m or 0)

    @property
    def symbols_lost(self) -> int:
        """Of `symbols_sent`, those that only repair or nothing brought."""
        came = (self.turbine_data if self.k else 0) + (self.turbine_coding if self.m else 0)
        return self.symbols_sent - came

    def is_arriving(self, now: int | None) -> bool:
        """Whether it is too young to be blamed for what it lacks. None is the input's end."""
        if now is None or self.opened is None:
            return False
        return self.status in ("absent", "unknown", "short") and now - self.opened < ARRIVING

    def is_problem(self, now: int | None) -> bool:
        return bool(self.problems) and self.counts and not self.is_arriving(now)


def summarize_set(fec_set: FecSet, slow: int = DEFAULT_SLOW, *, cells: bool = True) -> SetSummary:
    """A wait above `slow` is among its problems. The `cells` take a third of the time."""
    tally, status = fec_set.tally, fec_set.status
    if status in ("complete", "recovered"):
        in_hand = (1 << (fec_set.k or 0)) - 1
    else:
        in_hand = sum(map((1).__lshift__, tally.data))
    ready = tally.all_data
    if fec_set.recovery_start is not None and status != "failed":
        decoded = fec_set.recovery_start + (fec_set.given_decode_time or 0)
        ready = decoded if ready is None else min(decoded, ready)
    repaired = sum(symbol < CODING for symbol in tally.repair_only)
    opening = fec_set.opening or b""
    return SetSummary(
        id=fec_set.id,
        version=fec_set.version,
        slot=fec_set.slot,
        fec_set_index=fec_set.fec_set_index,
        family=fec_set.form.family,
        k=fec_set.k,
        m=fec_set.m,
        status=status,
        gap_shreds=fec_set.gap_shreds,
        weight=fec_set.weight,
        total_independent=len(tally.symbols),
        margin=fec_set.margin,
        margin_without_repair=fec_set.margin_without_repair,
        turbine_data=len(tally.data) - repaired,
        turbine_coding=len(tally.coding) - len(tally.repair_only) + repaired,
        repaired=repaired,
        rebuilt=in_hand.bit_count() - len(tally.data),
        duplicates=tally.duplicates,
        in_hand=in_hand,
        data_cells=row_cells(fec_set, "data") if cells else "",
        coding_cells=row_cells(fec_set, "coding") if cells else "",
        opened=fec_set.opened,
        last_packet=fec_set.last_packet,
        first_arrival=tally.first,
        wait=fec_set.wait,
        ready=ready,
        root=fec_set.root,
        chained_root=fec_set.chained_root,
        parent_slot=fec_set.parent_slot,
        last_index=fec_set.last_index,
        opening=opening if opening.startswith(ABORT) else None,
        batch_end=fec_set.fec_set_index + max(fec_set.batch_ends) if fec_set.batch_ends else None,
        leader=fec_set.leader,
        own=fec_set.own,
        own_slots=fec_set.own_slots,
        problems=fec_set.problems(slow),
        conflicts=fec_set.conflicts,
        conflict_proof=fec_set.conflict_proof,
        signature_status=fec_set.signature_status,
        stray=fec_set.stray,
        cut=fec_set.cut,
        at_seam=fec_set.at_seam,
        capture_suspect=fec_set.capture_suspect,
        described=fec_set.described is not None,
        counts=fec_set.counts,
        violations=fec_set.violations,
        cut_cause=fec_set.cut_cause,
        weak=fec_set.weak,
        likely_whole=fec_set.likely_whole,
    )


def row_cells(fec_set: FecSet, row: ShredType) -> str:
    """A row of unknown length ends at its highest position seen.

    A rejected packet shows only where no good copy came; a cell that was then rebuilt shows it too.
    """
    counts = fec_set.tally
    base, length, got = (
        (0, fec_set.k, counts.data) if row == "data" else (CODING, fec_set.m, counts.coding)
    )
    if length is None:
        length = min(MAX_SHARDS, got[-1] + 1) if got else 0
    rebuilt = row == "data" and fec_set.status == "recovered"
    cells = [REBUILT if rebuilt else MISSING] * length
    for symbol in counts.rejections:
        if 0 <= symbol - base < length:
            cells[symbol - base] = REJECTED
    for position in got[: bisect_left(got, length)]:
        cells[position] = RECEIVED
    for position in counts.late if row == "data" else ():
        if position < length:
            cells[position] = LATE
    for symbol in counts.repair_only:
        if 0 <= symbol - base < length:
            cells[symbol - base] = BY_REPAIR
    return "".join(cells)

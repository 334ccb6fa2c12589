"""The few facts of a set that its neighbours in the slot need, kept after it closes."""

from msgspec import Struct

from fecscope.core.packets import NO_PATH, Path
from fecscope.core.track.arrivals import INVALID, Arrivals
from fecscope.core.track.fec_set import FecSet, Violation
from fecscope.core.track.settings import SOLID_SYMBOLS, WEAK_SYMBOLS
from fecscope.core.track.tally import Tally, tally
from fecscope.core.track.witness import Samples
from fecscope.core.wire.layout import ENDS_SLOT, Family
from fecscope.core.wire.shred import Check

# When some data shreds were all in hand, and when without repair. None is never, or unknown.
InHand = tuple[int | None, int | None]
# By data position in hand, received or rebuilt: its flags that end a batch or the slot, if known.
Flags = dict[int, int | None]


class Reach(Struct):
    """A run of data shreds from one edge of a set, up to a batch boundary or to the other edge."""

    in_hand: int
    at_boundary: bool


class Reaches(Struct):
    """None where a shred of the run, its flags or its time is not known."""

    head: Reach | None
    tail: Reach | None


class Outline(Struct, eq=False):
    """`end` is past the set's last data index if k is declared, else past the highest received."""

    serial: int
    start: int
    end: int
    declared: bool
    symbols: int
    family: Family | None
    signature: bytes | None
    root: bytes | None
    chained_root: bytes | None
    signature_status: Check
    parent_slot: int | None
    highest_index: int | None
    last_index: int | None
    reaches: Reaches
    reaches_without_repair: Reaches
    # Past its highest coding position.
    coding_width: int
    # Those that it shows by itself.
    violations: tuple[Violation, ...]
    # The rest is only for showing a conflict.
    slot: int
    shape: tuple[int | None, int | None, int | None]
    leader: bytes | None
    first: int | None
    path: Path
    samples: Samples
    # Once it has closed: its first batch's part in the sets before it, if all of that was known.
    behind: InHand | None = None

    @property
    def solid(self) -> bool:
        return self.symbols >= SOLID_SYMBOLS or self.signature_status == "ok"

    @property
    def weak(self) -> bool:
        return self.symbols <= WEAK_SYMBOLS and self.signature_status != "ok"

    @property
    def is_usual(self) -> bool:
        """Whether its own slot is all that it takes to finalize it."""
        return self.declared and not (self.weak or self.violations)


def _reaches(fec_set: FecSet, counts: Tally, flags: Flags, length: int) -> Reaches:
    decoded = None
    if counts.needed_decoding and counts.recoverable is not None and fec_set.status != "failed":
        decoded = counts.recoverable + (fec_set.given_decode_time or 0)

    ends = fec_set.batch_ends
    head = _reach(range(ends[0] + 1 if ends else length), counts, flags, decoded, bool(ends))
    if not ends:
        return Reaches(head, head)
    if decoded is None and counts.symbols.get(ends[-1]) is None:
        return Reaches(head, None)
    return Reaches(head, _reach(range(ends[-1] + 1, length), counts, flags, decoded, True))


def _reach(
    positions: range, counts: Tally, flags: Flags, decoded: int | None, at_boundary: bool
) -> Reach | None:
    """A shred is in hand when it comes or when the set is `decoded`, whichever is first."""
    latest, times = 0, counts.symbols
    for position in positions:
        time = times.get(position, decoded)
        if time is None or flags.get(position) is None:
            return None
        if time > latest:
            latest = time
    if decoded is not None and decoded < latest:
        latest = decoded
    return Reach(latest, at_boundary)


def _first_path(arrivals: Arrivals) -> Path:
    for at, mark in enumerate(arrivals.marks):
        if not mark & INVALID:
            return arrivals.paths[at]
    return NO_PATH


def outline_of(fec_set: FecSet, flags: Flags, samples: Samples) -> Outline:
    start, counts = fec_set.fec_set_index, fec_set.tally
    length = fec_set.k or max(flags, default=-1) + 1
    reaches = unaided = _reaches(fec_set, counts, flags, length)
    if counts.repair_packets:
        unrepaired = tally(fec_set.arrivals.without_repair(), fec_set.k)
        unaided = _reaches(fec_set, unrepaired, flags, length)
    last = None
    for position in reversed(fec_set.batch_ends):
        last = start + position if flags[position] == ENDS_SLOT else last
    return Outline(
        serial=fec_set.id.serial,
        slot=fec_set.slot,
        shape=(fec_set.k, fec_set.m, fec_set.first_coding_index),
        leader=fec_set.leader,
        first=fec_set.tally.first,
        path=_first_path(fec_set.arrivals),
        samples=samples,
        start=start,
        end=start + length,
        declared=fec_set.k is not None,
        symbols=len(counts.symbols),
        family=fec_set.form.family,
        signature=fec_set.signature,
        root=fec_set.root,
        chained_root=fec_set.chained_root,
        signature_status=fec_set.signature_status,
        parent_slot=fec_set.parent_slot,
        highest_index=start + max(flags) if flags else None,
        last_index=last,
        reaches=reaches,
        coding_width=counts.coding[-1] + 1 if counts.coding else 0,
        violations=fec_set.violations,
        reaches_without_repair=unaided,
    )

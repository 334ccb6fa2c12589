"""A set: the symbols that can be decoded together, and all that is known of them."""

from dataclasses import dataclass, field, fields, replace
from typing import Literal, NamedTuple, get_args

from fecscope.core.track.arrivals import Arrivals
from fecscope.core.track.settings import WEAK_SYMBOLS
from fecscope.core.track.tally import Tally, Unlogged, outcomes, tally
from fecscope.core.track.witness import Witness
from fecscope.core.wire.layout import UNKNOWN_FORM, Form
from fecscope.core.wire.shred import CODING, Check

Status = Literal["absent", "unknown", "short", "failed", "complete", "recovered", "recoverable"]
STATUSES: tuple[Status, ...] = (
    "complete", "recovered", "recoverable", "failed", "short", "unknown", "absent",
)  # fmt: skip
NEVER_RECOVERED = frozenset({"absent", "unknown", "short", "failed"})

Conflict = Literal["root", "erasure", "payload", "last_index", "chain", "overlap"]
CONFLICTS: tuple[Conflict, ...] = ("root", "erasure", "payload", "last_index", "chain", "overlap")

StrayCause = Literal["signature", "lone_slot", "version", "weak_gap"]
CutCause = Literal["edge", "old", "clock"]

Violation = Literal[
    "variant", "shape", "proof_length", "alignment", "batch_end",
    "version", "parent", "chained_root", "parity",
]  # fmt: skip
VIOLATIONS: tuple[Violation, ...] = get_args(Violation)


def needed_repair(margin: int | None, margin_without_repair: int | None) -> bool:
    """Whether a set reached k only through repair."""
    return (margin_without_repair or 0) < 0 <= (margin or 0)


class Decoding(NamedTuple):
    """A rebuild that was really run: how long it took, and why it failed if it did."""

    nanoseconds: int
    failure: str | None = None


class SetId(NamedTuple):
    """Stays the same from a set's first live view to its closed record.

    The sets that `serial` yields are numbered from 0, and the gap before them is -1.
    """

    serial: int
    part: int


@dataclass(kw_only=True, slots=True)
class FecSet:
    """One set, or one gap where a set should be. None is unknown."""

    id: SetId
    version: int | None
    slot: int
    fec_set_index: int
    form: Form = UNKNOWN_FORM
    signature: bytes | None = None
    root: bytes | None = None
    chained_root: bytes | None = None
    k: int | None = None
    m: int | None = None
    k_source: Literal["declared", "inferred", "given"] | None = None
    first_coding_index: int | None = None

    arrivals: Arrivals = field(default_factory=Arrivals)
    unlogged: list[Unlogged] = field(default_factory=list)
    # The times of its first and last packet; for a gap, the next set's first packet.
    opened: int | None = None
    last_packet: int | None = None

    gap_shreds: int | None = None
    # How many sets it stands for in a rate: 1, or a gap's length over the nearest known k.
    weight: int = 1

    decoding: Decoding | None = None
    given_decode_time: int | None = None
    entry_ready: int | None = None
    entry_ready_without_repair: int | None = None
    integrity: Check = "unchecked"
    signature_status: Check = "unchecked"
    conflicts: tuple[Conflict, ...] = ()
    conflict_proof: Literal["suspected", "proven"] | None = None
    # For each kind of conflict, this side and the other.
    evidence: dict[Conflict, tuple[Witness, Witness]] = field(default_factory=dict)
    stray_cause: StrayCause | None = None
    cut_cause: CutCause | None = None
    # The rules that validators refuse it for, and whether that makes it a problem: today's rules
    # count only where most sets keep them.
    violations: tuple[Violation, ...] = ()
    refused: bool = False
    # Its k is unknown, and it has as many symbols as the k of the sets around it.
    likely_whole: bool = False
    # A gap that only weak sets imply.
    weakly_implied: bool = False
    capture_suspect: bool = False
    # Near an end of a chosen time range, or of what a history holds: its slot may go on beyond.
    at_seam: bool = False

    # Set if it was typed and not captured. It then has no slot, and with `counts` no positions.
    described: Literal["symbols", "counts"] | None = None

    # The slot's leader, whether that is the watched host, and the host's slots just before it.
    leader: bytes | None = None
    own: bool = False
    own_slots: tuple[int, ...] = ()
    parent_slot: int | None = None
    # The index of the slot's last data shred, if this set holds it.
    last_index: int | None = None
    # The entry bytes of each data position in hand, under `Settings.keep_data`.
    data: dict[int, bytes] = field(default_factory=dict)
    # The same positions' whole shreds, under `Settings.keep_shreds`. Rebuilt ones have proofs.
    shreds: dict[int, bytes] = field(default_factory=dict)
    # The first entry bytes of data position 0, where a block marker would be.
    opening: bytes | None = None
    # The data positions in hand, received or rebuilt, that end an entry batch.
    batch_ends: tuple[int, ...] = ()

    tally: Tally = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        self.recount()

    def recount(self) -> None:
        self.tally = tally(self.arrivals, self.k, self.unlogged)

    def uncounted(self) -> "FecSet":
        """An equal copy in a fifth of the memory. Its counts are empty until it is recounted."""
        twin = self.copy()
        twin.tally = _NO_COUNTS
        return twin

    def copy(self) -> "FecSet":
        """Shares the arrivals and their tally: to change them or k, use `replace`."""
        twin = object.__new__(FecSet)
        for name in _FIELDS:
            setattr(twin, name, getattr(self, name))
        return twin

    def after(self, count: int) -> "FecSet":
        """The set as it stood after its first `count` arrivals."""
        if count >= len(self.arrivals):
            return self
        then = replace(self, arrivals=self.arrivals[:count], unlogged=[])
        if self.decoding and not then.tally.needed_decoding:
            then.decoding = None
            then.integrity = "unchecked" if self.integrity == "failed" else self.integrity
        then.likely_whole = False
        now = then.arrivals.time_at(-1) if count else None
        if now is None or (then.entry_ready or now) > now + (self.given_decode_time or 0):
            then.entry_ready = None
        return then

    @property
    def stray(self) -> bool:
        return self.stray_cause is not None

    @property
    def cut(self) -> bool:
        return self.cut_cause is not None

    @property
    def weak(self) -> bool:
        """Whether a handful of forged packets could have made it."""
        if self.gap_shreds is not None:
            return self.weakly_implied
        return len(self.tally.symbols) <= WEAK_SYMBOLS and self.signature_status != "ok"

    @property
    def counts(self) -> bool:
        """Whether it enters rates and distributions."""
        return not (self.stray or self.cut or self.likely_whole)

    @property
    def total_independent(self) -> int:
        return len(self.tally.symbols)

    @property
    def missing_data(self) -> int | None:
        return None if self.k is None else self.k - len(self.tally.data)

    @property
    def margin(self) -> int | None:
        return None if self.k is None else len(self.tally.symbols) - self.k

    @property
    def margin_without_repair(self) -> int | None:
        margin = self.margin
        return None if margin is None else margin - len(self.tally.repair_only)

    @property
    def status(self) -> Status:
        if self.gap_shreds is not None:
            return "absent"
        if self.k is None:
            return "unknown"
        if len(self.tally.symbols) < self.k:
            return "short"
        if self.decoding and self.decoding.failure:
            return "failed"
        if len(self.tally.data) == self.k:
            return "complete"
        return "recovered" if self.decoding else "recoverable"

    @property
    def data_missing(self) -> list[int] | None:
        """The data positions that never arrived."""
        symbols = self.tally.symbols
        return None if self.k is None else [p for p in range(self.k) if p not in symbols]

    @property
    def coding_missing(self) -> list[int] | None:
        symbols = self.tally.symbols
        return None if self.m is None else [p for p in range(self.m) if CODING + p not in symbols]

    @property
    def data_rebuilt(self) -> list[int]:
        return (self.data_missing or []) if self.status == "recovered" else []

    @property
    def deciding_arrival(self) -> int | None:
        """The place in `arrivals` of the k-th symbol."""
        places = [at for at, outcome in enumerate(outcomes(self.arrivals)) if outcome == "symbol"]
        return places[self.k - 1] if self.k and len(places) >= self.k else None

    @property
    def recovery_start(self) -> int | None:
        return self.tally.recoverable if self.tally.needed_decoding else None

    @property
    def decode_time(self) -> int | None:
        """The user's figure for a decode, else ours. None where no decode was due."""
        if not self.tally.needed_decoding:
            return None
        if self.given_decode_time is not None:
            return self.given_decode_time
        return self.decoding.nanoseconds if self.decoding else None

    @property
    def recovered(self) -> int | None:
        start, duration = self.recovery_start, self.decode_time
        if start is None or duration is None or self.status == "failed":
            return None
        return start + duration

    @property
    def wait(self) -> int | None:
        """From the first symbol to the k-th, for a set that became recoverable."""
        return None if self.status == "failed" else self.since_first(self.tally.recoverable)

    def since_first(self, instant: int | None) -> int | None:
        first = self.tally.first
        return None if instant is None or first is None else instant - first

    def problems(self, slow: int) -> tuple[str, ...]:
        """Why a set that is no longer arriving needs attention, worst first."""
        found: list[str] = []
        if self.status in NEVER_RECOVERED and not self.likely_whole:
            found.append(self.status)
        if self.refused:
            found.append("refused")
        if self.conflicts:
            found.append("conflict")
        if self.tally.rejections:
            found.append("rejected")
        if needed_repair(self.margin, self.margin_without_repair):
            found.append("repaired")
        if (self.wait or 0) > slow:
            found.append("slow")
        return tuple(found)


_NO_COUNTS = Tally()
_FIELDS = [each.name for each in fields(FecSet)]

"""The one fold from a slot's sets to its figures, which every command and the screen read."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from fecscope.core.analysis.distribution import percentile
from fecscope.core.analysis.set_summary import DEFAULT_SLOW, SetSummary, SlotKey, summarize_set
from fecscope.core.analysis.slots.block import Block, Contents, EntryBatch, best_attested
from fecscope.core.analysis.slots.forks import ForkState
from fecscope.core.track.fec_set import CONFLICTS, Conflict, FecSet, SetId, Violation
from fecscope.core.track.violations import in_order

# `recoverable` is a slot whose sets all have k symbols, though some were not decoded.
# `aborted` is an Alpenglow block that its leader gave up, however many of its shreds came.
SlotState = Literal["complete", "recoverable", "incomplete", "end unknown", "aborted"]

# One letter for each set of a slot. A set with nothing wrong is a digit: its margin without
# repair in sevenths of m, from 0 to 6.
CONFLICT, FAILED, ABSENT, SHORT, UNKNOWN, REPAIRED, SLOW_OR_REJECTED = "cfa!?rs"
# Lacking, but cut, the host's own or still arriving; whole, with no margin to tell.
EXCUSED, WHOLE = "e", "w"
_LACKING = {"failed": FAILED, "absent": ABSENT, "short": SHORT, "unknown": UNKNOWN}
MAX_MARKS = 1024  # a full slot of 32:32 sets


class SlotSummary(NamedTuple):
    """Figures are of the block: where a set has rivals, of one version of it."""

    version: int | None
    slot: int
    leader: bytes | None
    own: bool
    own_slots: tuple[int, ...]
    # The best attested first. There are several only after equivocation or forgery.
    parents: tuple[int, ...]
    last_index: int | None
    state: SlotState
    cut: bool
    # What came before or after it may not have been watched.
    at_seam: bool
    arriving: bool
    capture_suspect: bool
    # It lacks data or needed repair, and not for the capture's edges.
    troubled: bool
    marks: str

    first_arrival: int | None
    # From the first shred until every set had k symbols, plus the user's decode time.
    wait: int | None
    median_set_wait: int | None
    worst_set_wait: int | None

    sets: int
    absent_sets: int
    # Of its worst set.
    margin_without_repair: int | None
    # Data shreds: those in hand, and of them the rebuilt and those that came only by repair.
    data_shreds: int
    rebuilt: int
    repaired: int
    duplicates: int

    # Over the sets that enter rates; a gap is the sets that would fill it.
    counted_sets: int
    never_recovered_sets: int
    repaired_sets: int
    symbols_sent: int
    symbols_lost: int
    turbine_data: int
    turbine_coding: int

    # Over all its sets, rivals too: how many are problems, and how many of each kind.
    problems: int
    problem_kinds: tuple[tuple[str, int], ...]
    conflicts: tuple[Conflict, ...]
    conflict_proof: str | None
    # The rules that its sets break, and those among them that make a set a problem.
    violations: tuple[Violation, ...]
    refusals: tuple[Violation, ...]
    signed: bool
    weak: bool
    # Whether its markers show Alpenglow; whether one replaced its parent; the rules they break.
    alpenglow: bool
    parent_updated: bool
    marker_faults: tuple[str, ...]

    contents: Contents | None = None
    # Only other slots can settle this: see `SlotTable` and `ForkGraph`.
    fork: ForkState = "live"

    @property
    def key(self) -> SlotKey:
        return self.version, self.slot

    @property
    def complete(self) -> bool:
        return self.state == "complete"

    @property
    def parent_slot(self) -> int | None:
        return self.parents[0] if self.parents else None

    @property
    def lost_share(self) -> float | None:
        return self.symbols_lost / self.symbols_sent if self.symbols_sent else None


def summarize_slot(
    summaries: Iterable[SetSummary],
    contents: Contents | None = None,
    *,
    arriving_at: int | None = None,
) -> SlotSummary | None:
    """From the sets of one version and slot, in any order. None if all are strays or gaps.

    Give `arriving_at`, the present instant, while more may come: what it lacks is then no trouble.
    """
    sets = sorted((each for each in summaries if not each.stray), key=_by_index)
    block = Block(sets)
    seen, arriving = block.sets, arriving_at is not None
    if not seen:
        return None
    gaps = [each for each in sets if each.status == "absent"]
    placed = sorted(seen + gaps, key=_by_index)
    counted = [each for each in placed if each.counts]
    state = _state(block)
    lacking, own = _lacks_data(state, placed), any(each.own for each in seen)
    may_go_on = state in ("incomplete", "end unknown")
    cut = any(each.cut or (may_go_on and each.at_seam) for each in sets)
    repaired_sets = sum(each.needed_repair for each in counted)

    arrivals = [each.first_arrival for each in sets if each.first_arrival is not None]
    whole_at = _whole_at(block) if state in ("complete", "recoverable") else None
    waits = sorted(each.wait for each in seen if each.wait is not None)
    margins = [each.margin_without_repair for each in seen if each.ready or not arriving]

    problems = [each for each in sets if each.is_problem(arriving_at)]
    problem_kinds: Counter[str] = Counter()
    for each in problems:
        problem_kinds.update(dict.fromkeys(each.problems, each.weight))
    conflicted = {each.fec_set_index for each in sets if each.conflicts}
    conflicts = {kind for each in sets for kind in each.conflicts}
    proofs = {each.conflict_proof for each in sets}
    marks = "".join(
        (CONFLICT if each.fec_set_index in conflicted else _mark(each, arriving)) * each.weight
        for each in placed
    )
    return SlotSummary(
        version=seen[0].version,
        slot=seen[0].slot,
        leader=next((each.leader for each in seen if each.leader), None),
        own=own,
        own_slots=max((each.own_slots for each in seen), key=len),
        parents=_parents(sets, block),
        last_index=block.last_index,
        state=state,
        cut=cut,
        at_seam=any(each.at_seam for each in sets),
        arriving=arriving,
        capture_suspect=any(each.capture_suspect for each in sets),
        troubled=not own and ((lacking and not (cut or arriving)) or repaired_sets > 0),
        marks=marks[:MAX_MARKS],
        first_arrival=min(arrivals, default=None),
        wait=whole_at - min(arrivals) if whole_at is not None and arrivals else None,
        median_set_wait=percentile(waits, 50),
        worst_set_wait=waits[-1] if waits else None,
        sets=len(seen),
        absent_sets=sum(each.weight for each in gaps),
        margin_without_repair=min((each for each in margins if each is not None), default=None),
        data_shreds=sum(each.in_hand.bit_count() for each in seen),
        rebuilt=sum(each.rebuilt for each in seen),
        repaired=sum(each.repaired for each in seen),
        duplicates=sum(each.duplicates for each in sets),
        counted_sets=sum(each.weight for each in counted),
        never_recovered_sets=sum(each.weight for each in counted if each.never_recovered),
        repaired_sets=repaired_sets,
        symbols_sent=sum(each.symbols_sent for each in counted),
        symbols_lost=sum(each.symbols_lost for each in counted),
        turbine_data=sum(each.turbine_data for each in counted),
        turbine_coding=sum(each.turbine_coding for each in counted),
        problems=sum(each.weight for each in problems),
        problem_kinds=tuple(problem_kinds.items()),
        conflicts=tuple(kind for kind in CONFLICTS if kind in conflicts),
        conflict_proof=next((proof for proof in ("proven", "suspected") if proof in proofs), None),
        violations=_violations(sets),
        refusals=_violations(each for each in sets if "refused" in each.problems),
        signed=all(each.signed for each in seen),
        weak=all(each.weak for each in seen),
        alpenglow=block.alpenglow,
        parent_updated=block.new_parent is not None,
        marker_faults=tuple(dict.fromkeys(block.faults)),
        contents=contents,
    )


class SlotFold:
    """Gathers the sets of one version and slot, and keeps whole those that have entry bytes."""

    def __init__(self, fec_sets: Iterable[FecSet] = (), slow: int = DEFAULT_SLOW) -> None:
        self.sets: list[SetSummary] = []
        self._whole: dict[SetId, FecSet] = {}
        self._slow = slow
        self._summary: SlotSummary | None = None
        for fec_set in fec_sets:
            self.add(fec_set)

    def add(self, fec_set: FecSet) -> None:
        if fec_set.stray:
            return
        self.sets.append(summarize_set(fec_set, self._slow))
        self._summary = None
        if fec_set.data:
            self._whole[fec_set.id] = fec_set

    def summary(self, *, with_contents: bool = False) -> SlotSummary | None:
        """The contents cost a walk through every transaction."""
        if with_contents:
            return summarize_slot(self.sets, self.contents())
        self._summary = self._summary or summarize_slot(self.sets)
        return self._summary

    def has_bytes(self) -> bool:
        return Block(self.sets).has_bytes(self._whole)

    def contents(self) -> Contents | None:
        return Block(self.sets).contents(self._whole)

    def batches(self, *, with_void: bool = False) -> Iterator[EntryBatch]:
        """The whole batches whose start is certain. An update-parent voids those before it."""
        block = Block(self.sets)
        first = 0 if with_void else block.valid_from
        return (batch for batch in block.batches(self._whole) if batch.first_index >= first)


def parents_of(sets: Sequence[SetSummary]) -> tuple[int, ...]:
    """`SlotSummary.parents` alone, for a fork graph."""
    return _parents(sets, Block(sets))


def _parents(sets: Sequence[SetSummary], block: Block) -> tuple[int, ...]:
    if block.new_parent is not None:
        return (block.new_parent,)
    symbols: dict[int, int] = {}
    naming = [each for each in sets if each.parent_slot is not None]
    for each in best_attested(naming):
        parent = each.parent_slot or 0
        symbols[parent] = symbols.get(parent, 0) + each.total_independent
    return tuple(sorted(symbols, key=lambda parent: (-symbols[parent], -parent)))


def _by_index(summary: SetSummary) -> int:
    return summary.fec_set_index


def _violations(sets: Iterable[SetSummary]) -> tuple[Violation, ...]:
    return in_order({name for each in sets for name in each.violations})


def _lacks_data(state: SlotState, placed: list[SetSummary]) -> bool:
    """An unknown end is no loss if it may lie in the last set, among flags that were not read."""
    if state != "end unknown":
        return state == "incomplete"
    may_end_here = placed[-1].status == "recoverable" or placed[-1].likely_whole
    return not may_end_here or any(s.never_recovered and not s.likely_whole for s in placed)


def _state(block: Block) -> SlotState:
    if block.last_index is None:
        return "end unknown"
    if block.aborted:
        return "aborted"
    in_hand = within_reach = 0
    for each in block.sets:
        in_hand |= each.in_hand << each.fec_set_index
        if each.status == "recoverable":
            within_reach |= ((1 << (each.k or 0)) - 1) << each.fec_set_index
    wanted = (2 << block.last_index) - 1
    if in_hand & wanted == wanted:
        return "complete"
    return "recoverable" if (in_hand | within_reach) & wanted == wanted else "incomplete"


def _whole_at(block: Block) -> int | None:
    needed = [each.ready for each in block.sets if each.fec_set_index <= (block.last_index or 0)]
    instants = [instant for instant in needed if instant is not None]
    return max(instants) if len(instants) == len(needed) else None


def _mark(summary: SetSummary, arriving: bool) -> str:
    excused = not summary.counts or summary.own
    if summary.likely_whole:
        return WHOLE
    if summary.never_recovered:
        return EXCUSED if excused or arriving else _LACKING[summary.status]
    if "refused" in summary.problems and not excused:
        return FAILED
    if summary.needed_repair and not excused:
        return REPAIRED
    if ("slow" in summary.problems or "rejected" in summary.problems) and not excused:
        return SLOW_OR_REJECTED
    if not summary.m:
        return WHOLE
    spare = min(6, 7 * max(0, summary.margin_without_repair or 0) // summary.m)
    return WHOLE if not spare and (excused or arriving) else str(spare)

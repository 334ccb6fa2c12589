"""The fold from a slot's sets to its figures: is the block whole, and since when?"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, NamedTuple

from fecscope.core.analysis.set_summary import SetBrief, brief_of
from fecscope.core.track.fec_set import CONFLICTS, Conflict, FecSet, Status, needed_repair
from fecscope.core.wire.entries import Counts, read_batch

# Batches past this many are still counted, but not listed.
MAX_LISTED = 64


class Undecoded(NamedTuple):
    first_index: int
    last_index: int
    reason: str


@dataclass(slots=True)
class Contents(Counts):
    """Counts cover the whole batches whose start is certain."""

    batches: int = 0
    undecoded_batches: int = 0
    markers: list[str] = field(default_factory=list)
    undecoded: list[Undecoded] = field(default_factory=list)

    @property
    def transactions(self) -> int:
        return self.legacy + self.v0 + self.v1


def slot_contents(facts: "SlotFacts") -> Contents | None:
    """None if the bytes of some shred in hand are unknown: headers only, or no longer kept."""
    if any(len(each.data or ()) < each.in_hand.bit_count() for each in facts.block):
        return None
    contents = Contents()
    for first, last, data in _batches(facts):
        batch = read_batch(data)
        contents.batches += 1
        contents.add(batch)
        contents.undecoded_batches += batch.fault is not None
        if batch.marker and len(contents.markers) < MAX_LISTED:
            contents.markers.append(batch.marker)
        if batch.fault and len(contents.undecoded) < MAX_LISTED:
            contents.undecoded.append(Undecoded(first, last, batch.fault))
    return contents


def _batches(facts: "SlotFacts") -> Iterator[tuple[int, int, bytes]]:
    """Each batch's first and last data index, and its bytes."""
    pieces: list[bytes] = []
    first: int | None = 0
    expected = 0
    for each in facts.block:
        for position, piece in sorted((each.data or {}).items()):
            index = each.start + position
            if index < expected or (facts.last_index is not None and index > facts.last_index):
                continue
            if index > expected:
                first = None
            expected = index + 1
            pieces.append(piece)
            if position in each.batch_ends:
                if first is not None:
                    yield first, index, b"".join(pieces)
                first, pieces = index + 1, []


SlotKey = tuple[int | None, int]  # shred version and slot
SlotState = Literal["complete", "recoverable", "incomplete", "end unknown"]

# How many versions of one set are weighed against each other.
MAX_VERSIONS = 8


@dataclass(frozen=True, slots=True)
class SlotFacts:
    """`sets` are all that count, by index; `block` has one version of each set, and no gaps.

    `recoverable` is a slot whose sets all have k symbols, though some were not decoded.
    """

    version: int | None
    slot: int
    sets: list[SetBrief]
    block: list[SetBrief]
    leader: bytes | None
    own: bool
    parents: tuple[int, ...]
    last_index: int | None
    state: SlotState
    cut: bool
    first_arrival: int | None
    # From the first shred until every set had k symbols, plus the user's decode time.
    wait: int | None

    @property
    def complete(self) -> bool:
        return self.state == "complete"

    @property
    def parent_slot(self) -> int | None:
        return self.parents[0] if self.parents else None


def slot_facts(fec_sets: Iterable[FecSet]) -> SlotFacts | None:
    """From the sets of one version and slot, in any order. None if all are stray."""
    return facts_of(brief_of(fec_set, with_data=True) for fec_set in fec_sets if not fec_set.stray)


def facts_of(briefs: Iterable[SetBrief]) -> SlotFacts | None:
    """None if there are only gaps."""
    sets = sorted(briefs, key=lambda each: (each.start, -each.symbols, each.root or b""))
    block = _one_version([each for each in sets if each.status != "absent"])
    if not block:
        return None
    endings = [(each.solid, each.last_index) for each in block if each.last_index is not None]
    last_index = max(endings)[1] if endings else None
    needed = [] if last_index is None else [each for each in block if each.start <= last_index]
    state = "end unknown" if last_index is None else _state(needed, last_index)

    first = min((each.first for each in sets if each.first is not None), default=None)
    instants = [each.ready for each in needed if each.ready is not None]
    is_timed = state in ("complete", "recoverable") and len(instants) == len(needed)
    return SlotFacts(
        version=block[0].version,
        slot=block[0].slot,
        sets=sets,
        block=block,
        leader=next((each.leader for each in block if each.leader), None),
        own=any(each.own for each in block),
        parents=parents_of(sets),
        last_index=last_index,
        state=state,
        cut=any(each.cut for each in sets),
        first_arrival=first,
        wait=max(instants) - first if is_timed and first is not None else None,
    )


def parents_of(sets: Sequence[SetBrief]) -> tuple[int, ...]:
    """The best attested first. There are several only after equivocation or forgery."""
    symbols: dict[int, int] = {}
    naming = [each for each in sets if each.parent_slot is not None]
    for each in [each for each in naming if each.solid] or naming:
        parent = each.parent_slot or 0
        symbols[parent] = symbols.get(parent, 0) + each.symbols
    return tuple(sorted(symbols, key=lambda parent: (-symbols[parent], -parent)))


def _state(sets: list[SetBrief], last_index: int) -> SlotState:
    in_hand = within_reach = 0
    for each in sets:
        in_hand |= each.in_hand << each.start
        if each.status == "recoverable":
            within_reach |= ((1 << (each.k or 0)) - 1) << each.start
    wanted = (2 << last_index) - 1
    if in_hand & wanted == wanted:
        return "complete"
    return "recoverable" if (in_hand | within_reach) & wanted == wanted else "incomplete"


class _Chain(NamedTuple):
    score: tuple[int, int]
    last: SetBrief
    before: "_Chain | None"


def _one_version(sets: list[SetBrief]) -> list[SetBrief]:
    """The version of each set that leaves the most data in hand, never mixing two blocks.

    A set that chains to one version of the set before it may follow only that version.
    """
    chains: list[_Chain] = []
    for _, rivals in groupby(sets, lambda each: each.start):
        extended = []
        for each in list(rivals)[:MAX_VERSIONS]:
            linked = [c for c in chains if each.chained_root and c.last.root == each.chained_root]
            before = max(linked or chains, key=lambda chain: chain.score, default=None)
            data, symbols = before.score if before else (0, 0)
            score = (data + each.in_hand.bit_count(), symbols + each.symbols)
            extended.append(_Chain(score, each, before))
        chains = extended
    block = []
    chain = max(chains, key=lambda chain: chain.score, default=None)
    while chain:
        block.append(chain.last)
        chain = chain.before
    return block[::-1]


class SetMark(NamedTuple):
    """One set's cell in a slot's strip. `spare` is its margin without repair, in sevenths of m."""

    status: Status
    spare: int | None = None
    repaired: bool = False
    conflict: bool = False
    slow_or_rejected: bool = False
    # Cut by the capture's edge or still arriving, so lacking symbols is no cause for alarm.
    excused: bool = False


MAX_MARKS = 1024  # a full slot of 32:32 sets
_MARKS: dict[SetMark, SetMark] = {}  # under 1,000 can exist, and slots share them


@dataclass(frozen=True, slots=True)
class SlotDigest:
    """`troubled` is a slot that lacks data or needed repair, and not for the capture's edges."""

    version: int | None
    slot: int
    leader: bytes | None
    own: bool
    own_slots: tuple[int, ...]
    parents: tuple[int, ...]
    last_index: int | None
    state: SlotState
    first_arrival: int | None
    wait: int | None
    cut: bool
    arriving: bool
    troubled: bool
    marks: tuple[SetMark, ...]
    sets: int
    absent_sets: int
    # Without repair, over the sets whose k is known.
    worst_margin: int | None
    # Data shreds: those in hand, and of them the rebuilt and those that came only by repair.
    data_shreds: int
    rebuilt: int
    repaired: int
    conflicts: tuple[Conflict, ...]
    conflict_proof: str | None
    signed: bool
    contents: Contents | None


def digest(
    facts: SlotFacts, contents: Contents | None, slow: int, *, arriving: bool = False
) -> SlotDigest:
    """While a slot is `arriving`, what it lacks is not yet trouble."""
    block = facts.block
    gaps = [each for each in facts.sets if each.status == "absent"]
    conflicted = {each.start for each in facts.sets if each.conflicts}
    marks = [
        mark
        for each in sorted(block + gaps, key=lambda each: each.start)
        for mark in [_mark(each, each.start in conflicted, slow, arriving)] * each.weight
    ]
    lacking = facts.state in ("incomplete", "end unknown") and not (facts.cut or arriving)
    margins = [each.margin_without_repair for each in block if each.ready or not arriving]
    kinds = {kind for each in facts.sets for kind in each.conflicts}
    proofs = {each.conflict_proof for each in facts.sets}
    return SlotDigest(
        version=facts.version,
        slot=facts.slot,
        leader=facts.leader,
        own=facts.own,
        own_slots=max((each.own_slots for each in block), key=len),
        parents=facts.parents,
        last_index=facts.last_index,
        state=facts.state,
        first_arrival=facts.first_arrival,
        wait=facts.wait,
        cut=facts.cut,
        arriving=arriving,
        troubled=not facts.own and (lacking or any(mark.repaired for mark in marks)),
        marks=tuple(marks[:MAX_MARKS]),
        sets=len(block),
        absent_sets=sum(each.weight for each in gaps),
        worst_margin=min((margin for margin in margins if margin is not None), default=None),
        data_shreds=sum(each.in_hand.bit_count() for each in block),
        rebuilt=sum(each.rebuilt for each in block),
        repaired=sum(each.repaired for each in block),
        conflicts=tuple(kind for kind in CONFLICTS if kind in kinds),
        conflict_proof=next((proof for proof in ("proven", "suspected") if proof in proofs), None),
        signed=all(each.signed for each in block),
        contents=contents,
    )


def _mark(brief: SetBrief, conflict: bool, slow: int, arriving: bool) -> SetMark:
    margin, excused = brief.margin_without_repair or 0, brief.cut or brief.own
    spare = min(6, 7 * max(0, margin) // brief.m) if brief.m else None
    repaired = needed_repair(brief.margin, margin) and not excused
    flawed = (brief.rejected or (brief.wait or 0) > slow) and not excused
    mark = SetMark(brief.status, spare, repaired, conflict, flawed, excused or arriving)
    return _MARKS.setdefault(mark, mark)

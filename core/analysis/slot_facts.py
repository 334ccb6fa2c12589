"""A slot, from its sets: is the block whole, and since when?"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal, NamedTuple

from fecscope.core.analysis.set_brief import SetBrief, brief_of
from fecscope.core.track.fec_set import FecSet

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

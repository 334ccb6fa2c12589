"""The block that a slot's sets make: one version of each set, and the entry batches in them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

from fecscope.core.analysis.set_summary import SetSummary
from fecscope.core.track.fec_set import FecSet, SetId
from fecscope.core.wire.entries import Counts, read_batch

# How many versions of one set are weighed against each other.
MAX_VERSIONS = 8
# Batches past this many are still counted, but not listed.
MAX_LISTED = 64


class Piece(NamedTuple):
    """One data shred's part of a batch."""

    fec_set: FecSet
    position: int
    data: bytes


class EntryBatch(NamedTuple):
    first_index: int
    pieces: list[Piece]

    @property
    def last_index(self) -> int:
        return self.first_index + len(self.pieces) - 1

    @property
    def data(self) -> bytes:
        return b"".join([piece.data for piece in self.pieces])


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


class Block:
    """`sets` are in order, with no gaps. Methods take the whole sets that have entry bytes."""

    def __init__(self, sets: Iterable[SetSummary]) -> None:
        seen = [each for each in sets if each.status != "absent"]
        seen.sort(key=lambda each: (each.fec_set_index, -each.total_independent, each.root or b""))
        self.sets = _one_version(seen)
        ends = [(each.solid, each.last_index) for each in self.sets if each.last_index is not None]
        self.last_index = max(ends)[1] if ends else None

    def batches(self, whole: Mapping[SetId, FecSet]) -> Iterator[EntryBatch]:
        """The whole batches whose start is certain."""
        pieces: list[Piece] = []
        first: int | None = 0
        expected = 0
        for fec_set in filter(None, (whole.get(each.id) for each in self.sets)):
            for position, data in sorted(fec_set.data.items()):
                index = fec_set.fec_set_index + position
                if index < expected or (self.last_index is not None and index > self.last_index):
                    continue
                if index > expected:
                    first = None
                expected = index + 1
                pieces.append(Piece(fec_set, position, data))
                if position in fec_set.batch_ends:
                    if first is not None:
                        yield EntryBatch(first, pieces)
                    first, pieces = index + 1, []

    def contents(self, whole: Mapping[SetId, FecSet]) -> Contents | None:
        """None if the bytes of some shred in hand are unknown: headers only, or no longer kept."""
        for each in self.sets:
            if each.in_hand.bit_count() > (len(whole[each.id].data) if each.id in whole else 0):
                return None
        contents = Contents()
        for batch in self.batches(whole):
            found = read_batch(batch.data)
            contents.batches += 1
            contents.add(found)
            contents.undecoded_batches += found.fault is not None
            if found.marker and len(contents.markers) < MAX_LISTED:
                contents.markers.append(found.marker)
            if found.fault and len(contents.undecoded) < MAX_LISTED:
                fault = Undecoded(batch.first_index, batch.last_index, found.fault)
                contents.undecoded.append(fault)
        return contents


class _Chain(NamedTuple):
    score: tuple[int, int]
    last: SetSummary
    before: "_Chain | None"


def _one_version(sets: list[SetSummary]) -> list[SetSummary]:
    """The version of each set that leaves the most data in hand, never mixing two blocks.

    A set that chains to one version of the set before it may follow only that version.
    """
    chains: list[_Chain] = []
    for _, rivals in groupby(sets, lambda each: each.fec_set_index):
        extended = []
        for each in list(rivals)[:MAX_VERSIONS]:
            linked = [c for c in chains if each.chained_root and c.last.root == each.chained_root]
            before = max(linked or chains, key=lambda chain: chain.score, default=None)
            data, symbols = before.score if before else (0, 0)
            score = (data + each.in_hand.bit_count(), symbols + each.total_independent)
            extended.append(_Chain(score, each, before))
        chains = extended
    block = []
    chain = max(chains, key=lambda chain: chain.score, default=None)
    while chain:
        block.append(chain.last)
        chain = chain.before
    return block[::-1]

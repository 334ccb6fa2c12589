"""The block that a slot's sets make: one version of each set, and the entry batches in them."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import groupby, pairwise
from typing import NamedTuple

from fecscope.core.analysis.set_summary import SetSummary
from fecscope.core.track.fec_set import FecSet, SetId
from fecscope.core.turns import TURN_SLOTS
from fecscope.core.wire.entries import ABORT, Counts, Marker, parent_marker, read_batch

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
    # The entries and transactions before an update-parent, which are in none of the other counts.
    voided: Counts = field(default_factory=Counts)
    footer: Marker | None = None


class Block:
    """`sets` are in order, with no gaps. Methods take the whole sets that have entry bytes.

    Under Alpenglow, `new_parent` is what an update-parent names, and the entries below
    `valid_from` are void. `faults` are the rules that its markers break; those change nothing.
    """

    def __init__(self, sets: Iterable[SetSummary]) -> None:
        seen = [each for each in sets if each.status != "absent"]
        seen.sort(key=lambda each: (each.fec_set_index, -each.total_independent, each.root or b""))
        self.sets = _one_version(seen)
        ends = [each for each in self.sets if each.last_index is not None]
        self.last_index = max((each.last_index or 0 for each in best_attested(ends)), default=None)
        self.alpenglow = self.aborted = False
        self.new_parent: int | None = None
        self.valid_from = 0
        self.faults: list[str] = []
        if any(each.opening for each in self.sets):
            self._read_markers()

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

    def has_bytes(self, whole: Mapping[SetId, FecSet]) -> bool:
        """False if those of some shred in hand are unknown: headers only, or no longer kept."""
        return all(
            each.in_hand.bit_count() <= (len(whole[each.id].data) if each.id in whole else 0)
            for each in self.sets
        )

    def contents(self, whole: Mapping[SetId, FecSet]) -> Contents | None:
        if not self.has_bytes(whole):
            return None
        contents = Contents()
        for batch in self.batches(whole):
            found = read_batch(batch.data)
            contents.batches += 1
            (contents.voided if batch.first_index < self.valid_from else contents).add(found)
            if found.marker and found.marker.kind == "footer":
                contents.footer = found.marker
            contents.undecoded_batches += found.fault is not None
            if found.marker and len(contents.markers) < MAX_LISTED:
                contents.markers.append(found.marker.kind)
            if found.fault and len(contents.undecoded) < MAX_LISTED:
                fault = Undecoded(batch.first_index, batch.last_index, found.fault)
                contents.undecoded.append(fault)
        return contents

    def _read_markers(self) -> None:
        """Only where a batch certainly starts: elsewhere a transaction could pose as a marker."""
        starting = [each for each in self.sets[:1] if each.fec_set_index == 0] + [
            each
            for before, each in pairwise(self.sets)
            if before.batch_end == each.fec_set_index - 1
        ]
        header = None
        for each in starting:
            marker = parent_marker(each.opening or b"")
            self.alpenglow |= marker is not None
            if marker and marker.kind == "header":
                header = marker
                if each.parent_slot not in (None, marker.parent_slot):
                    self.faults.append("its header names another parent than its shreds")
            elif marker and (fault := self._update_fault(each, marker, header)):
                self.faults.append(f"an update-parent {fault}")
            elif marker:
                self.new_parent, self.valid_from = marker.parent_slot, each.fec_set_index
            elif each.opening == ABORT and self.last_index is not None:
                self.aborted |= self.alpenglow and each.last_index == self.last_index

    def _update_fault(self, at: SetSummary, update: Marker, header: Marker | None) -> str | None:
        if at.fec_set_index == 0:
            return "stands in the header's place"
        if self.new_parent is not None:
            return "comes a second time"
        if at.slot % TURN_SLOTS:
            return "is not in the leader's first slot"
        if (update.parent_slot or 0) > (at.slot - 1 if at.parent_slot is None else at.parent_slot):
            return "names a later slot than the header"
        if header and header._replace(kind=update.kind) == update:
            return "names the header's own parent"
        return None


def best_attested(sets: list[SetSummary]) -> list[SetSummary]:
    """What a weak set says counts only where no other speaks, and a symbol or two still less."""
    return [each for each in sets if not each.weak] or [each for each in sets if each.solid] or sets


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

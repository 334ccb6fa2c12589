"""What a block holds: its batches joined across sets, from received and rebuilt shreds."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from fecscope.core.analysis.slot_facts import SlotFacts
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


def slot_contents(facts: SlotFacts) -> Contents | None:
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


def _batches(facts: SlotFacts) -> Iterator[tuple[int, int, bytes]]:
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

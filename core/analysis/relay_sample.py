"""An even sample of an input's shreds, received or not, in bounded memory."""

from collections import Counter
from collections.abc import Callable
from random import Random
from typing import Literal

from fecscope.core.analysis.provenance import Sighting, sent_symbols, sightings
from fecscope.core.track.fec_set import FecSet

LeftOut = Literal["stray", "cut", "suspect", "absent", "unknown", "conflict", "no_leader", "own"]


class ShredSample:
    """`size` shreds out of `shreds`, the same on every run. `left_out` counts sets by cause."""

    def __init__(
        self, size: int, leader_of: Callable[[int], bytes | None], identity: bytes
    ) -> None:
        self.size = size
        self.shreds = self.sets = 0
        self.left_out: Counter[LeftOut] = Counter()
        self.shapes: Counter[tuple[int, int]] = Counter()
        self._leader_of, self._identity = leader_of, identity
        self._kept: dict[int, tuple[Sighting, bytes]] = {}
        self._random = Random(0)

    def add(self, fec_set: FecSet) -> None:
        cause = _why_unusable(fec_set)
        leader = None if cause else self._leader_of(fec_set.slot)
        if leader is None or leader == self._identity:
            self.left_out[cause or ("own" if leader else "no_leader")] += fec_set.weight
            return
        self.sets += 1
        if fec_set.k and fec_set.m:
            self.shapes[fec_set.k, fec_set.m] += 1
        chosen: dict[int, int] = {}
        for symbol in sent_symbols(fec_set):
            place = self.shreds
            self.shreds += 1
            if place >= self.size:
                place = int(self._random.random() * self.shreds)
            if place < self.size:
                chosen[place] = symbol
        if chosen:
            for place, seen in zip(chosen, sightings(fec_set, list(chosen.values())), strict=True):
                self._kept[place] = seen, leader

    def shuffled(self) -> list[tuple[Sighting, bytes]]:
        """Each with its leader. Any first part of the list is an even sample too."""
        kept = list(self._kept.values())
        Random(0).shuffle(kept)
        return kept


def _why_unusable(fec_set: FecSet) -> LeftOut | None:
    """Loss that is not a relay's, or that cannot be counted, must not be laid at its door."""
    causes: dict[LeftOut, object] = {
        "stray": fec_set.stray,
        "cut": fec_set.cut,
        "suspect": fec_set.capture_suspect,
        "absent": fec_set.gap_shreds is not None,
        "unknown": fec_set.k is None,
        "conflict": fec_set.conflicts,
    }
    return next((cause for cause, applies in causes.items() if applies), None)

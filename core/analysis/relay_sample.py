"""An even sample of an input's shreds, received or not, in bounded memory."""

from collections import Counter
from collections.abc import Callable
from random import Random
from typing import Literal

from fecscope.core.analysis.provenance import Sighting, sent_symbols, sightings
from fecscope.core.track.group import Group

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

    def add(self, group: Group) -> None:
        cause = _why_unusable(group)
        leader = None if cause else self._leader_of(group.slot)
        if leader is None or leader == self._identity:
            self.left_out[cause or ("own" if leader else "no_leader")] += group.weight
            return
        self.sets += 1
        if group.k and group.m:
            self.shapes[group.k, group.m] += 1
        chosen: dict[int, int] = {}
        for symbol in sent_symbols(group):
            place = self.shreds
            self.shreds += 1
            if place >= self.size:
                place = int(self._random.random() * self.shreds)
            if place < self.size:
                chosen[place] = symbol
        if chosen:
            for place, seen in zip(chosen, sightings(group, list(chosen.values())), strict=True):
                self._kept[place] = seen, leader

    def shuffled(self) -> list[tuple[Sighting, bytes]]:
        """Each with its leader. Any first part of the list is an even sample too."""
        kept = list(self._kept.values())
        Random(0).shuffle(kept)
        return kept


def _why_unusable(group: Group) -> LeftOut | None:
    """Loss that is not a relay's, or that cannot be counted, must not be laid at its door."""
    causes: dict[LeftOut, object] = {
        "stray": group.stray,
        "cut": group.cut,
        "suspect": group.capture_suspect,
        "absent": group.gap_shreds is not None,
        "unknown": group.k is None,
        "conflict": group.conflicts,
    }
    return next((cause for cause, applies in causes.items() if applies), None)

"""The per-slot index: which sets a slot has, open or closed, in order of their first data index."""

from bisect import bisect_left, bisect_right, insort
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec import Struct

from fecscope.core.track.outline import InHand, Outline
from fecscope.core.track.resolver import Resolver
from fecscope.core.track.settings import SOLID_SYMBOLS
from fecscope.core.track.tables import Table
from fecscope.core.track.witness import Samples

SlotKey = tuple[int | None, int]  # shred version and slot

# Past these, a set is still tracked and judged, but its neighbours do not learn of it.
MAX_SMALL_PER_SET, MAX_PER_SET = 4, 12
MAX_SMALL_PER_SLOT, MAX_PER_SLOT = 1024, 4096
MAX_CHILDREN = MAX_ENDINGS = 8
MAX_ENDINGS_READ = 64
MAX_RECENT_SLOTS = 32
# A slot further than this from every real one is no part of the same run of slots.
NEAR_SLOTS = 512

# Slots with no open set, by the sets that they hold: about 50 s of mainnet.
MAX_IDLE_SETS = 4096
MAX_IDLE_LONE_SLOTS = 1024
MAX_FORGOTTEN_SLOTS = 4096
# Closed sets that keep their sample shreds as evidence: about 13 s of mainnet, in 3 MB.
MAX_SAMPLED_SETS = 1024


class Slot(Struct):
    """A member is an open set, or the outlines that a closed one left."""

    key: SlotKey
    # The k and m that the user gave.
    shape: tuple[int, int] | None
    # The k that the input states, by slot and set index.
    stated_k: Mapping[tuple[int, int], int]
    # Whether an earlier record of this slot was evicted, so that its gaps cannot be known.
    amnesic: bool = False
    starts: list[int] = []
    members: dict[int, dict[int, Resolver | list[Outline]]] = {}
    size: int = 0
    open_sets: int = 0
    # The set indexes at which a shred has claimed to end the slot.
    endings: set[int] = set()
    gaps: list[range] = []
    # Walks along entry batches, by direction and first set. Emptied when any set changes.
    walks: dict[tuple[object, Outline], InHand] = {}

    def enrol(self, member: Resolver, *, solid: bool) -> None:
        start, serial = member.open_set.fec_set_index, member.open_set.serial
        here = self.members.get(start, {})
        per_set, per_slot = (
            (MAX_PER_SET, MAX_PER_SLOT) if solid else (MAX_SMALL_PER_SET, MAX_SMALL_PER_SLOT)
        )
        if serial in here or len(here) >= per_set or self.size >= per_slot:
            return
        if not here:
            insort(self.starts, start)
            self.members[start] = here
        here[serial] = member
        self.size += 1

    def note_ending(self, start: int) -> None:
        if start in self.members:
            self.endings.add(start)

    def may_end_below(self, index: int | None) -> bool:
        return index is not None and index > min(self.endings, default=index)

    def rivals_of(self, outline: Outline) -> list[Outline]:
        """The sets at its index that other open sets gave."""
        here = self.members.get(outline.start, ())
        if len(here) == 1 and outline.serial in here:
            return []
        return [other for other in self.at(outline.start) if other.serial != outline.serial]

    def last_sets(self) -> list[Outline]:
        """The sets that end it: one, unless the leader or a forger says otherwise."""
        starts = sorted(self.endings)[:MAX_ENDINGS_READ]
        found = [o for start in starts for o in self.at(start) if o.last_index is not None]
        if len(found) > 1:
            found.sort(key=lambda outline: not outline.solid)
        return found[:MAX_ENDINGS]

    def at(self, start: int) -> list[Outline]:
        """The sets that start at an index, but for those whose signature fails."""
        found: list[Outline] = []
        if here := self.members.get(start):
            for member in here.values():
                found += member if isinstance(member, list) else member.unforged_outlines()
        return found

    def before(self, start: int, limit: int) -> Iterator[list[Outline]]:
        """The sets at up to `limit` lower set indexes, nearest first."""
        place = bisect_left(self.starts, start)
        nearest = self.starts[place - limit if place > limit else 0 : place]
        return filter(None, map(self.at, reversed(nearest)))

    def after(self, start: int, limit: int, up_to: int | None = None) -> Iterator[list[Outline]]:
        place = bisect_right(self.starts, start)
        starts = self.starts[place : place + limit]
        return filter(
            None, map(self.at, starts if up_to is None else starts[: bisect_right(starts, up_to)])
        )

    def is_lone(self) -> bool:
        """Whether it has too few symbols in all to be believed."""
        symbols = 0
        for start in self.starts[: 16 * SOLID_SYMBOLS]:
            symbols += sum(outline.symbols for outline in self.at(start))
            if symbols >= SOLID_SYMBOLS:
                return False
        return True


class SlotIndex:
    def __init__(self, shape: tuple[int, int] | None) -> None:
        self._shape = shape
        self.stated_k: Table[tuple[int, int], int] = Table(MAX_FORGOTTEN_SLOTS)
        # The k of the firm set that closed last.
        self.recent_k: int | None = None
        # By slot, how many data shreds its firm sets reach: of active slots, else of the last ones.
        self._reached: dict[SlotKey, int] = {}
        self._last_reached: dict[SlotKey, int] = {}
        self.active: dict[SlotKey, Slot] = {}
        self.idle: Table[SlotKey, Slot] = Table(MAX_IDLE_SETS, MAX_IDLE_SETS)
        self.idle_lone: Table[SlotKey, Slot] = Table(MAX_IDLE_LONE_SLOTS)
        self._forgotten: Table[SlotKey, None] = Table(MAX_FORGOTTEN_SLOTS)
        self._children: Table[SlotKey, list[int]] = Table(MAX_FORGOTTEN_SLOTS)
        self._sampled: deque[Outline] = deque()

    def get(self, key: SlotKey) -> Slot | None:
        return self.active.get(key) or self.idle.items.get(key) or self.idle_lone.items.get(key)

    def note_firm(self, key: SlotKey, end: int) -> None:
        self._reached[key] = max(end, self._reached.get(key, 0))

    def is_far_fetched(self, slot: int, end: int) -> bool:
        """Whether the recent slots with firm sets say that no slot there has so many shreds."""
        recent = [*self._reached.items(), *self._last_reached.items()]
        is_near = any(abs(other - slot) <= NEAR_SLOTS for (_, other), _ in recent)
        return bool(recent) and not (is_near and end <= 2 * max(length for _, length in recent))

    def is_idle(self, key: SlotKey) -> bool:
        """Whether it is remembered, if only as forgotten, though none of its sets is open."""
        tables: tuple[Table[SlotKey, Any], ...] = (self.idle, self.idle_lone, self._forgotten)
        return key not in self.active and any(key in table.items for table in tables)

    def open(self, member: Resolver) -> None:
        key = (member.open_set.version, member.open_set.slot)
        slot = self.get(key) or Slot(
            key, self._shape, self.stated_k.items, amnesic=key in self._forgotten.items
        )
        if self.idle.items.pop(key, None):
            self.idle.weight -= slot.size
        self.idle_lone.items.pop(key, None)
        self.active[key] = slot
        slot.open_sets += 1

    def close(self, member: Resolver) -> None:
        source = member.open_set
        slot = self.active[source.version, source.slot]
        here = slot.members.get(source.fec_set_index, {})
        if source.serial in here:
            here[source.serial] = member.unforged_outlines()
            self._sampled += member.unforged_outlines()
            while len(self._sampled) > MAX_SAMPLED_SETS:
                self._sampled.popleft().samples = Samples()
        slot.open_sets -= 1
        if slot.open_sets:
            return
        del self.active[slot.key]
        slot.walks.clear()
        if slot.key in self._reached:
            self._last_reached[slot.key] = self._reached.pop(slot.key)
            if len(self._last_reached) > MAX_RECENT_SLOTS:
                del self._last_reached[next(iter(self._last_reached))]
        if slot.size < SOLID_SYMBOLS and slot.is_lone():
            self.idle_lone.remember(slot.key, slot)
            return
        self.idle.items[slot.key] = slot
        self.idle.weight += slot.size
        while not self.idle.has_room():
            key, oldest = self.idle.items.popitem(last=False)
            self.idle.weight -= oldest.size
            self.idle.evicted += 1
            self._forgotten.remember(key, None)

    def note_child(self, parent: SlotKey, child: int) -> None:
        children = self._children.items.get(parent, [])
        if child not in children:
            self._children.remember(parent, sorted([*children, child])[:MAX_CHILDREN])

    def children(self, parent: SlotKey) -> list[Slot]:
        found = (self.get((parent[0], child)) for child in self._children.items.get(parent, ()))
        return [slot for slot in found if slot]

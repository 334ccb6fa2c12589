"""The per-slot index: which sets a slot has, open or closed, in order of their first data index."""

from bisect import bisect_left, insort
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field

from fecscope.core.track.assessor import Assessor
from fecscope.core.track.outline import Outline
from fecscope.core.track.settings import SOLID_SYMBOLS
from fecscope.core.track.tables import Table
from fecscope.core.track.witness import Samples

SlotKey = tuple[int | None, int]  # shred version and slot

# Past these, a set is still tracked and judged, but its neighbours do not learn of it.
MAX_SMALL_PER_SET, MAX_PER_SET = 4, 12
MAX_SMALL_PER_SLOT, MAX_PER_SLOT = 1024, 4096
MAX_CHILDREN = MAX_ENDINGS = 8

# Slots with no open set, by the sets that they hold: about 50 s of mainnet.
MAX_IDLE_SETS = 4096
MAX_IDLE_LONE_SLOTS = 1024
MAX_FORGOTTEN_SLOTS = 4096
# Closed sets that keep their sample shreds as evidence: about 13 s of mainnet, in 3 MB.
MAX_SAMPLED_SETS = 1024


@dataclass(slots=True)
class Slot:
    """A member is an open set, or the outlines that a closed one left."""

    key: SlotKey
    # Whether an earlier record of this slot was evicted, so that its gaps cannot be known.
    amnesic: bool = False
    starts: list[int] = field(default_factory=list)
    members: dict[int, dict[int, Assessor | list[Outline]]] = field(default_factory=dict)
    size: int = 0
    open_sets: int = 0
    # The set indexes at which a shred has claimed to end the slot.
    endings: set[int] = field(default_factory=set)
    sweeps: int = 0
    gaps: list[range] = field(default_factory=list)

    def enrol(self, member: Assessor, *, solid: bool) -> None:
        start, serial = member.source.fec_set_index, member.source.serial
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
        """When full, rejected shreds' claims make room, but only a few times: it is costly."""
        if len(self.endings) >= MAX_ENDINGS > self.sweeps and start not in self.endings:
            self.sweeps += 1
            self.endings = {
                other
                for other in self.endings
                if any(o.last_index is not None for o in self.at(other))
            }
        if len(self.endings) < MAX_ENDINGS:
            self.endings.add(start)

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
        nearest = reversed(self.starts[max(0, place - limit) : place])
        return filter(None, map(self.at, nearest))

    def after(self, start: int, limit: int) -> Iterator[list[Outline]]:
        place = bisect_left(self.starts, start + 1)
        return filter(None, map(self.at, self.starts[place : place + limit]))

    def is_lone(self) -> bool:
        """Whether it has too few symbols in all to be believed."""
        symbols = 0
        for start in self.starts[: 16 * SOLID_SYMBOLS]:
            symbols += sum(outline.symbols for outline in self.at(start))
            if symbols >= SOLID_SYMBOLS:
                return False
        return True


class SlotIndex:
    def __init__(self) -> None:
        self.active: dict[SlotKey, Slot] = {}
        self.idle: Table[SlotKey, Slot] = Table(MAX_IDLE_SETS, MAX_IDLE_SETS)
        self.idle_lone: Table[SlotKey, Slot] = Table(MAX_IDLE_LONE_SLOTS)
        self._forgotten: Table[SlotKey, None] = Table(MAX_FORGOTTEN_SLOTS)
        self._children: Table[SlotKey, list[int]] = Table(MAX_FORGOTTEN_SLOTS)
        self._sampled: deque[Outline] = deque()

    def get(self, key: SlotKey) -> Slot | None:
        return self.active.get(key) or self.idle.items.get(key) or self.idle_lone.items.get(key)

    def open(self, member: Assessor) -> None:
        key = (member.source.version, member.source.slot)
        slot = self.get(key) or Slot(key, amnesic=key in self._forgotten.items)
        if self.idle.items.pop(key, None):
            self.idle.weight -= slot.size
        self.idle_lone.items.pop(key, None)
        self.active[key] = slot
        slot.open_sets += 1

    def close(self, member: Assessor) -> None:
        source = member.source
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
        if slot.size < SOLID_SYMBOLS and slot.is_lone():
            self.idle_lone.remember(slot.key, slot)
            return
        self.idle.items[slot.key] = slot
        self.idle.weight += slot.size
        while self.idle.overfull:
            key, oldest = self.idle.items.popitem(last=False)
            self.idle.weight -= oldest.size
            self.idle.evicted += 1
            self._forgotten.remember(key, None)

    def note_child(self, parent: SlotKey, child: int) -> None:
        children = self._children.items.get(parent, [])
        if child not in children and len(children) < MAX_CHILDREN:
            self._children.remember(parent, [*children, child])

    def children(self, parent: SlotKey) -> list[Slot]:
        found = (self.get((parent[0], child)) for child in self._children.items.get(parent, ()))
        return [slot for slot in found if slot]

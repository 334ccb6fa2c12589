"""Every slot of an input with its place among the forks, in bounded memory."""

from collections import OrderedDict
from dataclasses import dataclass, field

from fecscope.core.analysis.set_summary import SetBrief, brief_of
from fecscope.core.analysis.slots.forks import ForkState, certain_parent, fork_states
from fecscope.core.analysis.slots.summary import (
    SlotDigest,
    SlotFacts,
    SlotKey,
    digest,
    facts_of,
    slot_contents,
)
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.tables import Table

# A slot is finished once this many others have had a set since its last: soon if it is complete,
# and much later if repair may yet complete it.
QUIET_COMPLETE, QUIET_INCOMPLETE = 32, 512
MAX_BYTES = 64_000_000
MAX_FINISHED_KEYS = 8192

_SET_BYTES, _SHRED_BYTES = 1000, 100


@dataclass(slots=True)
class _Held:
    sets: list[SetBrief] = field(default_factory=list)
    weight: int = 0


class SlotLedger:
    """Gives each slot once. `too_late` counts the sets that came for a slot given already."""

    def __init__(self, max_bytes: int = MAX_BYTES) -> None:
        self.too_late = 0
        self._max_bytes = max_bytes
        self._weight = 0
        self._recent: OrderedDict[SlotKey, _Held] = OrderedDict()
        self._waiting: OrderedDict[SlotKey, _Held] = OrderedDict()
        self._finished: Table[SlotKey, None] = Table(MAX_FINISHED_KEYS)

    def add(self, fec_set: FecSet) -> list[SlotFacts]:
        """Takes a closed set, and returns the slots that are finished by now."""
        if fec_set.stray:
            return []
        key = (fec_set.version, fec_set.slot)
        if key in self._finished.items:
            self.too_late += 1
            return []
        held = self._recent.pop(key, None) or self._waiting.pop(key, None) or _Held()
        self._recent[key] = held
        weight = (
            _SET_BYTES + _SHRED_BYTES * len(fec_set.data) + sum(map(len, fec_set.data.values()))
        )
        held.sets.append(brief_of(fec_set, with_data=True))
        held.weight += weight
        self._weight += weight

        finished: list[SlotFacts | None] = []
        while len(self._recent) > QUIET_COMPLETE:
            key, held = self._recent.popitem(last=False)
            facts = facts_of(held.sets)
            if facts and facts.state in ("complete", "recoverable"):
                self._forget(key, held)
                finished.append(facts)
            else:
                self._waiting[key] = held
        while len(self._waiting) > QUIET_INCOMPLETE or self._weight > self._max_bytes:
            key, held = (self._waiting or self._recent).popitem(last=False)
            self._forget(key, held)
            finished.append(facts_of(held.sets))
        return list(filter(None, finished))

    def pending(self) -> list[SlotFacts]:
        """The slots that `add` has not given yet, as they stand. They stay in the ledger."""
        held = (*self._waiting.values(), *self._recent.values())
        return list(filter(None, (facts_of(each.sets) for each in held)))

    def _forget(self, key: SlotKey, held: _Held) -> None:
        self._weight -= held.weight
        self._finished.remember(key, None)


# A slot is held back until this many later ones are known, because only they can root it: hours for
# a file, and twice the usual distance to the finalized slot for an input that has no end.
HELD_FOR_FILES, HELD_FOR_ENDLESS = 50_000, 64


@dataclass(frozen=True, slots=True)
class PlacedSlot:
    digest: SlotDigest
    fork: ForkState


class SlotTable:
    """Every root passed to `note_root` counts, so a hole in the ancestry hides only a few slots."""

    def __init__(self, slow: int, held: int = HELD_FOR_FILES) -> None:
        self.ledger = SlotLedger()
        self._roots: list[int] = []
        self._slow, self._held = slow, held
        self._waiting: list[SlotDigest] = []
        # The last slots given out, which later ones may descend from.
        self._given: list[SlotDigest] = []

    @property
    def root(self) -> int | None:
        return self._roots[-1] if self._roots else None

    def note_root(self, slot: int | None) -> None:
        if slot is not None and slot != self.root:
            self._roots.append(slot)
            del self._roots[: -4 * self._held]

    def add(self, fec_set: FecSet) -> list[PlacedSlot]:
        """Takes a closed set, and returns the slots that can be held back no longer."""
        self._waiting += map(self._digest, self.ledger.add(fec_set))
        return self._release(self._held) if len(self._waiting) > 1.25 * self._held else []

    def finish(self) -> list[PlacedSlot]:
        self._waiting += map(self._digest, self.ledger.pending())
        return self._release(0)

    def _release(self, keep: int) -> list[PlacedSlot]:
        pending = self.ledger.pending() if keep else []
        parents: dict[int | None, dict[int, int | None]] = {}
        slots: list[SlotDigest | SlotFacts] = [*self._given, *self._waiting, *pending]
        for slot in slots:
            parents.setdefault(slot.version, {})[slot.slot] = certain_parent(slot.parents)
        states = {version: fork_states(each, self._roots) for version, each in parents.items()}
        count = len(self._waiting) - keep
        released = sorted(self._waiting[:count], key=lambda slot: (slot.slot, slot.version or 0))
        del self._waiting[:count]
        self._given = (self._given + released)[-self._held :]
        return [PlacedSlot(slot, states[slot.version][slot.slot]) for slot in released]

    def _digest(self, facts: SlotFacts) -> SlotDigest:
        return digest(facts, slot_contents(facts), self._slow)

"""Gathers closed sets into slots, in bounded memory."""

from collections import OrderedDict
from dataclasses import dataclass, field

from fecscope.core.analysis.set_brief import SetBrief, brief_of
from fecscope.core.analysis.slot_facts import SlotFacts, SlotKey, facts_of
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

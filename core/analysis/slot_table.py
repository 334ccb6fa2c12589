"""Every slot of an input with its place among the forks, in bounded memory."""

from dataclasses import dataclass

from fecscope.core.analysis.forks import ForkState, certain_parent, fork_states
from fecscope.core.analysis.slot_contents import slot_contents
from fecscope.core.analysis.slot_digest import SlotDigest, digest
from fecscope.core.analysis.slot_facts import SlotFacts
from fecscope.core.analysis.slot_ledger import SlotLedger
from fecscope.core.track.fec_set import FecSet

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

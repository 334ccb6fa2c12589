"""Every slot of an input with its place among the forks, in bounded memory."""

from collections.abc import Callable, Iterable, Iterator

from fecscope.core.analysis.slots.forks import certain_parent, fork_states
from fecscope.core.analysis.slots.ledger import SlotLedger, summaries
from fecscope.core.analysis.slots.summary import SlotSummary
from fecscope.core.track.fec_set import FecSet

# A slot is held back until this many later ones are known, because only they can root it: hours for
# a file, and twice the usual distance to the finalized slot for an input that has no end.
HELD_FOR_FILES, HELD_FOR_ENDLESS = 50_000, 64


class SlotTable:
    """Every root passed to `note_root` counts, so a hole in the ancestry hides only a few slots."""

    def __init__(self, slow: int, held: int = HELD_FOR_FILES) -> None:
        self.ledger = SlotLedger(slow)
        self._roots: list[int] = []
        self._held = held
        self._waiting: list[SlotSummary] = []
        # The last slots given out, which later ones may descend from.
        self._given: list[SlotSummary] = []

    @property
    def root(self) -> int | None:
        return self._roots[-1] if self._roots else None

    def note_root(self, slot: int | None) -> None:
        if slot is not None and slot != self.root:
            self._roots.append(slot)
            del self._roots[: -4 * self._held]

    def placed(
        self, batches: Iterable[list[FecSet]], root: Callable[[], int | None]
    ) -> Iterator[list[SlotSummary]]:
        """A whole input's slots: a file's all at once, and an endless input's as they settle."""
        for fec_sets in filter(None, batches):
            self.note_root(root())
            for fec_set in fec_sets:
                if not fec_set.described and (slots := self.add(fec_set)):
                    yield slots
        self.note_root(root())
        if slots := self.finish():
            yield slots

    def add(self, fec_set: FecSet) -> list[SlotSummary]:
        """Takes a closed set, and returns the slots that can be held back no longer."""
        self._waiting += summaries(self.ledger.add(fec_set), with_contents=True)
        return self._release(self._held) if len(self._waiting) > 1.25 * self._held else []

    def finish(self) -> list[SlotSummary]:
        self._waiting += summaries(self.ledger.pending(), with_contents=True)
        return self._release(0)

    def _release(self, keep: int) -> list[SlotSummary]:
        pending = summaries(self.ledger.pending()) if keep else []
        parents: dict[int | None, dict[int, int | None]] = {}
        for slot in (*self._given, *self._waiting, *pending):
            parents.setdefault(slot.version, {})[slot.slot] = certain_parent(slot.parents)
        states = {version: fork_states(each, self._roots) for version, each in parents.items()}
        count = len(self._waiting) - keep
        released = sorted(self._waiting[:count], key=lambda slot: (slot.slot, slot.version or 0))
        del self._waiting[:count]
        self._given = (self._given + released)[-self._held :]
        return [slot._replace(fork=states[slot.version][slot.slot]) for slot in released]

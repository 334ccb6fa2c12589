"""Gathers closed sets into slots, and gives each slot once it is finished. Memory is bounded."""

from collections import OrderedDict
from collections.abc import Iterable

from fecscope.core.analysis.set_summary import DEFAULT_SLOW, SlotKey
from fecscope.core.analysis.slots.summary import SlotFold, SlotSummary
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.tables import Table

# A slot is finished once this many others have had a set since its last: soon if it is complete,
# and much later if repair may yet complete it.
QUIET_COMPLETE, QUIET_INCOMPLETE = 32, 512
MAX_BYTES = 64_000_000
MAX_FINISHED_KEYS = 8192

_SET_BYTES, _PACKET_BYTES = 1000, 100


class SlotLedger:
    """Gives each slot once. `too_late` counts the sets that came for a slot given already."""

    def __init__(
        self, slow: int = DEFAULT_SLOW, max_bytes: int = MAX_BYTES, quiet: int = QUIET_COMPLETE
    ) -> None:
        self.too_late = 0
        self._slow, self._max_bytes, self._quiet = slow, max_bytes, quiet
        self._bytes = 0
        self._bytes_of: dict[SlotKey, int] = {}
        self._recent: OrderedDict[SlotKey, SlotFold] = OrderedDict()
        self._waiting: OrderedDict[SlotKey, SlotFold] = OrderedDict()
        self._finished: Table[SlotKey, None] = Table(MAX_FINISHED_KEYS)

    def add(self, fec_set: FecSet) -> list[SlotFold]:
        """Takes a closed set, and returns the slots that are finished by now."""
        if fec_set.stray:
            return []
        key = (fec_set.version, fec_set.slot)
        if key in self._finished.items:
            self.too_late += 1
            return []
        fold = self._recent.pop(key, None) or self._waiting.pop(key, None)
        fold = self._recent[key] = fold or SlotFold(slow=self._slow)
        fold.add(fec_set)
        size = _SET_BYTES
        if fec_set.data:
            size += _PACKET_BYTES * len(fec_set.arrivals) + sum(map(len, fec_set.data.values()))
        self._bytes_of[key] = self._bytes_of.get(key, 0) + size
        self._bytes += size

        finished = []
        while len(self._recent) > self._quiet:
            key, fold = self._recent.popitem(last=False)
            if (slot := fold.summary()) and slot.state in ("complete", "recoverable", "aborted"):
                self._forget(key)
                finished.append(fold)
            else:
                self._waiting[key] = fold
        while len(self._waiting) > QUIET_INCOMPLETE or self._bytes > self._max_bytes:
            key, fold = (self._waiting or self._recent).popitem(last=False)
            self._forget(key)
            finished.append(fold)
        return finished

    def pending(self) -> list[SlotFold]:
        """The slots that `add` has not given yet, as they stand. They stay in the ledger."""
        return [*self._waiting.values(), *self._recent.values()]

    def _forget(self, key: SlotKey) -> None:
        self._bytes -= self._bytes_of.pop(key)
        self._finished.remember(key, None)


def summaries(folds: Iterable[SlotFold], *, with_contents: bool = False) -> list[SlotSummary]:
    return [slot for fold in folds if (slot := fold.summary(with_contents=with_contents))]

"""Asks an RPC server for leaders and for the finalized slot. Every call here may block."""

from array import array
from collections import OrderedDict
from typing import NamedTuple

from fecscope.core.cluster.epochs import Epoch, Epochs, ask_epochs
from fecscope.core.cluster.rpc import Rpc, RpcError
from fecscope.core.cluster.schedule import by_offset
from fecscope.core.cluster.slot_numbers import is_slot
from fecscope.core.errors import InputError

PAGE_SLOTS = 5000  # the most that getSlotLeaders gives
# All the epochs of mainnet that are ever asked for, so that none is fetched twice: 30 MB at most.
MAX_PAGES = 1400
MAX_EPOCH_SLOTS = 2_000_000

# Servers keep these epochs around the current one. Anyone can forge a slot number, so only a few
# other epochs are ever asked for.
_KEPT_EPOCHS = range(-10, 2)
MAX_LONG_SHOTS = 4
_INVALID_PARAMS = -32602


class _Page(NamedTuple):
    """Each slot's leader, as a place in `keys`."""

    keys: list[bytes | None]
    places: "array[int]"


class Fetcher:
    """`known` and the attributes may be read from another thread while one thread fetches."""

    def __init__(self, rpc: Rpc) -> None:
        self.rpc = rpc
        self.root: int | None = None
        # The last epoch that the server has no schedule for, among those that it might have had.
        self.lacking: int | None = None
        self._epochs: Epochs | None = None
        self._pages: OrderedDict[int, _Page] = OrderedDict()
        self._refused: set[int] = set()
        self._long_shots = 0
        self._full_api = True

    def known(self, slot: int) -> bytes | None:
        first = self.page_of(slot)
        if first is None or (page := self._pages.get(first)) is None:
            return None
        return page.keys[page.places[slot - first]] if slot - first < len(page.places) else None

    def page_of(self, slot: int) -> int | None:
        """The first slot of the page that holds a slot. No page crosses the end of an epoch."""
        epochs = self._epochs
        return slot - (slot - epochs.bounds(slot).slots.start) % PAGE_SLOTS if epochs else None

    def epoch_end(self, slot: int) -> int:
        """The first slot of the next epoch."""
        return self._epochs.bounds(slot).slots.stop if self._epochs else slot

    def worth_asking(self, slot: int) -> bool:
        if self._epochs is None:
            return True
        epoch = self._epochs.bounds(slot)
        if self.page_of(slot) in self._pages or epoch.number in self._refused:
            return False
        return self._is_near(epoch.number) or self._long_shots < MAX_LONG_SHOTS

    def forget_refusals(self) -> None:
        """The next epoch's schedule comes to exist as time passes."""
        self._refused = set()

    def update_root(self) -> None:
        root = self.rpc.call("getSlot", {"commitment": "finalized"})
        if not is_slot(root):
            raise self.rpc.fault("getSlot", "the reply is not a slot")
        epochs, before = self._epochs, self.root or 0
        if not epochs or (not epochs.settled and epochs.bounds(root) != epochs.bounds(before)):
            self._epochs = ask_epochs(self.rpc)
            self._pages = OrderedDict()
        self.root = max(root, before)

    def fetch(self, slot: int) -> None:
        """Learns a slot's leader and its neighbours', or that the server cannot tell."""
        if self._epochs is None:
            self.update_root()
        if self._epochs is None or not self.worth_asking(slot):
            return
        epoch = self._epochs.bounds(slot)
        self._long_shots += not self._is_near(epoch.number)
        if self._ask(epoch, self.page_of(slot) or 0):
            if self.lacking is not None and (
                self.lacking == epoch.number or not self._is_near(self.lacking)
            ):
                self.lacking = None
            return
        self._refused.add(epoch.number)
        if self._is_near(epoch.number) or not self._pages:
            self.lacking = epoch.number

    def _is_near(self, epoch: int) -> bool:
        current = self._epochs.bounds(self.root or 0).number if self._epochs else 0
        return epoch - current in _KEPT_EPOCHS

    def _ask(self, epoch: Epoch, first: int) -> bool:
        try:
            if self._full_api:
                slots = range(first, min(first + PAGE_SLOTS, epoch.slots.stop))
                return self._store(slots, "getSlotLeaders", first, len(slots))
            if len(epoch.slots) > MAX_EPOCH_SLOTS:
                raise self.rpc.fault("getLeaderSchedule", "its epochs are too long")
            if self._is_guess(epoch):
                return False
            # Without a slot it would answer for the finalized epoch, which may be the one before.
            return self._store(epoch.slots, "getLeaderSchedule", epoch.slots.start)
        except RpcError as error:
            if error.code == _INVALID_PARAMS:
                return False
            if not (error.unsupported and self._full_api):
                raise
        self._full_api = False
        return self._ask(epoch, first)

    def _is_guess(self, epoch: Epoch) -> bool:
        """Whether an epoch may start elsewhere, so that its offsets would name wrong leaders."""
        epochs = self._epochs
        if epochs is None or epochs.settled:
            return False
        return epoch.slots.start > epochs.bounds(self.root or 0).slots.stop

    def _store(self, slots: range, method: str, *params: int) -> bool:
        result = self.rpc.call(method, *params)
        if not result:
            return False
        places: dict[bytes | None, int] = {None: 0}
        leaders = array("H", bytes(2 * len(slots)))
        try:
            for offset, key in by_offset(result):
                if offset < len(leaders):
                    leaders[offset] = places.setdefault(key, len(places))
        except (InputError, OverflowError):
            raise self.rpc.fault(method, "the reply is not a leader schedule") from None
        keys = list(places)
        for offset in range(0, len(leaders), PAGE_SLOTS):
            self._pages[slots.start + offset] = _Page(keys, leaders[offset : offset + PAGE_SLOTS])
        while len(self._pages) > MAX_PAGES:
            self._pages.popitem(last=False)
        return True

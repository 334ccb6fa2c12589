"""Leaders and the root from an RPC server, for the capture path.

On files a question waits for its answer. Live, a thread fetches ahead, and a question that has no
answer yet gets None at once; the tracker asks again until the set closes.
"""

import time
from array import array
from collections import OrderedDict, deque
from collections.abc import Callable
from dataclasses import replace
from threading import Event, Lock, Thread
from typing import Any, NamedTuple

from fecscope.core.cluster.epochs import Epoch, Epochs
from fecscope.core.cluster.rpc import ReplyTooLargeError, Rpc, RpcError
from fecscope.core.cluster.schedule import by_offset
from fecscope.core.errors import InputError
from fecscope.core.packets import Notice

PAGE_SLOTS = 5000  # the most that getSlotLeaders gives
# All the epochs of mainnet that are ever asked for, so that none is fetched twice: 30 MB at most.
MAX_PAGES = 1400
MAX_EPOCH_SLOTS = 2_000_000

# Servers keep these epochs around the current one. Anyone can forge a slot number, so only a few
# other epochs are ever asked for.
_KEPT_EPOCHS = range(-10, 2)
MAX_LONG_SHOTS = 4
_INVALID_PARAMS = -32602

# In seconds. Public servers allow four calls of one method a second.
POLL_EVERY = 2.0
LONGEST_BACKOFF = 30.0
ASK_AGAIN_AFTER = 60.0
LAST_WAIT = 3.0

AHEAD_SLOTS = 1000
MAX_WANTED = 4
_TRIES_ON_FILES = 2

LeaderOf = Callable[[int], bytes | None]


class _Page(NamedTuple):
    """Each slot's leader, as a place in `keys`."""

    keys: list[bytes | None]
    places: "array[int]"


class Fetcher:
    """What the server has told so far, by pages of slots, and how to ask it for more.

    `known` and the attributes may be read from another thread while one thread fetches.
    """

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
        root = self.rpc.root()
        epochs, before = self._epochs, self.root or 0
        if not epochs or (not epochs.settled and epochs.bounds(root) != epochs.bounds(before)):
            self._epochs = self.rpc.epochs()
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


class RpcLeaders:
    """Decides when the fetcher asks, and what its failures mean.

    `first`, if given, is asked before the server. A pickled copy starts afresh.
    """

    def __init__(self, rpc: Rpc, live: bool, first: LeaderOf | None = None) -> None:
        self._arguments = (rpc, live, first)
        self._live, self._first = live, first
        # Live, a pause that the server demands is taken by the thread's own loop.
        self._fetcher = Fetcher(replace(rpc, patience=0) if live else rpc)
        self._fault: RpcError | None = None
        self._failures = 0
        self._wanted: deque[int] = deque(maxlen=MAX_WANTED)
        self._thread: Thread | None = None
        self._ended = Event()
        self._starting = Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return RpcLeaders, self._arguments

    def __call__(self, slot: int) -> bytes | None:
        fetcher = self._fetcher
        key = (self._first and self._first(slot)) or fetcher.known(slot)
        if key or not fetcher.worth_asking(slot):
            return key or None
        if not self._live:
            self._insist(lambda: fetcher.fetch(slot))
        elif slot not in list(self._wanted):
            self._wanted.append(slot)
            self.begin()
        return fetcher.known(slot)

    @property
    def root(self) -> int | None:
        return self._fetcher.root

    @property
    def notices(self) -> list[Notice]:
        fault, lacking = self._fault, self._fetcher.lacking
        if fault and fault.unsupported:
            text = f"{fault}: use another server, or --schedule FILE"
        elif fault:
            text = f"{fault}; sets whose leader is unknown are left unchecked"
        elif lacking is not None:
            text = (
                f"{self._fetcher.rpc} has no leader schedule for epoch {lacking}, so its sets are "
                "left unchecked: is it another cluster's, or the input old? Try --schedule FILE"
            )
        else:
            return []
        return [Notice("rpc", text)]

    def begin(self) -> None:
        """Live, starts fetching ahead."""
        with self._starting:
            if self._live and self._thread is None:
                self._thread = Thread(target=self._follow, name="rpc", daemon=True)
                self._thread.start()

    def end(self) -> None:
        """The input is over, so a short wait for the last answers stalls no capture."""
        self._ended.set()
        if self._thread:
            self._thread.join(LAST_WAIT)
            if self._thread.is_alive() and self.root is None:
                self._fault = RpcError(f"{self._fetcher.rpc}: no answer before the input ended")
        elif not self._live and self.root is None:
            self._insist(self._fetcher.update_root)

    def _insist(self, ask: Callable[[], None]) -> None:
        """A server that fails twice running is given up, or every set would wait for it."""
        while self._failures < _TRIES_ON_FILES and not self._attempt(ask):
            fault = self._fault
            is_lasting = fault and (fault.unsupported or fault.retry_after is not None)
            if is_lasting or isinstance(fault, ReplyTooLargeError):
                self._failures = _TRIES_ON_FILES

    def _attempt(self, ask: Callable[[], None]) -> bool:
        try:
            ask()
        except RpcError as error:
            self._fault = error
            self._failures += 1
            return False
        self._fault, self._failures = None, 0
        return True

    def _follow(self) -> None:
        forgotten = time.monotonic()
        while True:
            last_round = self._ended.is_set()
            if time.monotonic() - forgotten > ASK_AGAIN_AFTER:
                self._fetcher.forget_refusals()
                forgotten = time.monotonic()
            if self._attempt(self._round):
                if last_round:
                    return
                self._ended.wait(POLL_EVERY)
                continue
            backoff = min(POLL_EVERY * 2 ** min(self._failures - 1, 8), LONGEST_BACKOFF)
            demanded = (self._fault.retry_after if self._fault else None) or 0
            if self._ended.wait(max(backoff, demanded)):
                return

    def _round(self) -> None:
        """The slots around the root come first, so that forged slot numbers cannot delay them."""
        fetcher = self._fetcher
        fetcher.update_root()
        root = fetcher.root or 0
        ahead, epoch_end = root + AHEAD_SLOTS, fetcher.epoch_end(root)
        for slot in (root, min(ahead, epoch_end - 1), min(ahead, epoch_end), *list(self._wanted)):
            if not (self._first and self._first(slot)):
                fetcher.fetch(slot)

"""Leaders and the root from an RPC server, for the capture path.

On files a question waits for its answer. Live, a thread fetches ahead, and a question that has no
answer yet gets None at once; the tracker asks again until the set closes.
"""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from threading import Event, Lock, Thread
from typing import Any

from fecscope.core.cluster.fetcher import Fetcher
from fecscope.core.cluster.rpc import Rpc, RpcError
from fecscope.core.packets import Notice

# In seconds. Public servers allow four calls of one method a second.
POLL_EVERY = 2.0
LONGEST_BACKOFF = 30.0
ASK_AGAIN_AFTER = 60.0
LAST_WAIT = 3.0

AHEAD_SLOTS = 1000
MAX_WANTED = 4
_TRIES_ON_FILES = 2

LeaderOf = Callable[[int], bytes | None]


class RpcLeaders:
    """`first`, if given, is asked before the server. A pickled copy starts afresh."""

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
            if self._fault and (self._fault.unsupported or self._fault.retry_after is not None):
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

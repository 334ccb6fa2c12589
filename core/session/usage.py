"""What our own processes cost the host."""

import time
from contextlib import suppress

import psutil

_MEASURE_SECONDS = 2
# Finding children reads all of /proc, so it is done rarely once they have started.
_FIND_SECONDS, _STARTING_SECONDS = 60, 6


class Usage:
    """`cpu` is in cores. `memory` is resident bytes, with shared pages counted in each process."""

    def __init__(self) -> None:
        self.cpu: float | None = None
        self.memory: int | None = None
        self._started = time.monotonic()
        self._measured = self._found = float("-inf")
        self._seconds: dict[psutil.Process, float] = {}
        self._processes: list[psutil.Process] = []

    def measure(self) -> None:
        now = time.monotonic()
        if now - self._measured < _MEASURE_SECONDS:
            return
        if now - self._started < _STARTING_SECONDS or now - self._found > _FIND_SECONDS:
            me = psutil.Process()
            self._processes, self._found = [me, *me.children(recursive=True)], now
        seconds, memory = {}, 0
        for process in self._processes:
            with suppress(psutil.Error):
                times = process.cpu_times()
                seconds[process] = times.user + times.system
                memory += process.memory_info().rss
        if self._seconds:
            used = sum(total - self._seconds.get(process, 0) for process, total in seconds.items())
            self.cpu = used / (now - self._measured)
        self.memory, self._seconds, self._measured = memory, seconds, now

"""When a buffer that hides its drops was nearly full.

What it held at a read is known afterwards: all that was stamped before that read and came out
from then on.
"""

from collections import deque
from typing import NamedTuple

from fecscope.core.observation import Lag

# The kernel spends more on a frame than we see of it, and fills its blocks unevenly.
CROWDED_SHARE = 0.75
# Far more reads than it takes to empty a buffer.
MAX_OPEN_READS = 4096


class _OpenRead(NamedTuple):
    previous_time: int
    time: int
    bytes_before: int


class Headroom:
    def __init__(self, capacity: int, now: int) -> None:
        self._crowded = capacity * CROWDED_SHARE
        self._time, self._bytes = now, 0
        self._reads: deque[_OpenRead] = deque(maxlen=MAX_OPEN_READS)

    def note(self, size: int, newest: int | None, now: int) -> Lag | None:
        """Takes a read's bytes and the time of its last frame.

        Returns a time in which frames may have been dropped, before that time's frames are read.
        """
        reads = self._reads
        while reads and newest is not None and reads[0].time < newest:
            reads.popleft()
        reads.append(_OpenRead(self._time, now, self._bytes))
        self._time, self._bytes = now, self._bytes + size
        crowded = []
        while reads and self._bytes - reads[0].bytes_before >= self._crowded:
            crowded.append(reads.popleft())
        return Lag(crowded[0].previous_time, crowded[-1].time) if crowded else None

"""How far behind a live capture we are: what waits with us, our pace, and the tap's own buffer."""

from collections import deque
from typing import NamedTuple

from fecscope.core.batch import Batch
from fecscope.core.packets import Lag
from fecscope.core.units import MILLISECOND, SECOND

# Five seconds of headers at 100,000 packets a second. It is in use only while we lag.
MAX_WAITING_BYTES = 72_000_000
# Whole payloads wait only up to here: 0.45 s at 35,000 packets a second.
MAX_WHOLE_BYTES = 20_000_000
# What a packet costs in memory, beside its payload.
PACKET_BYTES = 48


class Read(NamedTuple):
    """`reached` is the time up to which all has been read; the wait counts from `since`."""

    packets: Batch
    reached: int
    since: int
    size: int


class Waiting:
    def __init__(self) -> None:
        self._reads: deque[Read] = deque()
        self._size = 0

    def __bool__(self) -> bool:
        return bool(self._reads)

    @property
    def is_full(self) -> bool:
        return self._size >= MAX_WAITING_BYTES

    @property
    def has_room_for_payloads(self) -> bool:
        return self._size < MAX_WHOLE_BYTES

    def lag(self, now: int) -> int:
        return max(0, now - self._reads[0].since) if self._reads else 0

    def put(self, read: Read) -> None:
        self._reads.append(read)
        self._size += read.size

    def take(self, least: int) -> tuple[Batch, int]:
        """The oldest reads, until they have `least` packets, and the time that they reach."""
        batches, count = [], 0
        while True:
            read = self._reads.popleft()
            self._size -= read.size
            batches.append(read.packets)
            count += len(read.packets)
            if count >= least or not self._reads:
                return Batch.joined(batches), read.reached


# Large batches cost less a packet, so a read waits for this many, but not so long that sets show
# late. The kernel's buffer holds ten times as many.
_FRAMES_A_READ = 3000
_LONGEST_STEP = 250 * MILLISECOND
_RATE_OVER = SECOND // 4


class Pace:
    """How long to rest between reads."""

    def __init__(self, now: int, cpu: int) -> None:
        # The share of the time that we lately spent computing.
        self.load = 0.0
        self._since, self._cpu, self._frames = now, cpu, 0
        self._last_read = now
        self._step = _LONGEST_STEP

    def note(self, frames: int, now: int, cpu: int) -> None:
        """Takes the size of a read, and our CPU time so far."""
        self._frames, self._last_read = self._frames + frames, now
        if (elapsed := abs(now - self._since)) >= _RATE_OVER:
            self._step = min(_LONGEST_STEP, _FRAMES_A_READ * elapsed // max(1, self._frames))
            self.load = (cpu - self._cpu) / elapsed
            self._since, self._cpu, self._frames = now, cpu, 0

    def rest(self, now: int) -> float:
        """In seconds, for taps that have nothing more at hand. Work since the read counts."""
        return max(0, self._step - abs(now - self._last_read)) / SECOND


# The kernel spends more on a frame than we see of it, and fills its blocks unevenly.
CROWDED_SHARE = 0.75
# Far more reads than it takes to empty a buffer.
MAX_OPEN_READS = 4096


class _OpenRead(NamedTuple):
    previous_time: int
    time: int
    bytes_before: int


class Headroom:
    """Watches how full the kernel's buffer was.

    What it held at a read is known afterwards: all that was stamped before that read and
    came out from then on.
    """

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

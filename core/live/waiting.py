"""Packets that have been read from the tap, and that the engine has not had yet."""

from collections import deque
from typing import NamedTuple

from fecscope.core.observation import Packet

# Six seconds of headers at 50,000 packets a second. It is in use only while we lag.
MAX_WAITING_BYTES = 72_000_000
# What a packet that keeps only its header costs in memory.
PACKET_BYTES = 240


class Read(NamedTuple):
    """`reached` is the time up to which all has been read; the wait counts from `since`."""

    packets: list[Packet]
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

    def lag(self, now: int) -> int:
        return max(0, now - self._reads[0].since) if self._reads else 0

    def put(self, read: Read) -> None:
        self._reads.append(read)
        self._size += read.size

    def take(self, least: int) -> tuple[list[Packet], int]:
        """The oldest reads, until they have `least` packets, and the time that they reach."""
        packets: list[Packet] = []
        while True:
            read = self._reads.popleft()
            self._size -= read.size
            packets += read.packets
            if len(packets) >= least or not self._reads:
                return packets, read.reached

"""Captured bytes that we have taken from the kernel's buffer and not parsed yet."""

from collections import deque

# A second more than the kernel holds at 50,000 packets a second. It is in use only while we lag.
MAX_WAITING_BYTES = 64_000_000


class Waiting:
    def __init__(self) -> None:
        self._pieces: deque[bytes] = deque()
        self._size = 0

    def __bool__(self) -> bool:
        return bool(self._pieces)

    @property
    def is_full(self) -> bool:
        return self._size >= MAX_WAITING_BYTES

    def put(self, piece: bytes) -> None:
        self._pieces.append(piece)
        self._size += len(piece)

    def take(self, least: int) -> list[bytes]:
        """The oldest pieces, until they have `least` bytes or there are no more."""
        taken, left = [], self._size - least
        while self._pieces and self._size > left:
            taken.append(self._pieces.popleft())
            self._size -= len(taken[-1])
        return taken

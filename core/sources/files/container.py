"""What the parsers of pcap and pcapng share."""

from abc import ABC, abstractmethod

from fecscope.core.packets import Event
from fecscope.core.sources.frames import FrameBatch

# Far above any real frame; a larger length means a damaged file, and must not size a buffer.
MAX_RECORD_BYTES = 16 * 2**20
# A chunk this large is not copied for the sake of the record that ends in it, if that is small.
_LARGE_CHUNK_BYTES, _BRIDGE_BYTES = 2**20, 4096


class DamageError(Exception):
    """A container cannot be read past some byte."""

    def __init__(self, offset: int, cause: str) -> None:
        super().__init__(f"at byte {offset:,}: {cause}")


class ContainerParser(ABC):
    """Takes a capture in chunks of any size. Does no I/O, so files and pipes share it."""

    def __init__(self) -> None:
        self._batches: list[FrameBatch] = []
        self._events: list[Event] = []
        self._pending = b""
        self._offset = 0
        self.has_shredcap_records = False

    def feed(self, chunk: bytes) -> None:
        """Raises `DamageError`; what came before the damage can still be taken."""
        used = 0
        if self._pending and len(chunk) >= _LARGE_CHUNK_BYTES:
            used = self._parse(self._pending + chunk[:_BRIDGE_BYTES], 0)
            if (held := len(self._pending)) <= used:
                self._pending, self._offset, used = b"", self._offset + held, used - held
        buffer = self._pending + chunk
        used = self._parse(buffer, used)
        self._pending = buffer[used:]
        self._offset += used

    def take(self) -> tuple[list[FrameBatch], list[Event]]:
        taken = self._batches, self._events
        self._batches, self._events = [], []
        return taken

    @property
    def cut_at(self) -> int | None:
        """Where the unfinished record starts, if the input so far ends inside one."""
        return self._offset if self._pending else None

    @abstractmethod
    def _parse(self, buffer: bytes, at: int) -> int:
        """Reads every whole record from `at` on, and returns where they end."""

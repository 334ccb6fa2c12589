"""Packed sets in memory and, for a long replay, in a temporary file that has no name."""

import os
import tempfile
from typing import IO

MAX_MEMORY_BYTES = 48_000_000
# Entry bytes are half of a capture's size, and only the slot on screen needs them.
MAX_OPTIONAL_DISK_BYTES = 1_000_000_000

Handle = bytes | tuple[int, int]


class Store:
    def __init__(self) -> None:
        self._memory = self._disk = 0
        self._file: IO[bytes] | None = None
        self._disk_failed = False

    def put(self, item: bytes, *, optional: bool = False) -> Handle | None:
        """None, if an optional item has no room. Others stay in memory if the disk fails."""
        if self._memory + len(item) <= MAX_MEMORY_BYTES:
            self._memory += len(item)
            return item
        if not self._disk_failed and not (optional and self._disk > MAX_OPTIONAL_DISK_BYTES):
            try:
                self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                self._disk_failed = os.pwrite(self._file.fileno(), item, self._disk) < len(item)
            except OSError:
                self._disk_failed = True
            if not self._disk_failed:
                self._disk += len(item)
                return self._disk - len(item), len(item)
        return None if optional else item

    def get(self, handle: Handle) -> bytes:
        if isinstance(handle, bytes):
            return handle
        assert self._file is not None
        return os.pread(self._file.fileno(), handle[1], handle[0])

    def close(self) -> None:
        if self._file:
            self._file.close()

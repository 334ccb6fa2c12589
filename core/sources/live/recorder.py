"""Keeping the evidence: a recording with rotation, and a ring of the last packets."""

import glob
import os
import stat
import time
from collections import deque
from contextlib import suppress
from itertools import count

from fecscope.core.clock_steps import SORT_WINDOW
from fecscope.core.disk import is_nearly_full
from fecscope.core.errors import InputError, os_cause
from fecscope.core.packets import Away, Drops, Edge, Lag
from fecscope.core.sources.files.writer import PcapngEncoder
from fecscope.core.sources.frames import Frame, FrameBatch
from fecscope.core.sources.live.options import Recording
from fecscope.core.sources.order import FrameSorter
from fecscope.core.units import SECOND

RECENT_TIME = 10 * SECOND
RECENT_BYTES = 14_000_000

Mark = Edge | Lag | Drops | Away


class RecordingError(Exception):
    """The recording has stopped, and what it holds is readable."""


class _File:
    """Written unbuffered in whole blocks, so that it is readable however the process ends."""

    def __init__(self, path: str, overwrite: bool) -> None:
        is_device = os.path.exists(path) and stat.S_ISCHR(os.stat(path).st_mode)
        mode = os.O_TRUNC if overwrite or is_device else os.O_EXCL
        self.path = path
        self.size = 0
        self.encoder = PcapngEncoder()
        self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | mode, 0o666)
        self._is_device = is_device
        self._header = self.encoder.header()

    def write(self, blocks: bytes) -> None:
        blocks, self._header = self._header + blocks, b""
        if not self._is_device and is_nearly_full(self._descriptor):
            raise OSError("the disk is nearly full")
        try:
            rest = memoryview(blocks)
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]
        except OSError:
            with suppress(OSError):
                os.ftruncate(self._descriptor, self.size)
            raise
        self.size += len(blocks)

    def close(self) -> None:
        with suppress(OSError):
            os.close(self._descriptor)


class Recorder:
    """Raises `InputError` if it cannot start, and `RecordingError`, once, if it cannot go on."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._numbers = count(1)
        self._kept: deque[str] = deque()
        try:
            if recording.size:
                self._clear_earlier_set()
            self._file: _File | None = self._next_file()
        except FileExistsError as error:
            raise InputError(f"{error.filename} exists: add --overwrite to replace it") from error
        except OSError as error:
            raise InputError(f"cannot write {recording.path}: {os_cause(error)}") from error

    def write(self, item: list[Frame] | Mark, now: int) -> None:
        try:
            if self._file and not isinstance(item, list):
                self._file.write(self._file.encoder.event(item, now))
            while self._file and item and isinstance(item, list):
                file, fitting = self._with_room(self._file, item)
                file.write(file.encoder.frames(item[:fitting]))
                item = item[fitting:]
        except OSError as error:
            self.close()
            raise RecordingError(f"recording stopped: {os_cause(error)}") from error

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def _with_room(self, file: _File, frames: list[Frame]) -> tuple[_File, int]:
        """The file to write to, and how many frames it takes: at least one."""
        limit = self._recording.size
        if limit is None:
            return file, len(frames)
        if file.size + _cost(frames[0]) + _OVERHEAD_BYTES > limit:
            self.close()
            file = self._file = self._next_file()
        room, fitting = limit - file.size - _OVERHEAD_BYTES, 0
        while fitting < len(frames) and (room := room - _cost(frames[fitting])) >= 0:
            fitting += 1
        return file, max(1, fitting)

    def _next_file(self) -> _File:
        recording = self._recording
        if recording.size is None:
            return _File(recording.path, recording.overwrite)
        while len(self._kept) >= recording.files:
            with suppress(FileNotFoundError):
                os.unlink(self._kept.popleft())
        stem, suffix = os.path.splitext(recording.path)
        file = _File(f"{stem}-{next(self._numbers):05}{suffix}", overwrite=False)
        self._kept.append(file.path)
        return file

    def _clear_earlier_set(self) -> None:
        """Two runs' files under one name would be replayed as one capture."""
        stem, suffix = map(glob.escape, os.path.splitext(self._recording.path))
        for path in sorted(glob.glob(f"{stem}-{'[0-9]' * 5}{suffix}")):
            if not self._recording.overwrite:
                raise FileExistsError(0, "", path)
            os.unlink(path)


# A file's header, interfaces and marks, and a frame's block around its bytes.
_OVERHEAD_BYTES = 1024


def _cost(frame: Frame) -> int:
    return len(frame[2]) + 48


# What an item of the ring costs in memory, and each frame of a batch beside its buffer.
_ITEM_BYTES, _FRAME_BYTES = 1000, 80


class RecentPackets:
    """The last `RECENT_TIME` of packets and drops, or as much of it as fits `RECENT_BYTES`."""

    def __init__(self, disorder: int = SORT_WINDOW) -> None:
        self._disorder = disorder
        self._items: deque[tuple[int, int, FrameBatch | Mark]] = deque()
        self._size = 0

    def write(self, item: FrameBatch | Mark, now: int) -> None:
        size = _ITEM_BYTES
        if isinstance(item, FrameBatch):
            size += len(item.buffer) + len(item) * _FRAME_BYTES
        self._items.append((now, size, item))
        self._size += size
        while self._size > RECENT_BYTES or now - self._items[0][0] > RECENT_TIME:
            self._size -= self._items.popleft()[1]
            if not self._items:
                break

    def save(self) -> tuple[str, int]:
        """Writes a new file in the working directory. Returns its name and its packet count."""
        stem = time.strftime("fecscope-%Y%m%d-%H%M%S", time.gmtime())
        names = (f"{stem}{f'-{number}' if number > 1 else ''}.pcapng" for number in count(1))
        name = next(name for name in names if not os.path.lexists(name))
        recorder, sorter = Recorder(Recording(name)), FrameSorter(self._disorder)
        try:
            for now, _, item in self._items:
                recorder.write(sorter.add(item) if isinstance(item, FrameBatch) else item, now)
            recorder.write(sorter.release(None), 0)
        finally:
            recorder.close()
        return name, sum(len(item) for _, _, item in self._items if isinstance(item, FrameBatch))

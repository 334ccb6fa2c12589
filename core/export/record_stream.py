"""Records as an endless stream of JSON Lines. A slow or full sink never holds up the capture."""

import itertools
import os
import stat
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from threading import Condition, Thread
from time import time_ns

from fecscope.core.errors import InputError, os_cause
from fecscope.core.export.incidents import incident_record
from fecscope.core.export.record import Record, records_of
from fecscope.core.export.writing import json_lines
from fecscope.core.incidents.incident import Incident
from fecscope.core.track.fec_set import FecSet
from fecscope.core.wire.keys import key_text

# About two minutes of mainnet.
MAX_QUEUED_BYTES = 16_000_000
# At the end, a sink that takes nothing for this long is given up.
PATIENCE_SECONDS = 5.0
STANDARD_OUTPUT = "-"


class _Sink:
    """A file is appended to, and made anew once it has been moved away, as logrotate does."""

    def __init__(self, path: str) -> None:
        self._path = path
        self.lines_taken = 0
        self._descriptor = os.dup(1) if path == STANDARD_OUTPUT else self._open()

    def write(self, lines: bytes) -> None:
        """If it fails, a file keeps the whole lines that fitted, and `lines_taken` counts them."""
        self.lines_taken = 0
        status = os.fstat(self._descriptor)
        is_file = stat.S_ISREG(status.st_mode)
        if is_file and self._path != STANDARD_OUTPUT and self._was_moved(status):
            moved, self._descriptor = self._descriptor, self._open()
            os.close(moved)
            status = os.fstat(self._descriptor)
        rest = memoryview(lines)
        try:
            while rest:
                rest = rest[os.write(self._descriptor, rest) :]
        except OSError:
            if is_file and len(rest) < len(lines):
                whole = lines.rfind(b"\n", 0, len(lines) - len(rest)) + 1
                os.ftruncate(self._descriptor, status.st_size + whole)
                self.lines_taken = lines.count(b"\n", 0, whole)
                os.lseek(self._descriptor, 0, os.SEEK_END)
            raise

    def close(self) -> None:
        with suppress(OSError):  # a pipe cannot be synced
            os.fsync(self._descriptor)
        os.close(self._descriptor)

    def _was_moved(self, status: os.stat_result) -> bool:
        try:
            return not os.path.samestat(status, os.stat(self._path))
        except FileNotFoundError:
            return True

    def _open(self) -> int:
        # Not blocking, or a named pipe that nobody reads would hang the start.
        flags = os.O_WRONLY | os.O_APPEND | os.O_CREAT | os.O_NONBLOCK
        descriptor = os.open(self._path, flags, 0o666)
        os.set_blocking(descriptor, True)
        if size := os.fstat(descriptor).st_size:
            with suppress(OSError), open(self._path, "rb") as earlier:
                if os.pread(earlier.fileno(), 1, size - 1) != b"\n":
                    os.write(descriptor, b"\n")  # a run that was killed left half a line
        return descriptor


class RecordStream:
    """With `may_drop`, what the queue cannot hold is dropped and counted; else `add` waits.

    `started` tells one run from the next. It is now, unless given.
    `trouble` says why records are being dropped now. `reader_left` is set once a pipe has closed.
    """

    def __init__(
        self,
        path: str,
        host: str,
        identity: bytes | None,
        *,
        may_drop: bool,
        started: int | None = None,
    ) -> None:
        self.written = self.dropped = 0
        self.trouble = ""
        self.reader_left = False
        self._place = "standard output" if path == STANDARD_OUTPUT else path
        self._may_drop = may_drop
        # A line starts with these, so each record's `leader` goes there too.
        self._tags: Record = {
            "host": host, "identity": key_text(identity), "serve_started_ns": started or time_ns(),
            "leader": None,
        }  # fmt: skip
        self._queue: deque[tuple[bytes, int]] = deque()
        self._queued_bytes = 0
        self._revisions = itertools.count()
        self._closing = False
        self._changed = Condition()
        try:
            self._sink = _Sink(path)
        except OSError as error:
            raise InputError(f"cannot write {self._place}: {os_cause(error)}") from error
        self._writer = Thread(target=self._write_all, daemon=True)
        self._writer.start()

    def add(self, fec_sets: Sequence[FecSet]) -> None:
        self._append(records_of(fec_sets))

    def add_incidents(self, changes: Sequence[Incident]) -> None:
        """A line for each state. Of those with one `id` in a run, the highest `revision` holds."""
        self._append(
            [
                {"id": incident.id, "revision": next(self._revisions)} | incident_record(incident)
                for incident in changes
            ]
        )

    def _append(self, records: Sequence[Record]) -> None:
        if not records:
            return
        lines = json_lines(self._tags | record for record in records)
        with self._changed:
            while self._queue and self._queued_bytes + len(lines) > MAX_QUEUED_BYTES:
                if self._may_drop:
                    self._drop_unread(len(records))
                    return
                self._changed.wait()
            self._queue.append((lines, len(records)))
            self._queued_bytes += len(lines)
            self._changed.notify_all()

    def close(self) -> None:
        """Writes what is queued."""
        with self._changed:
            self._closing = True
            self._changed.notify_all()
            while self._queue:
                if not self._changed.wait(PATIENCE_SECONDS if self._may_drop else None):
                    self._drop_unread(sum(count for _, count in self._queue))
                    return
        self._writer.join()

    def _drop_unread(self, count: int) -> None:
        self.dropped += count
        self.trouble = f"{self._place} does not take records as fast as they come"

    def _write_all(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._queue or self._closing)
                if not self._queue:
                    break
                lines, count = self._queue[0]
            failure = self._write(lines)
            with self._changed:
                self._queue.popleft()
                self._queued_bytes -= len(lines)
                taken = self._sink.lines_taken if failure else count
                self.written += taken
                self.dropped += count - taken
                if failure or not self._queue:
                    self.trouble = failure
                self._changed.notify_all()
        self._sink.close()

    def _write(self, lines: bytes) -> str:
        try:
            self._sink.write(lines)
        except OSError as error:
            self.reader_left = (
                isinstance(error, BrokenPipeError) and self._place == "standard output"
            )
            return f"cannot write {self._place}: {os_cause(error)}"
        return ""

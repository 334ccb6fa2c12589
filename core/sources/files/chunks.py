"""A file or a pipe as chunks of bytes, decompressed. An empty chunk means: nothing yet."""

import gzip
import io
import os
import select
import stat
import sys
import time
import zlib
from collections.abc import Callable, Generator, Iterator
from typing import IO, TYPE_CHECKING, cast

from fecscope.core.errors import InputError, os_cause
from fecscope.core.zstd import zstd

if TYPE_CHECKING:
    from concurrent.futures import Executor

STANDARD_INPUT = "-"
# About 4,000 packets: a batch costs much the same whatever its size.
CHUNK_BYTES = 5 * 2**20
IDLE_SECONDS = 0.1
# Enough for what waits in a pipe.
_READS_AFTER_STOP = 8

# Real captures shrink a few times, and ones of empty shreds some tens of times.
MAX_EXPANSION = 500
MAX_INFLATED_STRETCH = 32 * 2**20
MAX_COMPRESSION_LAYERS = 2

_GZIP, _ZSTD = b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd"
_ZSTD_SKIPPABLE = b"\x2a\x4d\x18"
# A decompressor is fed this much at a time, so that we know how much its output came from.
_SIP_BYTES = 8192

Chunks = Iterator[bytes]


class CutShortError(Exception):
    """Compressed input ends before its end mark."""


class StoppedError(CutShortError):
    """We were asked to stop, so an unfinished record is no fault of the input."""


def compression_of(head: bytes) -> str | None:
    if head.startswith(_GZIP):
        return "gzip"
    return "zstd" if head.startswith(_ZSTD) or head[1:4] == _ZSTD_SKIPPABLE else None


class ByteSource:
    """One input file, or standard input. With `follow`, its end is only a pause."""

    def __init__(
        self, name: str, *, follow: bool = False, is_ended: Callable[[], bool] | None = None
    ) -> None:
        self.label = "standard input" if name == STANDARD_INPUT else name
        self.follows = follow
        self._is_ended = is_ended or (lambda: False)
        self._is_closed = self.was_replaced = False
        self._worker: Executor | None = None
        self.position = 0
        try:
            if name != STANDARD_INPUT:
                self._descriptor = os.open(name, os.O_RDONLY)
            elif sys.stdin is None or sys.stdin.isatty():
                raise InputError("standard input is a terminal: pipe a capture in, or name a file")
            else:
                self._descriptor = os.dup(sys.stdin.fileno())
        except OSError as error:
            raise InputError(f"{self.label}: {os_cause(error)}") from error
        status = os.fstat(self._descriptor)
        self.size = status.st_size if stat.S_ISREG(status.st_mode) else None

    def close(self) -> None:
        self._is_closed = True
        if self._worker:
            self._worker.shutdown()
        os.close(self._descriptor)

    def chunks(self) -> Chunks:
        """The content, through any compression. Raises `InputError` and `CutShortError`."""
        chunks: Chunks = self._raw()
        for _ in range(MAX_COMPRESSION_LAYERS):
            head, chunks = yield from peek(chunks, 4)
            kind = compression_of(head)
            if kind is None:
                break
            chunks = self._unpacked(kind, _ChunkFile(chunks))
        yield from chunks

    def _raw(self) -> Chunks:
        spare_reads = _READS_AFTER_STOP
        while True:
            spare_reads -= self._is_ended()
            if spare_reads < 0 or self._is_closed:
                raise StoppedError
            if self.size is None and not select.select([self._descriptor], [], [], IDLE_SECONDS)[0]:
                if self._is_ended():
                    raise StoppedError
                yield b""
                continue
            try:
                chunk = os.read(self._descriptor, CHUNK_BYTES)
            except OSError as error:
                raise InputError(f"{self.label}: {os_cause(error)}") from error
            self.position += len(chunk)
            if not chunk:
                if not self.follows or self.size is None:
                    return
                if self._is_ended():
                    raise StoppedError
                status = os.fstat(self._descriptor)
                if status.st_size < self.position or not status.st_nlink:
                    self.was_replaced = True
                    return
                time.sleep(IDLE_SECONDS)
            yield chunk

    def _unpacked(self, kind: str, packed: "_ChunkFile") -> Chunks:
        """What expands too far is held back, so that a bomb is refused before any is parsed."""
        file = cast(IO[bytes], packed)
        reader = gzip.GzipFile(fileobj=file) if kind == "gzip" else zstd.ZstdFile(file)
        held: list[bytes] = []
        size = start = total = 0
        try:
            for chunk in self._read_from(reader):
                held.append(chunk)
                size, total = size + len(chunk), total + len(chunk)
                used = max(0, packed.position - _SIP_BYTES)  # the last sip has more to give
                is_modest = size <= MAX_EXPANSION * (used - start)
                # Two layers may each be modest, and together a bomb.
                if not chunk or (is_modest and total <= MAX_EXPANSION * self.position):
                    yield from held
                    held, size, start = [], 0, used
                elif size > MAX_INFLATED_STRETCH:
                    held.clear()
                    raise InputError(
                        f"{self.label}: expands more than {MAX_EXPANSION} times, as no capture "
                        "does; decompress it yourself to read it all the same"
                    )
        except (OSError, zlib.error, zstd.ZstdError) as error:
            yield from held
            cause = str(error).rpartition(": ")[2].lower()
            place = f"{self.label}: before byte {packed.position:,}"
            raise InputError(f"{place}: damaged {kind} ({cause})") from error
        except (EOFError, CutShortError, InputError) as error:
            yield from held
            if isinstance(error, EOFError):
                raise CutShortError from None
            raise
        yield from held

    def _read_from(self, reader: io.BufferedIOBase) -> Chunks:
        """A decompressor cannot pause, so where its input may, it waits in another thread."""
        if self.size is not None and not self.follows:
            yield from _gathered(iter(lambda: reader.read1(CHUNK_BYTES // 8), b""))
            return
        from concurrent import futures  # it brings `logging`, which a file can do without

        self._worker = self._worker or futures.ThreadPoolExecutor(MAX_COMPRESSION_LAYERS)
        while True:
            reading = self._worker.submit(reader.read1, CHUNK_BYTES)
            while not futures.wait([reading], IDLE_SECONDS).done:
                yield b""
            if not reading.result():
                return
            yield reading.result()


class _ChunkFile:
    """Chunks as the file that a decompressor reads. It waits through the empty ones."""

    mode = "rb"

    def __init__(self, chunks: Chunks) -> None:
        self._chunks = filter(None, chunks)
        self._current = io.BytesIO()
        self.position = 0

    def read(self, size: int) -> bytes:
        data = self._current.read(min(size, _SIP_BYTES))
        # gzip takes a short read of its two magic bytes for damage.
        while len(data) < min(size, 2) and (chunk := next(self._chunks, None)):
            self._current = io.BytesIO(chunk)
            data += self._current.read(min(size, _SIP_BYTES) - len(data))
        self.position += len(data)
        return data


def _gathered(pieces: Chunks) -> Chunks:
    """Small pieces joined into chunks. What came before a fault is given before it is raised."""
    chunk = bytearray()
    try:
        for piece in pieces:
            chunk += piece
            if len(chunk) >= CHUNK_BYTES:
                yield bytes(chunk)
                chunk.clear()
    except Exception:
        yield from filter(None, [bytes(chunk)])
        raise
    yield from filter(None, [bytes(chunk)])


def peek(chunks: Chunks, size: int) -> Generator[bytes, None, tuple[bytes, Chunks]]:
    """Returns at least `size` bytes, if there are that many, and all the chunks again.

    While it waits it yields the empty chunks, so that a silent pipe never blocks the caller.
    A fault in reading is raised by the returned chunks, after the bytes that came before it.
    """
    replay = chunks if isinstance(chunks, _Replay) else _Replay(chunks)
    try:
        while len(replay.head) < size and replay.fault is None:
            if chunk := next(replay.rest):
                replay.head += chunk
            else:
                yield chunk
    except StopIteration:
        pass
    except (CutShortError, InputError) as fault:
        replay.fault = fault
    return replay.head, replay


class _Replay(Iterator[bytes]):
    def __init__(self, rest: Chunks) -> None:
        self.head, self.rest = b"", rest
        self.fault: Exception | None = None

    def __next__(self) -> bytes:
        if self.head:
            head, self.head = self.head, b""
            return head
        if self.fault:
            raise self.fault
        return next(self.rest)

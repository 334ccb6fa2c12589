"""A file or a pipe as chunks of bytes, decompressed. An empty chunk means: nothing yet."""

import os
import select
import stat
import sys
import time
import zlib
from collections.abc import Callable, Generator, Iterator

from fecscope.core.errors import InputError, os_cause

STANDARD_INPUT = "-"
CHUNK_BYTES = 2**18
IDLE_SECONDS = 0.1
# Enough for what waits in a pipe.
_READS_AFTER_STOP = 8

# Real captures shrink a few times, and ones of empty shreds some tens of times.
MAX_EXPANSION = 500
EXPANSION_ALLOWED_BYTES = 32 * 2**20
MAX_COMPRESSION_LAYERS = 2

_GZIP, _ZSTD = b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd"
_ZSTD_SKIPPABLE = b"\x2a\x4d\x18"
# zstd's decoder has no limit on its output, and four bytes can yield 128 kB, so it gets sips.
_ZSTD_SIP_BYTES = 1024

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
        self.was_replaced = False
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
        os.close(self._descriptor)

    def chunks(self) -> Chunks:
        """The content, through any compression. Raises `InputError` and `CutShortError`."""
        chunks: Chunks = self._raw()
        for _ in range(MAX_COMPRESSION_LAYERS):
            head, chunks = yield from peek(chunks, 4)
            kind = compression_of(head)
            if kind is None:
                break
            chunks = self._bounded((self._gunzip if kind == "gzip" else self._unzstd)(chunks))
        yield from chunks

    def _raw(self) -> Chunks:
        spare_reads = _READS_AFTER_STOP
        while True:
            spare_reads -= self._is_ended()
            if spare_reads < 0:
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

    def _bounded(self, chunks: Chunks) -> Chunks:
        produced = 0
        for chunk in chunks:
            produced += len(chunk)
            if produced > EXPANSION_ALLOWED_BYTES + MAX_EXPANSION * self.position:
                raise InputError(
                    f"{self.label}: expands more than {MAX_EXPANSION} times, as no capture does; "
                    "decompress it yourself to read it all the same"
                )
            yield chunk

    def _gunzip(self, chunks: Chunks) -> Chunks:
        member = zlib.decompressobj(wbits=31)
        for chunk in chunks:
            if not chunk:
                yield chunk
            rest = chunk
            while rest:
                if member.eof:
                    rest = rest.lstrip(b"\0")  # tape-style padding
                    if not rest:
                        break
                    member = zlib.decompressobj(wbits=31)
                try:
                    output = member.decompress(rest, CHUNK_BYTES)
                except zlib.error as error:
                    raise self._damaged("gzip", error) from error
                rest = member.unused_data if member.eof else member.unconsumed_tail
                if output:
                    yield output
        if output := member.flush():
            yield output
        if not member.eof:
            raise CutShortError

    def _unzstd(self, chunks: Chunks) -> Chunks:
        import zstandard

        decompressor = zstandard.ZstdDecompressor(max_window_size=2**27)
        frame = decompressor.decompressobj()
        for chunk in chunks:
            output = bytearray()
            for start in range(0, len(chunk), _ZSTD_SIP_BYTES):
                rest = chunk[start : start + _ZSTD_SIP_BYTES]
                while rest:
                    if frame.eof:
                        frame = decompressor.decompressobj()
                    try:
                        output += frame.decompress(rest)
                    except zstandard.ZstdError as error:
                        yield bytes(output)
                        raise self._damaged("zstd", error) from error
                    rest = frame.unused_data if frame.eof else b""
                while len(output) >= CHUNK_BYTES:
                    yield bytes(output[:CHUNK_BYTES])
                    del output[:CHUNK_BYTES]
            if output or not chunk:
                yield bytes(output)
        if not frame.eof:
            raise CutShortError

    def _damaged(self, kind: str, error: Exception) -> InputError:
        cause = str(error).rpartition(": ")[2].lower()
        return InputError(f"{self.label}: before byte {self.position:,}: damaged {kind} ({cause})")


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

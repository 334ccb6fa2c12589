"""Shreds with no packet around them: archives, length-prefixed records and plain runs of shreds."""

import struct
import tarfile
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from fecscope.core.batch import Batch, Stream
from fecscope.core.errors import InputError
from fecscope.core.packets import Notice, Packet, Path
from fecscope.core.sources.files.chunks import Chunks
from fecscope.core.sources.files.container import DamageError
from fecscope.core.sources.files.forms import MAX_SHRED_FILE_BYTES, is_shred
from fecscope.core.sources.layers import MAX_DATAGRAM_BYTES
from fecscope.core.units import counted
from fecscope.core.wire.layout import LAYOUT_OF_VARIANT, SIGNATURE_BYTES

_AR_MAGIC, _AR_HEADER_BYTES = b"!<arch>\n", 60
_TIMED_HEADER = struct.Struct("<qH")
_RECORDS_SAMPLED = 32


class Extent(NamedTuple):
    """A record: the sizes of its header, its content and its padding."""

    header: int
    size: int
    padding: int = 0
    is_datagram: bool = True
    time: int | None = None


# Reads the record at a place in a buffer. None asks for more bytes; ValueError is damage.
Framing = Callable[[bytes, int], Extent | None]


def _ar_member(buffer: bytes, at: int) -> Extent | None:
    header = buffer[at : at + _AR_HEADER_BYTES]
    if len(header) < _AR_HEADER_BYTES:
        return None
    if not header.endswith(b"`\n") or not header[48:58].strip().isdigit():
        raise ValueError("an archive member has a damaged header")
    name, size = header[:16].strip(), int(header[48:58])
    # BSD's ar puts a long name in front of the content.
    named = min(size, int(name[3:])) if name.startswith(b"#1/") and name[3:].isdigit() else 0
    is_table = name in (b"/", b"//", b"/SYM64/") or name.startswith(b"__.SYMDEF")
    return Extent(_AR_HEADER_BYTES + named, size - named, size % 2, not is_table and named < 4096)


def _tar_member(buffer: bytes, at: int) -> Extent | None:
    header = buffer[at : at + tarfile.BLOCKSIZE]
    if len(header) < tarfile.BLOCKSIZE:
        return None
    if not any(header):
        return Extent(tarfile.BLOCKSIZE, 0, is_datagram=False)
    try:
        member = tarfile.TarInfo.frombuf(header, "utf-8", "replace")
    except tarfile.HeaderError:
        raise ValueError("an archive member has a damaged header") from None
    size = 0 if member.isdir() else max(0, member.size)
    is_hidden = member.name.rpartition("/")[2].startswith(".")
    padding = -size % tarfile.BLOCKSIZE
    return Extent(tarfile.BLOCKSIZE, size, padding, member.isreg() and not is_hidden)


def _prefixed(width: int, is_big_endian: bool, buffer: bytes, at: int) -> Extent | None:
    if at + width > len(buffer):
        return None
    size = int.from_bytes(buffer[at : at + width], "big" if is_big_endian else "little")
    if not 0 < size <= MAX_DATAGRAM_BYTES:
        raise ValueError(f"a record claims to be {size:,} bytes")
    return Extent(width, size)


def _timed(buffer: bytes, at: int) -> Extent | None:
    """shred-core's records: the arrival in nanoseconds, then the length."""
    if at + _TIMED_HEADER.size > len(buffer):
        return None
    time, size = _TIMED_HEADER.unpack_from(buffer, at)
    if time < 0 or not size:
        raise ValueError("a record has an impossible time or length")
    return Extent(_TIMED_HEADER.size, size, time=time)


def _unframed(buffer: bytes, at: int) -> Extent | None:
    if at + SIGNATURE_BYTES >= len(buffer):
        return None
    layout = LAYOUT_OF_VARIANT.get(buffer[at + SIGNATURE_BYTES])
    if layout is None:
        raise ValueError("no shred starts here")
    return Extent(0, layout.length)


def _shreds_found(head: bytes, framing: Framing, start: int) -> int:
    found, at = 0, start
    for _ in range(_RECORDS_SAMPLED):
        try:
            header, size, *_ = framing(head, at) or Extent(0, 0)
        except ValueError:
            break
        found += is_shred(head[at + header : at + header + size])
        at += header + size
    return found


def framing_of(head: bytes, is_whole: bool) -> tuple[Framing, int] | None:
    """How an input that starts with `head` frames its shreds, and where the first record starts."""
    if head.startswith(_AR_MAGIC):
        return _ar_member, len(_AR_MAGIC)
    if head[257:262] == b"ustar":
        return _tar_member, 0
    if is_whole and len(head) <= MAX_SHRED_FILE_BYTES and is_shred(head):
        return lambda buffer, at: Extent(0, len(head)), 0
    candidates: list[tuple[Framing, int]] = [
        (partial(_prefixed, width, is_big_endian), start)
        for width in (8, 4, 2)
        for is_big_endian in (False, True)
        for start in (0, width)  # bincode writes the count of records first
    ]
    candidates.sort(key=lambda candidate: candidate[1])
    candidates += [(_timed, 0), (_unframed, 0)]
    best = max(candidates, key=lambda candidate: _shreds_found(head, *candidate))
    return best if _shreds_found(head, *best) else None


def read_framed(framing: Framing, start: int, chunks: Chunks, label: str) -> Stream:
    """Members too large to be a datagram are passed over, and never held in memory."""
    path = Path(file=label)
    buffer, at, offset, oversized, found = b"", start, 0, 0, 0
    packets: list[Packet] = []
    for chunk in chunks:
        used = min(at, len(buffer))
        buffer, at, offset, packets = buffer[used:] + chunk, at - used, offset + used, []
        try:
            while at < len(buffer) and (extent := framing(buffer, at)):
                header, size, padding, is_datagram, time = extent
                end = at + header + size
                if is_datagram and size <= MAX_DATAGRAM_BYTES:
                    if end > len(buffer):
                        break
                    packets.append((time, path, buffer[at + header : end], size))
                oversized += is_datagram and size > MAX_DATAGRAM_BYTES
                at = end + padding
        except ValueError as error:
            yield Batch.of(packets)
            raise InputError(f"{label}: {DamageError(offset + at, str(error))}") from error
        found += len(packets)
        yield Batch.of(packets)
    if oversized:
        text = f"{label}: {counted(oversized, 'member')} too large to be a shred: unpack to read"
        if not found:
            raise InputError(text)
        yield Notice(f"large {label}", text)
    if at < len(buffer):
        text = f"{label}: ends in mid-shred at byte {offset + at:,}; it was read up to there"
        yield Notice(f"cut {label}", text)

"""Captures to packets: pcap, pcapng, and through Wireshark any other format."""

import io
import os
import re
import struct
from contextlib import closing, suppress
from typing import BinaryIO

from fecscope.core.arrays import column, np
from fecscope.core.batch import NO_TIME, NOTHING, Batch, Stream
from fecscope.core.errors import InputError
from fecscope.core.packets import Drops, Edge, Notice, RootedSlot
from fecscope.core.sources.child import GuardedChild
from fecscope.core.sources.decoder import FrameDecoder
from fecscope.core.sources.files.chunks import (
    IDLE_SECONDS,
    ByteSource,
    Chunks,
    CutShortError,
    StoppedError,
    compression_of,
)
from fecscope.core.sources.files.container import MAX_RECORD_BYTES, ContainerParser, DamageError
from fecscope.core.sources.files.pcapng import PcapngParser
from fecscope.core.sources.files.pcapng_blocks import closing_statistics, is_pcapng
from fecscope.core.sources.frames import (
    ETHERNET,
    SHREDCAP,
    FrameBatch,
    Interface,
    Origin,
    unpack_each,
)
from fecscope.core.sources.layers import IPV4
from fecscope.core.sources.order import EPOCH_TIMES_START
from fecscope.core.units import SECOND, printable

FILE_HEADER_BYTES = 24
# By magic number: nanoseconds in a unit of the fraction, and the size of a record's header.
_KINDS = {0xA1B2C3D4: (1000, 16), 0xA1B23C4D: (1, 16), 0xA1B2CD34: (1000, 24)}
_MAGICS = {
    struct.pack(order + "I", magic): (order, *kind)
    for magic, kind in _KINDS.items()
    for order in "<>"
}
_TAIL_BYTES = 2**16

# Firedancer's `dump` puts its queue's record before each frame, and a hash after it.
_DUMP_LINK_TYPE, _DUMP_HEADER_BYTES, _DUMP_TRAILER_BYTES = 147, 32, 4
_DUMPED = Interface(ETHERNET)

UNKNOWN_FORM = "is not a capture, shreds, header rows or a description that fecscope can read"

_NOT_UNDERSTOOD = re.compile(r"isn't a capture file|can't be (written|saved)")


def is_pcap(head: bytes) -> bool:
    return head[:4] in _MAGICS


class PcapParser(ContainerParser):
    def __init__(self) -> None:
        super().__init__()
        self._interface: Interface | None = None
        self._magic = b""

    def _parse(self, buffer: bytes) -> int:
        at, end = 0, len(buffer)
        if self._interface is None:
            if end < FILE_HEADER_BYTES:
                return 0
            self._magic = buffer[:4]
            (link_type,) = struct.unpack_from(_MAGICS[self._magic][0] + "I", buffer, 20)
            self._interface = Interface(link_type & 0xFFFF)
            at = FILE_HEADER_BYTES
        order, scale, header = _MAGICS[self._magic]
        captured_at = struct.Struct(order + "8xI").unpack_from
        found, last, captured = [], end - header, 0
        while at <= last:
            (captured,) = captured_at(buffer, at)
            after = at + header + captured
            if after > end or captured > MAX_RECORD_BYTES:
                break
            found.append(at)
            at = after
        if found:
            offsets = column(found)
            seconds, fraction, sizes, lengths = unpack_each(order + "IIII", buffer, offsets)
            times, starts = seconds * SECOND + fraction * scale, offsets + header
            origins: list[Origin] = [(self._interface, None)]
            self._batches.append(
                FrameBatch(buffer, times, starts, starts + sizes, lengths, origins, offsets * 0)
            )
        if captured > MAX_RECORD_BYTES:
            raise DamageError(self._offset + at, f"a packet claims to be {captured:,} bytes")
        return at


def parser_for(head: bytes) -> ContainerParser | None:
    return PcapParser() if is_pcap(head) else PcapngParser() if is_pcapng(head) else None


def _without_shredcap_records(batch: FrameBatch) -> tuple[FrameBatch, list[RootedSlot]]:
    """Firedancer's records are no packets. Type 2 was an address once, and longer than a slot."""
    is_packet, rooted = [], []
    for _, interface, data, _, _ in batch:
        is_packet.append((interface.link_type, interface.name) != SHREDCAP)
        if not is_packet[-1] and len(data) == 12 and data.startswith(b"\2\0\0\0"):
            rooted.append(RootedSlot(int.from_bytes(data[4:], "little")))
    return batch.where(np.array(is_packet, bool)), rooted


def _without_dump_wrapping(batch: FrameBatch) -> FrameBatch:
    """Anyone may use its link type, so some record must state its own size, or hold IPv4.

    By default the times are sequence numbers, which are no times.
    """
    is_origin = [interface.link_type == _DUMP_LINK_TYPE for interface, _ in batch.origins]
    if not any(is_origin):
        return batch
    wrapping = _DUMP_HEADER_BYTES + _DUMP_TRAILER_BYTES
    dumped = np.array(is_origin)[batch.places] & (batch.stops - batch.starts >= wrapping)
    buffer = batch.buffer + bytes(64)
    (sizes,) = unpack_each("<20xH", buffer, batch.starts)
    (ether_types,) = unpack_each(">44xH", buffer, batch.starts)
    if not (dumped & ((sizes == batch.lengths - wrapping) | (ether_types == IPV4))).any():
        return batch
    starts = batch.starts + dumped * _DUMP_HEADER_BYTES
    lengths = np.maximum(batch.lengths - dumped * wrapping, 0)
    return FrameBatch(
        batch.buffer,
        np.where(dumped & (batch.times < EPOCH_TIMES_START), NO_TIME, batch.times),
        starts,
        np.where(dumped, np.minimum(batch.stops, starts + lengths), batch.stops),
        lengths,
        [*batch.origins, (_DUMPED, None)],
        np.where(dumped, len(batch.origins), batch.places),
    )


def read_capture(parser: ContainerParser, chunks: Chunks, label: str) -> Stream:
    """Yields an empty batch for each empty chunk. Damage raises, after all that precedes it."""
    decoder = FrameDecoder(label)

    def parsed() -> Stream:
        batches, events = parser.take()
        packets = []
        for batch in batches:
            frames, rooted = (
                _without_shredcap_records(batch) if parser.has_shredcap_records else (batch, [])
            )
            packets.append(decoder.decode(_without_dump_wrapping(frames)))
            events += rooted
        yield Batch.joined(packets)
        yield from events
        yield from decoder.notices
        decoder.notices.clear()

    cut_short = False
    try:
        for chunk in chunks:
            parser.feed(chunk)
            yield from parsed()
    except StoppedError:
        return
    except CutShortError:
        cut_short = True
    except DamageError as error:
        yield from parsed()
        raise InputError(f"{label}: {error}") from error
    if parser.cut_at == 0:
        raise InputError(f"{label}: ends inside the capture's file header")
    if parser.cut_at is not None:
        text = f"{label}: ends in mid-packet at byte {parser.cut_at:,}; it was read up to there"
        yield Notice(f"cut {label}", text)
    elif cut_short:
        yield Notice(f"cut {label}", f"{label}: the compressed data is cut short; read up to there")


def read_ahead(path: str) -> Stream:
    """A total of drops has no time, so it marks every set. It is counted when it is reached.

    A compressed file has to be unpacked once for its end. Its faults are left for the real read.
    """
    with suppress(OSError, InputError, CutShortError), open(path, "rb") as file:
        head = file.read(12)
        if is_pcapng(head):
            yield from _marks(file)
        elif compression_of(head):
            tail, is_checked = b"", False
            with closing(ByteSource(path)) as source:
                for chunk in source.chunks():
                    tail = tail[-_TAIL_BYTES:] + chunk
                    if not is_checked and not is_pcapng(tail):
                        return
                    is_checked = True
                    yield NOTHING
            yield from _marks(io.BytesIO(tail))


def _marks(file: BinaryIO) -> Stream:
    for mark, total in closing_statistics(file):
        if mark is None and total:
            yield Drops(0, 0, 2**63)
        elif isinstance(mark, Edge):
            yield mark


def has_tshark() -> bool:
    from fecscope.core.sources.wireshark import find_program

    return find_program("tshark") is not None


def read_with_tshark(path: str, label: str, display_filter: str | None) -> Stream:
    from fecscope.core.sources.wireshark import tshark_command

    child = GuardedChild(tshark_command(os.path.abspath(path), display_filter))

    def chunks() -> Chunks:
        while (chunk := child.read(IDLE_SECONDS)) is not None:
            yield chunk

    try:
        yield from read_capture(PcapngParser(), chunks(), label)
    finally:
        child.close()
    complaint = next((line for line in child.messages if line.startswith("tshark: ")), None)
    if complaint is None:
        return
    if "cut short" in complaint:
        yield Notice(f"cut {label}", f"{label}: ends in mid-packet; it was read up to there")
    elif _NOT_UNDERSTOOD.search(complaint):
        raise InputError(f"{label}: {UNKNOWN_FORM}")
    else:
        place = (
            label
            if path in complaint or display_filter is None
            else f"-Y {printable(display_filter)!r}"
        )
        raise InputError(f"{place}: {printable(complaint)}")

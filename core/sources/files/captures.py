"""Captures to packets: pcap, pcapng, and through Wireshark any other format."""

import os
import re
import struct
from contextlib import suppress

from fecscope.core.arrays import leading, np
from fecscope.core.batch import NO_TIME, Batch, Stream
from fecscope.core.errors import InputError
from fecscope.core.packets import Away, Drops, Edge, Lag, Notice, RootedSlot
from fecscope.core.sources.decoder import FrameDecoder
from fecscope.core.sources.files.chunks import (
    IDLE_SECONDS,
    Chunks,
    CutShortError,
    StoppedError,
)
from fecscope.core.sources.files.container import MAX_RECORD_BYTES, ContainerParser, DamageError
from fecscope.core.sources.files.pcapng import PcapngParser
from fecscope.core.sources.files.pcapng_blocks import is_pcapng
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

WHOLE = range(2**62)
_TIMED_MARKS = Away, Drops, Edge, Lag
PCAP_HEADER_BYTES = 24
# By magic number: nanoseconds in a unit of the fraction, and the size of a record's header.
_KINDS = {0xA1B2C3D4: (1000, 16), 0xA1B23C4D: (1, 16), 0xA1B2CD34: (1000, 24)}
PCAP_MAGICS = {
    struct.pack(order + "I", magic): (order, *kind)
    for magic, kind in _KINDS.items()
    for order in "<>"
}

# Firedancer's `dump` puts its queue's record before each frame, and a hash after it.
_DUMP_LINK_TYPE, _DUMP_HEADER_BYTES, _DUMP_TRAILER_BYTES = 147, 32, 4
_DUMPED = Interface(ETHERNET)

UNKNOWN_FORM = "is not a capture, shreds, header rows or a description that fecscope can read"

_NOT_UNDERSTOOD = re.compile(r"isn't a capture file|can't be (written|saved)")


def is_pcap(head: bytes) -> bool:
    return head[:4] in PCAP_MAGICS


class PcapParser(ContainerParser):
    def __init__(self) -> None:
        super().__init__()
        self._interface: Interface | None = None
        self._magic = b""

    def _parse(self, buffer: bytes, at: int) -> int:
        while (after := self._parse_file(buffer, at)) > at:
            at = after
        return at

    def _parse_file(self, buffer: bytes, at: int) -> int:
        """Stops at another file's header, where `cat` has joined two."""
        end = len(buffer)
        if self._interface is None:
            if end - at < PCAP_HEADER_BYTES:
                return at
            self._magic = buffer[at : at + 4]
            (link_type,) = struct.unpack_from(PCAP_MAGICS[self._magic][0] + "I", buffer, at + 20)
            self._interface = Interface(link_type & 0xFFFF)
            at += PCAP_HEADER_BYTES
        interface = self._interface
        order, scale, header = PCAP_MAGICS[self._magic]
        captured_at, found = struct.Struct(f"{order}8xI{header - 12}x").unpack_from, []
        with suppress(struct.error):  # the buffer's end
            while (captured := captured_at(buffer, at)[0]) or not is_pcap(buffer[at : at + 4]):
                found.append(at)
                at += header + captured
            self._interface = None
        if not found:
            return at
        offsets = np.fromiter(found, np.int64, len(found))
        seconds, fraction, sizes, lengths = unpack_each(order + "IIII", buffer, offsets)
        times, starts = seconds * SECOND + fraction * scale, offsets + header
        origins: list[Origin] = [(interface, None)]
        frames = FrameBatch(buffer, times, starts, starts + sizes, lengths, origins, offsets * 0)
        whole = leading((frames.stops <= end) & (sizes <= MAX_RECORD_BYTES))
        if whole:
            self._batches.append(frames.where(slice(whole)))
        if whole == len(found):
            return at
        if (size := sizes.item(whole)) > MAX_RECORD_BYTES:
            raise DamageError(self._offset + found[whole], f"a packet claims to be {size:,} bytes")
        return found[whole]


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


def read_capture(
    parser: ContainerParser,
    chunks: Chunks,
    label: str,
    part: range = WHOLE,
) -> Stream:
    """Yields an empty batch for each empty chunk. Damage raises, after all that precedes it.

    `part` chooses frames by their numbers. Events come only with a part that goes on to the end.
    """
    decoder, passed = FrameDecoder(label), 0

    def parsed() -> Stream:
        nonlocal passed
        batches, events = parser.take()
        packets = []
        for batch in batches:
            frames = batch.where(slice(max(0, part.start - passed), max(0, part.stop - passed)))
            passed += len(batch)
            if not frames:
                continue
            frames, rooted = (
                _without_shredcap_records(frames) if parser.has_shredcap_records else (frames, [])
            )
            packets.append(decoder.decode(_without_dump_wrapping(frames)))
            events += rooted
        events = events if part.stop == WHOLE.stop else []
        # These carry their own times, and decide how the packets among them are judged.
        yield from (each for each in events if isinstance(each, _TIMED_MARKS))
        yield Batch.joined(packets)
        yield from (each for each in events if not isinstance(each, _TIMED_MARKS))
        yield from decoder.notices
        decoder.notices.clear()

    cut_short = False
    try:
        for chunk in chunks:
            parser.feed(chunk)
            yield from parsed()
            if passed >= part.stop:
                return
    except StoppedError:
        return
    except CutShortError:
        cut_short = True
    except DamageError as error:
        yield from parsed()
        if passed >= part.stop:
            return
        raise InputError(f"{label}: {error}") from error
    if parser.cut_at == 0:
        raise InputError(f"{label}: ends inside the capture's file header")
    if parser.cut_at is not None:
        text = f"{label}: ends in mid-packet at byte {parser.cut_at:,}; it was read up to there"
        yield Notice(f"cut {label}", text)
    elif cut_short:
        yield Notice(f"cut {label}", f"{label}: the compressed data is cut short; read up to there")


def has_tshark() -> bool:
    from fecscope.core.sources.wireshark import find_program  # pyshark is slow to load

    return find_program("tshark") is not None


def read_with_tshark(path: str, label: str, display_filter: str | None, part: range) -> Stream:
    from fecscope.core.sources.child import GuardedChild
    from fecscope.core.sources.wireshark import tshark_command  # pyshark is slow to load

    child = GuardedChild(tshark_command(os.path.abspath(path), display_filter))

    def chunks() -> Chunks:
        while (chunk := child.read(IDLE_SECONDS)) is not None:
            yield chunk

    try:
        yield from read_capture(PcapngParser(), chunks(), label, part)
    finally:
        child.close()
    complaint = next((line for line in child.messages if line.startswith("tshark: ")), None)
    if complaint is None or part.stop != WHOLE.stop:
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

"""A pcap or pcapng capture, from chunks of bytes to packets and events."""

import io
from contextlib import closing, suppress
from typing import BinaryIO

from fecscope.core.arrays import np
from fecscope.core.batch import NOTHING, Batch, Stream
from fecscope.core.errors import InputError
from fecscope.core.packets import Drops, Edge, Notice, RootedSlot
from fecscope.core.sources.decoder import FrameDecoder
from fecscope.core.sources.files.chunks import (
    ByteSource,
    Chunks,
    CutShortError,
    StoppedError,
    compression_of,
)
from fecscope.core.sources.files.container import ContainerParser, DamageError
from fecscope.core.sources.files.pcap import PcapParser, is_pcap
from fecscope.core.sources.files.pcapng import PcapngParser
from fecscope.core.sources.files.pcapng_blocks import closing_statistics, is_pcapng
from fecscope.core.sources.frames import SHREDCAP, FrameBatch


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
            packets.append(decoder.decode(frames))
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


_TAIL_BYTES = 2**16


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

"""A pcap or pcapng capture, from chunks of bytes to packets and events."""

from fecscope.core.capture.batch import FrameBatch
from fecscope.core.capture.chunks import Chunks, CutShortError, StoppedError
from fecscope.core.capture.container import ContainerParser, DamageError
from fecscope.core.capture.decoder import FrameDecoder
from fecscope.core.capture.frames import SHREDCAP
from fecscope.core.capture.pcap import PcapParser, is_pcap
from fecscope.core.capture.pcapng import PcapngParser
from fecscope.core.capture.pcapng_blocks import is_pcapng
from fecscope.core.errors import InputError
from fecscope.core.observation import Notice, RootedSlot, Stream


def parser_for(head: bytes) -> ContainerParser | None:
    return PcapParser() if is_pcap(head) else PcapngParser() if is_pcapng(head) else None


def _without_shredcap_records(batch: FrameBatch) -> tuple[FrameBatch, list[RootedSlot]]:
    """Firedancer's records are no packets. Type 2 was an address once, and longer than a slot."""
    is_packet, rooted = [], []
    for _, interface, data, _, _ in batch:
        is_packet.append((interface.link_type, interface.name) != SHREDCAP)
        if not is_packet[-1] and len(data) == 12 and data.startswith(b"\2\0\0\0"):
            rooted.append(RootedSlot(int.from_bytes(data[4:], "little")))
    return batch.where(is_packet), rooted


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
            packets += decoder.decode(frames)
            events += rooted
        yield packets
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

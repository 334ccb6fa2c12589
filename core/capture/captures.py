"""A pcap or pcapng capture, from chunks of bytes to packets and events."""

from fecscope.core.capture.chunks import Chunks, CutShortError, StoppedError
from fecscope.core.capture.decoder import FrameDecoder
from fecscope.core.capture.frames import SHREDCAP, ContainerParser, DamageError, Frame
from fecscope.core.capture.pcap import PcapParser, is_pcap
from fecscope.core.capture.pcapng import PcapngParser, is_pcapng
from fecscope.core.errors import InputError
from fecscope.core.observation import Notice, RootedSlot, Stream


def parser_for(head: bytes) -> ContainerParser | None:
    return PcapParser() if is_pcap(head) else PcapngParser() if is_pcapng(head) else None


def _without_shredcap_records(frames: list[Frame]) -> tuple[list[Frame], list[RootedSlot]]:
    """Firedancer's records are no packets. Type 2 was an address once, and longer than a slot."""
    packets, rooted = [], []
    for frame in frames:
        _, interface, data, _, _ = frame
        if (interface.link_type, interface.name) != SHREDCAP:
            packets.append(frame)
        elif len(data) == 12 and data.startswith(b"\2\0\0\0"):
            rooted.append(RootedSlot(int.from_bytes(data[4:], "little")))
    return packets, rooted


def read_capture(parser: ContainerParser, chunks: Chunks, label: str) -> Stream:
    """Yields an empty batch for each empty chunk. Damage raises, after all that precedes it."""
    decoder = FrameDecoder(label)

    def parsed() -> Stream:
        frames, events = parser.take()
        if parser.has_shredcap_records:
            frames, rooted = _without_shredcap_records(frames)
            events += rooted
        yield decoder.decode(frames)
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

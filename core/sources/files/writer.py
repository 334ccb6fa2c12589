"""Payloads to packets, and frames to the bytes of a pcap or pcapng file."""

import struct
from collections.abc import Iterable

from fecscope.core import VERSION
from fecscope.core.packets import Away, Drops, Edge, Lag, StatedK
from fecscope.core.sources.files import pcapng_blocks as pcapng
from fecscope.core.sources.frames import ETHERNET, RAW_IP, Frame, Interface
from fecscope.core.units import MICROSECOND

_UDP = 17
_TTL = 64


def _checksum(data: bytes) -> bytes:
    # 2**16 is 1 modulo 0xFFFF, so the sum of the words is the whole number modulo 0xFFFF.
    total = int.from_bytes(data + bytes(len(data) % 2), "big") % 0xFFFF
    return (0xFFFF - total).to_bytes(2, "big")


def ip_packet(
    source: bytes, source_port: int, destination: bytes, port: int, payload: bytes
) -> bytes:
    """An IPv4 or IPv6 packet, by the length of the packed addresses."""
    length = 8 + len(payload)
    udp = struct.pack(">HHH", source_port, port, length)
    if len(source) == 4:
        start = struct.pack(">BxHxxHBB", 0x45, 20 + length, 0x4000, _TTL, _UDP)
        addresses = source + destination
        return b"".join((start, _checksum(start + addresses), addresses, udp, b"\0\0", payload))
    pseudo = source + destination + struct.pack(">II", length, _UDP)
    header = struct.pack(">IHBB", 6 << 28, length, _UDP, _TTL) + source + destination
    return header + udp + _checksum(pseudo + udp + payload) + payload


_PACKET_HEADER = struct.Struct("<IIIIIII")
_NANOSECONDS = b"\x09"


def pcap_header() -> bytes:
    """For Ethernet frames, timed in microseconds."""
    return struct.pack("<IHH8xII", 0xA1B2C3D4, 2, 4, 262_144, ETHERNET)


def pcap_frames(frames: Iterable[Frame]) -> bytes:
    return b"".join(
        struct.pack("<IIII", *divmod((time or 0) // MICROSECOND, 10**6), len(data), on_wire) + data
        for time, _, data, on_wire, _ in frames
    )


def _option(code: int, value: bytes) -> bytes:
    return struct.pack("<HH", code, len(value)) + value + bytes(-len(value) % 4)


def _block(kind: int, body: bytes, *options: bytes) -> bytes:
    body += b"".join(options) + bytes(4 if options else 0)
    length = struct.pack("<I", len(body) + 12)
    return struct.pack("<I", kind) + length + body + length


_DIRECTION_OPTIONS = {
    None: b"",
    "in": _option(pcapng.FLAGS, struct.pack("<I", 1)) + bytes(4),
    "out": _option(pcapng.FLAGS, struct.pack("<I", 2)) + bytes(4),
}


class PcapngEncoder:
    """Encodes one file. Every call returns whole blocks, so the file is readable after each."""

    def __init__(self) -> None:
        self._numbers: dict[Interface, int] = {}
        self._dropped = 0

    def header(self, comment: str = "", application: str = f"fecscope {VERSION}") -> bytes:
        options = [_option(pcapng.APPLICATION, application.encode())]
        if comment:
            options.append(_option(pcapng.COMMENT, comment.encode()))
        body = struct.pack("<IHHq", pcapng.BYTE_ORDER_MAGIC, 1, 0, -1)
        return _block(pcapng.SECTION, body, *options)

    def frames(self, frames: Iterable[Frame]) -> bytes:
        parts: list[bytes] = []
        for time, interface, data, on_wire, direction in frames:
            if interface not in self._numbers:
                parts.append(self._describe(interface))
            tail = bytes(-len(data) % 4) + _DIRECTION_OPTIONS[direction]
            length = 32 + len(data) + len(tail)
            high, low = divmod(time or 0, 2**32)
            number = self._numbers[interface]
            header = _PACKET_HEADER.pack(
                pcapng.PACKET, length, number, high, low, len(data), on_wire
            )
            parts += (header, data, tail, header[4:8])
        return b"".join(parts)

    def event(self, event: Edge | Lag | Drops | Away | StatedK, time: int) -> bytes:
        """A statistics block, which Wireshark does not list as a packet."""
        described = b"" if self._numbers else self._describe(Interface(RAW_IP))
        options = []
        if mark := pcapng.mark_of(event):
            options.append(_option(pcapng.COMMENT, mark))
        if isinstance(event, Drops):
            self._dropped += event.count
        if isinstance(event, Drops) or self._dropped:
            options.append(_option(pcapng.SYSTEM_DROPS, struct.pack("<Q", self._dropped)))
        body = struct.pack("<III", 0, *divmod(time, 2**32))
        return described + _block(pcapng.STATISTICS, body, *options)

    def _describe(self, interface: Interface) -> bytes:
        self._numbers[interface] = len(self._numbers)
        options = [_option(pcapng.RESOLUTION, _NANOSECONDS)]
        if interface.name:
            options.append(_option(pcapng.NAME, interface.name.encode()))
        return _block(pcapng.INTERFACE, struct.pack("<HHI", interface.link_type, 0, 0), *options)

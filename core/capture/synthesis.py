"""IP and UDP headers around a payload, for sources that have only the payload."""

import struct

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

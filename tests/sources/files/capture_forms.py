"""The shared capture in each container, link type and wrapping."""

import gzip
import struct
from itertools import count

from fecscope.core.sources.files.writer import pcap_frames, pcap_header
from fecscope.core.sources.frames import ETHERNET, Interface
from fecscope.core.zstd import zstd
from tests.sources.files.reading import (
    INTERFACE,
    frames,
    pcapng,
    times,
)

MACS = bytes(12)
ETHERNET_HEADER = MACS + b"\x08\0"


def rewrapped(wrap, interface=INTERFACE):
    """`wrap` gives the frames that carry one IP packet."""
    return [
        (t, interface, f, len(f), None) for t, _, packet, _, _ in frames() for f in wrap(packet)
    ]


def pcap():
    return pcap_header() + pcap_frames(
        rewrapped(lambda p: [MACS + b"\x08\0" + p], Interface(ETHERNET))
    )


def ipv4(protocol, body, identifier=0, fragment=0, addresses=bytes(range(8))):
    return (
        struct.pack(">BxHHHBB2x", 0x45, 20 + len(body), identifier, fragment, 64, protocol)
        + addresses
        + body
    )


def fragmented(packet, identifiers=count()):  # noqa: B008
    number, body = next(identifiers), packet[20:]
    pieces = [(at, body[at : at + 512]) for at in range(0, len(body), 512)]
    return [
        ipv4(17, piece, number, at // 8 | 0x2000 * (len(piece) == 512))
        for at, piece in pieces[::-1]
    ]


def tunnelled(protocol, header):
    return pcapng(rewrapped(lambda packet: [ipv4(protocol, header + packet)]))


def dump(moments):
    """Each frame lies between its queue's record and its link's hash."""
    content = struct.pack("<IHH8xII", 0xA1B23C4D, 2, 4, 2**16, 147)
    for number, (moment, frame) in enumerate(zip(moments, frames(), strict=False)):
        inner = ETHERNET_HEADER + frame[2]
        record = struct.pack("<Q12xH10x", number, len(inner)) + inner + b"hash"
        content += struct.pack("<4I", *divmod(moment, 10**9), len(record), len(record)) + record
    return content


CAPTURES = {
    "pcap": pcap,
    "gzip in two members": lambda: gzip.compress(pcapng()[:999]) + gzip.compress(pcapng()[999:]),
    "zstd in two frames": lambda: zstd.compress(pcap()[:999]) + zstd.compress(pcap()[999:]),
    "two sections": lambda: pcapng(frames()[:5]) + pcapng(frames()[5:]),
    "slightly out of order": lambda: pcapng(frames()[::-1]),
    "fragments, last first": lambda: pcapng(rewrapped(fragmented)),
    "gre with a key": lambda: pcapng(rewrapped(lambda p: [ipv4(47, b"\x20\0\x08\0key." + p)])),
    "erspan": lambda: pcapng(
        rewrapped(lambda p: [ipv4(47, b"\x10\0\x88\xbe" + bytes(24) + b"\x08\0" + p)])
    ),
    "erspan I": lambda: tunnelled(47, b"\0\0\x88\xbe" + ETHERNET_HEADER),
    "erspan III": lambda: tunnelled(47, b"\0\0\x22\xeb" + bytes(12) + ETHERNET_HEADER),
    "erspan III with a platform's header": lambda: tunnelled(
        47, b"\x10\0\x22\xeb" + bytes(15) + b"\1" + bytes(8) + ETHERNET_HEADER
    ),
    "vxlan": lambda: tunnelled(17, b"\xc0\0\x12\xb5\0\0\0\0\x08\0\0\0\0\0\7\0" + ETHERNET_HEADER),
    "ip in ip": lambda: tunnelled(4, b""),
    "firedancer's dump": lambda: dump(times()),
    "erf": lambda: pcapng(
        rewrapped(lambda p: [bytes(8) + b"\2" + bytes(21) + b"\x08\0" + p], Interface(197))
    ),
    "openbsd loopback": lambda: pcapng(rewrapped(lambda p: [b"\0\0\0\2" + p], Interface(108))),
}

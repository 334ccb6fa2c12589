"""Link layers: where a frame's network packet starts, and what its header says of the way."""

import struct
from collections.abc import Callable
from typing import NamedTuple

from fecscope.core.observation import Direction

IPV4, IPV6, BRIDGED_ETHERNET = 0x0800, 0x86DD, 0x6558
VLAN_TYPES = frozenset({0x8100, 0x88A8, 0x9100})
COOKED_V2, COOKED_V2_BYTES, COOKED_V2_INDEX = 276, 20, ">4xI"
_OUTGOING = 4


class Cooked(NamedTuple):
    """What a Linux cooked header tells. Version 1 has no interface index."""

    direction: Direction
    interface_index: int | None


# A link layer gives the EtherType, the offset of what follows it, and the cooked facts if any.
# It raises IndexError or struct.error on a frame that is too short.
Link = Callable[[bytes], tuple[int, int, Cooked | None]]

_COOKED_V1 = Cooked("in", None), Cooked("out", None)
_COOKED_V2 = struct.Struct(">H2xI2xB")
_ERF_ETHERNET = (2, 11, 16, 20)
# The address families of the BSDs, which disagree on IPv6.
_FAMILIES = {2: IPV4, 10: IPV6, 23: IPV6, 24: IPV6, 28: IPV6, 30: IPV6}
_HDLC_ADDRESSES = (0x0F, 0x8F)


def _ethernet(frame: bytes) -> tuple[int, int, None]:
    return frame[12] << 8 | frame[13], 14, None


def _raw_ip(frame: bytes) -> tuple[int, int, None]:
    version = frame[0] >> 4
    return IPV4 if version == 4 else IPV6 if version == 6 else 0, 0, None


def _loopback(frame: bytes) -> tuple[int, int, None]:
    if frame[0] in _HDLC_ADDRESSES:  # some systems file Cisco HDLC under this link type
        return _hdlc(frame)
    return _FAMILIES.get(frame[0] or frame[3], 0), 4, None


def _hdlc(frame: bytes) -> tuple[int, int, None]:
    return frame[2] << 8 | frame[3], 4, None


def _cooked_v1(frame: bytes) -> tuple[int, int, Cooked]:
    return frame[14] << 8 | frame[15], 16, _COOKED_V1[frame[1] == _OUTGOING]


def _cooked_v2(frame: bytes) -> tuple[int, int, Cooked]:
    ether_type, index, kind = _COOKED_V2.unpack_from(frame)
    return ether_type, COOKED_V2_BYTES, Cooked("out" if kind == _OUTGOING else "in", index)


def _erf(frame: bytes) -> tuple[int, int, None]:
    """Endace's capture cards. A set top bit announces one more extension header."""
    at, more = 16, frame[8] & 0x80
    while more:
        at, more = at + 8, frame[at] & 0x80
    if frame[8] & 0x7F not in _ERF_ETHERNET:
        return 0, at, None
    return frame[at + 14] << 8 | frame[at + 15], at + 16, None


LINKS: dict[int, Link] = {
    0: _loopback,
    1: _ethernet,
    12: _raw_ip,
    14: _raw_ip,
    101: _raw_ip,
    104: _hdlc,
    108: _loopback,
    113: _cooked_v1,
    197: _erf,
    228: _raw_ip,
    229: _raw_ip,
    COOKED_V2: _cooked_v2,
}

# For the commonest link layers, a `struct` format that picks every byte that is read above.
DECIDING = {1: "12x2s", 101: "", 113: "2s12x2s", COOKED_V2: "11s9x"}

_UNSUPPORTED_NAMES = {
    6: "Token Ring",
    8: "SLIP",
    9: "PPP",
    10: "FDDI",
    50: "PPP in HDLC",
    51: "PPPoE",
    105: "IEEE 802.11",
    117: "pflog",
    127: "802.11 radiotap",
    147: "USER0",
    189: "USB",
    192: "PPI",
    201: "Bluetooth",
    220: "USB",
    239: "NFLOG",
    252: "Wireshark exported PDU",
    253: "netlink",
    258: "PKTAP",
}


def link_type_name(link_type: int) -> str:
    name = _UNSUPPORTED_NAMES.get(link_type)
    return f"link type {link_type} ({name})" if name else f"link type {link_type}"

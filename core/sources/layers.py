"""From a frame down to its UDP datagram: link layers, VLAN tags, IP, tunnels and fragments."""

import struct
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from fecscope.core.packets import Direction
from fecscope.core.units import SECOND

IPV4, IPV6, BRIDGED_ETHERNET = 0x0800, 0x86DD, 0x6558
_VLAN = 0x8100
VLAN_TYPES = frozenset({_VLAN, 0x88A8, 0x9100})
COOKED_V2, COOKED_V2_BYTES, COOKED_V2_INDEX = 276, 20, ">4xI"
_OUTGOING = 4


class Cooked(NamedTuple):
    """What a Linux cooked header tells. Version 1 has no interface index."""

    direction: Direction
    interface_index: int | None


# A link layer gives the EtherType, the offset of what follows it, and the cooked facts if any.
# It raises IndexError or struct.error on a frame that is too short.
LinkLayer = Callable[[bytes], tuple[int, int, Cooked | None]]

_COOKED_V1 = Cooked("in", None), Cooked("out", None)
_COOKED_V2 = struct.Struct(">H2xI2xB")
_ERF_ETHERNET = (2, 11, 16, 20)
# The address families of the BSDs, which disagree on IPv6.
_FAMILIES = {2: IPV4, 10: IPV6, 23: IPV6, 24: IPV6, 28: IPV6, 30: IPV6}
_HDLC_ADDRESSES = (0x0F, 0x8F)


def _ethernet(frame: bytes) -> tuple[int, int, None]:
    return frame[12] << 8 | frame[13], 14, None


def _starts_with_tag(frame: bytes) -> bool:
    """Of two VLAN tags Linux takes off the outer, and leaves the inner before the IP header."""
    if frame[2:5] == b"\x08\0\x45":
        length = int.from_bytes(frame[6:8])
    elif frame[2:4] == b"\x86\xdd" and frame[4] >> 4 == 6:
        length = 40 + int.from_bytes(frame[8:10])
    else:
        return False
    return frame[0] >> 4 not in (4, 6) or length + 4 == len(frame)


def _raw_ip(frame: bytes) -> tuple[int, int, None]:
    version = frame[0] >> 4
    if _starts_with_tag(frame):
        return _VLAN, 0, None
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


LINKS: dict[int, LinkLayer] = {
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


MAX_DATAGRAMS = 256
MAX_PIECES = 64
MAX_DATAGRAM_BYTES = 65_535
TIMEOUT = 30 * SECOND


@dataclass(slots=True)
class _Partial:
    started: int | None
    pieces: dict[int, bytes] = field(default_factory=dict)
    length: int | None = None


class Reassembler:
    def __init__(self) -> None:
        self._partials: OrderedDict[object, _Partial] = OrderedDict()
        self.evicted = 0

    def add(
        self, key: object, time: int | None, offset: int, piece: bytes, more: bool
    ) -> bytes | None:
        """The whole datagram, if this piece completes it. Where pieces overlap the lower wins."""
        partial = self._partials.get(key)
        # Identifiers are reused, so an old piece must not join a new datagram.
        if partial is None or abs((time or 0) - (partial.started or 0)) > TIMEOUT:
            partial = self._partials[key] = _Partial(time)
            if len(self._partials) > MAX_DATAGRAMS:
                self._partials.popitem(last=False)
                self.evicted += 1
        pieces = partial.pieces
        pieces.setdefault(offset, piece)
        if not more:
            partial.length = offset + len(piece)
        if len(pieces) > MAX_PIECES or sum(map(len, pieces.values())) > 2 * MAX_DATAGRAM_BYTES:
            del self._partials[key]
            self.evicted += 1
            return None
        if partial.length is None:
            return None
        whole = b""
        for start in sorted(pieces):
            if start > len(whole):
                return None
            whole += pieces[start][len(whole) - start :]
        del self._partials[key]
        return whole[: partial.length]


UDP, GRE = 17, 47
MAX_LAYERS = 16

MALFORMED = "malformed"
_FRAGMENT = "ip_fragment"
_TUNNELS = {4: IPV4, 41: IPV6}
_IPV6_OPTIONS = frozenset({0, 43, 60})
_IPV6_FRAGMENT, _AUTHENTICATION = 44, 51
_PROTOCOL_NAMES = {1: "icmp", 6: "tcp", 58: "icmp"}
_GRE_ACKNOWLEDGES = 0x80
_PPP_PROTOCOLS = {b"\x21": IPV4, b"\x57": IPV6}
_GRE_OPTIONAL_FIELDS = (0x8000, 0x2000, 0x1000)
# A switch's mirror port, sent over GRE.
_ERSPAN_II, _ERSPAN_III = 0x88BE, 0x22EB
_VXLAN_PORT = b"\x12\xb5"

# An IPv4 header with no options and the UDP header after it, and a `struct` format that picks
# their bytes but for those that change from packet to packet: the identifier and the checksums.
PLAIN_BYTES, PLAIN_DECIDING = 28, "4s2x4s2x14s2x"


class Datagram(NamedTuple):
    """`endpoints` is source and destination address, then source and destination port, packed."""

    endpoints: bytes
    wrapping: str
    payload: bytes
    length: int


class _Transport(NamedTuple):
    protocol: int
    addresses: bytes
    data: bytes
    length: int  # on the wire


def find_datagram(
    ether_type: int, data: bytes, time: int | None, tap: object, fragments: Reassembler
) -> Datagram | str:
    """The innermost UDP datagram, or why there is none.

    Raises IndexError or struct.error where a header is cut short.
    """
    wrapping = ""
    for _ in range(MAX_LAYERS):
        if ether_type in VLAN_TYPES:
            ether_type, data, wrapping = data[2] << 8 | data[3], data[4:], wrapping + "+vlan"
            continue
        if ether_type == BRIDGED_ETHERNET:
            ether_type, data = data[12] << 8 | data[13], data[14:]
            continue
        if ether_type not in (IPV4, IPV6):
            return "not_ip"
        read = _ipv4 if ether_type == IPV4 else _ipv6
        transport = read(data, time, (tap, wrapping), fragments)
        if isinstance(transport, str):
            return transport
        protocol, addresses, data, length = transport
        if protocol in _TUNNELS:
            ether_type, wrapping = _TUNNELS[protocol], wrapping + "+ip"
        elif protocol == GRE:
            flags, ether_type = struct.unpack_from(">HH", data)
            if flags & 0x4006:  # routing, or an unknown version
                return "other_protocol"
            data = data[4 + 4 * sum(bool(flags & bit) for bit in _GRE_OPTIONAL_FIELDS) :]
            wrapping += "+gre"
            if flags & 1:
                ether_type, data = _ppp(data[4:] if flags & _GRE_ACKNOWLEDGES else data)
            if ether_type == _ERSPAN_II:  # type I has no header and no sequence number
                ether_type, data = BRIDGED_ETHERNET, data[8 if flags & 0x1000 else 0 :]
            elif ether_type == _ERSPAN_III:  # its last bit announces a platform's own header
                ether_type, data = BRIDGED_ETHERNET, data[20 if data[11] & 1 else 12 :]
        elif protocol != UDP:
            return _PROTOCOL_NAMES.get(protocol, "other_protocol")
        elif data[2:4] == _VXLAN_PORT and data[8:9] in (b"\x08", b"\x88") and data[15:16] == b"\0":
            ether_type, data, wrapping = BRIDGED_ETHERNET, data[16:], wrapping + "+vxlan"
        else:
            declared = struct.unpack_from(">H2x", data, 4)[0] or length
            if not 8 <= declared <= length:
                return MALFORMED
            return Datagram(addresses + data[:4], wrapping, data[8:declared], declared - 8)
    return MALFORMED


def is_plain(data: bytes, at: int) -> bool:
    """Whether an IPv4 packet's `PLAIN_DECIDING` bytes alone say where its UDP payload is."""
    first, total, fragment, protocol, port = struct.unpack_from(">BxH2xHxB12x2s", data, at)
    is_whole = total > 0 and not fragment & 0x3FFF
    return first == 0x45 and protocol == UDP and is_whole and port != _VXLAN_PORT


def _ppp(data: bytes) -> tuple[int, bytes]:
    """Its address and control bytes, and a protocol's leading zero, may be left out."""
    data = data.removeprefix(b"\xff\x03").removeprefix(b"\0")
    return _PPP_PROTOCOLS.get(data[:1], 0), data[1:]


def _ipv4(data: bytes, time: int | None, tap: object, fragments: Reassembler) -> _Transport | str:
    first, total, identifier, fragment, protocol, addresses = struct.unpack_from(
        ">BxHHHxB2x8s", data
    )
    header = (first & 0xF) * 4
    total = total or len(data)  # segmentation offload leaves it zero
    if first >> 4 != 4 or not 20 <= header <= total:
        return MALFORMED
    body = data[header:total]
    if not fragment & 0x3FFF:
        return _Transport(protocol, addresses, body, total - header)
    if len(data) < total:
        return _FRAGMENT
    key = (tap, addresses, identifier, protocol)
    whole = fragments.add(key, time, (fragment & 0x1FFF) * 8, body, bool(fragment & 0x2000))
    return _FRAGMENT if whole is None else _Transport(protocol, addresses, whole, len(whole))


def _ipv6(data: bytes, time: int | None, tap: object, fragments: Reassembler) -> _Transport | str:
    first, length, protocol, addresses = struct.unpack_from(">B3xHBx32s", data)
    if first >> 4 != 6:
        return MALFORMED
    length = length or len(data) - 40
    data = data[40 : 40 + length]
    for _ in range(MAX_LAYERS):
        if protocol in _IPV6_OPTIONS or protocol == _AUTHENTICATION:
            size = (data[1] + 2) * 4 if protocol == _AUTHENTICATION else (data[1] + 1) * 8
            protocol, data, length = data[0], data[size:], length - size
        elif protocol == _IPV6_FRAGMENT:
            protocol, place, identifier = struct.unpack_from(">BxHI", data)
            key = (tap, addresses, identifier)
            cut_short = len(data) < length
            whole = None if cut_short else fragments.add(key, time, place & ~7, data[8:], place & 1)
            if whole is None:
                return _FRAGMENT
            data, length = whole, len(whole)
        else:
            return _Transport(protocol, addresses, data, length)
    return MALFORMED

"""From a network packet down to its UDP datagram: VLAN tags, IPv4, IPv6, tunnels and fragments."""

import struct
from typing import NamedTuple

from fecscope.core.capture.fragments import Reassembler
from fecscope.core.capture.link import BRIDGED_ETHERNET, IPV4, IPV6, VLAN_TYPES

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
_ERSPAN_HEADERS = {0x88BE: 8, 0x22EB: 12}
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
            if ether_type in _ERSPAN_HEADERS:  # the first kind has no header and no sequence number
                skipped = _ERSPAN_HEADERS[ether_type] if flags & 0x1000 else 0
                ether_type, data = BRIDGED_ETHERNET, data[skipped:]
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

"""What the kernel says of this host's interfaces. It needs no privilege, and sends no packet.

It asks by netlink, which answers for our own network namespace: /sys shows the one that mounted it.
"""

import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import NamedTuple

import psutil

ANY = "any"

_GET_LINK, _GET_ROUTE, _ONE, _ALL, _LAST_KINDS = 18, 26, 0x1, 0x301, (2, 3)
_ROUTE, _DESTINATION, _WAY_OUT = struct.Struct("=BB10x"), 1, 4
_NAME, _PARENT, _MASTER, _INFO, _STATISTICS, _PARENT_ELSEWHERE, _XDP = 3, 5, 10, 18, 23, 37, 43
_KIND, _XDP_ATTACHED = 1, 2
_RUNNING, _ETHERNET = 0x40, 1
_HEADER, _LINK = struct.Struct("=IHHII"), struct.Struct("=2xHiI4x")
# rx_packets, rx_dropped, rx_fifo_errors and rx_missed_errors.
_COUNTS = struct.Struct("=Q40xQ56xQQ")


class Link(NamedTuple):
    """`kind` is empty for a card, else as in "vlan". `parent` and `master` are indexes, or 0."""

    name: str
    is_up: bool
    has_xdp: bool = False
    index_number: int = 0
    kind: str = ""
    parent: int = 0
    master: int = 0
    received: int = 0
    dropped: int = 0
    overflows: int = 0
    missed: int = 0
    is_ethernet: bool = True


def _attributes(data: bytes) -> dict[int, bytes]:
    found, at = {}, 0
    while at + 4 <= len(data):
        length, kind = struct.unpack_from("=HH", data, at)
        found[kind & 0x3FFF] = data[at + 4 : at + length]
        at += max(4, length + 3 & ~3)
    return found


def _ask(request: int, flags: int, body: bytes) -> Iterator[bytes]:
    """The kernel's replies, up to its error or its end."""
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.settimeout(1)
        kernel.send(_HEADER.pack(_HEADER.size + len(body), request, flags, 1, 0) + body)
        while True:
            data, at = kernel.recv(2**16), 0
            while at < len(data):
                length, kind, *_ = _HEADER.unpack_from(data, at)
                if kind in _LAST_KINDS:
                    return
                yield data[at + _HEADER.size : at + length]
                at += length + 3 & ~3


def _text(attribute: bytes) -> str:
    return attribute.rstrip(b"\0").decode(errors="replace")


def _link(message: bytes) -> Link:
    hardware, index, flags = _LINK.unpack_from(message)
    attributes = _attributes(message[_LINK.size :])
    parent, master = (
        int.from_bytes(attributes.get(name, b""), sys.byteorder) for name in (_PARENT, _MASTER)
    )
    return Link(
        _text(attributes[_NAME]),
        bool(flags & _RUNNING),
        any(_attributes(attributes.get(_XDP, b"")).get(_XDP_ATTACHED, b"")),
        index,
        _text(_attributes(attributes.get(_INFO, b"")).get(_KIND, b"")),
        0 if _PARENT_ELSEWHERE in attributes else parent,
        master,
        *_COUNTS.unpack_from(attributes.get(_STATISTICS, bytes(_COUNTS.size))),
    )._replace(is_ethernet=hardware == _ETHERNET)


def links() -> dict[str, Link]:
    """Every interface by name, or none where the system will not tell."""
    try:
        return {link.name: link for link in map(_link, _ask(_GET_LINK, _ALL, bytes(_LINK.size)))}
    except (OSError, AttributeError):
        return {}


def route_to(address: IPv4Address | IPv6Address) -> str | None:
    """The interface that the routing table has for an address."""
    family = socket.AF_INET if address.version == 4 else socket.AF_INET6
    wanted = struct.pack("=HH", 4 + len(address.packed), _DESTINATION) + address.packed
    with suppress(OSError, AttributeError, KeyError):
        for reply in _ask(_GET_ROUTE, _ONE, _ROUTE.pack(family, address.max_prefixlen) + wanted):
            index = _attributes(reply[_ROUTE.size :])[_WAY_OUT]
            return socket.if_indextoname(int.from_bytes(index, sys.byteorder))
    return None


def interface_names() -> list[str]:
    return [name for _, name in socket.if_nameindex()]


def interface_name(index: int) -> str:
    try:
        return socket.if_indextoname(index)
    except OSError:
        return f"if{index}"


def interface_index(name: str) -> int | None:
    """It changes when an interface is deleted and made anew. `ANY` has the index 0."""
    try:
        return 0 if name == ANY else socket.if_nametoindex(name)
    except OSError:
        return None


def own_addresses() -> set[IPv4Address | IPv6Address]:
    return {
        ip_address(entry.address.partition("%")[0])
        for entries in psutil.net_if_addrs().values()
        for entry in entries
        if entry.family in (socket.AF_INET, socket.AF_INET6)
    }

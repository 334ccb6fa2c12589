"""What the kernel says of this host's interfaces. It needs no privilege, and sends no packet."""

import socket
import struct
from collections.abc import Iterator
from ipaddress import ip_address
from typing import NamedTuple

import psutil

ANY = "any"

_GET_LINK, _NEW_LINK, _DUMP_REQUEST = 18, 16, 0x301
_NAME, _STATISTICS, _XDP, _XDP_ATTACHED = 3, 23, 43, 2
_RUNNING = 0x40
_HEADER, _LINK = struct.Struct("=IHHII"), struct.Struct("=4xiI4x")


class Link(NamedTuple):
    name: str
    is_up: bool
    received: int
    has_xdp: bool


def _attributes(data: bytes) -> dict[int, bytes]:
    found, at = {}, 0
    while at + 4 <= len(data):
        length, kind = struct.unpack_from("=HH", data, at)
        found[kind & 0x3FFF] = data[at + 4 : at + length]
        at += max(4, length + 3 & ~3)
    return found


def _link_messages() -> Iterator[bytes]:
    with socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, socket.NETLINK_ROUTE) as kernel:
        kernel.settimeout(1)
        size = _HEADER.size + _LINK.size
        kernel.send(_HEADER.pack(size, _GET_LINK, _DUMP_REQUEST, 1, 0) + bytes(_LINK.size))
        while True:
            data, at = kernel.recv(2**16), 0
            while at < len(data):
                length, kind, *_ = _HEADER.unpack_from(data, at)
                if kind != _NEW_LINK:
                    return
                yield data[at + _HEADER.size : at + length]
                at += length + 3 & ~3


def links() -> dict[str, Link]:
    """Every interface by name, or none where the system will not tell."""
    found = {}
    try:
        for message in _link_messages():
            attributes = _attributes(message[_LINK.size :])
            name = attributes[_NAME].rstrip(b"\0").decode(errors="replace")
            (received,) = struct.unpack_from("=Q", attributes.get(_STATISTICS, bytes(8)))
            has_xdp = any(_attributes(attributes.get(_XDP, b"")).get(_XDP_ATTACHED, b""))
            is_up = bool(_LINK.unpack_from(message)[1] & _RUNNING)
            found[name] = Link(name, is_up, received, has_xdp)
    except (OSError, AttributeError):
        return {}
    return found


def interface_names() -> list[str]:
    return [name for _, name in socket.if_nameindex()]


def interface_name(index: int) -> str:
    try:
        return socket.if_indextoname(index)
    except OSError:
        return f"if{index}"


def addresses() -> list[bytes]:
    """This host's addresses on all interfaces, packed, but for loopback and link-local ones."""
    found = {
        ip_address(entry.address.partition("%")[0])
        for entries in psutil.net_if_addrs().values()
        for entry in entries
        if entry.family in (socket.AF_INET, socket.AF_INET6)
    }
    return sorted(a.packed for a in found if not a.is_loopback and not a.is_link_local)

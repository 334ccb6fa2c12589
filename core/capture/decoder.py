"""Frames to packets, one for one."""

import struct
from collections.abc import Iterable

from fecscope.core.capture.fragments import Reassembler
from fecscope.core.capture.frames import Frame, Interface
from fecscope.core.capture.link import IPV4, LINKS, Cooked, link_type_name
from fecscope.core.capture.network import MALFORMED, UDP, VXLAN_PORT, find_datagram
from fecscope.core.observation import NO_PATH, Direction, Notice, Packet, Path

# Paths are shared between packets to save memory. A flood of senders only empties this cache.
MAX_PATHS = 16_384
MAX_UNSUPPORTED_NAMED = 8

# An IPv4 header with no options, and the UDP header after it.
_PLAIN = struct.Struct(">BxH2xHxB2x12sH2x")


class FrameDecoder:
    def __init__(self, file: str = "") -> None:
        self._file = file
        self._paths: dict[object, Path] = {}
        self._unsupported: set[int] = set()
        self.fragments = Reassembler()
        self.notices: list[Notice] = []

    def decode(self, frames: Iterable[Frame]) -> list[Packet]:
        packets: list[Packet] = []
        append, paths, plain = packets.append, self._paths, _PLAIN.unpack_from
        for time, interface, data, _, direction in frames:
            link = LINKS.get(interface.link_type)
            if link is None:
                append((time, NO_PATH, self._unsupported_link(interface), 0))
                continue
            try:
                ether_type, at, cooked = link(data)
                wrapping = ""
                is_plain = ether_type == IPV4
                if is_plain:
                    first, total, fragment, protocol, endpoints, length = plain(data, at)
                    is_plain = first == 0x45 and protocol == UDP and not fragment & 0x3FFF
                if is_plain and 8 <= length <= total - 20 and endpoints[10:] != VXLAN_PORT:
                    payload = data[at + 28 : at + 20 + length]
                    length -= 8
                else:
                    tap = (interface, cooked)
                    found = find_datagram(ether_type, data[at:], time, tap, self.fragments)
                    if isinstance(found, str):
                        append((time, NO_PATH, found, 0))
                        continue
                    endpoints, wrapping, payload, length = found
            except (IndexError, struct.error):
                append((time, NO_PATH, MALFORMED, 0))
                continue
            key = (endpoints, interface, direction, cooked, wrapping)
            append((time, paths.get(key) or self._new_path(*key), payload, length))
        return packets

    def _new_path(
        self,
        endpoints: bytes,
        interface: Interface,
        direction: Direction | None,
        cooked: Cooked | None,
        wrapping: str,
    ) -> Path:
        size = (len(endpoints) - 4) // 2
        source_port, port = struct.unpack(">HH", endpoints[-4:])
        name = interface.name
        tap: str | None = (name or str(interface.number)) + wrapping
        if cooked and cooked.interface_index is not None:
            name = f"if{cooked.interface_index}"
            tap = f"{cooked.interface_index}{wrapping}"
        elif cooked and not wrapping:
            tap = None
        source, destination = endpoints[:size], endpoints[size:-4]
        way = cooked.direction if cooked else direction
        if len(self._paths) >= MAX_PATHS:
            self._paths.clear()
        path = Path(source, source_port, destination, port, name, self._file, way, tap)
        self._paths[endpoints, interface, direction, cooked, wrapping] = path
        return path

    def _unsupported_link(self, interface: Interface) -> str:
        link_type = interface.link_type
        if link_type not in self._unsupported and len(self._unsupported) < MAX_UNSUPPORTED_NAMED:
            self._unsupported.add(link_type)
            place = self._file or interface.name
            text = f"{place}: {link_type_name(link_type)} is not supported; its packets are skipped"
            self.notices.append(Notice(f"link {link_type}", text))
        return "unsupported_link"

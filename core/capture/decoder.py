"""Frames to packets, one for one."""

import struct
from collections import defaultdict
from collections.abc import Iterable

from fecscope.core.capture.fragments import Reassembler
from fecscope.core.capture.frames import Frame, Interface
from fecscope.core.capture.link import DECIDING, IPV4, LINKS, Cooked, link_type_name
from fecscope.core.capture.network import (
    MALFORMED,
    PLAIN_BYTES,
    PLAIN_DECIDING,
    find_datagram,
    is_plain,
)
from fecscope.core.observation import NO_PATH, Direction, Notice, Packet, Path

# Paths are shared between packets to save memory. A flood of senders only empties this cache.
MAX_PATHS = 16_384
MAX_UNSUPPORTED_NAMED = 8

# Frames that agree in these bytes are one flow, with one path and one place for the payload.
_FLOW_OF = {
    link_type: struct.Struct(deciding + PLAIN_DECIDING).unpack_from
    for link_type, deciding in DECIDING.items()
}


class FrameDecoder:
    def __init__(self, file: str = "") -> None:
        self._file = file
        self._paths: dict[object, Path] = {}
        self._flows: dict[object, dict[object, tuple[Path, slice, int]]] = defaultdict(dict)
        self._flow_count = 0
        self._unsupported: set[int] = set()
        self.fragments = Reassembler()
        self.notices: list[Notice] = []

    def decode(self, frames: Iterable[Frame]) -> list[Packet]:
        if max(self._flow_count, len(self._flows)) >= MAX_PATHS:
            self._flows.clear()
            self._flow_count = 0
        packets: list[Packet] = []
        last = last_direction = None
        for time, interface, data, _, direction in frames:
            if interface is not last or direction is not last_direction:
                last, last_direction = interface, direction
                flow_of, flows = (
                    _FLOW_OF.get(interface.link_type),
                    self._flows[interface, direction],
                )
            try:
                flow = flow_of and flow_of(data)
            except struct.error:
                flow = None
            if known := flows.get(flow):
                path, payload, length = known
                packets.append((time, path, data[payload], length))
            else:
                packets.append(self._read(time, interface, data, direction, flow))
        return packets

    def _read(
        self,
        time: int | None,
        interface: Interface,
        data: bytes,
        direction: Direction | None,
        flow: object,
    ) -> Packet:
        """Goes through a frame's layers, and remembers its flow if that is plain UDP over IPv4."""
        link = LINKS.get(interface.link_type)
        if link is None:
            return time, NO_PATH, self._unsupported_link(interface), 0
        try:
            ether_type, at, cooked = link(data)
            found = find_datagram(ether_type, data[at:], time, (interface, cooked), self.fragments)
        except (IndexError, struct.error):
            found = MALFORMED
        if isinstance(found, str):
            return time, NO_PATH, found, 0
        endpoints, wrapping, payload, length = found
        key = (endpoints, interface, direction, cooked, wrapping)
        path = self._paths.get(key) or self._new_path(*key)
        if flow and ether_type == IPV4 and is_plain(data, at):
            self._flow_count += 1
            start = at + PLAIN_BYTES
            self._flows[interface, direction][flow] = path, slice(start, start + length), length
        return time, path, payload, length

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

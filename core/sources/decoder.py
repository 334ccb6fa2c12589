"""Frames to packets, one for one."""

import struct

from fecscope.core.packets import NO_PATH, Direction, Notice, Packet, Path
from fecscope.core.sources.frames import HEAD_BYTES, FrameBatch, Interface, Origin
from fecscope.core.sources.layers import (
    DECIDING,
    IPV4,
    LINKS,
    MALFORMED,
    PLAIN_BYTES,
    PLAIN_DECIDING,
    Cooked,
    Reassembler,
    find_datagram,
    is_plain,
    link_type_name,
)

# Paths are shared between packets to save memory. A flood of senders only empties this cache.
MAX_PATHS = 16_384
MAX_UNSUPPORTED_NAMED = 8


def _mask(form: str) -> bytes:
    """Ones in the bytes that a `struct` format picks."""
    picked = struct.unpack_from(form, b"\xff" * HEAD_BYTES)
    return struct.pack(form, *picked).ljust(HEAD_BYTES, b"\0")


# Frames of one origin and size that agree under the mask are one flow.
_MASKS = {link_type: _mask(deciding + PLAIN_DECIDING) for link_type, deciding in DECIDING.items()}
_NO_MASK = bytes(HEAD_BYTES)

# A path, where the payload starts and stops in a frame, and its length on the wire.
_Flow = tuple[Path, int, int, int]


class FrameDecoder:
    def __init__(self, file: str = "") -> None:
        self._file = file
        self._paths: dict[object, Path] = {}
        self._flows: dict[bytes, _Flow] = {}
        self._tags: dict[tuple[Origin, int | None], int] = {}
        self._unsupported: set[int] = set()
        self.fragments = Reassembler()
        self.notices: list[Notice] = []

    def decode(self, batch: FrameBatch, most: int | None = None) -> list[Packet]:
        """Payloads are cut to `most` bytes, as by a snap length."""
        flows, tags, buffer = self._flows, self._tags, batch.buffer
        if max(len(flows), len(tags)) >= MAX_PATHS:
            flows.clear()
            tags.clear()
        keys = batch.fingerprints(
            [_MASKS.get(interface.link_type, _NO_MASK) for interface, _ in batch.origins],
            [tags.setdefault((origin, most), len(tags)) for origin in batch.origins],
        )
        packets: list[Packet] = []
        for time, at, key in zip(batch.times, batch.starts.tolist(), keys, strict=True):
            if flow := flows.get(key):
                path, start, stop, length = flow
                packets.append((time, path, buffer[at + start : at + stop], length))
            else:
                place = len(packets)
                origin = batch.origins[batch.places.item(place)]
                data = buffer[at : batch.stops.item(place)]
                packets.append(self._read(time, origin, data, key, most))
        return packets

    def _read(
        self, time: int | None, origin: Origin, data: bytes, flow: bytes, most: int | None
    ) -> Packet:
        """Goes through a frame's layers, and remembers its flow if that is plain UDP over IPv4."""
        interface, direction = origin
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
        payload = payload[:most]
        key = (endpoints, interface, direction, cooked, wrapping)
        path = self._paths.get(key) or self._new_path(*key)
        has_flow = interface.link_type in _MASKS and len(data) >= HEAD_BYTES
        if has_flow and ether_type == IPV4 and is_plain(data, at):
            start = at + PLAIN_BYTES
            self._flows[flow] = path, start, start + len(payload), length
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

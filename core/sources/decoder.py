"""Frames to packets, one for one. Only the first frame of each flow is taken apart."""

import struct
from itertools import repeat

from fecscope.core.arrays import distinct_rows, np
from fecscope.core.batch import NOTHING, Batch
from fecscope.core.packets import NO_PATH, Direction, Notice, Path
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
from fecscope.core.wire.datagrams import Datagrams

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
_NO_FLOW = -1


class FrameDecoder:
    def __init__(self, file: str = "") -> None:
        self._file = file
        self._paths: dict[object, Path] = {}
        self._flows: dict[bytes, int] = {}
        # By a flow's number: its path; and its payload's start and size in a frame, and length.
        self._flow_paths = np.empty(MAX_PATHS + 1, object)
        self._flow_extents = np.zeros((MAX_PATHS + 1, 3), np.int64)
        self._tags: dict[Origin, int] = {}
        self._unsupported: set[int] = set()
        self.fragments = Reassembler()
        self.notices: list[Notice] = []

    def decode(self, frames: FrameBatch) -> Batch:
        flows, tags = self._flows, self._tags
        if max(len(flows), len(tags)) >= MAX_PATHS:
            flows.clear()
            tags.clear()
        if not frames:
            return NOTHING
        prints = frames.fingerprints(
            [_MASKS.get(interface.link_type, _NO_MASK) for interface, _ in frames.origins],
            [tags.setdefault(origin, len(tags)) for origin in frames.origins],
        )
        samples, kinds = distinct_rows(prints)
        keys: list[bytes] = prints.view(f"V{prints[0].nbytes}")[samples, 0].tolist()
        numbers = np.fromiter(map(flows.get, keys, repeat(_NO_FLOW)), np.int64, len(keys))[kinds]
        others = {}
        for place in (numbers == _NO_FLOW).nonzero()[0].tolist():
            key = keys[kinds.item(place)]
            if (number := flows.get(key)) is None:
                others[place] = self._read(frames, place, key)
            else:
                numbers[place] = number

        starts, sizes, lengths = self._flow_extents.take(numbers, 0).T.copy()
        contents = Datagrams.within(frames.buffer, starts + frames.starts, sizes)
        paths = self._flow_paths[numbers]
        for place, (path, content, length) in others.items():
            paths[place], lengths[place] = path, length
            contents.put(place, content)
        return Batch(frames.times, paths, contents.packed(), lengths)

    def _read(self, frames: FrameBatch, place: int, flow: bytes) -> tuple[Path, bytes | str, int]:
        """Goes through a frame's layers, and remembers its flow if that is plain UDP over IPv4."""
        origin, time = frames.origins[frames.places.item(place)], frames.times.item(place)
        data = frames.buffer[frames.starts.item(place) : frames.stops.item(place)]
        interface, direction = origin
        link = LINKS.get(interface.link_type)
        if link is None:
            return NO_PATH, self._unsupported_link(interface), 0
        try:
            ether_type, at, cooked = link(data)
            found = find_datagram(ether_type, data[at:], time, (interface, cooked), self.fragments)
        except (IndexError, struct.error):
            found = MALFORMED
        if isinstance(found, str):
            return NO_PATH, found, 0
        endpoints, wrapping, payload, length = found
        key = (endpoints, interface, direction, cooked, wrapping)
        path = self._paths.get(key) or self._new_path(*key)
        has_flow = interface.link_type in _MASKS and len(data) >= HEAD_BYTES
        if has_flow and ether_type == IPV4 and is_plain(data, at):
            start = at + PLAIN_BYTES
            if (number := len(self._flows)) < MAX_PATHS:
                self._flows[flow], self._flow_paths[number] = number, path
                self._flow_extents[number] = start, len(payload), length
        return path, payload, length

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

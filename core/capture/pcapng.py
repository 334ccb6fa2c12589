"""The pcapng container: sections, interfaces, packets and statistics."""

import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import BinaryIO

from fecscope.core.capture.frames import (
    MAX_RECORD_BYTES,
    SHREDCAP,
    ContainerParser,
    DamageError,
    Interface,
)
from fecscope.core.capture.link import COOKED_V2, COOKED_V2_BYTES, cooked_index
from fecscope.core.observation import Direction, Drops, Edge, Event, Lag
from fecscope.core.units import SECOND, printable

SECTION, INTERFACE, OLD_PACKET, SIMPLE_PACKET, STATISTICS, PACKET = 0x0A0D0D0A, 1, 2, 3, 5, 6
BYTE_ORDER_MAGIC = 0x1A2B3C4D
COMMENT, NAME, FLAGS, APPLICATION, DROP_COUNT = 1, 2, 2, 4, 4
INTERFACE_DROPS, SYSTEM_DROPS, RESOLUTION, TIME_OFFSET = 5, 7, 9, 14

MAX_INTERFACES = 4096
_MAX_TIME = 2**63
_MAX_PATTERNS, _MAX_TAIL_BYTES = 2048, 64
_MAX_TRAILING_BLOCKS = 256
# A packet block: its kind, length and interface; the two halves of its time; its packet's lengths.
_PACKET_PARTS, _PACKET_START = "12sII8s", 28
# The same, and a cooked header as far as its interface's index.
_COOKED_PARTS = "12sII16s"
_DIRECTIONS: tuple[Direction | None, ...] = (None, "in", "out", None)
_ORDERS = {struct.pack(order + "I", BYTE_ORDER_MAGIC): order for order in "<>"}
_SMALLEST = {
    SECTION: 28,
    INTERFACE: 20,
    PACKET: 32,
    OLD_PACKET: 32,
    SIMPLE_PACKET: 16,
    STATISTICS: 24,
}

# What pcapng has no field for, our recordings say in the comment of a statistics block.
_MARK = re.compile(rb"fecscope: (running|lagged|dropped)((?: \d{1,19}){1,3})")


# Joined files describe their interfaces again, and what is known of one should carry over.
_interface = lru_cache(MAX_INTERFACES)(Interface)


def mark_of(event: Edge | Lag | Drops) -> bytes | None:
    if isinstance(event, Edge):
        return b"fecscope: running %d" % event.time
    if isinstance(event, Lag):
        return b"fecscope: lagged %d %d" % (event.start, event.end)
    if event.start is None or event.end is None:
        return None
    return b"fecscope: dropped %d %d %d" % (event.count, event.start, event.end)


def _marked_event(comment: bytes) -> Event | None:
    match = _MARK.fullmatch(comment)
    numbers = [min(int(number), _MAX_TIME - 1) for number in match[2].split()] if match else []
    match (match and match[1], numbers):
        case (b"running", [time]):
            return Edge(time)
        case (b"lagged", [start, end]):
            return Lag(start, end)
        case (b"dropped", [count, start, end]):
            return Drops(count, start, end)
    return None


def is_pcapng(head: bytes) -> bool:
    return head[:4] == b"\n\r\r\n" and (len(head) < 12 or head[8:12] in _ORDERS)


def _options(block: bytes, at: int, order: str) -> dict[int, bytes]:
    """The first value of each option, from `at` to the block's closing length."""
    found: dict[int, bytes] = {}
    while at + 8 <= len(block):
        code, length = struct.unpack_from(order + "HH", block, at)
        if code == 0 or at + 8 + length > len(block):
            break
        found.setdefault(code, block[at + 4 : at + 4 + length])
        at += 4 + (length + 3 & ~3)
    return found


def _number(options: dict[int, bytes], code: int, form: str) -> int | None:
    value = options.get(code, b"")
    return struct.unpack(form, value)[0] if len(value) == struct.calcsize(form) else None


def _statistics(block: bytes, order: str) -> tuple[Event | None, int | None]:
    """Our mark in a statistics block, and the total of drops that it states."""
    options = _options(block, 20, order)
    counts = [_number(options, code, order + "Q") for code in (INTERFACE_DROPS, SYSTEM_DROPS)]
    total = None if counts == [None, None] else sum(count or 0 for count in counts)
    return _marked_event(options.get(COMMENT, b"")), total


@dataclass(slots=True)
class _Source:
    interface: Interface
    snap_length: int
    units_per_second: int
    offset: int
    dropped: int = 0
    last_time: int | None = None

    def time(self, stamp: int) -> int | None:
        if self.units_per_second != SECOND or self.offset:
            stamp = stamp * SECOND // self.units_per_second + self.offset
        return stamp if 0 <= stamp < _MAX_TIME else None


# What packet blocks of one size share: their source and interface, where the packet starts and
# stops, the bytes after it, the block's length and the packet's on the wire, and the direction.
_Pattern = tuple[_Source, Interface, int, int, bytes, int, int, Direction | None]


class PcapngParser(ContainerParser):
    """`direction` is given to packets whose block states none.

    With `interface_of`, a Linux cooked header that has an interface's index is taken off.
    """

    def __init__(
        self,
        direction: Direction | None = None,
        interface_of: Callable[[int], Interface] | None = None,
    ) -> None:
        super().__init__()
        self._interface_of = interface_of
        self._direction = direction
        self._order = "<"
        self._sources: list[_Source] = []
        self._patterns: dict[bytes, _Pattern] = {}

    def _parse(self, buffer: bytes) -> int:
        at, end = 0, len(buffer)
        while at + 12 <= end:
            if buffer.startswith(b"\n\r\r\n", at):
                order = _ORDERS.get(buffer[at + 8 : at + 12])
                if order is None:
                    raise DamageError(self._offset + at, "a section has no byte order mark")
                self._order, self._patterns = order, {}
            kind, length = struct.unpack_from(self._order + "II", buffer, at)
            if not _SMALLEST.get(kind, 12) <= length <= MAX_RECORD_BYTES or length % 4:
                raise DamageError(self._offset + at, f"a block claims to be {length:,} bytes")
            if at + length > end:
                break
            if buffer[at + 4 : at + 8] != buffer[at + length - 4 : at + length]:
                raise DamageError(self._offset + at, "a block's two lengths differ")
            if kind in (PACKET, OLD_PACKET):
                at = self._packets(buffer, at)
            else:
                self._other(kind, buffer[at : at + length], at)
                at += length
        return at

    def _source(self, number: int, at: int) -> _Source:
        if number >= len(self._sources):
            raise DamageError(self._offset + at, f"interface {number} was never described")
        return self._sources[number]

    def _packets(self, buffer: bytes, at: int) -> int:
        """Reads a sound packet block and those after it that have a known pattern."""
        parts = struct.Struct(
            self._order + (_COOKED_PARTS if self._interface_of else _PACKET_PARTS)
        )
        unpack, last = parts.unpack_from, len(buffer) - parts.size
        frames, patterns = self._frames, self._patterns
        head, high, low, sizes = unpack(buffer[at : at + parts.size].ljust(parts.size))
        pattern: _Pattern | None = self._pattern(buffer, at, head + sizes)
        while pattern:
            source, interface, start, stop, tail, length, on_wire, direction = pattern
            if not buffer.startswith(tail, stop := at + stop):
                break
            source.last_time = time = source.time(high << 32 | low)
            frames.append((time, interface, buffer[at + start : stop], on_wire, direction))
            at += length
            if at > last:
                break
            head, high, low, sizes = unpack(buffer, at)
            pattern = patterns.get(head + sizes)
        return at

    def _pattern(self, buffer: bytes, at: int, key: bytes) -> _Pattern:
        """Reads all of a packet block but the packet, and remembers it unless it tells of drops."""
        order = self._order
        form = (
            "4xIIIIII" if buffer.startswith(struct.pack(order + "I", PACKET), at) else "4xIH2xIIII"
        )
        length, number, high, low, captured, on_wire = struct.unpack_from(order + form, buffer, at)
        source, start, stop = self._source(number, at), _PACKET_START, _PACKET_START + captured
        tail = buffer[at + stop : at + length]
        if len(tail) < 4:
            raise DamageError(self._offset + at, "a packet is longer than its block")
        options = _options(tail, len(tail) % 4, order)
        direction = _DIRECTIONS[(_number(options, FLAGS, order + "I") or 0) & 3] or self._direction
        interface = source.interface
        if self._interface_of and interface.link_type == COOKED_V2 and captured >= COOKED_V2_BYTES:
            interface = self._interface_of(*cooked_index(buffer, at + start))
            start, on_wire = start + COOKED_V2_BYTES, on_wire - COOKED_V2_BYTES
        pattern = (source, interface, start, stop, tail, length, on_wire, direction)
        if dropped := _number(options, DROP_COUNT, order + "Q"):
            source.dropped += dropped
            time = source.time(high << 32 | low)
            self._events.append(Drops(dropped, source.last_time or time, time))
        elif len(tail) <= _MAX_TAIL_BYTES:
            if len(self._patterns) >= _MAX_PATTERNS:
                self._patterns.clear()
            self._patterns[key] = pattern
        return pattern

    def _other(self, kind: int, block: bytes, at: int) -> None:
        order = self._order
        if kind == SECTION:
            self._sources = []
        elif kind == INTERFACE:
            if len(self._sources) >= MAX_INTERFACES:
                raise DamageError(self._offset + at, f"more than {MAX_INTERFACES:,} interfaces")
            self._sources.append(self._describe(block))
        elif kind == SIMPLE_PACKET:
            source = self._source(0, at)
            (on_wire,) = struct.unpack_from(order + "I", block, 8)
            captured = min(on_wire, source.snap_length or on_wire, len(block) - 16)
            data = block[12 : 12 + captured]
            self._frames.append((None, source.interface, data, on_wire, self._direction))
        elif kind == STATISTICS:
            (number,) = struct.unpack_from(order + "I", block, 8)
            event, total = _statistics(block, order)
            if event:
                self._events.append(event)
            if total is not None and number < len(self._sources):
                source = self._sources[number]
                if event is None:
                    self._events.append(Drops(max(0, total - source.dropped)))
                source.dropped = max(source.dropped, total)

    def _describe(self, block: bytes) -> _Source:
        order = self._order
        link_type, snap_length = struct.unpack_from(order + "H2xI", block, 8)
        options = _options(block, 16, order)
        name = printable(options.get(NAME, b"")[:64].rstrip(b"\0").decode(errors="replace"))
        self.has_shredcap_records |= (link_type, name) == SHREDCAP
        resolution = _number(options, RESOLUTION, "B")
        resolution = 6 if resolution is None else resolution
        return _Source(
            _interface(link_type, name, len(self._sources)),
            snap_length,
            units_per_second=2 ** (resolution & 0x7F) if resolution & 0x80 else 10**resolution,
            offset=(_number(options, TIME_OFFSET, order + "q") or 0) * SECOND,
        )


def closing_statistics(file: BinaryIO) -> Iterator[tuple[Event | None, int | None]]:
    """The mark and the drop total of each statistics block that ends a file, the last one first.

    A total has no time, so it must be known before the first group is exported.
    """
    end = file.seek(0, 2)
    for _ in range(_MAX_TRAILING_BLOCKS):
        file.seek(max(0, end - 4096))
        tail = file.read(min(end, 4096))
        for order in "<>" if len(tail) >= 24 else "":
            (length,) = struct.unpack(order + "I", tail[-4:])
            block = tail[-length:]
            if length == len(block) >= 24 and block[:8] == struct.pack(order + "II", 5, length):
                yield _statistics(block, order)
                end -= length
                break
        else:
            return

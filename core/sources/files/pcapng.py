"""The pcapng container: sections, interfaces, packets and statistics."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from fecscope.core.arrays import Column, column, leading
from fecscope.core.batch import NO_TIME, time_column, time_list
from fecscope.core.packets import Direction, Drops
from fecscope.core.sources.files.container import MAX_RECORD_BYTES, ContainerParser, DamageError
from fecscope.core.sources.files.pcapng_blocks import (
    DROP_COUNT,
    FLAGS,
    INTERFACE,
    MAX_TIME,
    NAME,
    OLD_PACKET,
    ORDERS,
    PACKET,
    RESOLUTION,
    SECTION,
    SIMPLE_PACKET,
    STATISTICS,
    TIME_OFFSET,
    number_in,
    options_of,
    statistics_of,
)
from fecscope.core.sources.frames import (
    SHREDCAP,
    FrameBatch,
    Interface,
    Origin,
    numbered,
    unpack_each,
)
from fecscope.core.sources.layers import COOKED_V2, COOKED_V2_BYTES, COOKED_V2_INDEX
from fecscope.core.units import SECOND, printable

MAX_INTERFACES = 4096
_MAX_ENDINGS, _MAX_ENDING_BYTES = 256, 64
# A packet block's length and interface, the two halves of its time, and its packet's lengths.
_PACKET_FORMS, _PACKET_START = {PACKET: "4xIIIIII", OLD_PACKET: "4xIH2xIIII"}, 28
_SIMPLE_PACKET_START = 12
_DIRECTIONS: tuple[Direction | None, ...] = (None, "in", "out", None)
_SMALLEST = {
    SECTION: 28,
    INTERFACE: 20,
    PACKET: 32,
    OLD_PACKET: 32,
    SIMPLE_PACKET: 16,
    STATISTICS: 24,
}

# Joined files describe their interfaces again, and what is known of one should carry over.
_interface = lru_cache(MAX_INTERFACES)(Interface)


def _flags_and_drops(ending: bytes, order: str) -> tuple[int, int]:
    """The direction bits and the count of drops, from all that follows a packet in its block."""
    options = options_of(ending, len(ending) % 4, order)
    flags, dropped = (
        number_in(options, FLAGS, order + "I"),
        number_in(options, DROP_COUNT, order + "Q"),
    )
    return (flags or 0) & 3, dropped or 0


_known_flags_and_drops = lru_cache(_MAX_ENDINGS)(_flags_and_drops)


@dataclass(slots=True)
class _Source:
    interface: Interface
    snap_length: int
    units_per_second: int
    offset: int
    dropped: int = 0
    last_time: int | None = None

    def time(self, stamp: int) -> int | None:
        time = stamp * SECOND // self.units_per_second + self.offset
        return time if 0 <= time < MAX_TIME else None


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

    def _parse(self, buffer: bytes, at: int) -> int:
        end = len(buffer)
        while at + 12 <= end:
            if buffer.startswith(b"\n\r\r\n", at):
                order = ORDERS.get(buffer[at + 8 : at + 12])
                if order is None:
                    raise DamageError(self._offset + at, "a section has no byte order mark")
                self._order = order
            kind, length = struct.unpack_from(self._order + "II", buffer, at)
            if not _SMALLEST.get(kind, 12) <= length <= MAX_RECORD_BYTES or length % 4:
                raise DamageError(self._offset + at, f"a block claims to be {length:,} bytes")
            if at + length > end:
                break
            if buffer[at + 4 : at + 8] != buffer[at + length - 4 : at + length]:
                raise DamageError(self._offset + at, "a block's two lengths differ")
            if kind in _PACKET_FORMS:
                at = self._packets(kind, buffer, at)
            elif kind == SIMPLE_PACKET:
                at = self._simple_packets(buffer, at)
            else:
                self._other(kind, buffer[at : at + length], at)
                at += length
        return at

    def _source(self, number: int, at: int) -> _Source:
        if number >= len(self._sources):
            raise DamageError(self._offset + at, f"interface {number} was never described")
        return self._sources[number]

    def _packets(self, kind: int, buffer: bytes, at: int) -> int:
        """Reads a packet block whose lengths are sound, and the sound ones of its kind after it."""
        order, offsets = self._order, self._run(kind, buffer, at)
        fields = unpack_each(order + _PACKET_FORMS[kind], buffer, offsets)
        sizes, numbers, _, _, captured, _ = fields
        count = leading((numbers < len(self._sources)) & (captured <= sizes - _SMALLEST[kind]))
        if not count:
            self._source(int(numbers[0]), at)
            raise DamageError(self._offset + at, "a packet is longer than its block")
        offsets, sizes, numbers, high, low, captured, lengths = (
            each[:count] for each in (offsets, *fields)
        )

        times = self._times(numbers, high << 32 | low)
        starts, ends = offsets + _PACKET_START, offsets + sizes
        stops = starts + captured
        flags, drops = self._options(buffer, stops, ends)
        self._note_drops(numbers, times, drops)
        codes = numbers << 2 | flags
        if self._interface_of:
            is_cooked = column([s.interface.link_type == COOKED_V2 for s in self._sources])[numbers]
            is_cooked &= captured >= COOKED_V2_BYTES
            (indexes,) = unpack_each(COOKED_V2_INDEX, buffer, starts * is_cooked)
            codes += is_cooked * (indexes + MAX_INTERFACES - numbers << 2)
            starts, lengths = (
                starts + is_cooked * COOKED_V2_BYTES,
                lengths - is_cooked * COOKED_V2_BYTES,
            )
        self._batches.append(
            FrameBatch(buffer, times, starts, stops, lengths, *numbered(codes, self._origin))
        )
        return int(ends[-1])

    def _simple_packets(self, buffer: bytes, at: int) -> int:
        """As `_packets`, for blocks that have no time, interface or options."""
        source, offsets = self._source(0, at), self._run(SIMPLE_PACKET, buffer, at)
        sizes, lengths = unpack_each(self._order + "4xII", buffer, offsets)
        captured = lengths.clip(0, sizes - _SMALLEST[SIMPLE_PACKET])
        starts, origins = offsets + _SIMPLE_PACKET_START, [(source.interface, self._direction)]
        stops = starts + captured.clip(0, source.snap_length or MAX_RECORD_BYTES)
        self._batches.append(
            FrameBatch(buffer, starts * 0 + NO_TIME, starts, stops, lengths, origins, starts * 0)
        )
        return at + int(sizes.sum())

    def _run(self, kind: int, buffer: bytes, at: int) -> Column:
        """Where each block starts, as far as they are whole, of one kind and of sound length."""
        unpack, smallest = struct.Struct(self._order + "II").unpack_from, _SMALLEST[kind]
        offsets, last = [], len(buffer) - smallest
        while at <= last:
            found, length = unpack(buffer, at)
            if found != kind or length < smallest:
                break
            offsets.append(at)
            at += length
        starts = column(offsets if at <= len(buffer) else offsets[:-1])
        (sizes,) = unpack_each(self._order + "4xI", buffer, starts)
        (closing,) = unpack_each(self._order + "I", buffer, starts + sizes - 4)
        return starts[
            : leading((closing == sizes) & (sizes % 4 == 0) & (sizes <= MAX_RECORD_BYTES))
        ]

    def _times(self, numbers: Column, stamps: Column) -> Column:
        sources = self._sources
        if stamps.min() >= 0 and all(
            s.units_per_second == SECOND and not s.offset for s in sources
        ):
            return stamps
        pairs = zip(numbers.tolist(), stamps.view("u8").tolist(), strict=True)
        return time_column(sources[number].time(stamp) for number, stamp in pairs)

    def _options(self, buffer: bytes, stops: Column, ends: Column) -> tuple[Column, dict[int, int]]:
        """Each packet's direction bits, and by its place, the drops that it tells of."""
        flags, drops = stops * 0, {}
        (places,) = (ends - stops >= 8).nonzero()
        bounds = zip(places.tolist(), stops[places].tolist(), ends[places].tolist(), strict=True)
        for place, stop, end in bounds:
            read = _known_flags_and_drops if end - stop <= _MAX_ENDING_BYTES else _flags_and_drops
            flags[place], dropped = read(buffer[stop:end], self._order)
            if dropped:
                drops[place] = dropped
        return flags, drops

    def _note_drops(self, interfaces: Column, stamps: Column, drops: dict[int, int]) -> None:
        """A packet's drops came between it and the one before it on its interface."""
        numbers, times = interfaces.tolist(), time_list(stamps)
        done = 0
        for place in (*drops, len(times)):
            for number, time in dict(
                zip(numbers[done:place], times[done:place], strict=True)
            ).items():
                self._sources[number].last_time = time
            if dropped := drops.get(done := place):
                source, time = self._sources[numbers[place]], times[place]
                source.dropped += dropped
                self._events.append(Drops(dropped, source.last_time or time, time))

    def _origin(self, code: int) -> Origin:
        """Above a code's direction bits is a source's number or, past those, a cooked index."""
        number, direction = code >> 2, _DIRECTIONS[code & 3] or self._direction
        if self._interface_of and number >= MAX_INTERFACES:
            return self._interface_of(number - MAX_INTERFACES), direction
        return self._sources[number].interface, direction

    def _other(self, kind: int, block: bytes, at: int) -> None:
        order = self._order
        if kind == SECTION:
            self._sources = []
        elif kind == INTERFACE:
            if len(self._sources) >= MAX_INTERFACES:
                raise DamageError(self._offset + at, f"more than {MAX_INTERFACES:,} interfaces")
            self._sources.append(self._describe(block))
        elif kind == STATISTICS:
            (number,) = struct.unpack_from(order + "I", block, 8)
            event, total = statistics_of(block, order)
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
        options = options_of(block, 16, order)
        name = printable(options.get(NAME, b"")[:64].rstrip(b"\0").decode(errors="replace"))
        self.has_shredcap_records |= (link_type, name) == SHREDCAP
        resolution = number_in(options, RESOLUTION, "B")
        resolution = 6 if resolution is None else resolution
        return _Source(
            _interface(link_type, name, len(self._sources)),
            snap_length,
            units_per_second=2 ** (resolution & 0x7F) if resolution & 0x80 else 10**resolution,
            offset=(number_in(options, TIME_OFFSET, order + "q") or 0) * SECOND,
        )

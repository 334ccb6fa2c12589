"""The classic pcap container, in both byte orders and both resolutions."""

import struct

from fecscope.core.arrays import column
from fecscope.core.sources.files.container import MAX_RECORD_BYTES, ContainerParser, DamageError
from fecscope.core.sources.frames import FrameBatch, Interface, Origin, unpack_each
from fecscope.core.units import SECOND

FILE_HEADER_BYTES = 24
# By magic number: nanoseconds in a unit of the fraction, and the size of a record's header.
_KINDS = {0xA1B2C3D4: (1000, 16), 0xA1B23C4D: (1, 16), 0xA1B2CD34: (1000, 24)}
_MAGICS = {
    struct.pack(order + "I", magic): (order, *kind)
    for magic, kind in _KINDS.items()
    for order in "<>"
}


def is_pcap(head: bytes) -> bool:
    return head[:4] in _MAGICS


class PcapParser(ContainerParser):
    def __init__(self) -> None:
        super().__init__()
        self._interface: Interface | None = None
        self._magic = b""

    def _parse(self, buffer: bytes) -> int:
        at, end = 0, len(buffer)
        if self._interface is None:
            if end < FILE_HEADER_BYTES:
                return 0
            self._magic = buffer[:4]
            (link_type,) = struct.unpack_from(_MAGICS[self._magic][0] + "I", buffer, 20)
            self._interface = Interface(link_type & 0xFFFF)
            at = FILE_HEADER_BYTES
        order, scale, header = _MAGICS[self._magic]
        captured_at = struct.Struct(order + "8xI").unpack_from
        found, last, captured = [], end - header, 0
        while at <= last:
            (captured,) = captured_at(buffer, at)
            after = at + header + captured
            if after > end or captured > MAX_RECORD_BYTES:
                break
            found.append(at)
            at = after
        if found:
            offsets = column(found)
            seconds, fraction, sizes, lengths = unpack_each(order + "IIII", buffer, offsets)
            times, starts = seconds * SECOND + fraction * scale, offsets + header
            origins: list[Origin] = [(self._interface, None)]
            self._batches.append(
                FrameBatch(buffer, times, starts, starts + sizes, lengths, origins, offsets * 0)
            )
        if captured > MAX_RECORD_BYTES:
            raise DamageError(self._offset + at, f"a packet claims to be {captured:,} bytes")
        return at

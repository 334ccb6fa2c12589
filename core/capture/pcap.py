"""The classic pcap container, in both byte orders and both resolutions."""

import struct

from fecscope.core.capture.frames import MAX_RECORD_BYTES, ContainerParser, DamageError, Interface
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
        unpack = struct.Struct(order + "IIII").unpack_from
        interface, frames, last = self._interface, self._frames, end - header
        while at <= last:
            seconds, fraction, captured, length = unpack(buffer, at)
            if captured > MAX_RECORD_BYTES:
                raise DamageError(self._offset + at, f"a packet claims to be {captured:,} bytes")
            start = at + header
            after = start + captured
            if after > end:
                break
            time = seconds * SECOND + fraction * scale
            frames.append((time, interface, buffer[start:after], length, None))
            at = after
        return at

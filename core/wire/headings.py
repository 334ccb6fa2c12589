"""Parses a stream of shreds without reading the same heading again and again.

The data or coding shreds of one set differ in little but their index, so the first to come is
parsed in full and the rest are recognised by their bytes. Like any memo, it changes no answer.
"""

import struct
from dataclasses import fields
from operator import attrgetter

from fecscope.core.wire.layout import (
    CODING_HEADER_BYTES,
    LAYOUT_OF_VARIANT,
    MAX_INDEX,
    SIGNATURE_BYTES,
)
from fecscope.core.wire.shred import CODING, Heading, Shred, parse_shred

# A set has three or four, so this is about a second of mainnet. A flood only empties it.
MAX_HEADINGS = 256

# A heading, a symbol and a payload. One heading serves only shreds with a place in its set's tree.
Parsed = tuple[Heading, int, bytes | None]

# All up to the index, the index, all from there to a coding shred's position, and the position.
_PARTS = struct.Struct("<73sI10sH").unpack_from
_heading_fields = attrgetter(*(field.name for field in fields(Heading)))
_IS_DATA = [(layout := LAYOUT_OF_VARIANT.get(n)) is not None and layout.is_data for n in range(256)]


class HeadingParser:
    def __init__(self) -> None:
        # Each heading with its range of indexes, the step to a symbol, and if it has payloads.
        self._known: dict[object, tuple[Heading, int, int, int, bool]] = {}

    def parse(self, datagram: bytes | Shred | str, length: int) -> Parsed | str:
        """As `parse_shred`. What is parsed already is passed on."""
        if not isinstance(datagram, bytes):
            return datagram if isinstance(datagram, str) else (datagram, datagram.symbol, None)
        key = None
        if (size := len(datagram)) >= CODING_HEADER_BYTES:
            front, index, back, position = _PARTS(datagram)
            # In a data shred the position's low byte ends the size, and its high byte is data.
            rest = position & 0xFF if _IS_DATA[front[SIGNATURE_BYTES]] else index - position
            key = (front, back, rest, size, length)
            if known := self._known.get(key):
                heading, start, end, to_symbol, is_whole = known
                if start <= index < end:
                    return heading, index + to_symbol, datagram if is_whole else None
        shred = parse_shred(datagram, length)
        if isinstance(shred, str):
            return shred
        heading = self._remember(key, shred) if key and shred.signature else shred
        return heading, shred.symbol, shred.payload

    def _remember(self, key: object, shred: Shred) -> Heading:
        """The heading that its like will share, or the shred itself if it is misplaced."""
        assert shred.layout is not None
        if shred.shape is None:
            start, first_symbol = shred.fec_set_index, 0
            count = min(shred.layout.max_shards, MAX_INDEX - start)
        else:
            k, m, first_index = shred.shape
            start, first_symbol = first_index or 0, CODING
            count = min(m, shred.layout.max_shards - k)
        if shred.symbol - first_symbol >= count:
            return shred
        if len(self._known) >= MAX_HEADINGS:
            self._known.clear()
        heading = Heading(*_heading_fields(shred))
        self._known[key] = (
            heading,
            start,
            start + count,
            first_symbol - start,
            bool(shred.payload),
        )
        return heading

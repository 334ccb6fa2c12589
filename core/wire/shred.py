"""One datagram to one shred, or to the reason why it is none. Keeps no state."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import compress
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from fecscope.core.wire.layout import (
    CODING_HEADER,
    CODING_HEADER_BYTES,
    DATA_HEADER,
    DATA_HEADER_BYTES,
    ENDS_SLOT,
    FULL_BYTES,
    LAYOUT_OF_VARIANT,
    MAX_INDEX,
    MAX_SHARDS,
    MERKLE_DATA_BYTES,
    NONCE_BYTES,
    SIGNATURE_BYTES,
    Form,
    Layout,
)

Check = Literal["ok", "failed", "unchecked"]

# A symbol is a data position, or CODING plus a coding position.
CODING = MAX_INDEX

TOO_SHORT = "too_short"
HEADER_CUT_OFF = "header_cut_off"
UNKNOWN_VARIANT = "unknown_variant"
INDEX_TOO_HIGH = "index_too_high"
NO_FEC_INFORMATION = "no_fec_information"

SHRED_LENGTHS = frozenset(
    length + nonce for length in (MERKLE_DATA_BYTES, FULL_BYTES) for nonce in (0, NONCE_BYTES)
)
# A datagram this long may be several shreds that receive offload joined.
JOINED_BYTES = 2 * MERKLE_DATA_BYTES
OPENING_BYTES = 64
_NO_SIGNATURE = bytes(SIGNATURE_BYTES)


class Shape(NamedTuple):
    """What a coding shred declares of its set."""

    k: int
    m: int
    first_coding_index: int | None


class Supplied(NamedTuple):
    """What the writer of a header row says that it found."""

    root: bytes | None = None
    signature_status: Check = "unchecked"
    integrity: Check = "unchecked"


class Heading(NamedTuple):
    """What a shred shares with the others of its type in its set. Its start is a set's key."""

    slot: int
    fec_set_index: int
    version: int | None
    signature: bytes | None
    form: Form
    shape: tuple[int, int, int | None] | None
    parent_offset: int | None
    layout: Layout | None
    supplied: Supplied | None


@dataclass(slots=True, eq=False)
class Shred:
    """Whatever an input does not give is None.

    `signature` is the set's, so a legacy shred, which is signed alone, has none. `shape` is a
    plain tuple in the order of `Shape`. `payload` starts with the whole shred, a legacy one padded
    to full length; it is None when only the header was captured.
    """

    slot: int
    fec_set_index: int
    version: int | None
    signature: bytes | None
    form: Form
    shape: tuple[int, int, int | None] | None = None
    flags: int | None = None
    parent_offset: int | None = None
    size: int | None = None
    repair: bool = False
    layout: Layout | None = None
    supplied: Supplied | None = None
    symbol: int = 0
    payload: bytes | None = None

    @property
    def heading(self) -> Heading:
        return Heading._make(_heading_fields(self))


_heading_fields = attrgetter(*Heading._fields)


@lru_cache(2 * MAX_SHARDS)
def symbol_name(symbol: int) -> str:
    """`d3` or `c7`."""
    return f"d{symbol}" if symbol < CODING else f"c{symbol - CODING}"


_DATA_FAULTS = (INDEX_TOO_HIGH, "bad_set_index", "bad_flags", "bad_parent")
_CODING_FAULTS = (INDEX_TOO_HIGH, "bad_shape", "bad_position", INDEX_TOO_HIGH)


def data_faults(slot: Any, index: Any, set_index: Any, parent: Any, flags: Any) -> list[Any]:
    """Whether a data header breaks each rule of every era. Takes numbers, or columns of them."""
    return [
        index >= MAX_INDEX,
        set_index > index,
        flags & ENDS_SLOT == 0x80,
        (parent > slot) | ((parent == 0) & (slot != 0)),
    ]


def coding_faults(index: Any, set_index: Any, k: Any, m: Any, position: Any) -> list[Any]:
    """As `data_faults`, for a coding header."""
    return [
        index >= MAX_INDEX,
        (k < 1) | (m < 1) | (k + m > MAX_SHARDS),
        (position >= m) | (position > index),
        (set_index + k > MAX_INDEX) | (index - position + m > MAX_INDEX),
    ]


def coding_fault(index: int, set_index: int, k: int, m: int, position: int) -> str | None:
    """The first rule that a coding header breaks, if any."""
    return next(compress(_CODING_FAULTS, coding_faults(index, set_index, k, m, position)), None)


def parse_shred(datagram: bytes, length: int) -> Shred | str:
    """The shred in a datagram, or the name of the rule that it breaks.

    `length` is the datagram's length on the wire: more than `len(datagram)` under a snap length.
    """
    captured = len(datagram)
    if captured < DATA_HEADER_BYTES:
        return TOO_SHORT if length < DATA_HEADER_BYTES else HEADER_CUT_OFF
    layout = LAYOUT_OF_VARIANT.get(datagram[SIGNATURE_BYTES])
    if layout is None:
        return UNKNOWN_VARIANT
    if layout.is_legacy and layout.is_data:
        return _parse_legacy_data(datagram, length, layout)
    whole = layout.length
    if length < whole:
        return TOO_SHORT
    signature = None if layout.is_legacy else datagram[:SIGNATURE_BYTES]
    payload = datagram if captured >= whole else None
    repair = length == whole + NONCE_BYTES

    if layout.is_data:
        shred = _data_header(datagram, layout)
        if not isinstance(shred, str):
            shred.signature, shred.repair, shred.payload = signature, repair, payload
        return shred

    if captured < CODING_HEADER_BYTES:
        return HEADER_CUT_OFF
    _, slot, index, version, set_index, k, m, position = CODING_HEADER.unpack_from(
        datagram, SIGNATURE_BYTES
    )
    if fault := coding_fault(index, set_index, k, m, position):
        return fault
    return Shred(
        slot, set_index, version, signature, layout.form, (k, m, index - position),
        None, None, None, repair, layout, None, CODING + position, payload,
    )  # fmt: skip


def _data_header(datagram: bytes, layout: Layout) -> Shred | str:
    """A data shred as far as its header tells, with no signature."""
    _, slot, index, version, set_index, parent, flags, size = DATA_HEADER.unpack_from(
        datagram, SIGNATURE_BYTES
    )
    for fault in compress(_DATA_FAULTS, data_faults(slot, index, set_index, parent, flags)):
        return fault
    if not DATA_HEADER_BYTES <= size <= layout.shard_end:
        return "bad_size"
    return Shred(
        slot, set_index, version, None, layout.form, None,
        flags, parent, size, False, layout, None, index - set_index,
    )  # fmt: skip


def _parse_legacy_data(datagram: bytes, length: int, layout: Layout) -> Shred | str:
    """Ledgers and repair replies hold legacy data cut to its size, so every copy is re-padded."""
    _, _, _, version, set_index, *_ = DATA_HEADER.unpack_from(datagram, SIGNATURE_BYTES)
    if version == set_index == 0 and datagram.startswith(_NO_SIGNATURE):
        return NO_FEC_INFORMATION
    shred = _data_header(datagram, layout)
    if isinstance(shred, str):
        return shred
    size = shred.size or 0
    if length < size:
        return TOO_SHORT
    shred.payload = datagram[:size].ljust(FULL_BYTES, b"\0") if len(datagram) >= size else None
    shred.repair = length - NONCE_BYTES in (size, FULL_BYTES)
    return shred


def has_plausible_header(datagram: bytes) -> bool:
    """Whether bytes with an unknown variant still look like a shred, as random bytes do not."""
    _, _, index, _, set_index, *_ = DATA_HEADER.unpack_from(datagram, SIGNATURE_BYTES)
    return max(index, set_index) < MAX_INDEX and not datagram.startswith(_NO_SIGNATURE)


def entry_bytes(data_shred: bytes) -> bytes:
    """The part of a block that a whole data shred carries."""
    return data_shred[DATA_HEADER_BYTES : data_shred[86] | data_shred[87] << 8]


def opening_of(data_shred: bytes | None) -> bytes | None:
    """Enough of its entry bytes to read a block marker's kind and parent."""
    return None if data_shred is None else entry_bytes(data_shred)[:OPENING_BYTES]

"""Closed sets and their arrivals as one compressed block of columns, and back.

A block is a zstd frame, with its checksum, of:

    4 bytes     the length of the head, little-endian
    the head    a MessagePack map, as `_Head` has it
    numbers     the columns that `_Head.numbers` lists, each as byte planes, the lowest first

Blocks are released: a column may be added, and none may change its meaning. They are also
untrusted, so every size and every value that sizes something is bounded on the way back.
"""

import struct
from array import array
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import MISSING, dataclass, fields
from functools import cache
from itertools import accumulate, chain, count, pairwise
from operator import attrgetter
from typing import Annotated, Any, TypeVar, get_type_hints

from msgspec import Meta, MsgspecError, Raw, msgpack

from fecscope.core.arrays import Column, column, np, objects
from fecscope.core.batch import NO_TIME
from fecscope.core.packets import Direction, Path
from fecscope.core.track.arrivals import Arrivals
from fecscope.core.track.fec_set import FecSet
from fecscope.core.units import printable
from fecscope.core.wire.entries import ABORT
from fecscope.core.wire.shred import CODING
from fecscope.core.zstd import zstd

# What one block may hold. A set's log is bounded far below this, so one set always fits.
MAX_SETS, MAX_ARRIVALS, MAX_BYTES = 1024, 2**17, 2**23

# The fields of `FecSet` that a block keeps, each in a column of its name.
COLUMNS = (
    "id", "version", "slot", "fec_set_index", "form", "signature", "root", "chained_root", "k", "m",
    "k_source", "first_coding_index", "unlogged", "opened", "last_packet", "gap_shreds", "weight",
    "decoding", "given_decode_time", "entry_ready", "entry_ready_without_repair", "integrity",
    "signature_status", "conflicts", "conflict_proof", "evidence", "stray_cause", "cut_cause",
    "capture_suspect", "described", "leader", "own", "own_slots", "parent_slot", "last_index",
    "violations", "refused", "likely_whole", "weakly_implied", "opening", "batch_ends",
)  # fmt: skip
# Those that mean nothing without the payloads, which a history does not have.
PAYLOAD_FIELDS = ("data", "shreds")
# Those that are worked out anew on the way back.
DERIVED_FIELDS = ("tally", "at_seam")

_Index = Annotated[int, Meta(ge=0, le=4 * CODING)]
_Key = Annotated[bytes, Meta(max_length=64)]
_Time = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
# These are kept as distances from the set's first arrival, and `last_packet` from its last.
_INSTANTS = ("opened", "last_packet", "entry_ready", "entry_ready_without_repair")
_NARROWER: dict[str, Any] = {
    "k": Annotated[int, Meta(ge=1, le=2 * CODING)] | None,
    "fec_set_index": _Index,
    "weight": _Index,
    **dict.fromkeys(("m", "gap_shreds", "last_index"), _Index | None),
    **dict.fromkeys(("signature", "root", "chained_root", "leader", "opening"), _Key | None),
    **dict.fromkeys((*_INSTANTS, "given_decode_time"), _Time | None),
}

_Port = Annotated[int, Meta(ge=0, le=65_535)]
# A path without its sender.
_Way = tuple[bytes, _Port | None, str, str, Direction | None, str | None]
_NUMBERS = ("time", "symbol", "flags", "path", "sender", "sender_port", "way", "address_length")
# An arrival's flags are its mark, and this.
_UNTIMED = 4
_ADDRESS_LENGTHS = {0, 4, 16}
_LENGTH = struct.Struct("<I")
# A plane this long pays for an entropy table of its own.
_OWN_TABLE_BYTES = 200

_Item = TypeVar("_Item", bound=Hashable)


class HistoryDamageError(Exception):
    """Stored bytes are not what fecscope writes."""


@dataclass(slots=True)
class _Head:
    # How many arrivals each set has.
    arrivals: Annotated[list[_Index], Meta(max_length=MAX_SETS)]
    # Each a list with a value for each set. One that holds only the field's default is left out.
    sets: Annotated[dict[str, Raw], Meta(max_length=256)]
    ways: Annotated[list[_Way], Meta(max_length=MAX_ARRIVALS)]
    # Times are steps of this many nanoseconds from one arrival to the next, beginning at `start`.
    start: _Time
    step: Annotated[int, Meta(ge=1, le=2**63 - 1)]
    # The length and the bytes a value of each of `_NUMBERS`. The senders' addresses follow them.
    numbers: list[tuple[Annotated[int, Meta(ge=0, le=MAX_ARRIVALS)], _Index]]


def pack(fec_sets: Sequence[FecSet]) -> bytes | None:
    """None if they are too much for one block."""
    arrivals = Arrivals()
    for fec_set in fec_sets:
        arrivals.extend(fec_set.arrivals)
    if len(fec_sets) > MAX_SETS or len(arrivals) > MAX_ARRIVALS:
        return None
    start, step, steps, untimed = _time_steps(np.frombuffer(arrivals.times, np.int64))
    flags = np.frombuffer(arrivals.marks, np.uint8).astype(np.int64)
    distinct, path_codes = _interned(arrivals.paths)
    addresses, sender_codes = _interned([path.source for path in distinct])
    ways, way_codes = _interned([path[2:] for path in distinct])
    ports = column([0 if path.source_port is None else path.source_port + 1 for path in distinct])
    numbers = (
        *(steps, column(arrivals.symbols), flags | untimed * _UNTIMED, path_codes),
        *(sender_codes, ports, way_codes, column(list(map(len, addresses)))),
    )
    planes = list(map(_planes, numbers))
    head = _Head(
        [len(each.arrivals) for each in fec_sets],
        dict(_set_columns(fec_sets)),
        list(map(_plain_way, ways)),
        start,
        step,
        [(len(values), len(each)) for values, each in zip(numbers, planes, strict=True)],
    )
    packed = msgpack.encode(head)
    return _compressed([_LENGTH.pack(len(packed)) + packed, *chain(*planes), b"".join(addresses)])


def unpack(block: bytes) -> list[FecSet]:
    """The sets as they were, less `PAYLOAD_FIELDS` and the openings that are payload."""
    try:
        stream = zstd.ZstdDecompressor()
        data = memoryview(stream.decompress(block, MAX_BYTES + 1))
        if not stream.eof:
            raise ValueError("it is cut short, or too large")
        end = _LENGTH.size + _LENGTH.unpack_from(data)[0]
        head = msgpack.decode(data[_LENGTH.size : end], type=_Head)
        arrivals = _arrivals(head, data[end:])
        edges = pairwise(accumulate(head.arrivals, initial=0))
        return _sets(head, [arrivals[first:last] for first, last in edges])
    except (
        zstd.ZstdError, MsgspecError, struct.error,
        ValueError, IndexError, TypeError, RecursionError,
    ) as error:  # fmt: skip
        raise HistoryDamageError(str(error)) from error


def _compressed(parts: list[bytes]) -> bytes | None:
    if sum(map(len, parts)) > MAX_BYTES:
        return None
    checked: dict[int, int] = {zstd.CompressionParameter.checksum_flag: True}
    stream = zstd.ZstdCompressor(options=checked)
    pieces = [
        stream.compress(
            part, stream.FLUSH_BLOCK if len(part) >= _OWN_TABLE_BYTES else stream.CONTINUE
        )
        for part in parts
    ]
    return b"".join((*pieces, stream.flush()))


def _planes(values: Column) -> list[bytes]:
    unsigned = values.astype("<u8")
    width = (int(unsigned.max(initial=0)).bit_length() + 7) // 8
    return [plane.tobytes() for plane in unsigned.view(np.uint8).reshape(-1, 8).T[:width]]


def _time_steps(instants: Column) -> tuple[int, int, Column, Column]:
    """A step forward is an even number, and a step back an odd one."""
    untimed = (instants == NO_TIME).astype(np.int64)
    start = int(instants[0]) if len(instants) else 0
    gaps = np.diff(instants, prepend=start)
    step = max(1, int(np.gcd.reduce(gaps, initial=0)))
    gaps //= step
    return start, step, gaps << 1 ^ gaps >> 63, untimed


def _interned(items: Iterable[_Item]) -> tuple[list[_Item], Column]:
    """The distinct items in order, and for each item 0 if it is the next new one, else its place.

    Places count from 1. New items are what costs, so they pay for no number besides.
    """
    known: dict[_Item, int] = {}
    firsts = np.fromiter(map(known.setdefault, items, count()), np.int64)
    is_new = firsts == np.arange(len(firsts))
    return list(known), np.where(is_new, 0, np.cumsum(is_new)[firsts])


def _looked_up(distinct: Sequence[Any], codes: Column) -> list[Any]:
    places = np.where(codes == 0, np.cumsum(codes == 0), codes) - 1
    found: list[Any] = objects(distinct)[places].tolist()
    return found


def _plain_way(way: Sequence[Any]) -> Any:
    if len(way[0]) not in _ADDRESS_LENGTHS:
        raise ValueError("an address is neither IPv4 nor IPv6")
    return tuple(printable(part) if isinstance(part, str) else part for part in way)


def _arrivals(head: _Head, data: memoryview) -> Arrivals:
    numbers = []
    for _, (length, width) in zip(_NUMBERS, head.numbers, strict=True):
        whole = np.zeros((length, 8), np.uint8)
        whole.T[:width] = np.frombuffer(data, np.uint8, length * width).reshape(width, length)
        numbers.append(whole.view("<i8").ravel())
        data = data[length * width :]
    steps, symbols, flags, path_codes, sender_codes, ports, way_codes, lengths = numbers
    if not (
        sum(head.arrivals) == len(steps)
        and set(lengths.tolist()) <= _ADDRESS_LENGTHS
        and lengths.sum() == len(data)
        and not (symbols // (2 * CODING)).any()
        and not (ports // (2**16 + 1)).any()
    ):
        raise ValueError("its columns do not agree")
    edges = pairwise(accumulate(lengths.tolist(), initial=0))
    senders = _looked_up([bytes(data[first:last]) for first, last in edges], sender_codes)
    ways = _looked_up(list(map(_plain_way, head.ways)), way_codes)
    paths = [
        Path(sender, port - 1 if port else None, *way)
        for sender, port, way in zip(senders, ports.tolist(), ways, strict=True)
    ]
    gaps = (steps.view(np.uint64) >> 1).view(np.int64) ^ -(steps & 1)
    instants = np.where(flags & _UNTIMED, NO_TIME, head.start + np.cumsum(gaps) * head.step)
    times, marks = array("q", instants.tobytes()), bytearray((flags % _UNTIMED).astype(np.uint8))
    if not len(symbols) == len(path_codes) == len(times) == len(marks):
        raise ValueError("its columns do not agree")
    return Arrivals(times, symbols.tolist(), _looked_up(paths, path_codes), marks)


def _bases(name: str, logs: Iterable[Arrivals]) -> list[int]:
    place = -1 if name == "last_packet" else 0
    return [(log.time_at(place) or 0) if log else 0 for log in logs]


def _moved(instants: Iterable[int | None], distances: Iterable[int], sign: int) -> list[int | None]:
    pairs = zip(instants, distances, strict=True)
    return [None if instant is None else instant + sign * distance for instant, distance in pairs]


_values_of = attrgetter(*COLUMNS)
_DEFAULTS = {
    each.name: each.default if each.default_factory is MISSING else each.default_factory()
    for each in fields(FecSet)
}


def marker_of(opening: bytes | None) -> bytes | None:
    """A set's opening is kept only if it may be a block marker. Any other is just payload."""
    return opening if opening and opening.startswith(ABORT) else None


def _set_columns(fec_sets: Sequence[FecSet]) -> Iterator[tuple[str, Raw]]:
    logs = [each.arrivals for each in fec_sets]
    columns: Iterable[Sequence[Any]] = zip(*map(_values_of, fec_sets), strict=True)
    for name, given in zip(COLUMNS, columns, strict=False):
        values: Sequence[Any] = list(map(marker_of, given)) if name == "opening" else given
        if values.count(_DEFAULTS[name]) < len(values):
            kept = _moved(values, _bases(name, logs), -1) if name in _INSTANTS else values
            yield name, Raw(msgpack.encode(_plain(kept) if name in _WITH_TEXT else kept))


# The columns that can hold text from outside.
_WITH_TEXT = ("decoding", "evidence", "unlogged")


def _plain(value: Any) -> Any:
    """With every text in it printable, and every path a sound one."""
    if isinstance(value, str):
        return printable(value)
    if isinstance(value, Path):
        if len(value.source) not in _ADDRESS_LENGTHS:
            raise ValueError("an address is neither IPv4 nor IPv6")
        return Path(value.source, value.source_port, *_plain_way(value[2:]))
    if isinstance(value, dict):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return getattr(value, "_make", type(value))(map(_plain, value))
    return value


@cache
def _decoders() -> dict[str, "msgpack.Decoder[list[Any]]"]:
    types: dict[str, Any] = get_type_hints(FecSet) | _NARROWER
    lists: Any = list
    most = Meta(max_length=MAX_SETS)
    return {name: msgpack.Decoder(Annotated[lists[types[name]], most]) for name in COLUMNS}


def _sets(head: _Head, logs: list[Arrivals]) -> list[FecSet]:
    columns: dict[str, list[Any]] = {"arrivals": logs}
    for name, decoder in _decoders().items():
        if name in head.sets:
            values = decoder.decode(head.sets[name])
            values = _moved(values, _bases(name, logs), 1) if name in _INSTANTS else values
            columns[name] = _plain(values) if name in _WITH_TEXT else values
    rows = zip(*columns.values(), strict=True)
    return [FecSet(**dict(zip(columns, row, strict=True))) for row in rows]

"""What one entry batch holds: entries and their transactions, or a block marker.

Nothing has a length prefix, so every transaction is walked. Each step moves forward, so the work is
bounded by the batch's length whatever its counts claim.
"""

import struct
from dataclasses import dataclass, fields

VOTE_PROGRAM = bytes.fromhex("0761481d357474bb7c4d7624ebd3bdb3d8355e73d11043fc0da3538000000000")
MARKER_KINDS = ("footer", "header", "update_parent", "genesis_certificate")

_COUNT = struct.Struct("<Q")
_MARKER = struct.Struct("<QHBH")  # no entries, version, kind, length of the body
_ENTRY = struct.Struct("<40xQ")  # hash count and hash, then the transaction count
_V1_HEADER = struct.Struct("<xB2xI32xBB")  # signatures, option mask, instructions, keys
_V1_INSTRUCTION = struct.Struct("<xBH")  # accounts, data bytes
_V0, _V1 = 0x80, 0x81
_SIGNATURE, _KEY, _MESSAGE_HEADER = 64, 32, 3
_LONGEST, _LONGEST_V1 = 1232, 4096
_OVERRUN = "it runs past the batch's end"


@dataclass(slots=True)
class Counts:
    """Entries, and transactions by their format. Ticks and votes are among those."""

    entries: int = 0
    ticks: int = 0
    legacy: int = 0
    v0: int = 0
    v1: int = 0
    votes: int = 0

    def add(self, other: "Counts") -> None:
        for name in _COUNTED:
            setattr(self, name, getattr(self, name) + getattr(other, name))


_COUNTED = [field.name for field in fields(Counts)]


@dataclass(slots=True)
class Batch(Counts):
    """With a `fault`, the counts are those of the whole entries before it."""

    marker: str | None = None
    fault: str | None = None


class _MalformedError(Exception):
    pass


def read_batch(data: bytes) -> Batch:
    """Never raises. Zeros alone are an empty batch, and bytes after the last entry are ignored."""
    batch = Batch()
    if not data.strip(b"\0"):
        return batch
    try:
        (count,) = _COUNT.unpack_from(data)
        if count == 0:
            batch.marker = _marker(data)
        elif count * _ENTRY.size > len(data):
            raise _MalformedError("it claims more entries than it has room for")
        at = _COUNT.size
        for _ in range(count):
            at = _add_entry(batch, data, at)
    except _MalformedError as error:
        batch.fault = str(error)
    except (IndexError, struct.error):
        batch.fault = _OVERRUN
    return batch


def _marker(data: bytes) -> str:
    _, version, kind, length = _MARKER.unpack_from(data)
    if version != 1:
        raise _MalformedError(f"unknown marker version {version}")
    if kind >= len(MARKER_KINDS):
        raise _MalformedError(f"unknown marker kind {kind}")
    if _MARKER.size + length > len(data):
        raise _MalformedError(_OVERRUN)
    name: str = MARKER_KINDS[kind]
    return name


def _add_entry(batch: Batch, data: bytes, at: int) -> int:
    (count,) = _ENTRY.unpack_from(data, at)
    at += _ENTRY.size
    v0 = v1 = votes = 0
    for _ in range(count):
        start, first = at, data[at]
        if first == _V1:
            at = _skip_v1(data, at)
            v1 += 1
        elif first >= _V0:
            raise _MalformedError(f"unknown transaction version 0x{first:02X}")
        else:
            at, is_v0, is_vote = _skip_signatures_first(data, at)
            v0 += is_v0
            votes += is_vote
        if at > len(data):
            raise _MalformedError(_OVERRUN)
        if at - start > (_LONGEST_V1 if first == _V1 else _LONGEST):
            raise _MalformedError("a transaction is too long")
    batch.entries += 1
    batch.ticks += not count
    batch.legacy += count - v0 - v1
    batch.v0 += v0
    batch.v1 += v1
    batch.votes += votes
    return at


def _compact(data: bytes, at: int) -> tuple[int, int]:
    """A number of one to three bytes, seven bits each, and the place after it."""
    value = data[at]
    if value < 0x80:
        return value, at + 1
    value = value & 0x7F | (data[at + 1] & 0x7F) << 7
    if data[at + 1] < 0x80:
        return value, at + 2
    return value | data[at + 2] << 14, at + 3


def _skip_two_lists(data: bytes, at: int) -> int:
    length, at = _compact(data, at)
    length, at = _compact(data, at + length)
    return at + length


def _skip_signatures_first(data: bytes, at: int) -> tuple[int, bool, bool]:
    """The end of a legacy or v0 transaction, whether it is v0, and whether it is a vote."""
    signatures = data[at]
    if not signatures:
        raise _MalformedError("a transaction has no signature")
    at += 1 + signatures * _SIGNATURE
    if data[at] > _V0:
        raise _MalformedError(f"unknown message version 0x{data[at]:02X}")
    is_v0 = data[at] == _V0
    key_count, keys = _compact(data, at + is_v0 + _MESSAGE_HEADER)
    instructions, at = _compact(data, keys + (key_count + 1) * _KEY)  # past the blockhash too
    is_vote = (
        instructions == 1
        and signatures <= 2
        and not is_v0
        and data[at] < key_count
        and data.startswith(VOTE_PROGRAM, keys + data[at] * _KEY)
    )
    for _ in range(instructions):
        at = _skip_two_lists(data, at + 1)
    if is_v0:
        lookups, at = _compact(data, at)
        for _ in range(lookups):
            at = _skip_two_lists(data, at + _KEY)
    return at, is_v0, is_vote


def _skip_v1(data: bytes, at: int) -> int:
    signatures, mask, instructions, keys = _V1_HEADER.unpack_from(data, at)
    at += _V1_HEADER.size + keys * _KEY + 4 * mask.bit_count()
    payloads = 0
    for _ in range(instructions):
        payloads += sum(_V1_INSTRUCTION.unpack_from(data, at))
        at += _V1_INSTRUCTION.size
    end: int = at + payloads + signatures * _SIGNATURE
    return end

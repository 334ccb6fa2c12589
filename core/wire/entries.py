"""What one entry batch holds: entries and their transactions, or a block marker.

Nothing has a length prefix, so every transaction is walked. Each step moves forward, so the work is
bounded by the batch's length whatever its counts claim.
"""

import struct
from dataclasses import dataclass, fields
from typing import Literal, NamedTuple

VOTE_PROGRAM = bytes.fromhex("0761481d357474bb7c4d7624ebd3bdb3d8355e73d11043fc0da3538000000000")
MARKER_KINDS = ("footer", "header", "update_parent", "genesis_certificate")
# As the last batch of an Alpenglow block, this says that its leader gave it up.
ABORT = bytes(8)

Version = Literal["legacy", "v0", "v1"]
VERSIONS: tuple[Version, ...] = ("legacy", "v0", "v1")

_COUNT = struct.Struct("<Q")
_MARKER = struct.Struct("<QHBH")  # no entries, version, kind, length of the body
_PARENT = struct.Struct("<BQ32s")  # version, slot, block id
_FOOTER = struct.Struct("<B32xQB")  # version, bank hash, time, length of the user agent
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

    @property
    def transactions(self) -> int:
        return self.legacy + self.v0 + self.v1

    def add(self, other: "Counts") -> None:
        for name in _COUNTED:
            setattr(self, name, getattr(self, name) + getattr(other, name))


_COUNTED = [field.name for field in fields(Counts)]


class Marker(NamedTuple):
    """A batch that frames an Alpenglow block. Each kind has only some of these fields.

    `producer_time` is no send time: the leader clamps its clock to a range after the parent's.
    """

    kind: str
    parent_slot: int | None = None
    parent_id: bytes | None = None
    producer_time: int | None = None
    user_agent: str | None = None


@dataclass(slots=True)
class BatchContents(Counts):
    """With a `fault`, the counts are those of the whole entries before it."""

    marker: Marker | None = None
    fault: str | None = None


class Located(NamedTuple):
    """Where a transaction lies in its batch."""

    start: int
    end: int
    version: Version
    vote: bool


class Parts(NamedTuple):
    """`keys` are those that it names itself, and not those behind its lookup tables."""

    signature: bytes
    message: bytes
    keys: list[bytes]


class _MalformedError(Exception):
    pass


def read_batch(data: bytes, located: list[Located] | None = None) -> BatchContents:
    """Never raises. Zeros alone are an empty batch, and bytes after the last entry are ignored.

    Each transaction that is counted is added to `located`, if that is given.
    """
    batch = BatchContents()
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
            at = _add_entry(batch, data, at, located)
    except _MalformedError as error:
        batch.fault = str(error)
    except (IndexError, struct.error):
        batch.fault = _OVERRUN
    return batch


def parent_marker(opening: bytes) -> Marker | None:
    """The header or update-parent that a batch's first 54 or more bytes hold, if they hold one."""
    marker = read_batch(opening).marker if opening.startswith(ABORT) else None
    return marker if marker and marker.parent_slot is not None else None


def signature_of(transaction: bytes) -> bytes:
    """The first signature, which names a transaction that `read_batch` has located."""
    at = len(transaction) - transaction[1] * _SIGNATURE if transaction[0] == _V1 else 1
    return transaction[at : at + _SIGNATURE]


def parts_of(transaction: bytes) -> Parts:
    """Of a transaction that `read_batch` has located. Its first key signs its message."""
    if transaction[0] == _V1:
        signatures, _, _, count = _V1_HEADER.unpack_from(transaction)
        message, at = transaction[: -signatures * _SIGNATURE], _V1_HEADER.size
    else:
        message = transaction[1 + transaction[0] * _SIGNATURE :]
        count, at = _compact(message, (message[0] == _V0) + _MESSAGE_HEADER)
    keys = [message[key : key + _KEY] for key in range(at, at + count * _KEY, _KEY)]
    return Parts(signature_of(transaction), message, keys)


def _marker(data: bytes) -> Marker:
    """A body of an unknown version, or too short for its fields, gives only the kind."""
    _, version, number, length = _MARKER.unpack_from(data)
    if version != 1:
        raise _MalformedError(f"unknown marker version {version}")
    if number >= len(MARKER_KINDS):
        raise _MalformedError(f"unknown marker kind {number}")
    if _MARKER.size + length > len(data):
        raise _MalformedError(_OVERRUN)
    kind, body = MARKER_KINDS[number], data[_MARKER.size : _MARKER.size + length]
    if body.startswith(b"\1"):
        if kind in ("header", "update_parent") and length >= _PARENT.size:
            return Marker(kind, *_PARENT.unpack_from(body)[1:])
        if kind == "footer" and length >= _FOOTER.size:
            _, time, agent_length = _FOOTER.unpack_from(body)
            agent = body[_FOOTER.size : _FOOTER.size + agent_length].decode(errors="replace")
            return Marker(kind, producer_time=time if time < 2**63 else None, user_agent=agent)
    return Marker(kind)


def _add_entry(batch: BatchContents, data: bytes, at: int, located: list[Located] | None) -> int:
    (count,) = _ENTRY.unpack_from(data, at)
    at += _ENTRY.size
    v0 = v1 = votes = 0
    found = []
    for _ in range(count):
        start, first = at, data[at]
        is_v0 = is_vote = False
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
        if located is not None:
            found.append(Located(start, at, "v1" if first == _V1 else VERSIONS[is_v0], is_vote))
    if located is not None:
        located += found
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
    if not signatures:
        raise _MalformedError("a transaction has no signature")
    at += _V1_HEADER.size + keys * _KEY + 4 * mask.bit_count()
    payloads = 0
    for _ in range(instructions):
        payloads += sum(_V1_INSTRUCTION.unpack_from(data, at))
        at += _V1_INSTRUCTION.size
    end: int = at + payloads + signatures * _SIGNATURE
    return end

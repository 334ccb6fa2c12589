"""Where the parts of a shred lie, by its variant byte.

    0 signature   64 variant   65 slot   73 index   77 version   79 FEC set index
    data:    83 parent offset   85 flags   86 size       88 data, then zeros
    coding:  83 k               85 m       87 position   89 parity

Merkle families end in a trailer: the chained root, the proof and the retransmitter's signature.
Offsets count from the variant's fixed length, never from the end of the datagram.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

Family = Literal["legacy", "merkle", "chained", "resigned"]
FAMILIES: tuple[Family, ...] = ("legacy", "merkle", "chained", "resigned")

SIGNATURE_BYTES = 64
ROOT_BYTES = 32
PROOF_ENTRY_BYTES = 20
DATA_HEADER_BYTES = 88
CODING_HEADER_BYTES = 89
MERKLE_DATA_BYTES = 1203
FULL_BYTES = 1228
LEGACY_SHARD_BYTES = 1139
NONCE_BYTES = 4

MAX_INDEX = 32_768
MAX_SHARDS = 256

ENDS_BATCH = 0x40
ENDS_SLOT = 0xC0

# Both start at the variant byte.
DATA_HEADER = struct.Struct("<BQIHIHBH")
CODING_HEADER = struct.Struct("<BQIHIHHH")

_LEGACY_DATA, _LEGACY_CODING = 0xA5, 0x5A
_NIBBLES: dict[Family, tuple[int, int]] = {
    "merkle": (0x80, 0x40),
    "chained": (0x90, 0x60),
    "resigned": (0xB0, 0x70),
}


class Form(NamedTuple):
    """What the data and coding shreds of one set share of their variant. None is unknown."""

    family: Family | None
    proof_length: int | None


UNKNOWN_FORM = Form(None, None)


@dataclass(frozen=True, slots=True, eq=False)
class Layout:
    """The offsets of one variant. `shard` is the span that the erasure code covers."""

    variant: int
    form: Form
    is_data: bool
    is_legacy: bool
    length: int
    shard_start: int
    shard_end: int
    proof_start: int
    proof_end: int
    max_shards: int
    # How many leaves a tree of its proof's length has room for.
    leaves: int

    def __reduce__(self) -> tuple[Callable[..., "Layout"], tuple[Form, bool]]:
        """There is one of each, also after pickling."""
        return layout_of, (self.form, self.is_data)

    @property
    def capacity(self) -> int:
        """The most data bytes that a data shred of this variant holds."""
        return self.shard_end - DATA_HEADER_BYTES


def _legacy_layout(is_data: bool) -> Layout:
    start = 0 if is_data else CODING_HEADER_BYTES
    return Layout(
        variant=_LEGACY_DATA if is_data else _LEGACY_CODING,
        form=Form("legacy", None),
        is_data=is_data,
        is_legacy=True,
        length=FULL_BYTES,
        shard_start=start,
        shard_end=start + LEGACY_SHARD_BYTES,
        proof_start=FULL_BYTES,
        proof_end=FULL_BYTES,
        max_shards=MAX_SHARDS,
        leaves=0,
    )


def _merkle_layout(family: Family, proof_length: int, is_data: bool) -> Layout:
    length = MERKLE_DATA_BYTES if is_data else FULL_BYTES
    proof_end = length - (SIGNATURE_BYTES if family == "resigned" else 0)
    proof_start = proof_end - PROOF_ENTRY_BYTES * proof_length
    return Layout(
        variant=_NIBBLES[family][0 if is_data else 1] | proof_length,
        form=Form(family, proof_length),
        is_data=is_data,
        is_legacy=False,
        length=length,
        shard_start=SIGNATURE_BYTES if is_data else CODING_HEADER_BYTES,
        shard_end=proof_start - (0 if family == "merkle" else ROOT_BYTES),
        proof_start=proof_start,
        proof_end=proof_end,
        max_shards=min(MAX_SHARDS, 1 << proof_length),
        leaves=1 << proof_length,
    )


_ALL = [_legacy_layout(True), _legacy_layout(False)] + [
    _merkle_layout(family, proof_length, is_data)
    for family in _NIBBLES
    for proof_length in range(16)
    for is_data in (True, False)
]
LAYOUT_OF_VARIANT = {layout.variant: layout for layout in _ALL}
_LAYOUT_OF_FORM = {(layout.form, layout.is_data): layout for layout in _ALL}


def layout_of(form: Form, is_data: bool) -> Layout:
    """The layout of one type of shred in a set whose form is known."""
    return _LAYOUT_OF_FORM[form, is_data]


def form_for(family: Family, shards: int) -> Form:
    """The form that a leader gives a set of `shards` data and coding shreds."""
    return Form(family, None if family == "legacy" else (shards - 1).bit_length())

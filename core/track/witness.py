"""One side of a conflict: what its set claims, and the shred that shows it."""

from collections.abc import Hashable
from typing import NamedTuple

from msgspec import Struct

from fecscope.core.packets import Path
from fecscope.core.wire.layout import Family
from fecscope.core.wire.shred import Check


class Samples(Struct, frozen=True):
    """The few whole shreds that outlive a set's payloads. Any conflict can be shown with one."""

    coding: bytes | None = None
    highest: bytes | None = None
    ending: bytes | None = None


class Witness(NamedTuple):
    """`shred` is None where only headers were read, or its set closed too long ago."""

    slot: int
    fec_set_index: int
    family: Family | None
    k: int | None
    m: int | None
    first_coding_index: int | None
    symbols: int
    highest_index: int | None
    last_index: int | None
    parent_slot: int | None
    root: bytes | None
    chained_root: bytes | None
    signature: bytes | None
    signature_status: Check
    leader: bytes | None
    first: int | None
    path: Path
    shred: bytes | None


def pair_key(kind: str, sides: tuple[Witness, Witness]) -> Hashable:
    """The same for one conflict, from whichever side it is seen."""
    return kind, frozenset(
        (side.slot, side.fec_set_index, side.root, side.signature, side.m, side.first_coding_index)
        for side in sides
    )

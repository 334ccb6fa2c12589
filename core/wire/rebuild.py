"""From k shreds of a set to all of them, checked."""

from collections.abc import Mapping
from dataclasses import dataclass

from fecscope.core.wire.erasure import interpolate
from fecscope.core.wire.layout import (
    CODING_HEADER,
    FULL_BYTES,
    SIGNATURE_BYTES,
    Form,
    layout_of,
)
from fecscope.core.wire.merkle import build_tree, leaf_hash, proof_of
from fecscope.core.wire.shred import CODING, Shred, parse_shred


class RebuildError(Exception):
    """The shreds sufficed in number, and what they decode to is wrong."""


class RootMismatchError(RebuildError):
    """The tree over the rebuilt set misses the root that its shreds commit to."""


@dataclass(frozen=True, slots=True)
class SetHeader:
    """What every shred of one set agrees on."""

    slot: int
    version: int
    fec_set_index: int
    form: Form
    k: int
    m: int
    first_coding_index: int

    def coding_headers(self, positions: range | list[int]) -> list[bytes]:
        """The headers of coding shreds, from the variant byte on."""
        variant = layout_of(self.form, is_data=False).variant
        return [
            CODING_HEADER.pack(
                variant, self.slot, self.first_coding_index + position, self.version,
                self.fec_set_index, self.k, self.m, position,
            )
            for position in positions
        ]  # fmt: skip


def rebuild(
    header: SetHeader, shreds: Mapping[int, bytes], root: bytes | None, *, whole: bool = False
) -> dict[int, Shred]:
    """The data shreds that are not among `shreds`; with `whole`, their proofs and the coding too.

    `shreds` maps exactly k symbols to whole shreds. A Merkle set must reproduce `root`; a legacy
    set has none, and its data must come out with sane headers. What nobody can rebuild is zeros:
    the retransmitter's signature, and the signature of a legacy coding shred.
    """
    k = header.k
    if len(shreds) != k:
        raise ValueError(f"rebuilding takes exactly {k} shreds, not {len(shreds)}")
    data, parity = layout_of(header.form, True), layout_of(header.form, False)
    known = {}
    for symbol, shred in shreds.items():
        if symbol < CODING:
            known[symbol] = shred[data.shard_start : data.shard_end]
        else:
            known[symbol - CODING + k] = shred[parity.shard_start : parity.shard_end]
    # The root covers the parity too, so a Merkle set is rebuilt whole even if only data is wanted.
    shards = k if data.is_legacy and not whole else k + header.m
    wanted = [shard for shard in range(shards) if shard not in known]
    bodies = dict(zip(wanted, interpolate(known, wanted), strict=True))
    positions = [shard - k for shard in wanted if shard >= k]
    for position, coding_header in zip(positions, header.coding_headers(positions), strict=True):
        bodies[k + position] = coding_header + bodies[k + position]

    if data.is_legacy:
        rebuilt = {
            shard: body.ljust(FULL_BYTES, b"\0") if shard < k else bytes(SIGNATURE_BYTES) + body
            for shard, body in bodies.items()
        }
    else:
        rebuilt = _sealed(header, shreds, bodies, root, whole)
    return dict(_checked(header, shard, shred) for shard, shred in rebuilt.items())


def _sealed(
    header: SetHeader,
    shreds: Mapping[int, bytes],
    bodies: dict[int, bytes],
    root: bytes | None,
    whole: bool,
) -> dict[int, bytes]:
    """Checks the tree over all shreds, and gives the rebuilt ones their signature and trailer."""
    k = header.k
    data, parity = layout_of(header.form, True), layout_of(header.form, False)
    symbol, sibling = next(iter(shreds.items()))
    layout = data if symbol < CODING else parity
    chained_root = sibling[layout.shard_end : layout.proof_start]

    leaves = [b""] * (k + header.m)
    for shard, body in bodies.items():
        leaves[shard] = leaf_hash(body + chained_root)
    for symbol, shred in shreds.items():
        if symbol < CODING:
            leaves[symbol] = leaf_hash(shred[SIGNATURE_BYTES : data.proof_start])
        else:
            leaves[symbol - CODING + k] = leaf_hash(shred[SIGNATURE_BYTES : parity.proof_start])
    tree = build_tree(leaves)
    if tree[-1][0] != root:
        raise RootMismatchError("the rebuilt shreds do not hash to the set's Merkle root")

    signature, unsigned = sibling[:SIGNATURE_BYTES], bytes(data.length - data.proof_end)
    if not whole:
        trailer = chained_root.ljust(data.length - data.shard_end, b"\0")
        return {shard: signature + body + trailer for shard, body in bodies.items() if shard < k}
    return {
        shard: b"".join((signature, body, chained_root, proof_of(tree, shard), unsigned))
        for shard, body in bodies.items()
    }


def _checked(header: SetHeader, shard: int, payload: bytes) -> tuple[int, Shred]:
    symbol = shard if shard < header.k else shard - header.k + CODING
    shred = parse_shred(payload, len(payload))
    expected = (header.slot, header.version, header.fec_set_index, header.form, symbol)
    if isinstance(shred, str) or expected != (
        shred.slot, shred.version, shred.fec_set_index, shred.form, shred.symbol
    ):  # fmt: skip
        raise RebuildError(f"rebuilt data shred {header.fec_set_index + shard} has a wrong header")
    return symbol, shred

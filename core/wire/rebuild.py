"""From k shreds of a set to all of them, checked."""

from dataclasses import dataclass
from operator import attrgetter

from fecscope.core.arrays import Rows, np
from fecscope.core.wire.erasure import interpolate
from fecscope.core.wire.layout import (
    CODING_HEADER,
    FULL_BYTES,
    SIGNATURE_BYTES,
    Form,
    layout_of,
)
from fecscope.core.wire.merkle import build_tree, completes_tree, full_part, leaf_hash, proof_of
from fecscope.core.wire.shred import CODING, Shred, parse_shred
from fecscope.core.wire.shred_rows import ShredRows

_site_of = attrgetter("slot", "version", "fec_set_index", "form")


class RebuildError(Exception):
    """The shreds sufficed in number, and what they decode to is wrong."""


class MismatchError(RebuildError):
    """The set's coding shreds do not belong to its data."""

    def __init__(self, *, is_legacy: bool = False) -> None:
        super().__init__(
            "the rebuilt shreds differ from those that came"
            if is_legacy
            else "the rebuilt shreds do not hash to the set's Merkle root"
        )


@dataclass(slots=True)
class SetHeader:
    """What every shred of one set agrees on."""

    slot: int
    version: int
    fec_set_index: int
    form: Form
    k: int
    m: int
    first_coding_index: int

    def coding_header(self, position: int) -> bytes:
        """From the variant byte on."""
        return CODING_HEADER.pack(
            layout_of(self.form, is_data=False).variant, self.slot,
            self.first_coding_index + position, self.version,
            self.fec_set_index, self.k, self.m, position,
        )  # fmt: skip


def rebuild(
    header: SetHeader,
    shreds: ShredRows,
    root: bytes | None,
    *,
    are_proven: bool = False,
    whole: bool = False,
) -> dict[int, Shred]:
    """The data shreds that were not given; with `whole`, their proofs and the coding too.

    There must be k or more `shreds`, and they must all agree. If they `are_proven`,
    each is known to hash to `root`, and needs no hashing. A Merkle set must reproduce `root`; a
    legacy set has none, and its data must come out with sane headers. What nobody can rebuild is
    zeros: the retransmitter's signature, and the signature of a legacy coding shred.
    """
    k = header.k
    if len(shreds) < k:
        raise ValueError(f"rebuilding takes {k} shreds, not {len(shreds)}")
    data, parity = layout_of(header.form, True), layout_of(header.form, False)
    numbers, rows = [s if s < CODING else s + k - CODING for s in shreds.places], shreds.rows()
    received = dict(zip(numbers, range(len(numbers)), strict=True))
    shards = rows[:, parity.shard_start : parity.shard_end]
    if data.is_legacy:
        shards = np.where(np.less(numbers, k)[:, None], rows[:, : data.shard_end], shards)
    # The root covers the parity too, so a Merkle set is rebuilt whole even if only data is wanted.
    count = k if data.is_legacy and not whole else k + header.m
    missing, spare = [n for n in range(count) if n not in received], len(numbers) - k
    decoded = interpolate(numbers[:k], shards[:k], numbers[k:] + missing)
    if decoded[:spare].tobytes() != shards[k:].tobytes():
        raise MismatchError(is_legacy=data.is_legacy)
    bodies = {
        number: (b"" if number < k else header.coding_header(number - k)) + decoded[at].tobytes()
        for at, number in enumerate(missing, spare)
    }

    if data.is_legacy:
        rebuilt = {
            shard: body.ljust(FULL_BYTES, b"\0") if shard < k else bytes(SIGNATURE_BYTES) + body
            for shard, body in bodies.items()
        }
    else:
        rebuilt = _sealed(header, received, rows, bodies, root, are_proven and not whole, whole)
    return _checked(header, rebuilt)


def _sealed(
    header: SetHeader,
    received: dict[int, int],
    rows: Rows,
    bodies: dict[int, bytes],
    root: bytes | None,
    trusts_proofs: bool,
    whole: bool,
) -> dict[int, bytes]:
    """Checks the tree over all shreds, and gives the rebuilt ones their signature and trailer."""
    k, shards = header.k, header.k + header.m
    data, parity = layout_of(header.form, True), layout_of(header.form, False)
    margin, first = parity.length - data.length, min(received)
    sibling = rows[received[first]].tobytes()
    chained_root = sibling[parity.shard_end : parity.proof_start]

    leaves = {shard: leaf_hash(body + chained_root) for shard, body in bodies.items()}
    trusted = full_part(shards, data.leaves) if trusts_proofs else 0
    proven = dict(received) if trusted < shards else received
    for shard in received.keys() & range(trusted, shards):
        start = SIGNATURE_BYTES + margin * (shard < k)
        leaves[shard] = leaf_hash(rows[proven.pop(shard), start : parity.proof_start].tobytes())
    if not completes_tree(root, leaves, proven, rows[:, parity.proof_start :], shards):
        raise MismatchError

    signature = sibling[margin * (first < k) :][:SIGNATURE_BYTES]
    unsigned = bytes(data.length - data.proof_end)
    if not whole:
        trailer = chained_root.ljust(data.length - data.shard_end, b"\0")
        return {shard: signature + body + trailer for shard, body in bodies.items() if shard < k}
    tree = build_tree([leaves[shard] for shard in range(shards)])
    return {
        shard: b"".join((signature, body, chained_root, proof_of(tree, shard), unsigned))
        for shard, body in bodies.items()
    }


def _checked(header: SetHeader, rebuilt: dict[int, bytes]) -> dict[int, Shred]:
    checked = {}
    for shard, payload in rebuilt.items():
        shred = parse_shred(payload, len(payload))
        symbol = shard if shard < header.k else shard - header.k + CODING
        if isinstance(shred, str) or (shred.symbol, _site_of(shred)) != (symbol, _site_of(header)):
            index = header.fec_set_index + shard
            raise RebuildError(f"rebuilt data shred {index} has a wrong header")
        checked[symbol] = shred
    return checked

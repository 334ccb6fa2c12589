"""From k shreds of a set to all of them, checked."""

from dataclasses import dataclass
from itertools import count
from operator import attrgetter

from fecscope.core.arrays import Rows, np
from fecscope.core.wire.erasure import interpolate
from fecscope.core.wire.layout import (
    CODING_HEADER,
    FULL_BYTES,
    LEGACY_SHARD_BYTES,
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


class Rebuilding:
    """Of one set, from k or more `shreds` that must all agree: `decode`, and then ask for `shreds`.

    Decoding fills the processor's cache, so many sets are best decoded before any is finished.
    If the shreds `are_proven`, each is known to hash to `root`, and needs no hashing.
    """

    def __init__(
        self, header: SetHeader, shreds: ShredRows, root: bytes | None, *, are_proven: bool = False
    ) -> None:
        k = header.k
        if len(shreds) < k:
            raise ValueError(f"rebuilding takes {k} shreds, not {len(shreds)}")
        self._header, self._given, self._root, self._are_proven = header, shreds, root, are_proven
        # Each given shard's row.
        self._received = {
            s if s < CODING else s + k - CODING: at for s, at in shreds.places.items()
        }
        self._missing = [n for n in range(k + header.m) if n not in self._received]
        self._agree, self._decoded = False, b""

    def decode(self) -> None:
        k, numbers, rows = self._header.k, list(self._received), self._given.rows()
        parity = layout_of(self._header.form, is_data=False)
        shards = rows[:, parity.shard_start : parity.shard_end]
        if parity.is_legacy:
            shards = np.where(np.less(numbers, k)[:, None], rows[:, :LEGACY_SHARD_BYTES], shards)
        decoded = interpolate(numbers[:k], shards[:k], numbers[k:] + self._missing)
        spare = len(numbers) - k
        self._agree = decoded[:spare].tobytes() == shards[k:].tobytes()
        self._decoded = decoded[spare:].tobytes()

    def shreds(self, *, whole: bool = False) -> dict[int, Shred]:
        """The data shreds that were not given; with `whole`, their proofs and the coding too.

        A Merkle set must reproduce its root; a legacy set has none, and its data must come out with
        sane headers. What nobody can rebuild is zeros: the retransmitter's signature, and the
        signature of a legacy coding shred.
        """
        header, k = self._header, self._header.k
        parity = layout_of(header.form, is_data=False)
        if not self._agree:
            raise MismatchError(is_legacy=parity.is_legacy)
        bodies, length = {}, parity.shard_end - parity.shard_start
        for at, shard in zip(count(0, length), self._missing):
            head = b"" if shard < k else header.coding_header(shard - k)
            bodies[shard] = head + self._decoded[at : at + length]
        if parity.is_legacy:
            rebuilt = {
                shard: body.ljust(FULL_BYTES, b"\0") if shard < k else bytes(SIGNATURE_BYTES) + body
                for shard, body in bodies.items()
                if whole or shard < k
            }
        else:
            table, trusts_proofs = self._given.table, self._are_proven and not whole
            rebuilt = _sealed(
                header, self._received, table, bodies, self._root, trusts_proofs, whole
            )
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

"""From k shreds of a set to all of them, checked."""

from collections.abc import Mapping
from dataclasses import dataclass
from operator import attrgetter

from fecscope.core.wire.erasure import interpolate
from fecscope.core.wire.headings import HeadingParser
from fecscope.core.wire.layout import (
    CODING_HEADER,
    FULL_BYTES,
    SIGNATURE_BYTES,
    Form,
    layout_of,
)
from fecscope.core.wire.merkle import build_tree, completes_tree, full_part, leaf_hash, proof_of
from fecscope.core.wire.shred import CODING, Heading

_site_of = attrgetter("slot", "version", "fec_set_index", "form")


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
    header: SetHeader,
    shreds: Mapping[int, bytes],
    root: bytes | None,
    *,
    proven: bool = False,
    whole: bool = False,
) -> dict[int, tuple[Heading, bytes]]:
    """The data shreds that are not among `shreds`; with `whole`, their proofs and the coding too.

    `shreds` maps exactly k symbols to whole shreds, and `proven` says that each is known to hash
    to `root`. A Merkle set must reproduce `root`; a legacy set has none, and its data must come
    out with sane headers. What nobody can rebuild is zeros: the retransmitter's signature, and
    the signature of a legacy coding shred.
    """
    k = header.k
    if len(shreds) != k:
        raise ValueError(f"rebuilding takes exactly {k} shreds, not {len(shreds)}")
    data, parity = layout_of(header.form, True), layout_of(header.form, False)
    received = {s if s < CODING else s - CODING + k: shred for s, shred in shreds.items()}
    in_data, in_parity = (slice(each.shard_start, each.shard_end) for each in (data, parity))
    known = {shard: shred[in_data if shard < k else in_parity] for shard, shred in received.items()}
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
        rebuilt = _sealed(header, received, bodies, root, proven and not whole, whole)
    return _checked(header, rebuilt)


def _sealed(
    header: SetHeader,
    received: dict[int, bytes],
    bodies: dict[int, bytes],
    root: bytes | None,
    trusts_proofs: bool,
    whole: bool,
) -> dict[int, bytes]:
    """Checks the tree over all shreds, and gives the rebuilt ones their signature and trailer."""
    k, shards = header.k, header.k + header.m
    data, parity = layout_of(header.form, True), layout_of(header.form, False)
    shard, sibling = next(iter(received.items()))
    layout = data if shard < k else parity
    chained_root = sibling[layout.shard_end : layout.proof_start]

    leaves = {shard: leaf_hash(body + chained_root) for shard, body in bodies.items()}
    proofs = {}
    trusted = full_part(shards, data.leaves) if trusts_proofs else 0
    for shard, shred in received.items():
        start = data.proof_start if shard < k else parity.proof_start
        if shard < trusted:
            proofs[shard] = shred[start:]
        else:
            leaves[shard] = leaf_hash(shred[SIGNATURE_BYTES:start])
    if not completes_tree(root, leaves, proofs):
        raise RootMismatchError("the rebuilt shreds do not hash to the set's Merkle root")

    signature, unsigned = sibling[:SIGNATURE_BYTES], bytes(data.length - data.proof_end)
    if not whole:
        trailer = chained_root.ljust(data.length - data.shard_end, b"\0")
        return {shard: signature + body + trailer for shard, body in bodies.items() if shard < k}
    tree = build_tree([leaves[shard] for shard in range(shards)])
    return {
        shard: b"".join((signature, body, chained_root, proof_of(tree, shard), unsigned))
        for shard, body in bodies.items()
    }


def _checked(header: SetHeader, rebuilt: dict[int, bytes]) -> dict[int, tuple[Heading, bytes]]:
    expected = (header.slot, header.version, header.fec_set_index, header.form)
    parse, checked = HeadingParser().parse, {}
    for shard, shred in rebuilt.items():
        parsed = parse(shred, len(shred))
        if not isinstance(parsed, str):
            heading, symbol, payload = parsed
            is_in_place = symbol == (shard if shard < header.k else shard - header.k + CODING)
            if payload and is_in_place and _site_of(heading) == expected:
                checked[symbol] = heading, payload
                continue
        raise RebuildError(f"rebuilt data shred {header.fec_set_index + shard} has a wrong header")
    return checked

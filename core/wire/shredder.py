"""What a leader does: bytes to the signed shreds of one set."""

from collections.abc import Sequence
from typing import NamedTuple

from fecscope.core.wire.erasure import interpolate, shards_of
from fecscope.core.wire.layout import (
    DATA_HEADER,
    DATA_HEADER_BYTES,
    FULL_BYTES,
    SIGNATURE_BYTES,
    layout_of,
)
from fecscope.core.wire.merkle import build_tree, leaf_hash, proof_of
from fecscope.core.wire.rebuild import SetHeader
from fecscope.core.wire.signing import Signer


class ShreddedSet(NamedTuple):
    data: list[bytes]
    coding: list[bytes]
    root: bytes | None


def shred_set(
    header: SetHeader,
    payload: bytes,
    flags: Sequence[int],
    signer: Signer,
    *,
    parent_offset: int = 1,
    chained_root: bytes = bytes(32),
    wrong_parity: bool = False,
) -> ShreddedSet:
    """Spreads `payload` over k data shreds, each with its `flags`, and adds m coding shreds.

    `wrong_parity` makes the set of a faulty leader: validly signed, yet it decodes to nonsense.
    """
    layout = layout_of(header.form, is_data=True)
    capacity, k = layout.capacity, header.k
    if len(payload) > k * capacity:
        raise ValueError(f"{len(payload)} bytes do not fit {k} data shreds")

    def signed_alone(body: bytes) -> bytes:
        padded = body.ljust(FULL_BYTES - SIGNATURE_BYTES, b"\0")
        return signer.sign(padded) + padded

    data = []
    for position in range(k):
        chunk = payload[position * capacity : (position + 1) * capacity]
        fields = DATA_HEADER.pack(
            layout.variant, header.slot, header.fec_set_index + position, header.version,
            header.fec_set_index, parent_offset, flags[position], DATA_HEADER_BYTES + len(chunk),
        )  # fmt: skip
        body = fields + chunk.ljust(capacity, b"\0")
        data.append(signed_alone(body) if layout.is_legacy else body)

    length = layout.shard_end - layout.shard_start
    parity = interpolate(range(k), shards_of(data, length), range(k, k + header.m))
    if wrong_parity:
        parity = parity[:, ::-1]
    coding = [header.coding_header(at) + shard.tobytes() for at, shard in enumerate(parity)]
    if layout.is_legacy:
        return ShreddedSet(data, [signed_alone(body) for body in coding], None)

    chain = chained_root[: layout.proof_start - layout.shard_end]
    bodies = [body + chain for body in data + coding]
    tree = build_tree([leaf_hash(body) for body in bodies])
    root = tree[-1][0]
    signature, unsigned = signer.sign(root), bytes(layout.length - layout.proof_end)
    shreds = [
        signature + body + proof_of(tree, shard) + unsigned for shard, body in enumerate(bodies)
    ]
    return ShreddedSet(shreds[:k], shreds[k:], root)

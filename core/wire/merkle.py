"""The Merkle tree over a set's shreds: data first, then coding."""

from collections.abc import Callable, Mapping, Sequence
from hashlib import sha256
from typing import Any, NamedTuple, TypeAlias

from fecscope.core.arrays import Column, Objects, column, distinct, np, objects
from fecscope.core.wire.layout import (
    LAYOUT_OF_VARIANT,
    PROOF_ENTRY_BYTES,
    ROOT_BYTES,
    SIGNATURE_BYTES,
    Layout,
)

_LEAF = b"\x00SOLANA_MERKLE_SHREDS_LEAF"
_NODE = b"\x01SOLANA_MERKLE_SHREDS_NODE"
_ENTRY = PROOF_ENTRY_BYTES
# Copying a hash that has had the prefix costs less than starting one and joining the bytes.
_new_leaf, _new_node = sha256(_LEAF).copy, sha256(_NODE).copy
_LAYOUTS = [LAYOUT_OF_VARIANT.get(variant) for variant in range(256)]
_PROOF_STARTS = column([each.proof_start if each else 0 for each in _LAYOUTS])
_CHAINED = np.array(
    [bool(each and each.shard_end < each.proof_start) for each in _LAYOUTS], np.uint8
)

Bytes: TypeAlias = np.ndarray[Any, np.dtype[np.uint8]]
# A shred, and where its proof starts.
Proof = tuple[bytes, int]


class Roots(NamedTuple):
    """What a shred commits to. In the first Merkle layout it has only the root that it stores."""

    root: bytes | None
    chained_root: bytes | None
    stored_root: bytes | None


def leaf_hash(body: bytes) -> bytes:
    """The leaf of a shred's bytes between its signature and its proof."""
    leaf = _new_leaf()
    leaf.update(body)
    return leaf.digest()


def build_tree(leaves: Sequence[bytes]) -> list[list[bytes]]:
    """Every level from the leaves up. The root is `tree[-1][0]`."""
    levels = [list(leaves)]
    while len(level := levels[-1]) > 1:
        # On a level of odd length the last node pairs with itself.
        pairs = zip(level[::2], level[1::2] + level[-1:], strict=False)
        levels.append([sha256(_NODE + a[:_ENTRY] + b[:_ENTRY]).digest() for a, b in pairs])
    return levels


def proof_of(tree: Sequence[Sequence[bytes]], shard: int) -> bytes:
    """The siblings of a leaf, from the bottom up."""
    return b"".join(
        level[min((shard >> height) ^ 1, len(level) - 1)][:_ENTRY]
        for height, level in enumerate(tree[:-1])
    )


def full_part(shards: int, leaves: int) -> int:
    """How many of the first shards have proofs that pair no node with itself.

    None has, if the proofs are made for a tree of `leaves` and that is not this set's size.
    """
    return shards if shards == leaves else leaves // 2 if leaves // 2 < shards < leaves else 0


def completes_tree(
    root: bytes | None, leaves: dict[int, bytes], proofs: Mapping[int, Proof], shards: int
) -> bool:
    """Whether the tree over all of a set's shards has this root.

    Each shard has its leaf in `leaves`, or in `proofs` a proof that is known to lead to `root`.
    A proof holds the very node that the shards beside it must hash to, so hashing ends there.
    Only the `full_part` may give proofs: past it, that a node pairs with itself must be checked.
    """
    nodes = leaves
    for height in range((shards - 1).bit_length()):
        parents = {}
        for place, node in nodes.items():
            if proof := proofs.get(place ^ 1):
                if not proof[0].startswith(node[:_ENTRY], proof[1] + height * _ENTRY):
                    return False
            elif not place & 1:
                pair = node[:_ENTRY] + nodes.get(place + 1, node)[:_ENTRY]
                parents[place >> 1] = sha256(_NODE + pair).digest()
        if not parents:
            return True
        nodes, proofs = parents, {place >> 1: proof for place, proof in proofs.items()}
    return nodes[0] == root


def roots_of(shreds: Objects, variants: Column, shards: Column) -> tuple[list[Roots], Column]:
    """What whole Merkle shreds commit to, and for each shred which of those is its own.

    Each shard must be below its layout's `max_shards`. Any order gives the same answers, and in
    the order of sets and shards each distinct leaf and node is hashed only once.
    """
    is_new = np.ones(len(shreds), bool)
    (again,) = (shards[1:] == shards[:-1]).nonzero()
    is_new[again + 1] = shreds[again + 1] != shreds[again]
    shreds, variants, shards = shreds[is_new], variants[is_new], shards[is_new]

    found: list[Roots] = []
    numbers = np.empty(len(shreds), np.int64)
    # By their variants' low nibble, the length of their proofs.
    for height in np.bincount(variants & 0xF).nonzero()[0].tolist():
        (some,) = (variants & 0xF == height).nonzero()
        seals, which = _distinct_rows(_climb(shreds[some], variants[some], shards[some], height))
        numbers[some] = which + len(found)
        found += (
            Roots(seal[:ROOT_BYTES], seal[ROOT_BYTES:-1] if seal[-1] else None, None)
            for seal in seals
        )
    stored_roots: dict[bytes, int] = {}
    for place in (_CHAINED[variants] == 0).nonzero()[0].tolist():
        layout = LAYOUT_OF_VARIANT[variants.item(place)]
        if stored := first_layout_root(shreds[place], layout, shards.item(place)):
            numbers[place] = stored_roots.setdefault(stored, len(found) + len(stored_roots))
    found += (Roots(None, None, stored) for stored in stored_roots)
    return found, numbers[is_new.cumsum() - 1]


def root_of(shred: bytes, layout: Layout, shard: int) -> bytes | None:
    """One shred's root. None in the first Merkle layout."""
    found, numbers = roots_of(objects([shred]), column([layout.variant]), column([shard]))
    return found[numbers.item(0)].root


def _climb(shreds: Objects, variants: Column, shards: Column, height: int) -> Bytes:
    """A row for each shred: its root, its chained root, and a byte that says if it has one."""
    bounded = list(zip(shreds.tolist(), _PROOF_STARTS[variants].tolist(), strict=True))
    nodes = _digests(_new_leaf, [shred[SIGNATURE_BYTES:start] for shred, start in bounded])
    length = height * _ENTRY
    trailers = _rows([shred[start - ROOT_BYTES : start + length] for shred, start in bounded])
    pairs = np.empty((len(shreds), 2), f"V{_ENTRY}")
    each = np.arange(len(shreds))
    for level in range(height):
        side, start = shards >> level & 1, ROOT_BYTES + level * _ENTRY
        pairs[each, side] = nodes[:, :_ENTRY].view(pairs.dtype)[:, 0]
        pairs[each, 1 - side] = trailers[:, start : start + _ENTRY].view(pairs.dtype)[:, 0]
        different, which = _distinct_rows(pairs.view(np.uint8))
        nodes = _digests(_new_node, different).take(which, axis=0)
    is_chained = _CHAINED[variants][:, None]
    return np.hstack([nodes, trailers[:, :ROOT_BYTES] * is_chained, is_chained])


def _distinct_rows(rows: Bytes) -> tuple[list[bytes], Column]:
    """As `distinct`. Equal rows are nearly always neighbours, which saves looking them up."""
    whole = rows.view(f"S{rows.shape[1]}")[:, 0]
    is_new = np.concatenate([[True], whole[1:] != whole[:-1]])
    candidates: list[bytes] = whole[is_new].view(f"V{rows.shape[1]}").tolist()
    places, numbers = distinct(candidates)
    return [candidates[place] for place in places], numbers[is_new.cumsum() - 1]


def _digests(start: Callable[[], Any], messages: list[bytes]) -> Bytes:
    digests = []
    for message in messages:
        hashing = start()
        hashing.update(message)
        digests.append(hashing.digest())
    return _rows(digests)


def _rows(pieces: list[bytes]) -> Bytes:
    return np.frombuffer(b"".join(pieces), np.uint8).reshape(len(pieces), -1)


def first_layout_root(shred: bytes, layout: Layout, shard: int) -> bytes | None:
    """The root that a shred stores before its proof, if it has the Merkle layout of late 2022.

    The variant byte does not tell, and under today's rules each such shred gives another root.
    """
    stored = layout.proof_start - _ENTRY
    node = sha256(b"\x00" + shred[SIGNATURE_BYTES:stored]).digest()[:_ENTRY]
    for offset in range(layout.proof_start, layout.proof_end, _ENTRY):
        sibling = shred[offset : offset + _ENTRY]
        pair = sibling + node if shard & 1 else node + sibling
        node = sha256(b"\x01" + pair).digest()[:_ENTRY]
        shard >>= 1
    return node if node == shred[stored : layout.proof_start] else None

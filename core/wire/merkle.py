"""The Merkle tree over a set's shreds: data first, then coding."""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from itertools import count
from typing import Any, NamedTuple

from fecscope.core.arrays import Column, Mask, Rows, column, distinct, np, pieces
from fecscope.core.wire.layout import (
    FULL_BYTES,
    LAYOUT_OF_VARIANT,
    PROOF_ENTRY_BYTES,
    ROOT_BYTES,
    SIGNATURE_BYTES,
    Layout,
)
from fecscope.core.wire.shred_rows import MARGINS

_LEAF = b"\x00SOLANA_MERKLE_SHREDS_LEAF"
_NODE = b"\x01SOLANA_MERKLE_SHREDS_NODE"
_ENTRY, _PAIR = PROOF_ENTRY_BYTES, 2 * PROOF_ENTRY_BYTES
_ENTRY_TYPE, _ENTRY_WORDS, _ROOT_WORDS = np.dtype(f"V{_ENTRY}"), _ENTRY // 4, ROOT_BYTES // 4
# Copying a hash that has had the prefix costs less than starting one and joining the bytes.
_new_leaf, _new_node = sha256(_LEAF).copy, sha256(_NODE).copy
_LAYOUTS = [LAYOUT_OF_VARIANT.get(variant) for variant in range(256)]
# By variant: where its leaf and its proof start in its row.
_BODY_STARTS = MARGINS + SIGNATURE_BYTES
_PROOF_STARTS = MARGINS + column([each.proof_start if each else 0 for each in _LAYOUTS])
_CHAINED = np.array([bool(each and each.shard_end < each.proof_start) for each in _LAYOUTS])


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
        levels.append([_node_hash(a[:_ENTRY] + b[:_ENTRY]) for a, b in pairs])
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
    root: bytes | None,
    leaves: dict[int, bytes],
    proven: Mapping[int, int],
    proofs: Rows,
    shards: int,
) -> bool:
    """Whether the tree over all of a set's shards has this root.

    Each shard has its leaf in `leaves`, or in `proven` its row of `proofs`, which leads to `root`.
    A proof holds the very node that the shards beside it must hash to, so hashing ends there.
    Only the `full_part` may give proofs: past it, that a node pairs with itself must be checked.
    """
    nodes = leaves
    for height in range((shards - 1).bit_length()):
        parents, start = {}, height * _ENTRY
        for place, node in nodes.items():
            beside, row = (place ^ 1) << height, None
            for shard in range(beside, beside + (1 << height)):
                if (row := proven.get(shard)) is not None:
                    break
            if row is not None:
                if proofs[row, start : start + _ENTRY].tobytes() != node[:_ENTRY]:
                    return False
            elif not place & 1:
                pair = node[:_ENTRY] + nodes.get(place + 1, node)[:_ENTRY]
                parents[place >> 1] = _node_hash(pair)
        if not parents:
            return True
        nodes = parents
    return nodes[0] == root


def roots_of(
    table: Rows, places: Column, variants: Column, shards: Column
) -> tuple[list[Roots], Column]:
    """What some rows of whole Merkle shreds commit to, and for each which of those is its own.

    Each shard must be below its layout's `max_shards`. Any order gives the same answers, and in
    the order of sets and shards each distinct leaf and node is hashed only once.
    """
    is_new = np.ones(len(places), bool)
    (again,) = ((shards[1:] == shards[:-1]) & (variants[1:] == variants[:-1])).nonzero()
    signed = table[:, SIGNATURE_BYTES:].view(np.uint32)
    (words,) = (signed[places[again + 1]] != signed[places[again]]).ravel().nonzero()
    is_new[again + 1] = False
    is_new[again[words // signed.shape[1]] + 1] = True
    places, variants, shards = places[is_new], variants[is_new], shards[is_new]

    found: list[Roots] = []
    numbers = np.empty(len(places), np.int64)
    # By their variants' low nibble, the length of their proofs.
    for height in np.bincount(variants & 0xF).nonzero()[0].tolist():
        (some,) = (variants & 0xF == height).nonzero()
        offsets = places[some] * FULL_BYTES
        roots, which = _climb(table.ravel().data, offsets, variants[some], shards[some], height)
        numbers[some] = which + len(found)
        found += roots
    stored_roots: dict[bytes, int] = {}
    for at in (~_CHAINED[variants]).nonzero()[0].tolist():
        layout = LAYOUT_OF_VARIANT[variants.item(at)]
        shred = table[places.item(at), -layout.length :].tobytes()
        if stored := first_layout_root(shred, layout, shards.item(at)):
            numbers[at] = stored_roots.setdefault(stored, len(found) + len(stored_roots))
    found += (Roots(None, None, stored) for stored in stored_roots)
    return found, numbers[is_new.cumsum() - 1]


def root_of(shred: bytes, layout: Layout, shard: int) -> bytes:
    """One shred's root. For a single shred, setting up columns would cost ten times as much."""
    node = leaf_hash(shred[SIGNATURE_BYTES : layout.proof_start])
    for height, start in enumerate(range(layout.proof_start, layout.proof_end, _ENTRY)):
        pair = node[:_ENTRY], shred[start : start + _ENTRY]
        node = _node_hash(b"".join(pair[::-1] if shard >> height & 1 else pair))
    return node


def _climb(
    table: memoryview, offsets: Column, variants: Column, shards: Column, height: int
) -> tuple[list[Roots], Column]:
    """As `roots_of`, for shreds of today's layout whose proofs are equally long."""
    starts, stops = offsets + _BODY_STARTS[variants], offsets + _PROOF_STARTS[variants]
    leaves = _leaves(table, starts.tolist(), stops.tolist())
    # Its proof, with the room for a chained root before it.
    trailers = pieces(table, stops - ROOT_BYTES, ROOT_BYTES + height * _ENTRY)
    trailer = trailers.view(np.uint32).reshape(len(shards), -1)
    is_chained = _CHAINED[variants]
    trailer[~is_chained, :_ROOT_WORDS] = 0
    proofs = np.ascontiguousarray(trailer[:, _ROOT_WORDS:]).view(_ENTRY_TYPE)
    apart_below = _apart_below(trailer, is_chained, height)

    # A branch is known by its first shred. Two become one where they hash the same pair.
    firsts, digests = np.arange(len(shards)), leaves
    for level in range(height):
        places, halves = shards[firsts] >> level, np.empty(2 * len(firsts), _ENTRY_TYPE)
        own = np.arange(0, len(halves), 2) + (places & 1)
        halves[own] = np.ndarray(len(firsts), _ENTRY_TYPE, digests, strides=ROOT_BYTES)
        halves[own ^ 1] = proofs[firsts, level]
        pairs = halves.view(f"V{_PAIR}")
        is_new = apart_below[firsts] > level
        is_new[1:] |= places[1:] >> 1 != places[:-1] >> 1
        is_new[_changes(pairs.view(np.uint64).reshape(len(pairs), -1))[0]] = True
        firsts, digests = firsts[is_new], _nodes(pairs[is_new].tolist())

    chains, tops = trailer[firsts, :_ROOT_WORDS].tobytes(), []
    for at, has_chain in zip(count(0, ROOT_BYTES), is_chained[firsts].tolist()):
        part = slice(at, at + ROOT_BYTES)
        tops.append(Roots(digests[part], chains[part] if has_chain else None, None))
    samples, numbers = distinct(tops)
    sizes = np.diff(firsts, append=len(shards))
    return [tops[at] for at in samples.tolist()], numbers.repeat(sizes)


def _apart_below(trailer: Any, is_chained: Mask, height: int) -> Column:
    """The level from which each shred's way up is that of the shred before it, if it meets it.

    That way depends on the rest of the proof, and on the chained root.
    """
    rows, words = _changes(trailer)
    levels = np.zeros(len(trailer), np.int64)
    levels[rows] = (words - _ROOT_WORDS) // _ENTRY_WORDS  # a row's highest word is written last
    levels[rows[words < _ROOT_WORDS]] = levels[0] = height
    levels[1:][is_chained[1:] != is_chained[:-1]] = height
    return levels


def _changes(table: Any) -> tuple[Column, Column]:
    """The row and the column of each cell that differs from the one above it."""
    (cells,) = (table[1:] != table[:-1]).ravel().nonzero()
    rows = cells // table.shape[1]
    return rows + 1, cells - rows * table.shape[1]


def _leaves(table: memoryview, starts: list[int], stops: list[int]) -> bytes:
    """End to end."""
    digests = []
    for start, stop in zip(starts, stops, strict=True):
        leaf = _new_leaf()
        leaf.update(table[start:stop])
        digests.append(leaf.digest())
    return b"".join(digests)


def _nodes(pairs: Iterable[bytes]) -> bytes:
    """End to end."""
    digests = []
    for pair in pairs:
        node = _new_node()
        node.update(pair)
        digests.append(node.digest())
    return b"".join(digests)


def _node_hash(pair: bytes) -> bytes:
    return sha256(_NODE + pair).digest()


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

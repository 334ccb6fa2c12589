"""The Merkle tree over a set's shreds: data first, then coding."""

from collections.abc import Mapping, Sequence
from hashlib import sha256

from fecscope.core.wire.layout import PROOF_ENTRY_BYTES, SIGNATURE_BYTES, Layout

_LEAF = b"\x00SOLANA_MERKLE_SHREDS_LEAF"
_NODE = b"\x01SOLANA_MERKLE_SHREDS_NODE"
_ENTRY = PROOF_ENTRY_BYTES
# Copying a hash that has had the prefix costs less than starting one and joining the bytes.
_new_leaf, _new_node = sha256(_LEAF).copy, sha256(_NODE).copy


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
    root: bytes | None, leaves: dict[int, bytes], proofs: Mapping[int, bytes]
) -> bool:
    """Whether the tree over all of a set's shards has this root.

    Each shard has its leaf in `leaves`, or in `proofs` a proof that is known to lead to `root`.
    A proof holds the very node that the shards beside it must hash to, so hashing ends there.
    Only the `full_part` may give proofs: past it, that a node pairs with itself must be checked.
    """
    nodes = leaves
    for start in range(0, (len(leaves) + len(proofs) - 1).bit_length() * _ENTRY, _ENTRY):
        parents = {}
        for place, node in nodes.items():
            if proof := proofs.get(place ^ 1):
                if not proof.startswith(node[:_ENTRY], start):
                    return False
            elif not place & 1:
                pair = node[:_ENTRY] + nodes.get(place + 1, node)[:_ENTRY]
                parents[place >> 1] = sha256(_NODE + pair).digest()
        if not parents:
            return True
        nodes, proofs = parents, {place >> 1: proof for place, proof in proofs.items()}
    return nodes[0] == root


class RootFinder:
    """Finds the roots of one set's shreds without hashing a shared branch twice.

    It remembers which root a node and the whole rest of its proof led to. That is a pure memo, so
    the answer for a shred never depends on which shreds came before it.
    """

    __slots__ = ("_known",)

    def __init__(self) -> None:
        # By the node's place in the tree (the root is 1), so at most 511 entries.
        self._known: dict[int, tuple[bytes, bytes]] = {}

    def root(self, shred: bytes, layout: Layout, shard: int) -> bytes:
        """The root that a shred commits to. `shard` must be below `layout.max_shards`."""
        start = layout.proof_start
        leaf = _new_leaf()
        leaf.update(shred[SIGNATURE_BYTES:start])
        node = leaf.digest()
        proof = shred[start : layout.proof_end]
        place = layout.leaves + shard
        known = self._known
        learned = []
        while proof:
            node = node[:_ENTRY]
            memo = known.get(place)
            if memo is not None and memo[0] == node + proof:
                node = memo[1]
                break
            sibling, proof = proof[:_ENTRY], proof[_ENTRY:]
            learned.append((place ^ 1, sibling + node + proof))
            parent = _new_node()
            parent.update(sibling + node if place & 1 else node + sibling)
            node = parent.digest()
            place >>= 1
        for place, branch in learned:
            known[place] = (branch, node)
        return node


def first_layout_root(shred: bytes, layout: Layout, shard: int) -> bytes | None:
    """The root that a shred stores before its proof, if it has the Merkle layout of late 2022.

    The variant byte does not tell, and under today's rules each such shred gives another root.
    """
    if layout.form.family != "merkle":
        return None
    stored = layout.proof_start - _ENTRY
    node = sha256(b"\x00" + shred[SIGNATURE_BYTES:stored]).digest()[:_ENTRY]
    for offset in range(layout.proof_start, layout.proof_end, _ENTRY):
        sibling = shred[offset : offset + _ENTRY]
        pair = sibling + node if shard & 1 else node + sibling
        node = sha256(b"\x01" + pair).digest()[:_ENTRY]
        shard >>= 1
    return node if node == shred[stored : layout.proof_start] else None

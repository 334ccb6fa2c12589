"""The Merkle tree over a set's shreds: data first, then coding."""

from collections.abc import Sequence
from hashlib import sha256

from fecscope.core.wire.layout import PROOF_ENTRY_BYTES, SIGNATURE_BYTES, Layout

_LEAF = b"\x00SOLANA_MERKLE_SHREDS_LEAF"
_NODE = b"\x01SOLANA_MERKLE_SHREDS_NODE"
_ENTRY = PROOF_ENTRY_BYTES


def leaf_hash(body: bytes) -> bytes:
    """The leaf of a shred's bytes between its signature and its proof."""
    return sha256(_LEAF + body).digest()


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
        node = sha256(_LEAF + shred[SIGNATURE_BYTES:start]).digest()
        proof = shred[start : layout.proof_end]
        place = (1 << len(proof) // _ENTRY) + shard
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
            node = sha256(_NODE + (sibling + node if place & 1 else node + sibling)).digest()
            place >>= 1
        for place, branch in learned:
            known[place] = (branch, node)
        return node


def is_first_layout(shred: bytes, layout: Layout, shard: int) -> bool:
    """Whether a shred has the Merkle layout of late 2022, which stores its root before the proof.

    The variant byte does not tell, and under today's rules each such shred gives another root.
    """
    if layout.form.family != "merkle":
        return False
    stored = layout.proof_start - _ENTRY
    node = sha256(b"\x00" + shred[SIGNATURE_BYTES:stored]).digest()[:_ENTRY]
    for offset in range(layout.proof_start, layout.proof_end, _ENTRY):
        sibling = shred[offset : offset + _ENTRY]
        pair = sibling + node if shard & 1 else node + sibling
        node = sha256(b"\x01" + pair).digest()[:_ENTRY]
        shard >>= 1
    return node == shred[stored : layout.proof_start]

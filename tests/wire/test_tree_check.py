"""Checking a rebuilt set against its received shreds' proofs equals building its whole tree."""

from hashlib import sha256
from random import Random

import pytest

from fecscope.core.arrays import np
from fecscope.core.wire.merkle import build_tree, completes_tree, full_part, proof_of


def check(tree, leaves, received, proof_length=None):
    size = 1 << (len(tree) - 1 if proof_length is None else proof_length)
    trusted = [shard for shard in received if shard < full_part(len(leaves), size)]
    hashed = {shard: leaf for shard, leaf in enumerate(leaves) if shard not in trusted}
    proofs = np.array([list(proof_of(tree, shard)) for shard in trusted], np.uint8)
    proven = {shard: row for row, shard in enumerate(trusted)}
    return completes_tree(tree[-1][0], hashed, proven, proofs, len(leaves))


def leaves_of(count):
    return [sha256(b"%d" % number).digest() for number in range(count)]


@pytest.mark.parametrize("count", [2, 3, 6, 18, 23, 33, 64, 96])
def test_any_one_wrong_rebuilt_shard_is_found(count):
    random, leaves = Random(count), leaves_of(count)
    tree = build_tree(leaves)
    for size in (0, 1, count // 2, count - 1):
        received = random.sample(range(count), size)
        assert check(tree, leaves, received)
        for shard in set(range(count)) - set(received):
            assert not check(tree, [*leaves[:shard], bytes(32), *leaves[shard + 1 :]], received)


@pytest.mark.parametrize(("signed", "declared"), [(8, 7), (8, 6), (8, 5), (8, 4), (64, 18)])
def test_a_tree_with_more_leaves_than_the_set_declares_is_not_its_tree(signed, declared):
    tree = build_tree(leaves_of(signed))
    for received in ([declared - 1], [0, declared - 1], range(1, declared)):
        assert not check(tree, leaves_of(declared), received)

import struct
from io import BytesIO
from itertools import accumulate, islice
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fecscope.core.analysis.turbine.tree import (
    ShredId,
    Turbine,
    child_positions,
    layer_starts,
    parent_position,
    seed_of,
)
from fecscope.core.cluster.nodes import NodeList, summed_stakes
from fecscope.core.simulate.routing import synthetic_cluster
from fecscope.core.wire.shuffle import WeightedShuffle, chacha_numbers, roll

SHREDS = [(i, True) for i in range(1, 65, 3)] + [(i, False) for i in range(2, 66, 3)]
VARIANTS = [(8, ""), (20, "-chacha20")]


@pytest.fixture(scope="module")
def agave(outside):
    """Agave's test cluster: its folder, its nodes, our key, and the leader of each slot."""
    folder = outside / "data/firedancer"
    records = list(struct.iter_unpack("<32sQ4s4x", (folder / "cluster_info.bin").read_bytes()))
    staked = [(key, stake) for key, stake, _ in records if stake]
    Random(0).shuffle(records)
    nodes = NodeList(listening={key for key, _, _ in records})
    nodes.add_stakes(summed_stakes([record[:2] for record in records], "Agave"))
    for key, _, address in records:
        if any(address):
            nodes.add_address(key, address)

    sums = list(accumulate(stake for _, stake in staked))
    total, numbers, leaders = sums[-1], chacha_numbers(bytes(32), 20), []
    while len(leaders) < 10_000:
        product = next(numbers) * total
        if product % 2**64 <= 2**64 - 1 - 2**64 % total:
            place = next(at for at, running in enumerate(sums) if running > product >> 64)
            leaders += [staked[place][0]] * 4
    return folder, nodes, (folder / "cluster_info_pubkey.bin").read_bytes(), leaders


@pytest.mark.parametrize(("rounds", "suffix"), VARIANTS)
def test_every_root_is_agaves(agave, rounds, suffix):
    folder, nodes, me, leaders = agave
    turbine = Turbine(nodes, rounds=rounds)
    roots = [
        turbine.tree(ShredId(slot, *shred), me).children_of(me)[0]
        for slot, leader in enumerate(leaders)
        if leader == me
        for shred in SHREDS
    ]
    assert len(roots) == 880
    sent_to = b"".join(root if nodes.address_of(root) else bytes(32) for root in roots)
    assert sent_to == (folder / f"broadcast_peers{suffix}.bin").read_bytes()


@pytest.mark.parametrize(("rounds", "suffix"), VARIANTS)
def test_every_child_list_is_agaves(agave, rounds, suffix):
    folder, nodes, me, leaders = agave
    turbine = Turbine(nodes, rounds=rounds)
    answers = BytesIO((folder / f"retransmit_peers{suffix}.bin").read_bytes())
    shreds = [ShredId(slot, *shred) for slot in range(1, 2000, 97) for shred in SHREDS]
    for shred in shreds:
        expected = [answers.read(32) for _ in range(int.from_bytes(answers.read(8), "little"))]
        assert turbine.tree(shred, leaders[shred.slot]).children_of(me) == expected, shred
    assert len(shreds) == 924
    assert not answers.read()


@pytest.mark.parametrize(
    ("rounds", "first", "order"),
    [
        (8, 0xD6405F892FEF003E, [0, 1, 4, 3, 2, 5, 6, 7]),
        (20, 0x903DF1A0ADE0B876, [2, 1, 0, 3, 4, 6, 7, 5]),
    ],
)
def test_known_answers(rounds, first, order):
    assert next(chacha_numbers(bytes(32), rounds)) == first
    seed = seed_of(ShredId(1, 0, is_data=True), b"\7" * 32)
    assert seed.hex() == "2902369f736e8e0f15644c0b9f88fae816e94c62b7af5f715aba86069ce88735"
    shuffle = WeightedShuffle([50, 40, 30, 20, 10, 0, 0, 0])
    assert list(shuffle.order(chacha_numbers(seed, rounds))) == order


def test_the_stream_does_not_depend_on_its_batches():
    key = bytes(range(32))
    whole = list(islice(chacha_numbers(key, 8, batch=1000), 100))
    assert list(islice(chacha_numbers(key, 8, batch=1), 100)) == whole
    assert len(set(whole)) == 100


@given(st.lists(st.integers(1, 2**57), max_size=60), st.binary(min_size=32, max_size=32))
def test_the_shuffle_equals_a_plain_scan(weights, key):
    numbers, left, expected = chacha_numbers(key, 8), dict(enumerate(weights)), []
    while left:
        drawn = roll(numbers, sum(left.values()))
        sums = zip(left, accumulate(left.values()), strict=True)
        expected.append(next(place for place, running in sums if running > drawn))
        del left[expected[-1]]
    assert list(WeightedShuffle(weights).order(chacha_numbers(key, 8))) == expected


@given(st.integers(2, 9), st.integers(1, 400))
def test_every_node_is_the_child_of_its_parent_alone(fanout, size):
    parents = [
        (child, position)
        for position in range(size)
        for child in child_positions(position, fanout, size)
    ]
    assert sorted(parents) == [(p, parent_position(p, fanout)) for p in range(1, size)]


def test_layers_at_the_real_fanout():
    assert layer_starts(200, 50_000) == [0, 1, 201, 40_201]
    assert list(child_positions(1, 200, 700)) == [201, 401, 601]
    assert parent_position(0, 200) is None


def test_a_route_is_the_whole_trees_and_the_leader_has_none():
    nodes, host = synthetic_cluster(40, 1)
    turbine, leader = Turbine(nodes, fanout=3), next(iter(nodes.names))
    for index in range(30):
        shred = ShredId(5, index, is_data=False)
        tree, route = turbine.tree(shred, leader), turbine.route(shred, leader, host)
        assert route == tree.route_to(host)
        assert host in tree.children_of(route.parent)
        assert route.layer == sum(start <= route.position for start in layer_starts(3, 39)) - 1
        assert leader not in tree.order
    assert turbine.route(shred, leader, leader) is None

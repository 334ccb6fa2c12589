from functools import reduce
from operator import xor
from random import Random

import pytest
import reedsolo
from hypothesis import given
from hypothesis import strategies as st

from fecscope.core.wire import erasure
from tests.wire.support import interpolated


def scalar_shard(known, wanted):
    """Lagrange's formula a byte at a time, in reedsolo's arithmetic."""
    reedsolo.init_tables(0x11D, 2, 8)
    weights = {
        h: reduce(reedsolo.gf_mul, (reedsolo.gf_div(wanted ^ g, h ^ g) for g in known if g != h), 1)
        for h in known
    }
    return bytes(
        reduce(
            xor, (reedsolo.gf_mul(weights[h], byte) for h, byte in zip(known, column, strict=True))
        )
        for column in zip(*known.values(), strict=True)
    )


@pytest.fixture(autouse=True, params=["numpy", "ISA-L"])
def multiplier(request, monkeypatch):
    if request.param == "numpy":
        monkeypatch.setattr(erasure, "isal", lambda: None)
    elif not erasure.isal():
        pytest.skip("ISA-L (libisal2) is not installed")


def identity(k):
    return {row: bytes(row == column for column in range(k)) for row in range(k)}


def test_known_parity():
    assert interpolated(identity(4), [4, 5]) == [bytes([27, 28, 18, 20]), bytes([28, 27, 20, 18])]
    assert interpolated(identity(32), [32])[0].hex().startswith("c4057f152b49f672")
    data = dict(enumerate(map(bytes, [[0, 1], [4, 5], [2, 3], [6, 7], [8, 9]])))
    parity = [[12, 13], [10, 11], [14, 15], [90, 91], [94, 95]]
    assert interpolated(data, range(5, 10)) == list(map(bytes, parity))
    assert interpolated({0: b"same"}, range(1, 18)) == [b"same"] * 17


@given(st.integers(1, 40), st.integers(1, 20), st.randoms(use_true_random=True))
def test_it_agrees_with_the_scalar_reference(k, count, random):
    numbers = random.sample(range(256), k + count)
    known = {number: random.randbytes(5) for number in numbers[:k]}
    assert interpolated(known, numbers[k:]) == [scalar_shard(known, w) for w in numbers[k:]]


@pytest.mark.parametrize(("k", "m"), [(1, 255), (128, 128), (255, 1)])
def test_the_largest_shapes_round_trip(k, m):
    random = Random(k)
    shards = [random.randbytes(9) for _ in range(k)]
    shards += interpolated(dict(enumerate(shards)), range(k, k + m))
    kept = random.sample(range(k + m), k)
    lost = sorted(set(range(k + m)) - set(kept))
    assert interpolated({n: shards[n] for n in kept}, lost) == [shards[n] for n in lost]


def test_reedsolos_own_codec_is_another_code_and_does_not_disturb_ours():
    theirs = reedsolo.RSCodec(2, prim=0x11D).encode(bytes([1, 0, 0, 0]))[4:]
    reedsolo.RSCodec(2, prim=0x187)
    ours = b"".join(interpolated({0: b"\1", 1: b"\0", 2: b"\0", 3: b"\0"}, [4, 5]))
    assert ours == bytes([27, 28]) != theirs


@pytest.mark.parametrize("length", [1, 31, 64, 987])
def test_one_result_is_not_overwritten_by_the_next(length):
    random = Random(length)
    shards = [erasure.shards_of([random.randbytes(length) for _ in range(3)], length) for _ in "ab"]
    found = [erasure.interpolate([0, 5, 9], each, [1, 200]) for each in shards]
    for given_shards, outputs in zip(shards, found, strict=True):
        known = dict(zip([0, 5, 9], map(bytes, given_shards), strict=True))
        assert list(map(bytes, outputs)) == [scalar_shard(known, 1), scalar_shard(known, 200)]

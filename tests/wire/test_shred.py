import struct
from random import Random

import base58
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fecscope.core.arrays import column
from fecscope.core.wire.keys import to_base58
from fecscope.core.wire.layout import FAMILIES, LAYOUT_OF_VARIANT, Form, layout_of
from fecscope.core.wire.merkle import build_tree, leaf_hash, root_of, roots_of
from fecscope.core.wire.shred import CODING, Shred, parse_shred
from fecscope.core.wire.signature_text import signature_texts
from tests.support import SLOT, make_sets
from tests.wire.support import rows_of

SET = make_sets((32, 32), (32, 32))[0]
DATA, PARITY = SET.shreds.data[3], SET.shreds.coding[7]


def parse(datagram):
    return parse_shred(datagram, len(datagram))


def patched(shred, at, form, value):
    return shred[:at] + struct.pack(form, value) + shred[at + struct.calcsize(form) :]


@pytest.mark.parametrize(
    ("family", "capacity"), [("merkle", 995), ("chained", 963), ("resigned", 899)]
)
def test_capacity_with_six_proof_entries(family, capacity):
    assert layout_of(Form(family, 6), is_data=True).capacity == capacity


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_parses_and_only_four_surplus_bytes_are_a_nonce(family):
    sent = make_sets((5, 20), (10, 23), (4, 19), family=family)[1]
    for symbol, payload in sent.by_symbol().items():
        for surplus in (0, 3, 4, 5):
            shred = parse(payload + b"\xff" * surplus)
            assert (shred.slot, shred.fec_set_index, shred.symbol) == (SLOT, 5, symbol)
            assert shred.form.family == family
            assert shred.repair == (surplus == 4)
            assert shred.shape == ((10, 23, 20) if symbol >= CODING else None)


def test_a_trimmed_legacy_shred_equals_the_whole_one():
    whole = make_sets((4, 19), family="legacy")[0].shreds.data[0]
    size = parse(whole).size
    assert parse(whole[:size]).payload == whole
    assert (parse(whole[:size] + b"1234").payload, parse(whole[:size] + b"1234").repair) == (
        whole,
        True,
    )
    assert parse(whole[: size - 1]) == "too_short"


def test_a_snap_length_leaves_the_header_and_the_nonce_known():
    shred = parse_shred(DATA[:100], len(DATA) + 4)
    assert (shred.symbol, shred.repair, shred.payload) == (3, True, None)
    assert parse_shred(DATA[:60], len(DATA)) == "header_cut_off"


@pytest.mark.parametrize(
    ("datagram", "reason"),
    [
        (DATA[:-1], "too_short"),
        (patched(DATA, 64, "B", 0x11), "unknown_variant"),
        (patched(DATA, 73, "<I", 32_768), "index_too_high"),
        (patched(DATA, 79, "<I", 4), "bad_set_index"),
        (patched(DATA, 83, "<H", 0), "bad_parent"),
        (patched(DATA, 83, "<H", SLOT + 1), "bad_parent"),
        (patched(DATA, 85, "B", 0x80), "bad_flags"),
        (patched(DATA, 86, "<H", 87), "bad_size"),
        (patched(DATA, 86, "<H", 88 + 964), "bad_size"),
        (patched(PARITY, 83, "<H", 0), "bad_shape"),
        (patched(PARITY, 85, "<H", 225), "bad_shape"),
        (patched(PARITY, 87, "<H", 8), "bad_position"),
        (patched(PARITY, 79, "<I", 32_737), "index_too_high"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_broken_rule_is_named(datagram, reason):
    assert parse(datagram) == reason


def test_random_bytes_are_never_a_shred():
    random = Random(1)
    assert all(isinstance(parse(random.randbytes(1232)), str) for _ in range(20_000))


@given(st.sampled_from(sorted(LAYOUT_OF_VARIANT)), st.binary(max_size=30), st.integers(0, 1300))
def test_no_bytes_crash_the_parser(variant, header, length):
    datagram = (bytes(64) + bytes([variant]) + header).ljust(1300, b"\0")[:length]
    assert isinstance(parse(datagram), Shred | str)
    assert isinstance(parse_shred(datagram, 1228), Shred | str)


def test_the_known_root_of_three_leaves():
    root = build_tree([leaf_hash(body) for body in (b"a", b"b", b"c")])[-1][0]
    assert root.hex() == "0c8a9661a0309fe3560d99a62c52e91f9895db36cec941b967b2d6e02b421d17"


@given(st.randoms(use_true_random=True))
def test_hashing_shreds_together_never_changes_a_root(random):
    shreds = list(enumerate(SET.shreds.data + SET.shreds.coding))
    for shard, shred in random.sample(shreds, 12):
        at = len(shred) - random.randint(1, 200)
        shreds.append((shard, patched(shred, at, "B", shred[at] ^ 1)))
    shreds += random.sample(shreds[:64], 12)
    random.shuffle(shreds)
    shreds.sort(key=random.choice([lambda each: each[0], lambda _: 0]))
    shards, payloads = zip(*shreds, strict=True)
    variants = column([shred[64] for shred in payloads])
    found, numbers = roots_of(
        rows_of(payloads), column(range(len(shards))), variants, column(shards)
    )
    roots = [found[number].root for number in numbers]
    ends = [LAYOUT_OF_VARIANT[shred[64]].proof_start for shred in payloads]
    chained = [shred[end - 32 : end] for shred, end in zip(payloads, ends, strict=True)]
    assert [found[number].chained_root for number in numbers] == chained
    assert roots == [root_of(shred, LAYOUT_OF_VARIANT[shred[64]], at) for at, shred in shreds]
    assert roots.count(SET.shreds.root) == 64 + 12


@given(st.lists(st.none() | st.integers(0, 88).map(lambda n: 58**n - 1) | st.integers(0, 2**512)))
def test_signatures_are_spelled_together_as_each_is_alone(numbers):
    signatures = [None if n is None else min(n, 2**512 - 1).to_bytes(64) for n in numbers]
    assert signature_texts(signatures) == [each and to_base58(each) for each in signatures]


@given(st.integers(0, 5), st.binary(max_size=64))
def test_base58_is_spelled_as_the_library_spells_it(zeros, rest):
    assert to_base58(bytes(zeros) + rest) == base58.b58encode(bytes(zeros) + rest).decode()

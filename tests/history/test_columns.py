from contextlib import suppress
from dataclasses import fields, replace
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fecscope.core.history import columns
from fecscope.core.history.columns import HistoryDamageError, pack, unpack
from fecscope.core.packets import Path
from fecscope.core.track.arrivals import Arrivals
from fecscope.core.track.fec_set import Decoding, FecSet, SetId
from fecscope.core.wire.shred import CODING
from fecscope.core.zstd import zstd
from tests.history.support import read_all, scene_source


def test_every_field_of_a_set_is_kept_or_declared():
    """A new field goes into COLUMNS, with a default that is right for older blocks."""
    told = ("arrivals", *columns.COLUMNS, *columns.PAYLOAD_FIELDS, *columns.DERIVED_FIELDS)
    assert sorted(told) == sorted(each.name for each in fields(FecSet))


addresses = st.sampled_from([b"", bytes(4), b"\xc6\x33\x64\x07", bytes(range(16))])
ports = st.none() | st.integers(0, 65_535)
names = st.sampled_from(["", "eth0", "bönd"])
directions, taps = st.sampled_from([None, "in", "out"]), st.none() | names
paths = st.builds(Path, addresses, ports, addresses, ports, names, names, directions, taps)
times = st.none() | st.integers(0, 2**62 - 1)
arrivals = st.tuples(times, st.integers(0, 2 * CODING - 1), paths, st.booleans(), st.booleans())
fec_sets = st.builds(
    FecSet,
    id=st.builds(SetId, st.integers(0, 2**39), st.integers(-1, 3)),
    version=ports,
    slot=st.integers(0, 2**64 - 1),
    fec_set_index=st.integers(0, CODING),
    arrivals=st.lists(arrivals, max_size=6).map(Arrivals.of),
    opened=times,
    last_packet=times,
    entry_ready=times,
    root=st.none() | st.binary(min_size=32, max_size=32),
)


@settings(max_examples=30)
@given(st.lists(fec_sets, max_size=3))
def test_any_sets_come_back(sets):
    assert unpack(pack(sets)) == sets


def plain_set(**more):
    return FecSet(id=SetId(0, 0), version=1, slot=5, fec_set_index=0, **more)


def test_text_comes_back_unable_to_drive_a_terminal():
    path = Path(interface="a\x1b[2J", file="\udcff")
    made = plain_set(
        arrivals=Arrivals.of([(1, 0, path, False, True)]), decoding=Decoding(5, "b\x07")
    )
    (back,) = unpack(pack([made]))
    assert back.arrivals[0][2] == Path(interface=r"a\x1b[2J", file=r"\udcff")
    assert back.decoding == Decoding(5, r"b\x07")


@pytest.mark.parametrize("field", ["k", "m", "weight", "fec_set_index", "last_index", "gap_shreds"])
def test_a_number_that_sizes_something_is_bounded(field):
    with pytest.raises(HistoryDamageError):
        unpack(pack([replace(plain_set(), **{field: 2**40})]))


def test_a_block_that_unpacks_to_too_much_is_refused():
    with pytest.raises(HistoryDamageError, match="too large"):
        unpack(zstd.compress(bytes(4 * columns.MAX_BYTES)))
    assert pack([plain_set()] * (columns.MAX_SETS + 1)) is None


def test_a_changed_block_gives_sets_or_is_called_damaged():
    sets, _ = read_all(scene_source(1), watch=False)
    block, random, refused = pack(sets[:3]), Random(1), 0
    for place in range(0, len(block), 7):  # the checksum tells of any accident
        with suppress(HistoryDamageError):
            assert (
                unpack(block[:place] + bytes([block[place] ^ 1]) + block[place + 1 :]) == sets[:3]
            )
    for _ in range(400):
        data = bytearray(zstd.decompress(block))
        data[random.randrange(len(data))] = random.randrange(256)
        try:
            assert len(unpack(zstd.compress(bytes(data)))) == 3
        except HistoryDamageError:
            refused += 1
    assert 50 < refused < 400


def test_a_second_of_traffic_from_a_thousand_senders_takes_under_ten_bytes_a_packet():
    """With times to the nanosecond, and hashes and signatures that do not compress."""
    random = Random(1)
    senders = [(random.randbytes(4), random.randrange(8000, 10_000)) for _ in range(1000)]
    sets = read_all(scene_source(1, rate=5000), watch=False)[0]
    for each in sets:
        each.signature, each.root = random.randbytes(64), random.randbytes(32)
        each.arrivals = Arrivals.of(
            (time + random.randrange(1000), symbol, Path(*random.choice(senders), *path[2:]), *rest)
            for time, symbol, path, *rest in each.arrivals
        )
    assert len(pack(sets)) < 9 * sum(len(each.arrivals) for each in sets)

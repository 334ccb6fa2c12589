"""Datagrams give the same bytes wherever they lie, and keep no more alive than they say."""

from random import Random

import pytest

from fecscope.core.arrays import column, np
from fecscope.core.batch import Batch
from fecscope.core.engine.engine import Engine
from fecscope.core.sources.order import PacketSorter
from fecscope.core.track.settings import Settings
from fecscope.core.units import MILLISECOND
from fecscope.core.wire.datagrams import Datagrams
from tests.support import START, make_sets, timed


def in_one_buffer(contents, gap=0):
    sizes = column(list(map(len, contents)))
    starts = (sizes + gap).cumsum() - sizes - gap
    return Datagrams.within(bytes(gap).join(contents), starts, sizes)


def alive(datagrams):
    return sum({id(each): len(each) for each in datagrams.holders}.values())


@pytest.mark.parametrize("seed", range(20))
def test_rows_hold_each_datagram_from_its_margin_on(seed):
    random = Random(seed)
    parts, expected = [Datagrams.of(["not_udp", b"alone"])], [b"", b"alone"]
    for count in random.choices([1, 63, 64, 200], k=3):
        contents = [random.randbytes(random.choice([0, 5, 40, 90])) for _ in range(count)]
        parts.append(in_one_buffer(contents))
        expected += contents
    order = column(random.sample(range(len(expected)), len(expected)))
    mixed = Datagrams(*map(np.concatenate, zip(*(each.columns for each in parts), strict=True)))
    margins = column(random.choices([0, 25], k=len(order)))

    rows = mixed[order].rows(64, margins)
    for row, place, margin in zip(rows, order, margins, strict=True):
        assert row[margin:].tobytes().startswith(expected[place][: 64 - margin])


def test_a_few_datagrams_do_not_keep_a_large_buffer_alive():
    dense, sparse = (in_one_buffer([b"one", b"other"], gap) for gap in (2, 1000))
    assert dense.packed() is dense
    assert (list(sparse.packed()), alive(sparse.packed())) == ([b"one", b"other"], 8)


def test_packets_that_wait_to_be_sorted_keep_a_bounded_size_alive():
    sorter, way = PacketSorter(), timed([b""])[0][1]
    for _ in range(30):
        packets = Batch.of([(START - 50 * MILLISECOND, way, b"", 0), (START, way, b"", 0)])
        contents = in_one_buffer([bytes(1_000_000), b"held"])
        sorter.add(Batch(packets.times, packets.paths, contents, contents.sizes))
    held = sorter.release(None).contents
    assert list(held) == [b"held"] * 30
    assert alive(held) < 8_000_000


def test_a_set_that_stays_short_keeps_only_its_own_shreds_of_a_batch():
    short, whole = make_sets((32, 32), (32, 32))
    engine = Engine(Settings(), [timed([b""])[0][1].destination])
    engine.take(Batch.of(timed([*short.shreds.data[:5], *whole.by_symbol().values()])))
    claims = [claim for each in engine.tracker.open_sets for claim in each.claims.values()]
    assert [len(claim.payloads.table) for claim in claims if claim.payloads] == [5]

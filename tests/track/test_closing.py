"""Sets among their neighbours, and in time: gaps, strays, closing, edges and bounds."""

import struct
from random import Random

import pytest

from fecscope.core.engine.engine import Engine
from fecscope.core.packets import Drops, Edge, Lag, Tick
from fecscope.core.simulate.scenario import START
from fecscope.core.track import settings
from fecscope.core.track.settings import Settings
from fecscope.core.units import SECOND
from tests.support import MS, SLOT, WAY, make_leader, make_sets, stream_of, timed, track

SETS = make_sets((4, 19), (5, 20), (10, 23), (4, 19))
FIRST = SETS[0].shreds


def whole(sent):
    return sent.shreds.data + sent.shreds.coding[:1]


def outline(fec_sets):
    return sorted((g.fec_set_index, g.status, g.gap_shreds or g.k, g.stray) for g in fec_sets)


def test_a_gap_is_one_row_and_weighs_its_length_over_the_nearest_k():
    fec_sets, _ = track(timed(whole(SETS[3]) + whole(SETS[0])))
    assert outline(fec_sets)[1] == (4, "absent", 15, False)
    assert [fec_set.weight for fec_set in fec_sets if fec_set.status == "absent"] == [4]


def test_k_is_inferred_only_from_a_shred_that_is_provably_last():
    payloads = FIRST.data[1:] + SETS[1].shreds.data[:4] + SETS[3].shreds.data[3:]
    fec_sets, _ = track(timed(payloads))
    assert outline(fec_sets) == [
        (0, "short", 4, False),
        (4, "unknown", None, False),
        (19, "short", 4, False),
    ]
    assert {fec_set.k_source for fec_set in fec_sets} == {"inferred", None}


def test_a_gap_that_only_one_packet_implies_is_stray():
    fec_sets, _ = track(timed(whole(SETS[0]) + SETS[3].shreds.coding[:1]))
    assert outline(fec_sets)[1] == (4, "absent", 15, True)


def test_a_lone_slot_and_a_foreign_version_are_stray_and_make_no_gap():
    lone = make_sets((4, 19), (4, 19), slot=2**63)[1].shreds.coding[:2]
    foreign = list(make_leader(version=7).slot(SLOT, [(9, 23), (9, 23)]))[1].shreds.coding[:8]
    fec_sets, _ = track(timed(lone + foreign + whole(SETS[0])))
    assert [fec_set.stray_cause for fec_set in fec_sets] == ["lone_slot", "version", None]


def test_a_set_closes_after_its_last_new_symbol_and_duplicates_do_not_keep_it_open():
    packets = timed(FIRST.data[:3]) + timed(FIRST.data[:1], 9 * SECOND)
    (fec_set,), traffic = track(packets + timed(FIRST.data[3:], 10 * SECOND + 2 * MS))
    assert (fec_set.tally.packets, traffic.outcomes["after_close"]) == (4, 1)


def test_a_trickle_cannot_keep_a_set_open_past_a_minute():
    (fec_set,), traffic = track(timed(FIRST.coding[:10], step=9 * SECOND))
    assert (fec_set.total_independent, traffic.outcomes["after_close"]) == (7, 3)


def test_untimed_input_closes_by_packet_count():
    def untimed(payloads):
        return [(None, WAY, payload, len(payload)) for payload in payloads]

    for filler, closed in ((199_990, 0), (200_000, 1)):
        _, traffic = track(untimed(FIRST.data[:3] + [b""] * filler + FIRST.data[3:]))
        assert traffic.outcomes["after_close"] == closed


@pytest.mark.parametrize("untimed", range(5))
def test_a_packet_with_no_time_among_others_closes_nothing(untimed):
    packets = timed(whole(SETS[0]))
    packets[untimed] = (None, *packets[untimed][1:])
    (fec_set,), _ = track(packets)
    assert fec_set.total_independent == 5


def test_silence_closes_sets_when_a_live_source_ticks():
    stream = [
        Edge(START),
        timed(whole(SETS[0])),
        Tick(START + 9 * SECOND),
        Tick(START + 11 * SECOND),
    ]
    batches = Engine(Settings()).batches(stream_of(stream))
    assert [len(next(batches)) for _ in stream] == [0, 0, 0, 1]


def test_a_clock_that_is_set_back_does_not_stop_closing():
    back = -3600 * SECOND
    _, traffic = track(
        timed(whole(SETS[0])),
        timed(whole(SETS[1]) * 3, back),
        timed(whole(SETS[1]), back + 11 * SECOND),
    )
    assert traffic.outcomes["after_close"] == 6


@pytest.mark.parametrize("linger", [10 * SECOND, 50 * MS])
def test_sets_at_the_edges_are_cut_unless_the_input_is_short(linger):
    def cut(*starts):
        packets = [
            p for sent, at in zip(SETS, starts, strict=True) for p in timed(whole(sent), at * MS)
        ]
        return [
            fec_set.cut for fec_set in track(*([packet] for packet in packets), linger=linger)[0]
        ]

    assert cut(0, 401, 1700, 2000) == [True, False, True, True]
    assert cut(0, 400, 1500, 2000) == [True, True, False, True]
    assert cut(0, 401, 1700, 1900) == [False] * 4


@pytest.mark.parametrize(
    ("event", "suspect"),
    [
        (Drops(5, START + SECOND, START + SECOND + MS), [False, True]),
        (Lag(START, START + MS), [True, False]),
        (Drops(5), [True, True]),
        (Drops(0), [False, False]),
    ],
)
def test_the_captures_own_trouble_marks_the_sets_that_it_overlaps(event, suspect):
    fec_sets, _ = track(timed(whole(SETS[0])), timed(whole(SETS[1]), SECOND), event)
    assert [fec_set.capture_suspect for fec_set in fec_sets] == suspect


def forged(count, at, form):
    """Copies of one shred, each with another value in one field."""
    shred, size = SETS[3].shreds.coding[0], struct.calcsize(form)
    values = Random(at).sample(range(10_000, 32_000 if at == 79 else 65_000), count)
    return [shred[:at] + struct.pack(form, value) + shred[at + size :] for value in values]


@pytest.mark.parametrize(
    ("at", "form"),
    [(65, "<Q"), (77, "<H"), (0, "<Q"), (79, "<I")],
    ids=["slot", "version", "signature", "set"],
)
def test_a_flood_of_forgeries_evicts_only_its_own_kind(at, form):
    flood = forged(settings.MAX_SMALL_SETS + 500, at, form)
    packets = timed(FIRST.coding[:3] + flood + FIRST.coding[3:4], step=1000)
    engine = Engine(Settings(verify=False))
    batches = engine.batches(stream_of([packets, Tick(START + 3 * SECOND)]))
    closed = next(batches) + next(batches)
    tables = engine.traffic().tables
    size, evicted = tables["open_small_sets"]
    assert size <= settings.MAX_SMALL_SETS and size + evicted == len(flood)
    assert tables["open_sets"] == (1, 0)
    fec_sets = [g for batch in (closed, *batches) for _, each in batch for g in each]
    assert [g.status for g in fec_sets if g.id == (1, 0)] == ["recoverable"]


def test_one_shred_many_times_from_many_senders_keeps_a_bounded_log():
    shred = FIRST.data[0]
    ways = [WAY._replace(source=n.to_bytes(4, "big")) for n in range(5000)]
    packets = [(START + n, ways[n % 5000], shred, len(shred)) for n in range(20_000)]
    (fec_set,), _ = track(packets, timed([shred + b"1234", *FIRST.coding[:3]], MS))
    assert len(fec_set.arrivals) <= 2048 + 4
    assert (fec_set.tally.duplicates, fec_set.tally.repair_packets, fec_set.status) == (
        20_000,
        1,
        "recovered",
    )

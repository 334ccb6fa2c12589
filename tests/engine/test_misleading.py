"""Healthy traffic that could read as loss, and outages that could read as health."""

from functools import cache
from random import Random

import pytest

from fecscope.core.batch import Batch
from fecscope.core.simulate.scenario import START
from fecscope.core.sources.order import in_time_order
from fecscope.core.track import neighbours
from fecscope.core.track.fec_set import NEVER_RECOVERED
from fecscope.core.units import SECOND
from fecscope.core.wire.layout import CODING_HEADER, DATA_HEADER, ENDS_BATCH, ENDS_SLOT
from tests.support import MS, SLOT, WAY, track

SET_TIME, SETS_A_SLOT = 100 * MS, 3
STRANGER = WAY._replace(source=bytes((203, 0, 113, 99)))


def headers(slot, start, *, version=7, ends=ENDS_BATCH, signer=0):
    """The shreds of a 32:32 set, as far as their headers, with their lengths."""
    signature = Random(f"{slot} {start} {signer}").randbytes(64)
    data = [
        (DATA_HEADER.pack(0x96, slot, start + p, version, start, 1, ends * (p == 31), 88), 1203)
        for p in range(32)
    ]
    coding = [
        (CODING_HEADER.pack(0x66, slot, start + p, version, start, 32, 32, p), 1228)
        for p in range(32)
    ]
    return [((signature + header).ljust(89), length) for header, length in data + coding]


def sent(shreds, at, way=WAY):
    return [(START + at + n * MS // 2, way, *shred) for n, shred in enumerate(shreds)]


@cache
def healthy(seconds, positions=range(12, 52), last=ENDS_SLOT):
    packets = []
    for number in range(seconds * SECOND // SET_TIME):
        slot, place = divmod(number, SETS_A_SLOT)
        ends = last if place == SETS_A_SLOT - 1 else ENDS_BATCH
        shreds = headers(SLOT + slot, 32 * place, ends=ends)
        packets += sent([shreds[position] for position in positions], number * SET_TIME)
    return packets


def judged(*streams, **settings):
    packets = sorted((packet for each in streams for packet in each), key=lambda packet: packet[0])
    return track(packets, **settings)


def lost(fec_sets):
    return sum(s.weight for s in fec_sets if s.counts and s.status in NEVER_RECOVERED)


def shifted(packets, by):
    return [(time + by, *rest) for time, *rest in packets]


@pytest.mark.parametrize("step", [120 * MS, 2 * SECOND, 30 * SECOND, 3600 * SECOND])
def test_a_clock_that_is_set_back_cuts_only_the_sets_around_it(step):
    packets, place = healthy(8), 4 * 400 + 7
    stream = in_time_order(
        each for each in [Batch.of(packets[:place] + shifted(packets[place:], -step))]
    )
    fec_sets, traffic = track(*stream)
    causes = [each.cut_cause for each in fec_sets]
    assert (lost(fec_sets), causes.count("old"), traffic.repeats_itself) == (0, 0, False)
    assert 6 <= causes.count("clock") <= 12 and 8 <= causes.count("edge") <= 10
    assert max(each.wait for each in fec_sets if each.counts) < 20 * MS
    assert traffic.longest_silence < SET_TIME
    assert abs(traffic.duration - 8 * SECOND) < 2 * SET_TIME
    assert (
        "steps back by" in traffic.notices[0].text and "near packet 1,6" in traffic.notices[0].text
    )


def test_a_few_stragglers_are_no_step_of_the_clock():
    packets = healthy(4)
    fec_sets, traffic = track(packets[:800] + shifted(packets[800:803], -SECOND) + packets[803:])
    assert not traffic.notices and "clock" not in {each.cut_cause for each in fec_sets}


def test_a_stream_that_goes_through_its_slots_again_says_so():
    fec_sets, traffic = track(healthy(4), healthy(4), linger=SECOND)
    assert (lost(fec_sets), traffic.repeats_itself) == (0, True)
    assert "joined end to end" in traffic.notices[0].text


@pytest.mark.parametrize(("lag", "share"), [(2, 2), (3, 64), (70, 3)])
def test_what_a_lagging_relay_brings_from_before_the_capture_is_old(lag, share):
    late = [
        sent(
            headers(SLOT - lag * 10 // SETS_A_SLOT + n // 3, n % 3 * 32)[-share:],
            n * SET_TIME,
            STRANGER,
        )
        for n in range(15)
    ]
    fec_sets, _ = judged(healthy(4), *late)
    assert {s.cut_cause for s in fec_sets if s.slot < SLOT and not s.stray} == {"edge", "old"}
    assert "old" not in {each.cut_cause for each in fec_sets if each.slot >= SLOT}
    assert lost(fec_sets) == 0


def test_a_set_that_comes_late_but_was_sent_during_the_capture_counts():
    packets = [packet for packet in healthy(6) if not 1000 <= (packet[0] - START) // MS < 1100]
    fec_sets, _ = judged(packets, sent(headers(SLOT + 3, 32)[-20:], 4 * SECOND))
    assert lost(fec_sets) == 1


def test_a_forger_far_ahead_makes_no_real_set_old():
    forged = [sent(headers(SLOT + 10**6, 32 * n)[-40:], n * 10 * MS, STRANGER) for n in range(40)]
    fec_sets, _ = judged(healthy(6), *forged)
    assert {each.cut_cause for each in fec_sets if each.slot < SLOT + 100} == {None, "edge"}


def test_sets_with_no_coding_and_no_end_are_likely_whole_if_they_hold_enough():
    packets = healthy(4, range(32), ENDS_BATCH)
    fec_sets, _ = judged(packets)
    unknown = [each for each in fec_sets if each.status == "unknown"]
    assert len(unknown) == 14 and all(each.likely_whole for each in unknown)
    assert not any(each.counts or each.problems(SECOND) for each in unknown)
    assert lost(judged(packets[:645] + packets[646:])[0]) == 1


def test_a_given_shape_goes_only_to_sets_that_do_not_contradict_it():
    fec_sets, _ = judged(healthy(1, range(30)), shape=(32, 32))
    assert {(s.k, s.m, s.k_source, s.margin, s.violations) for s in fec_sets} == {
        (32, 32, "given", -2, ())
    }
    assert {s.k for s in judged(healthy(1, range(30)), shape=(16, 16))[0]} == {None}
    assert {(s.k, s.k_source) for s in judged(healthy(1), shape=(40, 40))[0]} == {(32, "declared")}


@pytest.mark.parametrize("last", [ENDS_SLOT, ENDS_BATCH])
@pytest.mark.parametrize(("slot", "start"), [(6, 30_688), (6, 640), (5000, 128), (10**9, 31_968)])
def test_junk_far_out_loses_no_more_than_the_set_that_it_makes(slot, start, last):
    junk = sent(headers(SLOT + slot, start, signer=1)[-16:], 2 * SECOND, STRANGER)
    fec_sets, _ = judged(healthy(4, last=last), junk)
    assert lost(fec_sets) == 1


def test_a_gap_before_a_weak_set_counts_where_a_slot_could_well_have_it():
    packets = [packet for packet in healthy(4) if not 1900 <= (packet[0] - START) // MS < 2100]
    fec_sets, _ = judged(packets, sent(headers(SLOT + 6, 64)[-5:], 2 * SECOND))
    assert [(s.status, s.weak) for s in fec_sets if s.counts and s.slot == SLOT + 6] == [
        ("recoverable", False),
        ("absent", True),
        ("short", True),
    ]


@pytest.mark.parametrize(("symbols", "version"), [(1, 7), (16, 7), (16, 9)])
def test_a_trickle_of_junk_ends_no_silence(symbols, version):
    packets = [packet for packet in healthy(12) if not 2 <= (packet[0] - START) // SECOND < 9]
    junk = [
        sent(headers(SLOT + 500 + n, 0, version=version)[-symbols:], n * SECOND, STRANGER)
        for n in range(2, 14)
    ]
    fec_sets, traffic = judged(packets, *junk)
    assert 7 * SECOND < traffic.longest_silence < 7 * SECOND + SET_TIME
    assert traffic.last_shred == packets[-1][0]
    assert not any(each.stray for each in fec_sets if each.slot < SLOT + 500)


def test_a_stranger_who_echoes_junk_is_not_the_host():
    junk, other = headers(SLOT + 900, 0)[:12], WAY.source
    to_stranger = sent(junk, 0, STRANGER._replace(destination=other))
    _, traffic = judged(healthy(3), to_stranger, sent(junk, 10 * MS, WAY._replace(source=other)))
    assert (traffic.outcomes["outgoing"], traffic.direction_basis) == (0, "receiver")
    assert "192.0.2.1," in traffic.direction and not traffic.notices


def test_what_the_host_publishes_to_a_multicast_group_is_outgoing():
    publishing = WAY._replace(source=WAY.destination, destination=bytes((233, 84, 178, 1)))
    own = [sent(headers(SLOT + 50, 64 * n)[:20], n * SECOND, publishing) for n in (1, 2, 3)]
    fec_sets, traffic = judged(healthy(4), *own)
    assert (traffic.outcomes["outgoing"], lost(fec_sets)) == (60, 0)


def test_one_batch_over_many_sets_is_walked_once(monkeypatch):
    steps = []
    for name in ("_step_ahead", "_step_back"):
        real = getattr(neighbours, name)
        monkeypatch.setattr(neighbours, name, lambda *at, real=real: steps.append(1) or real(*at))
    sets = [headers(SLOT, 32 * n, ends=ENDS_SLOT * (n == 99))[:33] for n in range(100)]
    packets = sent([shred for each in sets for shred in each], 0)
    fec_sets, _ = track(packets)
    assert {each.entry_ready for each in fec_sets} == {packets[-2][0]}
    assert len(steps) < 4 * len(sets)

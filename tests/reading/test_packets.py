"""`--from` and `--to` on an input of packets."""

from dataclasses import replace
from datetime import UTC, datetime

import pytest

from fecscope.core.analysis.totals import Totals
from fecscope.core.api import read_sets
from fecscope.core.export.record import record_of
from fecscope.core.packets import Drops
from fecscope.core.reading import packets
from fecscope.core.simulate.scenario import START
from fecscope.core.times import TimeChoice, parse_time
from fecscope.core.units import SECOND
from tests.history.support import read_all, scene_source, small_capture, source_of
from tests.support import comparable, make_sets, report, timed


def chosen(source, start=None, end=None):
    times = TimeChoice(*(text and parse_time(text) for text in (start, end)))
    return read_all(replace(source, times=times))


@pytest.fixture(scope="module")
def whole():
    return read_all(scene_source(20))


def test_two_ranges_divide_the_sets_at_a_first_arrival_and_cut_none(whole):
    fec_sets, reading = whole
    middle = str(fec_sets[len(fec_sets) // 2].tally.first)
    (before, one), (after, other) = (
        chosen(scene_source(20), None, middle),
        chosen(scene_source(20), middle),
    )
    assert min(each.tally.first for each in after) == int(middle)
    by_id = sorted(before + after, key=lambda each: each.id)
    assert list(map(record_of, by_id)) == list(map(record_of, sorted(fec_sets, key=lambda s: s.id)))
    assert one.traffic().outcomes + other.traffic().outcomes == reading.traffic().outcomes
    silences = one.traffic().longest_silence, other.traffic().longest_silence
    assert max(silences) == reading.traffic().longest_silence


def test_a_slot_that_a_range_divides_has_not_lost_its_end():
    fec_sets, _ = chosen(scene_source(3, rate=2000, loss=0), "00:00:01.1", "00:00:02.1")
    totals = Totals(SECOND)
    for fec_set in fec_sets:
        totals.add(fec_set)
    assert all(each.last_index is None for each in fec_sets if each.slot == fec_sets[-1].slot)
    assert (totals.cut, totals.blind_spots.ends_never_seen) == (0, 0)


@pytest.mark.parametrize("times", [("00:00:12", "00:00:15"), ("8s", "5s"), ("00:00:12", "5s")])
def test_times_that_count_from_the_end(whole, times):
    fec_sets, reading = chosen(scene_source(20), *times)
    start, end = reading.range
    assert abs(start - START - 12 * SECOND) < SECOND > abs(end - START - 15 * SECOND)
    assert [s.id for s in fec_sets] == [s.id for s in whole[0] if start <= s.opened < end] != []


def test_sets_that_can_no_longer_be_chosen_are_let_go(monkeypatch):
    monkeypatch.setattr(packets, "_SPOOL_FILE_BYTES", 1)
    spool = packets._Spool(TimeChoice(parse_time("10s")))
    for second in range(200):
        spool.put((START + second * SECOND, [], {}))
    assert [step[0] for step in spool] == [START + n * SECOND for n in range(129, 200)]
    spool.close()


def test_other_packets_and_drops_count_in_the_range_that_they_came_in():
    shreds = make_sets()[0].shreds.data
    junk, later = [b"x" * 50], 10 * SECOND
    items = timed(shreds), timed(junk * 3, 2 * SECOND), Drops(7), timed(junk * 2, later)
    traffic = chosen(source_of(*items, timed(junk, 2 * later)), "00:00:05", "00:00:15")[1].traffic()
    assert (traffic.packets, traffic.shreds, traffic.drops) == (2, 0, 7)
    assert traffic.longest_silence == 10 * SECOND


def test_a_range_outside_the_input_says_what_the_input_has():
    fec_sets, reading = chosen(scene_source(3), "03:00")
    (notice,) = reading.traffic().notices
    assert not fec_sets and reading.verdict().level == "unknown"
    assert "nothing from 2026-01-01 03:00:00: it has 2026-01-01 00:00:00 to" in notice.text


def test_a_pipe_and_the_api_choose_alike(tmp_path):
    capture = small_capture(tmp_path)
    piped = comparable(report("-", "--from", "00:00:01", input=capture.read_bytes()))
    assert 0 < len(piped) < len(list(read_sets(capture, verify=False)))
    assert comparable(read_sets(capture, start=datetime(2026, 1, 1, 0, 0, 1, tzinfo=UTC))) == piped

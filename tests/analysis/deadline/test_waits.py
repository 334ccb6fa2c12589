from dataclasses import replace
from math import comb, exp, log
from statistics import NormalDist

import pytest

from fecscope.core.analysis.deadline.waits import Deadlines, DeadlinesWithSlots, Measure
from fecscope.core.simulate.network import Conditions
from fecscope.core.track.fec_set import Decoding
from fecscope.core.track.settings import OneLeader
from tests.analysis.planted import REPAIR, came, carried, filled, gap_of, set_of
from tests.support import MS, SIGNER, make_sets, timed, track

QUICK = came("d0-2@0ms c0@2ms d3@7ms c1@10ms")
SLOW = came("d0-2@0ms c0@30ms")
SHORT = came("d0-2@0ms")


def curve_of(*fec_sets, **measure):
    return filled(Deadlines(), fec_sets).curves[Measure(**measure)]


def test_finds_the_planted_delay_distribution():
    """With no loss a wait is the 32nd of 64 delays less the first, whose law can be integrated."""
    conditions = Conditions(loss=0, duplicates=0, delay=200 * MS, jitter=0.5)
    curve = curve_of(*carried(conditions, 1000))
    law = NormalDist(log(200 * MS), 0.5)

    def coverage(wait, steps=400):
        total = 0
        for step in range(steps):
            below_first = 1 - (1 - (step + 0.5) / steps) ** (1 / 64)
            first = exp(law.inv_cdf(below_first))
            p = (law.cdf(log(first + wait)) - below_first) / (1 - below_first)
            total += sum(comb(63, n) * p**n * (1 - p) ** (63 - n) for n in range(31, 64))
        return total / steps

    for percent in (10, 50, 90):
        assert coverage(curve.times.percentile(percent)) == pytest.approx(percent / 100, abs=0.05)


def test_sets_that_never_recover_count_against_coverage_and_not_in_percentiles():
    failed = set_of(QUICK, decoding=Decoding(1, "wrong root"))
    curve = curve_of(set_of(QUICK), set_of(SLOW), set_of(SHORT), failed, gap_of(16, 4))
    assert (curve.total, curve.never, curve.times.maximum) == (8, 6, 30 * MS)
    assert [curve.coverage(wait) for wait in (2 * MS - 1, 2 * MS, 30 * MS)] == [0, 1 / 8, 2 / 8]
    assert [curve.wait_for(share) for share in (0, 0.125, 0.25, 0.26)] == [0, 2 * MS, 30 * MS, None]


def test_cut_and_stray_sets_are_left_out():
    curve = curve_of(set_of(QUICK, cut_cause="edge"), set_of(QUICK, stray_cause="signature"))
    assert (curve.total, curve.coverage(MS), curve.wait_for(0.5)) == (0, None, None)


def test_a_trade_names_what_is_given_up_and_what_is_saved():
    curve = curve_of(set_of(QUICK), set_of(SLOW), set_of(SHORT))
    early, late = curve.trade(5 * MS), curve.trade(30 * MS)
    assert (early.covered, early.given_up, early.later, early.never_all_data) == (1, 2, 1, 0)
    assert (early.saved_on_all_data, early.saved_on_last_symbol) == (5 * MS, 8 * MS)
    assert (late.given_up, late.later, late.never_all_data) == (1, 0, 1)
    assert (late.saved_on_all_data, late.saved_on_last_symbol) == (5 * MS, 4 * MS)


def test_the_users_decode_time_comes_off_the_saving_and_ours_never_does():
    ours = curve_of(set_of(QUICK, decoding=Decoding(MS))).trade(2 * MS)
    theirs = curve_of(set_of(QUICK, given_decode_time=6 * MS)).trade(2 * MS)
    assert (ours.saved_on_all_data, theirs.saved_on_all_data, theirs.covered) == (5 * MS, -MS, 1)


def test_without_repair_a_set_waits_for_turbine_or_for_ever():
    hastened = set_of(SHORT, came("d3@5ms", REPAIR), came("c0@9ms"))
    rescued = set_of(SHORT, came("d3@5ms", REPAIR))
    assert curve_of(hastened, rescued).coverage(5 * MS) == 1
    unaided = curve_of(hastened, rescued, repair=False)
    assert (unaided.never, unaided.times.maximum) == (1, 9 * MS)


def test_an_input_without_times_has_counts_and_no_coverage():
    curve = curve_of(set_of(came("d0-3")), set_of(came("d0")))
    assert (curve.total, curve.never, curve.coverage(MS), curve.times.count) == (2, 1, None, 0)


def test_waits_are_split_by_leader_and_over_time():
    later = [(time + 2000 * MS, *rest) for time, *rest in SLOW]
    curve = curve_of(set_of(QUICK, leader=b"a"), set_of(later, leader=b"b"))
    assert {key: part.times.maximum for key, part in curve.leaders.listed()} == {
        b"a": 2 * MS,
        b"b": 30 * MS,
    }
    maxima = [part.times.maximum for _, part in curve.periods.in_order()]
    assert maxima == [2 * MS, None, None, None, 30 * MS]
    assert curve_of(set_of(QUICK)).leaders.listed() == []


@pytest.fixture(scope="module")
def repaired_slot():
    """The first set ends its batch only by repair, at 300 ms; the second is whole at 13 ms."""
    first, second = (sent.shreds for sent in make_sets((4, 4), (4, 4)))
    return track(
        timed([first.coding[0], *first.data[:2]]),
        timed([second.coding[0], *second.data[:3]], start=10 * MS),
        timed([first.data[3] + bytes(4)], start=300 * MS),
        leader_of=OneLeader(SIGNER.key),
    )[0]


def test_entry_ready_waits_for_the_repair_of_the_set_before(repaired_slot):
    curves = filled(Deadlines(), repaired_slot).curves
    assert curves[Measure("recoverable")].times.at_rank(1) == 3 * MS
    assert curves[Measure("entry-ready")].times.count == 2
    unaided = curves[Measure("entry-ready", repair=False)]
    assert (unaided.never, unaided.unseen, unaided.coverage(1000 * MS)) == (1, 1, 0)


def test_a_slot_is_complete_when_its_slowest_set_is(repaired_slot):
    deadlines = filled(DeadlinesWithSlots(), repaired_slot)
    deadlines.finish()
    slots, unaided = (deadlines.curves[Measure("slot", repair)] for repair in (True, False))
    assert (slots.total, slots.times.maximum) == (1, 300 * MS)
    assert [key for key, _ in slots.leaders.listed()] == [SIGNER.key]
    assert (unaided.total, unaided.never) == (1, 1)


def test_a_slot_whose_end_was_not_seen_counts_against_coverage(repaired_slot):
    head = [fec_set for fec_set in repaired_slot if fec_set.fec_set_index == 0]
    deadlines = filled(DeadlinesWithSlots(), [*head, replace(head[0], slot=7, cut_cause="edge")])
    deadlines.finish()
    slots = deadlines.curves[Measure("slot")]
    assert (slots.total, slots.unseen, slots.best_coverage) == (1, 1, 0)


def test_an_absent_set_counts_against_its_own_leader():
    _, second = make_sets((4, 4), (4, 4))
    fec_sets, _ = track(timed(second.shreds.coding), leader_of=OneLeader(SIGNER.key))
    ((key, waits),) = curve_of(*fec_sets).leaders.listed()
    assert (key, waits.total, waits.never) == (SIGNER.key, 2, 1)

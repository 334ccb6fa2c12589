"""Distributions, periods and leaders stay exact while they can, and bounded after."""

import pickle
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fecscope.core.analysis import splits
from fecscope.core.analysis.deadline.curve import Curve, LogScale, Timing
from fecscope.core.analysis.distribution import RELATIVE_ERROR, Distribution, percentile
from fecscope.core.analysis.loss.measured import LossCounts
from fecscope.core.analysis.splits import MAX_PERIODS, ByLeader, Periods
from fecscope.core.units import SECOND
from tests.support import MS

TIMES = st.lists(st.integers(0, 60 * SECOND), min_size=1, max_size=40)


def distribution_of(values, max_exact=100):
    times = Distribution(max_exact)
    for value in values:
        times.add(value)
    return times


@given(TIMES, TIMES, st.sampled_from([0, 10, 100]), st.sampled_from([0, 100]))
def test_merged_percentiles_are_exact_or_low_by_the_stated_error(some, more, limit, other_limit):
    times = distribution_of(some, limit)
    times.merge(distribution_of(more, other_limit))
    times.add(some[0], 3)
    everything = sorted(some + more + some[:1] * 3)
    assert times.exact == (limit >= len(everything) and other_limit > 0)
    for percent in (1, 50, 99, 100):
        true = percentile(everything, percent)
        error = 0 if times.exact else true * RELATIVE_ERROR
        assert true - error <= times.percentile(percent) <= true


def test_an_endless_curve_stops_growing_and_keeps_its_stated_error():
    random, curve, exact, sizes = Random(1), Curve(64), Curve(10**9), []
    for number in range(30_000):
        wait = random.randint(8 * MS, 9 * MS)
        timing = Timing(None, number * SECOND, "reached", wait, 1, wait // 2, wait)
        curve.add(timing)
        exact.add(timing)
        if number in (15_000, 29_999):
            parts = [part.times for _, part in curve.periods.in_order()]
            sizes.append(len(pickle.dumps((curve.times, curve._on_all_data, parts))))
    assert sizes[1] < 1.2 * sizes[0] < 30_000
    assert curve.wait_for(0.99) == pytest.approx(exact.wait_for(0.99), rel=RELATIVE_ERROR)
    found = curve.trade(8_500_000)
    assert exact.coverage(8_500_000) <= found.coverage
    assert found.coverage <= exact.coverage(int(8_500_000 * (1 + RELATIVE_ERROR)))
    assert found.saved_on_all_data == pytest.approx(4_125_000, rel=0.01)


@given(st.lists(st.integers(0, 2**62), min_size=1, max_size=80))
def test_periods_hold_every_time_in_its_own_stretch(times):
    periods = Periods(LossCounts)
    for time in times:
        periods.at(time).sent += 1
    listed = periods.in_order()
    assert len(listed) <= MAX_PERIODS
    for start, part in listed:
        assert part.sent == sum(start <= time < start + periods.length for time in times)
    assert sum(part.sent for _, part in listed) == len(times)


def test_leaders_past_the_bound_are_pooled(monkeypatch):
    monkeypatch.setattr(splits, "MAX_LEADERS", 2)
    leaders = ByLeader(LossCounts)
    for key in (b"a", b"b", b"c", b"d", b"a"):
        leaders.of(key).sent += 1
    assert {key: part.sent for key, part in leaders.listed()} == {b"a": 2, b"b": 1, None: 2}


@given(TIMES, st.integers(10, 140))
def test_a_histogram_loses_no_value(values, steps):
    times = distribution_of(values)
    scale = LogScale(times, steps)
    counts = scale.histogram(times)
    assert len(counts) == steps
    assert counts == [sum(scale.step_of(v) == step for v in values) for step in range(steps)]
    assert sum(counts) == len(values)

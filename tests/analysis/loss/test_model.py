from decimal import Decimal
from fractions import Fraction
from math import comb

import pytest

from fecscope.core.analysis.loss.model import (
    VARIABLE_SHAPES,
    block_odds,
    coding_needed,
    format_chance,
    log10,
    set_odds,
)


def exact_failure(k, m, loss, hops, sets=1):
    lost = 1 - (1 - Fraction(str(loss))) ** hops
    survives = sum(comb(k + m, i) * lost**i * (1 - lost) ** (k + m - i) for i in range(m + 1))
    return 1 - survives**sets


def close(found, exact):
    return abs(Fraction(found) - exact) <= exact / 10**30


@pytest.mark.parametrize("loss", [0, 1e-15, 1e-6, 0.01, 0.15, 0.5, 0.999999, 1])
@pytest.mark.parametrize(("k", "m"), [(1, 0), (1, 17), (16, 4), (32, 32), (67, 67)])
@pytest.mark.parametrize(("hops", "sets"), [(1, 1), (3, 7)])
def test_agrees_with_rational_arithmetic_in_both_tails(k, m, loss, hops, sets):
    exact = exact_failure(k, m, loss, hops, sets)
    failure, success = block_odds(k, m, loss, hops, sets)
    assert close(failure, exact)
    assert close(success, 1 - exact)


def test_a_tail_below_the_smallest_float_keeps_its_size():
    failure = set_odds(32, 32, 1e-15).failure
    assert float(failure) == 0
    assert log10(failure) == pytest.approx(-495 + log10(Decimal(comb(64, 33))))
    assert format_chance(failure) == "1.78e-477"


@pytest.mark.parametrize(("loss", "target", "sets"), [(0.15, 1e-6, 1), (0.05, 1e-30, 25)])
def test_the_m_for_a_target_is_the_least_that_meets_it(loss, target, sets):
    m = coding_needed(32, loss, 2, target, sets)
    assert exact_failure(32, m, loss, 2, sets) <= target < exact_failure(32, m - 1, loss, 2, sets)


def test_a_target_may_need_no_coding_or_more_than_the_field_holds():
    assert coding_needed(32, 0, 2, 1e-9) == 0
    assert coding_needed(32, 0.9, 1, 1e-9) is None
    assert coding_needed(256, 0.1, 1, 0.5) is None


def test_variable_shapes_include_those_seen_on_real_clusters():
    assert {(1, 17), (4, 19), (5, 20), (10, 23), (15, 26), (32, 32)} <= set(VARIABLE_SHAPES)


@pytest.mark.parametrize(
    ("chance", "text"),
    [(0, "0%"), (1, "100%"), (0.5, "50.0%"), (0.99999, ">99.9%"), (0.00213, "0.213%")],
)
def test_a_chance_never_rounds_to_none_or_all(chance, text):
    assert format_chance(chance) == text


def test_a_block_that_can_survive_is_not_certain_to_fail():
    assert format_chance(block_odds(16, 4, 0.15, 2, 400).failure) == ">99.9%"

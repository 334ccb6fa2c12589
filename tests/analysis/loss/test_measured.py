from itertools import product
from math import sqrt

import pytest

from fecscope.core.analysis.loss import measured as loss_module
from fecscope.core.analysis.loss.burstiness import LossRuns
from fecscope.core.analysis.loss.findings import CANNOT_PLACE, findings
from fecscope.core.analysis.loss.measured import Loss
from fecscope.core.analysis.loss.model import set_odds
from fecscope.core.simulate.network import Conditions
from fecscope.core.track.fec_set import Decoding
from fecscope.core.wire.keys import to_base58
from tests.analysis.planted import REPAIR, came, carried, filled, gap_of, set_of


def loss_of(*fec_sets):
    return filled(Loss(), fec_sets)


def said(loss):
    assert findings(loss)[-1] == CANNOT_PLACE
    return " ".join(findings(loss))


@pytest.mark.parametrize(("shape", "rate"), [((32, 32), 0.45), ((16, 4), 0.15), ((1, 17), 0.85)])
def test_the_model_agrees_with_the_simulator_within_sampling_error(shape, rate):
    loss = loss_of(*carried(Conditions(loss=rate, duplicates=0), 1000, shape))
    (check,) = loss.shapes()
    expected = float(set_odds(*shape, rate).failure)
    error = 3.5 * sqrt(expected * (1 - expected) / 1000)
    assert loss.total.loss == pytest.approx(rate, abs=0.01)
    assert check.short / check.sets == pytest.approx(expected, abs=error)
    assert check.predicted == pytest.approx(expected, abs=error)
    assert loss.burstiness == "independent"


@pytest.mark.parametrize(("rate", "seed"), list(product((0.005, 0.08, 0.3), range(3))))
def test_tells_independent_from_bursty_loss_at_the_same_rate(rate, seed):
    independent = loss_of(*carried(Conditions(loss=rate), 150, seed=seed))
    bursty = loss_of(*carried(Conditions(loss=rate, burst=4), 300, seed=seed))
    assert (independent.burstiness, bursty.burstiness) == ("independent", "bursty")
    assert "look independent" in said(independent)
    assert "too bursty" in said(bursty)


def test_finds_the_planted_run_length_and_the_sets_that_it_costs():
    loss = loss_of(*carried(Conditions(loss=0.25, burst=6), 400))
    (check,) = loss.shapes()
    assert loss.runs.mean == pytest.approx(32 / (1 + 31 / 6), rel=0.1)  # a row's end cuts a run
    assert check.short > 100 * check.predicted * check.sets


def test_a_bad_spell_is_bursty_though_each_set_loses_independently():
    loss = loss_of(*carried(Conditions(loss=0.02), 100), *carried(Conditions(loss=0.5), 10))
    assert (loss.runs.clustered, loss.spread.uneven) == (False, True)


def test_a_few_losses_prove_nothing():
    loss = loss_of(set_of(came("d0@0ms c0-3@1ms")))
    assert loss.burstiness == "unknown"
    assert "too little to tell" in said(loss)


def test_expected_runs_are_those_of_every_possible_row():
    runs = LossRuns()
    for row in product((0, 1), repeat=6):
        runs.add(6, [at for at, lost in enumerate(row) if lost])
    assert [runs.expected(n) for n in range(1, 8)] == [runs.lengths[n] for n in range(1, 8)]
    assert runs.mean == pytest.approx(runs.mean_if_shuffled)


def test_never_arrived_is_told_from_late_and_from_repaired():
    fec_set = set_of(came("d0@0ms c0-2@1ms d1@5ms c3@6ms"), came("d1-2@4ms", REPAIR))
    loss = loss_of(fec_set, gap_of(8, 2))
    data, coding = loss.data.shreds, loss.coding.shreds
    assert (data.sent, data.in_time, data.late, data.repaired, data.missing) == (4, 1, 1, 1, 1)
    assert (loss.gaps.lost, loss.total.sent, loss.total.lost) == (8, 16, 10)
    assert (coding.sent, coding.in_time, coding.late, coding.lost) == (4, 3, 1, 0)
    assert loss.data.by_position() == [(1, 0), (1, 0), (1, 1), (1, 1)]
    assert (loss.total.by_turbine, loss.total.never, loss.absent) == (1, 2, 2)
    assert dict(loss.runs.lengths) == {2: 1}


def test_nothing_is_late_without_times():
    assert loss_of(set_of(came("d0-3 c0-3"))).total.in_time == 8


def test_a_repair_reply_is_useful_only_while_the_set_is_short():
    loss = loss_of(set_of(came("d0@0ms c0@0ms"), came("d0-1@5ms d1-2@6ms d3@7ms", REPAIR)))
    assert (loss.useful_replies, loss.surplus_replies, loss.total.by_repair) == (2, 3, 1)


def test_a_host_that_lives_on_repair_does_not_look_healthy():
    loss = loss_of(*carried(Conditions(loss=0.7, repair=True), 40))
    assert (loss.total.never, loss.total.by_repair) == (0, 40)
    assert loss.total.loss == pytest.approx(0.7, abs=0.03)
    assert "lives on repair" in said(loss)


def test_wrong_parity_is_not_called_loss():
    loss = loss_of(set_of(came("d0-2@0ms c0-3@1ms"), decoding=Decoding(1, "wrong root")))
    assert (loss.total.never, loss.shapes()[0].short) == (1, 0)
    assert "did not decode" in said(loss)


def test_says_when_coding_fares_worse_than_data_or_never_comes():
    assert "differently" in said(loss_of(*[set_of(came("d0-3@0ms c0@1ms"))] * 64))
    assert "No coding shred" in said(loss_of(set_of(came("d0-3@0ms"), m=None)))
    assert "cannot be measured" in said(loss_of(set_of(came("d0@0ms"), k=None, m=None)))
    assert "no whole set" in said(loss_of(set_of(came("d0@0ms"), cut_cause="edge")))


def test_tells_one_bad_leader_from_loss_that_all_share():
    good, bad = b"g" * 32, b"b" * 32
    usual = list(carried(Conditions(loss=0.05), 30, leader=good))
    one = loss_of(*usual, *carried(Conditions(loss=0.4), 30, leader=bad))
    shared = loss_of(*usual, *carried(Conditions(loss=0.05), 30, seed=1, leader=bad))
    assert f"The slots of {to_base58(bad)} lost" in said(one)
    assert "No leader stands out" in said(shared)


def test_old_slots_leave_the_table_and_stay_in_the_totals(monkeypatch):
    monkeypatch.setattr(loss_module, "MAX_SLOTS", 2)
    loss = loss_of(*(set_of(came("d0-3@0ms"), slot=slot) for slot in range(5)))
    assert (list(loss.slots), loss.slots_dropped, loss.total.sets) == ([3, 4], 3, 5)


def test_the_hosts_own_slots_are_not_lost():
    loss = loss_of(set_of(came("d0-3@0ms c0-3@0ms")), set_of(came("d0@0ms"), own=True))
    assert (loss.total.sets, loss.total.lost) == (1, 0)
    assert "1 set of this host's own" in said(loss)


def test_absent_sets_bend_neither_the_prediction_nor_data_against_coding():
    loss = loss_of(*carried(Conditions(loss=0.08), 20), gap_of(640, 20))
    assert loss.total.loss > 0.35
    assert loss.shapes()[0].predicted < 1e-12
    assert "Nothing at all came of 20 sets" in said(loss)
    assert "differently" not in said(loss)

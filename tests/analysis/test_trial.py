import json
import re

import pytest

from fecscope.core.analysis.feeds import trial as trial_module
from fecscope.core.analysis.feeds.findings import Findings, hold_trial
from fecscope.core.analysis.feeds.trial import Trial
from fecscope.core.errors import InputError
from fecscope.core.export.feeds import choice_records, feed_records
from tests.analysis.planted import PAID, REPAIR, came, filled, gap_of, set_of
from tests.analysis.planted_race import RULES, THIRD, raced
from tests.support import MS, SLOT, WAY


def test_a_gain_is_over_the_baseline_alone_whatever_else_came():
    saves = set_of(came("d0-2@0ms d3@9ms"), came("c0@2ms", PAID), came("c1@1ms", THIRD))
    gains = set_of(came("d0-2@0ms"), came("d3@1ms", PAID))
    misses = set_of(came("d0-3@0ms"))
    forged = set_of(came("d0-2@0ms"), came("d3@1ms", THIRD), stray_cause="signature")
    found = hold_trial([saves, gains, misses, forged, gap_of(8, 2)], RULES, "turbine")
    paid, third = found.gains
    assert (paid.sets_gained, sorted(paid.values), paid.share_gained.value) == (1, [0, 7 * MS], 0.2)
    assert (third.sets_gained, sorted(third.values)) == (0, [0, 8 * MS])
    assert found.sentence(paid) == (
        "paid gains no time on turbine alone in the median set (too little data to tell if that "
        "lasts), 7.00 ms at p90, and recovers 1 more of 5 sets."
    )


def test_the_baseline_can_change_and_a_feed_can_appear_late():
    early = [set_of(came("d0-3@0ms"))] * 70
    late = [set_of(came("d0-3@4ms"), came("d0-3@0ms", PAID))] * 30
    trial = filled(Trial(), early + late)
    (paid,), (turbine,) = (Findings(trial, port).gains for port in ("8002", "20000"))
    assert (len(paid.values), paid.sooner[50].value, paid.sooner[90].value) == (100, 0, 4 * MS)
    assert (turbine.sets_gained, len(turbine.values)) == (70, 30)
    assert feed_records(Findings(trial, "8002")) == feed_records(
        hold_trial(late + early, (), "8002")
    )


def test_lead_and_lag_are_told_for_each_two_feeds():
    both = set_of(came("d0@0ms d1@0ms d2@9ms d3@5ms"), came("d0@1ms d1@3ms d2@2ms d3@5ms", PAID))
    turbine, paid, _ = feed_records(hold_trial([both], RULES))
    race, back = turbine["rivals"][0], paid["rivals"][0]
    assert (race["races"], race["won_share"], race["lost_share"]) == (4, 0.5, 0.25)
    assert (race["lead_p50_ns"], race["lead_p99_ns"], race["lag_p50_ns"]) == (MS, 3 * MS, 7 * MS)
    assert (back["lead_p50_ns"], back["lag_p90_ns"], race["result"]) == (7 * MS, 3 * MS, None)


def test_the_best_two_need_not_hold_the_best_one_and_repair_is_no_choice():
    steady = came("d0-3@10ms"), came("d0-3@0ms", REPAIR)
    found = hold_trial([set_of(*steady, came("d0-3@0ms", way)) for way in (PAID, THIRD)])
    ports = [sorted(feed.name.rpartition(":")[2] for feed in each.feeds) for each in found.choices]
    assert ports == [["8002"], ["20000", "20002"], ["20000", "20002", "8002"]]
    assert [choice.cost.value for choice in found.choices] == [10 * MS, 0, 0]


@pytest.mark.parametrize(("jitter", "copies"), [(0, ["third"]), (MS, [])])
def test_copies_carry_the_same_shreds_at_a_steady_distance(jitter, copies):
    found = hold_trial(raced(1, 20, (30 * MS, 28 * MS), spread=0, jitter=jitter), RULES)
    assert [name for name in feed_records(found)[1]["copies"] if name != "turbine"] == copies
    assert ("third is a copy of paid, 2.00 ms behind it." in found.sentences()) == bool(copies)


def test_the_interval_covers_a_planted_lead_and_equal_feeds_are_not_told_apart():
    """tests/bench/intervals.py does this 400 times, for several lengths."""
    covered = told_apart = 0
    for seed in range(40):
        found = hold_trial(raced(seed, 12, (20 * MS, 20 * MS)), RULES, "turbine")
        low, high = found.gains[0].sooner[50].interval
        assert high - low < 6 * MS
        covered += low <= 20 * MS <= high
        told_apart += found.race(*found.feeds.listed()[1:]).edge.sign != 0
    assert covered >= 35
    assert told_apart <= 5


def test_the_advice_names_equal_feeds_together():
    found = hold_trial(raced(1, 12, (20 * MS, 20 * MS)), RULES)
    assert re.match(
        "By itself, the best feed is (paid or third|third or paid);", found.sentences()[-1]
    )


def test_a_feed_with_one_outage_is_not_as_good_and_the_advice_says_why():
    def in_turn(turn, *ways):
        times = {WAY: f"d0-3@{turn * 1000 + 2}ms", PAID: f"d0-3@{turn * 1000}ms"}
        return set_of(*(came(times[way], way) for way in ways), slot=SLOT + 4 * turn)

    repaired = set_of(came("d0-3@0ms"), came("d0-3@0ms", PAID), came("d0@9ms", REPAIR))
    sets = [in_turn(turn, *((WAY,) if turn in (7, 8) else (WAY, PAID))) for turn in range(1, 20)]
    found = hold_trial([repaired, *sets], RULES[:2])
    assert choice_records(found)[0]["as_good"] == []
    assert found.sentences() == [
        "By itself, the best feed is turbine. With only paid, 10.0% of the sets stay short, "
        "against 0% (too little data to tell if that lasts)."
    ]


def test_unequal_feeds_are_told_apart_and_always_alike():
    records = feed_records(hold_trial(raced(1, 12, (20 * MS, 15 * MS)), RULES, "turbine"))
    assert [rival["result"] for rival in records[2]["rivals"]] == ["ahead", "behind"]
    assert records[1]["gain_p50_interval_ns"][0] > records[2]["gain_p50_interval_ns"][1]
    assert records[1]["gain_p99_interval_ns"] is None
    backwards = list(raced(1, 12, (20 * MS, 15 * MS)))[::-1]
    assert json.dumps(records) == json.dumps(feed_records(hold_trial(backwards, RULES, "turbine")))


def test_a_feed_that_is_good_under_one_leader_and_for_a_while_shows_so():
    def under(leader, second, paid):
        times = came(f"d0-3@{second * 1000 + 9}ms"), came(f"d0-3@{second * 1000 + paid}ms", PAID)
        return set_of(*times, leader=leader, slot=SLOT + 4 * second)

    found = hold_trial([under(b"a", 0, 4), under(b"a", 1, 4), under(b"b", 4, 20)], RULES, "turbine")
    by_leader = [(part.leader, part.sets, part.gains["paid"]) for part in found.leaders]
    assert by_leader == [(b"a", 2, (5 * MS, 0)), (b"b", 1, (0, 0))]
    assert [part.gains["paid"][0] for part in found.course.periods] == [5 * MS, None, 0]


def test_a_long_trial_keeps_a_sample_of_turns_and_exact_counts(monkeypatch):
    monkeypatch.setattr(trial_module, "MAX_BYTES", 30_000)
    gained = [set_of(came("d0-2@0ms"), came("d3@1ms", PAID), slot=n) for n in range(90)]
    trial = filled(Trial(), [*gained, *raced(1, 200, (20 * MS, 10 * MS))])
    found = Findings(trial, "8002")
    assert trial.sample.rows().nbytes <= 30_000 < trial.sample.rows().nbytes * found.one_turn_in
    assert found.gains[0].sets_gained == 90
    assert found.gains[0].sooner[50].value == pytest.approx(20 * MS, abs=2 * MS)


def test_no_time_is_invented():
    found = hold_trial([set_of(came("d0-2"), came("d2-3", PAID))], RULES, "turbine")
    assert found.sentences() == [
        "paid recovers 1 more of 1 set beside turbine; no set has a time.",
        "third brought no shred.",
    ]
    assert (found.choices[0].cost.value, found.course.periods, found.races) == (None, [], [])


def test_a_baseline_that_no_rule_names_is_refused_before_any_set_is_read():
    with pytest.raises(InputError, match="choose from turbine, paid, third, other"):
        hold_trial(iter(pytest.fail, None), RULES, "turbin")

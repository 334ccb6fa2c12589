from fecscope.core.analysis import comparison
from fecscope.core.analysis.comparison import Comparison, SetLog
from fecscope.core.simulate.scenario import START
from tests.analysis.planted import REPAIR, came, filled, gap_of, set_of
from tests.analysis.planted_comparison import LEADERS, TURN, of_two, traffic
from tests.support import MS


def test_each_figure_by_hand():
    repaired = set_of(came("d0-2@0ms"), came("d3@30ms", REPAIR))
    a = [
        set_of(came("d0-3@0ms c0-3@2ms")),
        repaired,
        gap_of(8, 2),
        set_of(came("d0@0ms"), cut_cause="edge"),
    ]
    found = {key: each.a.value for key, each in of_two(a, []).differences.items()}
    assert (found["lost_share"], found["never_share"], found["repair_share"]) == (
        13 / 24,
        0.5,
        0.25,
    )
    assert (found["margin_p10"], found["p50_ns"], found["p99_ns"]) == (-1, 0, 30 * MS)
    assert of_two(a, []).sentence() == "There is nothing to compare: no set counts on the side 'B'."


def test_a_change_is_told_from_what_traffic_varies_by():
    log = filled(SetLog(), [*traffic(1, range(20)), *traffic(2, range(20, 40), wait=5 * MS)])
    found = Comparison.split(log, START + 20 * TURN)
    assert found.sentence().startswith("After is better than before, beyond what traffic varies by")
    assert [each.key for each in found.differences.values() if each.change.sign] == ["p50_ns"]
    assert (found.a.sets, found.b.sets, found.shared_sets, found.b_later.value) == (80, 80, 0, None)


def test_the_same_traffic_is_seldom_called_different():
    pairs = (of_two(traffic(n, range(10)), traffic(1000 + n, range(10, 20))) for n in range(1, 41))
    assert sum("by no more than traffic varies" in each.sentence() for each in pairs) >= 37


def test_a_few_turns_tell_nothing_however_unlike():
    found = of_two(traffic(1, range(3)), traffic(2, range(3, 20), wait=90 * MS))
    assert found.sentence().startswith("There is too little data to tell B from A (3 leader turns")


def test_two_hosts_are_compared_on_the_slots_that_both_watched():
    only_a = traffic(2, range(12, 20), loss=0.3)
    found = of_two([*traffic(1, range(12)), *only_a], traffic(1, range(12), later=3 * MS))
    assert (found.whole[0].sets, found.a.sets, found.b.sets) == (80, 48, 48)
    assert (
        found.figures["lost_share"].change.value < 0 == found.differences["lost_share"].change.value
    )
    assert found.b_later.interval == (3 * MS, 3 * MS)
    assert found.sentence().endswith("varies by: the same sets decodable 3.00 ms later.")


def test_rival_sets_of_one_place_are_not_the_same_set():
    x, y, rows = (set_of(came("d0-3@0ms"), signature=s) for s in (b"x" * 64, b"y" * 64, None))
    assert [of_two([x], other).shared_sets for other in ([x, y], [y], [rows])] == [1, 0, 1]


def test_the_leader_that_changed_comes_first():
    found = of_two(traffic(1, range(24)), traffic(2, range(24, 48), bad_leader=LEADERS[1]))
    first, *others = found.leaders(5)
    assert (first.leader, first.sets, first.loss.result) == (LEADERS[1], (32, 32), "worse")
    assert [each.loss.result for each in others] == ["same", "same"]


def test_long_inputs_keep_the_same_sample_of_turns(monkeypatch):
    monkeypatch.setattr(comparison, "MAX_BYTES", 8000)
    found = of_two(traffic(1, range(200), loss=0), traffic(1, range(100), loss=0, later=MS))
    assert (found.one_turn_in, found.b_later.value) == (8, MS)
    assert found.shared_sets == found.b.sets == found.a.sets

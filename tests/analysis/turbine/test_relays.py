from dataclasses import replace
from math import comb
from random import Random

import pytest

from fecscope.core.analysis.turbine.provenance import Fit, sent_symbols, sightings
from fecscope.core.analysis.turbine.relays import ShredSample, report_relays
from fecscope.core.analysis.turbine.stake_odds import depths_of
from fecscope.core.analysis.turbine.tree import Route, ShredId, Turbine
from fecscope.core.cluster.nodes import NodeList, summed_stakes
from fecscope.core.packets import Path
from fecscope.core.simulate.network import HOST, REPAIR_PORT
from fecscope.core.simulate.routing import synthetic_cluster
from fecscope.core.track.settings import OneLeader
from fecscope.samples.recipes import routed
from tests.support import MS, make_sets, timed, track

ROUTED = routed()
NODES = ROUTED.turbine.nodes
KEYS = {name: key for key, name in NODES.names.items()}
FEED = bytes((203, 0, 113, 9))


def sets_of(deliveries):
    packets = [
        (time, Path(source, 8012, HOST, port), payload, len(payload))
        for time, payload, source, port in sorted(deliveries)
    ]
    return track(packets, verify=False)[0]


def shorter(scenario=ROUTED, duration=1600 * MS, **changes):
    return replace(scenario, scenario=replace(scenario.scenario, duration=duration, **changes))


def analyse(fec_sets, turbine=ROUTED.turbine, size=10_000, leader=ROUTED.leader, leader_of=None):
    sample = ShredSample(size, leader_of or OneLeader(leader), ROUTED.identity, turbine)
    for fec_set in fec_sets:
        sample.add(fec_set)
    return report_relays(turbine, ROUTED.identity, sample, lambda _: None)


def findings(report):
    return [(NODES.names[relay.key], relay.finding) for relay in report.relays if relay.finding]


@pytest.fixture(scope="module")
def deliveries():
    return list(shorter(rate=900).deliveries())


@pytest.fixture(scope="module")
def fec_sets(deliveries):
    return sets_of(deliveries)


def test_the_dead_and_the_slow_relay_come_first(fec_sets, deliveries):
    report = analyse(fec_sets)
    assert report.fit.share == 1
    assert findings(report) == [("node-3", "silent"), ("node-6", "slow")]
    dead, slow = report.relays[:2]
    assert (dead.key, dead.total.delivered) == (KEYS["node-3"], 0)
    assert slow.total.delays.percentile(50) > 120 * MS
    sent = sum(each.source == NODES.address_of(slow.key) for each in deliveries)
    assert slow.total.delivered == slow.total.late == sent
    assert sum(layer.owed for layer in report.layers.values()) == 64 * len(fec_sets)
    assert sum(layer.delivered for layer in report.layers.values()) == len(deliveries)
    delays = [layer.delays.percentile(50) for layer in report.layers.values()]
    assert len(delays) == 3
    assert delays == sorted(delays)


@pytest.mark.parametrize("error", ["one lamport", "one in a million"])
def test_slightly_wrong_stakes_name_nobody(fec_sets, error):
    lamports, random = dict(NODES.stakes[0].lamports), Random(1)
    if error == "one lamport":
        lamports[KEYS["node-40"]] += 1
    else:
        lamports = {k: s + random.randrange(s // 10**6) for k, s in lamports.items()}
    wrong = replace(NODES, stakes=[summed_stakes(lamports.items(), "wrong")])
    report = analyse(fec_sets, Turbine(wrong, fanout=8))
    assert report.fit.verdict == "do_not_fit"
    assert (report.relays, report.layers, report.fitting_rounds) == ([], {}, None)
    assert report.traced < report.sample.shreds
    (outlook,) = report.outlooks
    assert outlook.shred_loss == pytest.approx(report.loss)


def test_the_other_chacha_variant_is_suggested(fec_sets):
    report = analyse(fec_sets, Turbine(NODES, fanout=8, rounds=20))
    assert (report.fit.verdict, report.fitting_rounds) == ("do_not_fit", 8)


def test_a_healthy_cluster_has_no_finding():
    healthy = replace(shorter(), dead=frozenset(), slow={})
    report = analyse(sets_of(healthy.deliveries()))
    assert len(report.relays) > 40
    assert findings(report) == []


def test_a_feed_hides_no_failure_and_a_second_address_makes_none(deliveries):
    moved, lossy = (NODES.address_of(KEYS[name]) for name in ("node-1", "node-2"))
    changed = [
        each._replace(source=bytes((203, 0, 113, 1))) if each.source == moved else each
        for number, each in enumerate(deliveries)
        if each.source != lossy or number % 3 == 0
    ]
    for time, sent in shorter(rate=900).scenario.sets():
        changed += [(time + 15 * MS, shred, FEED, 20_000) for shred in sent.by_symbol().values()]
    report = analyse(sets_of(changed))
    assert findings(report) == [("node-3", "silent"), ("node-2", "lossy"), ("node-6", "slow")]
    assert report.relays[0].total.from_others == report.relays[0].total.owed


@pytest.mark.parametrize("next_leader", ["us", "unknown", "another"])
def test_a_leader_that_sends_straight_to_the_next_is_no_wrong_parent(next_leader, deliveries):
    address, scenario = NODES.address_of(ROUTED.leader), shorter(rate=900).scenario
    sent = [(time, shred) for time, each in scenario.sets() for shred in each.by_symbol().values()]
    fec_sets = sets_of([*deliveries, *((t - 50 * MS, s, address, 8002) for t, s in sent)])
    following = {"us": ROUTED.identity, "unknown": None, "another": KEYS["node-1"]}[next_leader]
    slots = {fec_set.slot for fec_set in fec_sets}
    report = analyse(fec_sets, leader_of=lambda slot: ROUTED.leader if slot in slots else following)
    if next_leader == "another":
        assert report.fit.origins["other_node"] > report.fit.origins["leader"] == 0
        return
    assert (report.fit.share, report.fit.origins["unlisted"]) == (1, 0)
    assert report.fit.origins["leader"] == sum(layer.lost for layer in report.layers.values()) > 0
    assert findings(report) == [("node-3", "silent"), ("node-6", "slow")]
    assert report.relays[0].total.from_others == 0


def test_repair_is_no_delivery():
    conditions = replace(ROUTED.scenario.conditions, loss=0.25, repair=True)
    deliveries = list(shorter(duration=400 * MS, conditions=conditions).deliveries())
    fec_sets = sets_of(deliveries)
    by_turbine = sum(each.port != REPAIR_PORT for each in deliveries)
    assert by_turbine < len(deliveries)
    assert all(fec_set.margin >= 0 for fec_set in fec_sets)
    assert sum(layer.delivered for layer in analyse(fec_sets).layers.values()) == by_turbine


def test_unknown_senders_leave_the_stakes_untested(deliveries):
    report = analyse(sets_of(each._replace(source=FEED) for each in deliveries[:300]))
    assert (report.fit.verdict, report.relays) == ("untested", [])
    assert report.fit.origins == {"unlisted": 300}


def test_a_long_input_is_sampled_evenly(fec_sets):
    report = analyse(fec_sets, size=300)
    assert report.traced == 300 < report.sample.shreds
    slots = [sighting.shred.slot for sighting, _ in report.sample.shuffled()]
    assert all(50 < slots.count(slot) < 100 for slot in {fec_set.slot for fec_set in fec_sets})


def test_loss_that_is_no_relays_is_left_out(fec_sets):
    marks = [
        {"cut_cause": "edge"},
        {"capture_suspect": True},
        {"conflicts": ("root",)},
        {"k": None},
    ]
    report = analyse([replace(fec_sets[0], **mark) for mark in marks])
    assert report.sample.left_out == {"cut": 1, "suspect": 1, "conflict": 1, "unknown": 1}
    assert report.sample.shreds == 0
    assert analyse(fec_sets, leader=ROUTED.identity).sample.left_out == {"own": len(fec_sets)}


def test_slots_of_the_old_fanout_experiments_are_left_out_of_old_captures(fec_sets):
    tried = [replace(fec_sets[0], slot=359 * 1000 + offset) for offset in (11, 12, 311)]
    assert analyse(tried, Turbine(NODES, rounds=20)).sample.left_out == {"fanout": 2}
    assert analyse(tried, Turbine(NODES)).sample.left_out == {}


def test_coding_shreds_count_from_their_own_first_index():
    _, second = make_sets((4, 19), (5, 20))
    (fec_set, *_) = [g for g in track(timed(second.shreds.coding))[0] if g.k]
    shreds = [each.shred for each in sightings(fec_set, sent_symbols(fec_set))]
    assert [shred.index for shred in shreds if shred.is_data] == list(range(4, 9))
    assert [shred.index for shred in shreds if not shred.is_data] == list(range(19, 39))


def test_right_roots_do_not_excuse_wrong_parents(fec_sets):
    seen = next(each for each in sightings(fec_sets[0], sent_symbols(fec_sets[0])) if each.copies)
    (sender,) = NODES.keys_at(seen.copies[0].source)
    fit = Fit(NODES)
    for _ in range(500):
        fit.add(seen, Route(ROUTED.leader, 1, (sender,)))
    assert fit.verdict == "fit"
    for _ in range(25):
        fit.add(seen, Route(ROUTED.leader, 9, (sender, KEYS["node-3"])))
    assert fit.share > 0.95
    assert fit.verdict == "do_not_fit"


def test_the_odds_of_each_layer_agree_with_real_trees():
    nodes, _ = synthetic_cluster(30, 1)
    turbine, node = Turbine(nodes, fanout=4), next(iter(nodes.names))
    layers = [turbine.route(ShredId(1, n, True), bytes(32), node).layer for n in range(2000)]
    seen = [layers.count(layer) / len(layers) for layer in range(4)]
    assert depths_of(turbine, node).layers == pytest.approx(seen, abs=0.03)


def test_equal_and_absent_stakes_have_exact_odds():
    keys = [bytes([n]) * 32 for n in range(10)]
    nodes = NodeList([summed_stakes([(key, 5) for key in keys[:2]], "two")], listening=set(keys))
    turbine = Turbine(nodes, fanout=3)
    assert depths_of(turbine, keys[0]).layers == (0.5, 0.5, 0)
    unstaked = depths_of(turbine, keys[9])
    assert unstaked.layers == (0, 0.25, 0.75)
    loss = 1 - 0.25 * 0.8**2 - 0.75 * 0.8**3
    failure = sum(comb(6, n) * loss**n * (1 - loss) ** (6 - n) for n in range(3, 7))
    assert float(unstaked.outlook(4, 2, 0.2).set_failure) == pytest.approx(failure)
    assert unstaked.hop_loss(loss) == pytest.approx(0.2)

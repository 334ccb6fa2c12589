from dataclasses import replace
from random import Random

import pytest

from fecscope.core.analysis.feeds.rules import parse_feed
from fecscope.core.batch import Batch
from fecscope.core.host_drops import CardDrops, HostDrops, PortDrops
from fecscope.core.incidents.incident import PLACES_OF
from fecscope.core.packets import Away, Drops, Edge, Path, Tick
from fecscope.core.simulate.faults import KINDS
from fecscope.core.simulate.network import HOST, TURBINE_PORT
from fecscope.core.simulate.scenario import FIRST_SLOT, START
from fecscope.core.track.settings import OneLeader
from fecscope.core.units import SECOND
from tests.incidents.support import alarms, found_in, mistakes, scene_of, watched, watching
from tests.support import MS, make_sets

STRANGER = Path(bytes((203, 0, 113, 7)), 9, HOST, TURBINE_PORT, "synthetic")


def at(seconds):
    return START + int(seconds * SECOND)


def with_events(scene, *timed):
    """Each event or list of packets comes when the stream reaches the second beside it."""
    waiting = sorted(timed, key=lambda each: each[0])
    rest = Batch.joined(list(scene.stream()))
    for second, item in waiting:
        place = int(rest.times.searchsorted(at(second)))
        yield rest[:place]
        yield Batch.of(item) if isinstance(item, list) else item
        rest = rest[place:]
    yield rest


def without(scene, gone):
    """The scene's packets, less those of whose second and slot `gone` is true."""
    for batch in scene.stream():
        yield Batch.of(
            packet
            for packet in batch
            if not gone((packet[0] - START) / SECOND, int.from_bytes(packet[2][65:73], "little"))
        )


@pytest.mark.parametrize(("seed", "kind"), list(enumerate(KINDS)))
def test_each_planted_fault_is_told_once_and_nothing_else(seed, kind):
    length = "1s" if KINDS[kind].at == "leader" or kind == "own_skipped" else "4s"
    slot_time = (200, 400)[seed % 2] * MS
    scene = scene_of(f"{kind}@8s+{length}", seconds=17, rate=700, seed=seed, slot_time=slot_time)
    found = found_in(scene, signed=kind == "refused", decode=False)
    assert mistakes(found, scene.planted()) == []
    assert [each.kind for each in found].count(kind) == 1 or kind == "skipped"
    assert all(each.at in PLACES_OF[each.kind] and each.advice and each.evidence for each in found)


@pytest.mark.parametrize("seed", [1, 2])
def test_untidy_traffic_is_never_above_info_even_for_a_moment(seed):
    scene = scene_of(seconds=100, rate=400, seed=seed, slot_time=seed * 200 * MS, loss=0.11)
    engine, monitor = watching(scene, live=True)
    states = [each for _ in engine.batches(scene.stream()) for each in monitor.changes()]
    assert alarms(states) == []
    assert "skipped" in {each.kind for each in states}


def test_a_loss_does_not_become_usual_by_lasting():
    scene = scene_of("loss@10s+100s:35%", seconds=110, rate=400, slot_time=100 * MS)
    (loss,) = (each for each in found_in(scene) if each.rank)
    assert (loss.kind, loss.at, loss.end) == ("loss", "path", None)
    assert loss.evidence[0].usual < 0.15 < 0.3 < loss.evidence[0].value


@pytest.mark.parametrize("fault", ["loss", "slow", "repair_only", "no_coding"])
def test_an_input_that_is_bad_from_its_start_is_judged_by_absolute_levels(fault):
    size = ":300ms" if fault == "slow" else ""
    (found,) = found_in(scene_of(f"{fault}@0s+8s{size}", seconds=7))
    assert (found.kind, found.at, found.end) == (fault, "path", None)
    assert "usually" not in found.summary


def test_loss_is_critical_once_sets_fall_short():
    found = [found_in(scene_of(f"loss@6s+4s:{size}", seconds=11)) for size in ("30%", "60%")]
    assert [alarms(each) for each in found] == [
        [("loss", "path", "warning")],
        [("loss", "path", "critical")],
    ]


def test_a_set_lost_in_every_slot_never_becomes_usual():
    scene = scene_of(seconds=7, rate=4000, slot_time=200 * MS, loss=0.02)
    second_set = (32).to_bytes(4, "little")
    batches = (Batch.of(p for p in batch if p[2][79:83] != second_set) for batch in scene.stream())
    assert alarms(watched(batches).incidents()) == [("loss", "path", "critical")]


def test_a_fault_that_turns_into_another_is_two_incidents():
    scene = scene_of("loss@6s+5s", "repair_only@11s+6s", seconds=18, rate=600)
    assert mistakes(found_in(scene), scene.planted()) == []


def test_one_leader_for_all_slots_cannot_be_told_from_the_path():
    scene = scene_of("loss@6s+5s", seconds=12)
    found = watched(scene.stream(), leader_of=OneLeader(bytes(32))).incidents()
    assert alarms(found) == [("loss", "unknown", "warning")]


def test_a_proven_conflict_is_critical_and_names_its_leader():
    scene = scene_of("equivocation@2s+1s", seconds=5, rate=300)
    (found,) = found_in(scene, signed=True, decode=False)
    assert (found.severity, found.leader) == ("critical", scene.planted()[0].leader)
    assert alarms(found_in(scene)) == []


def test_a_turn_that_never_came_is_the_hosts_own_or_a_leaders_loss_or_unknown():
    scene, turn = scene_of(seconds=8), range(FIRST_SLOT + 8, FIRST_SLOT + 12)
    packets = list(without(scene, lambda _, slot: slot in turn))

    def told(**known):
        return [(e.kind, e.at, e.severity) for e in watched(packets, **known).incidents()]

    assert told(leader_of=scene.leader_of, identity=scene.leader_of(turn[0])) == []
    assert told(leader_of=scene.leader_of, identity=scene.identity) == [
        ("leader_loss", "leader", "warning")
    ]
    assert told() == [("silence", "unknown", "info")]


def test_a_slot_that_the_captures_start_cut_is_no_silence():
    packets = without(
        scene_of(seconds=4), lambda second, slot: second < 0.3 or slot == FIRST_SLOT + 1
    )
    assert watched(packets).incidents() == []


def test_a_silence_is_unknown_until_a_block_follows_and_junk_does_not_end_it():
    scene = scene_of("silence@5s+30s", seconds=14)
    shreds = [make_sets(slot=FIRST_SLOT + 14 + n)[0].shreds.data[:3] for n in range(8)]
    junk = [
        (6 + n, [(at(6 + n), STRANGER, shred, len(shred)) for shred in some])
        for n, some in enumerate(shreds)
    ]
    (silence,) = watched(with_events(scene, *junk), scene).incidents()
    assert (silence.at, silence.severity, silence.end) == ("unknown", "critical", None)
    assert abs(silence.start - at(5)) < SECOND


def test_a_live_capture_that_never_hears_a_shred_says_so():
    ticks = [Tick(at(n / 2)) for n in range(1, 25)]
    assert watched([Edge(START), *ticks[:10]], live=True).incidents() == []
    monitor = watched([Edge(START), *ticks], live=True)
    assert str(monitor.verdict()).startswith("CRITICAL  No shreds in the 12 s since")


@pytest.mark.parametrize("slot", [FIRST_SLOT + 14, FIRST_SLOT + 40, 2**63, 7])
def test_a_forged_set_is_told_as_what_it_is_and_moves_nothing(slot):
    scene = scene_of(seconds=8, rate=600)
    plan = make_sets(slot=slot)[0].plan
    shreds = replace(plan, header=replace(plan.header, fec_set_index=640)).shred().shreds.coding
    count = 16 if 7 < slot < 2**63 else 32  # a whole set, where the slot gives it away
    forged = [(at(5), STRANGER, shred, len(shred)) for shred in shreds[:count]]
    found = watched(with_events(scene, (5, forged))).incidents()
    assert [(each.kind, each.severity) for each in found] == [("refused", "info")]


@pytest.mark.parametrize(("port", "told"), [(TURBINE_PORT, ["203.0.113.7"]), (53, [])])
def test_junk_is_a_flood_only_at_a_port_that_shreds_come_to(port, told):
    random, way = Random(1), STRANGER._replace(port=port)
    bursts = [
        (4 + n / 4, [(at(4 + n / 4), way, random.randbytes(60), 60) for _ in range(200)])
        for n in range(8)
    ]
    found = watched(with_events(scene_of(seconds=7), *bursts)).incidents()
    assert [each.sender for each in found] == told


def test_a_feed_that_is_down_has_the_users_name_and_its_loss_is_no_second_incident():
    scene = scene_of("feed_down@8s+8s", seconds=15, rate=600, loss=0.16)
    (found,) = found_in(scene, feeds=[parse_feed("paid=port:20000")])
    assert (found.kind, found.feed, found.end) == ("feed_down", "paid", None)


def each_second(first, last, make):
    return [(n + 1, make(at(n), at(n + 1))) for n in range(first, last)]


@pytest.mark.parametrize(
    ("dropped", "told"), [(0, []), (2, []), (20, ["warning"]), (800, ["critical"]), (None, [])]
)
def test_the_socket_of_a_shred_port(dropped, told):
    ports = (PortDrops(TURBINE_PORT, 900, dropped),)
    samples = each_second(1, 4, lambda *times: HostDrops(*times, ports=ports, rmem_max=212_992))
    found = watched(with_events(scene_of(seconds=5, rate=400), *samples)).incidents()
    assert alarms(found) == [("socket_drops", "host", each) for each in told]
    assert all("net.core.rmem_max=134217728" in each.advice for each in found)


@pytest.mark.parametrize(
    ("fault", "sample", "kind"),
    [
        ("unread", lambda *t: HostDrops(*t, ports=(PortDrops(8002, 900, 900),)), "socket_drops"),
        ("loss", lambda *t: HostDrops(*t, cards=(CardDrops("eth0", 650, 350, 0),)), "card_drops"),
        ("loss", lambda *t: Drops(300, *t), "capture"),
        ("silence", lambda *t: Away("tun0", at(6), t[1], t[1] == at(11)), "capture"),
    ],
)
def test_a_cause_that_is_seen_takes_the_place_of_its_symptom(fault, sample, kind):
    scene = scene_of(f"{fault}@6s+5s", seconds=15)
    found = watched(with_events(scene, *each_second(6, 11, sample)), scene).incidents()
    assert [each.kind for each in found if each.rank] == [kind]


def test_a_few_drops_of_our_own_excuse_no_large_loss():
    scene = scene_of("loss@6s+5s", seconds=12)
    events = each_second(6, 11, lambda *times: Drops(3, *times))
    found = watched(with_events(scene, *events), scene).incidents()
    assert {each.kind for each in found if each.rank} == {"capture", "loss"}


def test_drops_that_are_told_only_at_the_end_take_the_blame_then():
    scene = scene_of("loss@6s+4s", seconds=12)
    found = watched([*scene.stream(), Drops(1000)], scene).incidents()
    assert alarms(found) == [("capture", "capture", "warning")]


def test_a_poor_leader_after_usual_ones_does_not_prolong_a_loss():
    (loss,) = [
        each for each in found_in(scene_of("loss@10s+5s", seconds=35, rate=800)) if each.rank
    ]
    assert at(15) <= loss.end < at(16.5)


def test_a_stopped_feeds_evidence_is_of_all_the_time_that_it_was_down():
    scene = scene_of("feed_down@10s+6s")
    (down,) = [each for each in found_in(scene) if each.kind == "feed_down"]
    came = sum(((b.times >= down.start) & (b.times < down.end)).sum() for b in scene.stream())
    assert down.evidence[1].value == pytest.approx(
        came * SECOND / (down.end - down.start), rel=0.01
    )

"""A scene holds what it says that it planted, as its packets show, and nothing of it elsewhere."""

import struct
from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache
from itertools import pairwise
from statistics import median
from typing import NamedTuple

import pytest

from fecscope.core.engine.engine import Engine
from fecscope.core.errors import InputError
from fecscope.core.export.record import record_of
from fecscope.core.simulate.faults import Fault, parse_fault
from fecscope.core.simulate.network import REPAIR_PORT, TURBINE_PORT
from fecscope.core.simulate.scenario import FEED_PORT, START, SecondFeed
from fecscope.core.simulate.scene import SENDERS, Scene
from fecscope.core.track.settings import Settings
from fecscope.core.units import SECOND
from fecscope.core.wire.keys import to_base58
from tests.support import MS, fecscope, json_lines, refusal


class Seen(NamedTuple):
    time: int
    source: bytes
    port: int
    is_data: bool
    slot: int
    index: int
    version: int
    fec_set_index: int
    parent_offset: int
    flags: int
    signature: bytes


def scene_with(*faults, **fields):
    fields = {"duration": 12 * SECOND, "rate": 800} | fields
    return Scene(faults=tuple(map(parse_fault, faults)), **fields)


@cache
def packets_of(scene, signed=False):
    return [
        Seen(
            time,
            path.source,
            path.port,
            shred[64] >= 0x80,
            *struct.unpack_from("<QIHIHB", shred, 65),
            shred[:64],
        )
        for batch in scene.stream(signed=signed)
        for time, path, shred, _ in batch
    ]


def sets_in(packets):
    sets = defaultdict(dict)
    for packet in packets:
        sets[packet.signature].setdefault((packet.is_data, packet.index), packet)
    return [list(symbols.values()) for symbols in sets.values()]


def inside_and_outside(fault):
    """The packets of the sets that began well within the planted span, and well away from it."""
    scene = scene_with(fault)
    (planted,) = scene.planted()
    began, inside, outside = {}, [], []
    for packet in packets_of(scene):
        time = began.setdefault(packet.signature, packet.time)
        if planted.start + 400 * MS < time < planted.end - 400 * MS:
            inside.append(packet)
        elif not planted.start - 400 * MS < time < planted.end + 400 * MS:
            outside += [packet] * (time < START + scene.duration - SECOND)
    return inside, outside


def lost(packets, is_data=(True, False)):
    came = {(p.signature, p.is_data, p.index) for p in packets if p.port == TURBINE_PORT}
    sent = len(sets_in(packets)) * 32 * len(is_data)
    return 1 - sum(symbol[1] in is_data for symbol in came) / sent


def wait(packets):
    return median(symbols[31].time - symbols[0].time for symbols in sets_in(packets)) / MS


def repairs_a_set(packets):
    return sum(packet.port == REPAIR_PORT for packet in packets) / len(sets_in(packets))


def early_ends_a_set(packets):
    ends = [s for each in sets_in(packets) for s in each if s.is_data and s.flags & 0x40]
    return sum(symbol.index % 32 != 31 for symbol in ends) / len(sets_in(packets))


def second_versions_a_slot(packets):
    places = {(packet.slot, packet.fec_set_index) for packet in packets}
    return (len(sets_in(packets)) - len(places)) / len({slot for slot, _ in places})


@pytest.mark.parametrize(
    ("fault", "figure", "planted", "usual_below"),
    [
        ("loss@4s+4s:25%", lost, 0.25, 0.15),
        ("leader_loss@4s+3s:45%", lost, 0.45, 0.15),
        ("repair_only@4s+4s", lost, 0.99, 0.15),
        ("repair_only@4s+4s", repairs_a_set, 32, 1),
        ("unread@4s+4s", repairs_a_set, 32, 1),
        ("no_coding@4s+4s", lambda packets: lost(packets, [False]), 1, 0.15),
        ("slow@4s+4s:100ms", wait, 110, 30),
        ("refused@4s+3s", early_ends_a_set, 0.92, 0.001),
        ("equivocation@4s+3s", second_versions_a_slot, 0.95, 0.001),
    ],
)
def test_a_fault_has_its_size_while_it_lasts_and_only_then(fault, figure, planted, usual_below):
    inside, outside = inside_and_outside(fault)
    assert figure(inside) == pytest.approx(planted, rel=0.15)
    assert figure(outside) < usual_below


@pytest.mark.parametrize(
    ("kind", "slots_missed", "built_across", "versions"),
    [
        ("silence", True, False, 1),
        ("skipped", True, True, 1),
        ("own_skipped", True, True, 1),
        ("late_leader", False, False, 1),
        ("restart", False, False, 2),
    ],
)
def test_what_follows_a_pause_tells_its_kind(kind, slots_missed, built_across, versions):
    scene = scene_with(f"{kind}@4.8s+3.2s")
    (planted,) = scene.planted()
    assert (planted.start - START, planted.end - START) == (4800 * MS, 8000 * MS)
    data = [packet for packet in packets_of(scene) if packet.is_data]
    before = max(packet.slot for packet in data if packet.time < planted.start + 500 * MS)
    after = next(p for p in data if p.time > planted.start + 500 * MS and p.slot > before)
    assert planted.end <= after.time < planted.end + 300 * MS
    assert (after.slot > before + 1, after.parent_offset > 1) == (slots_missed, built_across)
    assert len({packet.version for packet in data}) == versions
    leader = scene.leader_of(before + 1)
    assert (leader == scene.identity) == (kind == "own_skipped")
    assert planted.leader == (to_base58(leader) if planted.at == "leader" else None)


def test_a_sender_floods_or_lags():
    packets = packets_of(scene_with("flood@2s+2s:3000", "lagging_sender@6s+4s:2s"))
    flood, late = ([p for p in packets if p.source == SENDERS[kind]] for kind in SENDERS)
    assert len(flood) == pytest.approx(6000, rel=0.15)
    assert START + 2 * SECOND <= flood[0].time < flood[-1].time < START + 4 * SECOND
    first = {(p.signature, p.is_data, p.index): p.time for p in reversed(packets)}
    assert median(p.time - first[p.signature, p.is_data, p.index] for p in late) == 2 * SECOND


def test_a_feed_has_its_lead_and_stops():
    scene = scene_with("feed_down@4s+4s", feeds=(SecondFeed(7 * MS, 0.5),), duplicates=0)
    by_port = defaultdict(dict)
    for packet in packets_of(scene):
        by_port[packet.port][packet.signature, packet.is_data, packet.index] = packet.time
    feed, turbine = by_port[FEED_PORT], by_port[TURBINE_PORT]
    assert {turbine[key] - time for key, time in feed.items() if key in turbine} == {7 * MS}
    assert {(time - START) // (4 * SECOND) for time in feed.values()} == {0, 2}


def test_backfill_is_old_repair_and_a_clock_steps_back_once():
    packets = packets_of(scene_with("backfill@2s+3s:1000", "capture@9s+2s"))
    old = [packet for packet in packets if packet.slot < packets[0].slot]
    assert {(p.port, (packets[0].slot - p.slot + 50) // 100) for p in old} == {(REPAIR_PORT, 10)}
    steps = [b.time - a.time for a, b in pairwise(packets) if b.time < a.time]
    assert steps == [pytest.approx(-2 * SECOND, rel=0.1)]


def test_healthy_traffic_is_untidy_and_has_its_rate():
    scene = scene_with(duration=240 * SECOND, rate=400, slot_time=300 * MS)
    packets, turns = packets_of(scene), defaultdict(list)
    assert len(packets) / 240 == pytest.approx(400, rel=0.15)
    for packet in packets:
        turns[packet.slot // 4].append(packet)
    losses = sorted(map(lost, turns.values()))
    assert losses[10] < 0.04 < 0.12 < losses[-10] < 0.2
    assert {2, 5} <= {packet.parent_offset for packet in packets if packet.is_data}
    assert 0.1 < repairs_a_set(packets) < 1
    own = {slot for slot, leader in scene.schedule() if leader == scene.identity}
    assert own & {packet.slot - 1 for packet in packets if packet.parent_offset == 1}
    assert not own & {packet.slot for packet in packets}


def test_hosts_see_the_same_sets_and_only_their_own_faults():
    here = Scene(duration=6 * SECOND, rate=400, faults=(Fault("loss", 0, 6 * SECOND, host=0),))
    ours, theirs = packets_of(here), packets_of(replace(here, host=1))
    assert len({p.signature for p in ours} ^ {p.signature for p in theirs}) <= 1
    assert lost(ours) > 0.3 > 0.15 > lost(theirs)


def test_signed_shreds_arrive_as_the_headers_do_and_verify():
    scene = scene_with("equivocation@1.6s+1s", "refused@3.2s+1s", duration=5 * SECOND, rate=400)
    assert [p[:-1] for p in packets_of(scene, True)] == [p[:-1] for p in packets_of(scene)]
    engine = Engine(Settings(leader_of=scene.leader_of), ())
    records = [record_of(fec_set) for fec_set in engine.run(scene.stream(signed=True))]
    assert {record["signature_status"] for record in records} == {"ok"}
    conflicts = Counter((*record["conflicts"], record["conflict_proof"]) for record in records)
    assert conflicts["root", "proven"] + conflicts["root", "chain", "proven"] == 8


@pytest.mark.parametrize("typed", ["no_coding@90s+0.5min:50%", " No-Coding @ 90 s + 30s : 0.5 "])
def test_a_fault_as_people_type_it(typed):
    assert parse_fault(typed) == Fault("no_coding", 90 * SECOND, 30 * SECOND, 0.5)


@pytest.mark.parametrize(
    ("faults", "cause"),
    [
        (["loss"], "is not KIND@START+LENGTH"),
        (["los@1s+1s"], "choose from loss, leader_loss"),
        (["socket_drops@1s+1s"], "not in packets"),
        (["loss@1+1s"], "needs a unit"),
        (["loss@1s+0"], "has no length"),
        (["loss@1s+1s:35"], "not a share"),
        (["silence@1s+1s:5"], "no size"),
        (["flood@1s+1s:1e9"], "not a whole number from 1 to 100,000"),
        (["loss@20s+1s"], "after the end"),
        (["lagging_sender@0s+1s"], "ends before"),
        (["skipped@2s+3s", "leader_loss@3s+1s"], "has a fault already"),
    ],
)
def test_a_fault_that_cannot_be_planted_is_refused(faults, cause):
    with pytest.raises(InputError, match=cause.replace("+", r"\+")):
        scene_with(*faults)


def test_the_command_writes_a_capture_with_its_schedule_and_identity(tmp_path):
    made = "--fault own_skipped@3s+2s --rate 300 --headers-only --write-schedule s.txt -o a.pcap.gz"
    told = fecscope("simulate", *made.split(), cwd=tmp_path).stderr.splitlines()
    assert told[0].startswith("own_skipped from 3.2 to 4.8 s: ")
    assert told[-1].startswith("to read them: fecscope incidents a.pcap.gz --schedule s.txt")
    read = fecscope("slots", *told[-1].split()[5:], "--format", "jsonl", cwd=tmp_path)
    scene = scene_with("own_skipped@3s+2s", duration=15 * SECOND, rate=300)
    leaders = {packet.slot: to_base58(scene.leader_of(packet.slot)) for packet in packets_of(scene)}
    assert {slot["slot"]: slot["leader"] for slot in json_lines(read.stdout)} == leaders
    assert "--burst cannot apply" in refusal("simulate", "--untidy", "--burst", 4, "-o", "-")

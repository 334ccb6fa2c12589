"""The SQL of docs/fleet.md, on the records of three simulated hosts with planted losses."""

from dataclasses import replace
from random import Random

import duckdb
import pytest

from fecscope.core.analysis.distribution import percentile
from fecscope.core.export.record_stream import RecordStream
from fecscope.core.simulate.leader import signer_for
from fecscope.core.simulate.network import Conditions, Network
from fecscope.core.simulate.scenario import START
from fecscope.core.wire.keys import to_base58
from tests.monitor.support import code_blocks
from tests.support import MS, WAY, json_lines, make_leader, track

SLOTS = range(1000, 1020)
SIGNERS = [signer_for(number) for number in range(4)]
CALM = Conditions(loss=0.05, duplicates=0)
# Sets by slot and index, with the symbols that survive. The third leader sent these badly.
AT_THE_LEADER = {(1009, 8): "", (1010, 16): "d0-2 c0-1"}
# A short set, a gap, a slot's end and a whole slot: the last two leave no row at the host.
AT_AMS = {(1002, 8): "d0 c0-3", (1003, 8): "", (1005, 16): ""} | {(1006, i): "" for i in (0, 8, 16)}


def signer_of(slot):
    return SIGNERS[slot // 4 % 4]


def leader_of(slot):
    return signer_of(slot).key


def write_host(folder, name, sets, planted=(), conditions=CALM, identity=None):
    network, packets, planted = Network(Random(name)), [], AT_THE_LEADER | dict(planted)
    for sent in sets:
        slot, index = sent.plan.header.slot, sent.plan.header.fec_set_index
        start = START + (slot - SLOTS[0]) * 400 * MS + index * 10 * MS
        symbols = planted.get((slot, index))
        slow = replace(conditions, delay=conditions.delay * (4 if slot // 4 % 4 == 3 else 1))
        if symbols is None and leader_of(slot) != identity:
            packets += network.carry(sent, start, slow)
        elif symbols:
            packets += network.carry_exactly(sent, start, symbols)
    timed = [(each.time, WAY, each.payload, len(each.payload)) for each in sorted(packets)]
    fec_sets, _ = track(timed, leader_of=leader_of, identity=identity, decode=False)
    stream = RecordStream(str(folder / "fleet" / f"{name}.jsonl"), name, identity, may_drop=False)
    stream.add(fec_sets)
    stream.close()


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosts")
    (folder / "fleet").mkdir()
    sets = []
    for slot in SLOTS:
        root = sets[-1].shreds.root if sets else bytes(32)
        sets += make_leader(signer=signer_of(slot)).slot(slot, [(8, 8)] * 3, chained_root=root)
    write_host(folder, "ams", sets, AT_AMS)
    # One is restarted, and misses a slot meanwhile. One leads slots 1004 to 1007 itself.
    far = replace(CALM, delay=40 * MS)
    write_host(folder, "fra", sets[:42], conditions=far)
    write_host(folder, "fra", sets[45:], conditions=far)
    write_host(folder, "nyc", sets, identity=leader_of(1004))
    with (folder / "fleet" / "nyc.jsonl").open("a") as killed:
        killed.write('{"host":"nyc","ident')

    views, *queries = code_blocks("fleet.md", "sql")
    with duckdb.connect() as database:
        database.execute(views.replace("'fleet/", f"'{folder}/fleet/"))
        return folder, [database.execute(query).fetchall() for query in queries]


def test_the_loss_at_the_leader_is_lost_everywhere(fleet):
    everywhere = fleet[1][0]
    assert everywhere == [(*key, to_base58(leader_of(1009)), 3) for key in AT_THE_LEADER]


def test_the_loss_at_one_host_is_its_own(fleet):
    only_here = fleet[1][1]
    assert [row[:3] for row in only_here] == [("ams", *key) for key in AT_AMS]


def test_the_far_host_and_the_slow_leader_wait_longest(fleet):
    folder, (_, _, by_host, by_leader) = fleet
    records = json_lines((folder / "fleet" / "fra.jsonl").read_text())
    counted = [record for record in records if not record["cut"]]
    waits = sorted(filter(None, (record["recoverable_after_ns"] for record in counted)))
    p50, p99 = (percentile(waits, percent) / MS for percent in (50, 99))
    assert by_host[0] == ("fra", len(counted), 2, pytest.approx(p50), pytest.approx(p99))
    assert by_leader[0][0] == to_base58(SIGNERS[3].key)
    assert {row[0]: row[2] for row in by_leader}[to_base58(leader_of(1009))] == 6

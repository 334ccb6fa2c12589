"""The SQL of docs/fleet, in DuckDB and in ClickHouse, on the records of three simulated hosts."""

import gzip
import json
import re
import subprocess
from dataclasses import replace
from math import ceil
from random import Random

import duckdb
import pytest
from chdb.session import Session

from fecscope.core.analysis.distribution import percentile
from fecscope.core.export.record_stream import RecordStream
from fecscope.core.incidents.incident import Incident
from fecscope.core.simulate.faults import Fault, parse_fault
from fecscope.core.simulate.leader import signer_for
from fecscope.core.simulate.network import Conditions, Network
from fecscope.core.simulate.output import write_capture
from fecscope.core.simulate.scenario import START
from fecscope.core.simulate.scene import Scene
from fecscope.core.units import SECOND
from fecscope.core.wire.keys import to_base58
from tests.support import (
    MS,
    ROOT,
    WAY,
    code_blocks,
    fecscope,
    json_lines,
    make_leader,
    refusal,
    track,
)

SLOTS = range(1000, 1020)
SIGNERS = [signer_for(number) for number in range(4)]
CALM = Conditions(loss=0.05, duplicates=0)
# Sets by slot and index, with the symbols that survive. The third leader sent these badly.
AT_THE_LEADER = {(1009, 8): "", (1010, 16): "d0-2 c0-1"}
# A short set, a gap, a slot's end and a whole slot: the last two leave no row at the host.
AT_AMS = {(1002, 8): "d0 c0-3", (1003, 8): "", (1005, 16): ""} | {(1006, i): "" for i in (0, 8, 16)}

QUESTIONS = ("lost_everywhere", "lost_at_one_host", "waits", "seen_by_others")


def signer_of(slot):
    return SIGNERS[slot // 4 % 4]


def leader_of(slot):
    return signer_of(slot).key


def write_host(folder, name, sets, planted=(), conditions=CALM, identity=None, run=1):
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
    stream = RecordStream(
        str(folder / name / "sets.jsonl"), name, identity, may_drop=False, started=run
    )
    stream.add(fec_sets)
    stream.close()


def write_incidents(folder, name, *incidents):
    stream = RecordStream(
        str(folder / name / "incidents.jsonl"), name, None, may_drop=False, started=1
    )
    stream.add_incidents(incidents)
    stream.close()


def incident(number, kind, start, end, severity="warning", **fields):
    """Times are seconds into the capture."""
    start, end = (None if time is None else START + int(time * 1000) * MS for time in (start, end))
    words = {"at": "path", "summary": f"It's {kind}.", "advice": "Look."} | fields
    return Incident(id=number, kind=kind, severity=severity, start=start, end=end, **words)


def statements(name):
    code = re.sub("--.*", "", (ROOT / "docs" / "fleet" / name).read_text())
    return list(filter(str.strip, code.split(";")))


def in_duckdb(folder):
    with duckdb.connect() as database:
        for statement in statements("duckdb.sql") + statements("questions.sql"):
            database.execute(statement.replace("'fleet/", f"'{folder}/"))
        return {view: database.execute(f"select * from {view}").fetchall() for view in QUESTIONS}


def load(session, folder):
    """Runs the manual's commands, with a client that hands its query and its input to `session`."""
    (script,) = (code for code in code_blocks("fleet.md", "sh") if "zgrep" in code)
    client = r"""clickhouse-client() { printf '%s\n' "${@: -1}"; cat; printf '\0'; }"""
    command = f"{client}\n{script.replace('/var/log/fecscope', str(folder))}"
    sent = subprocess.run(["bash", "-ec", command], capture_output=True, text=True, check=True)
    for insert in filter(None, sent.stdout.split("\0")):
        session.query(insert)


def rows_of(session, query):
    reply = session.query(query, "JSONCompact")
    return [tuple(row) for row in json.loads(reply.bytes())["data"]]


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    folder, sets = tmp_path_factory.mktemp("fleet"), []
    for name in ("ams", "fra", "nyc"):
        (folder / name).mkdir()
    for slot in SLOTS:
        root = sets[-1].shreds.root if sets else bytes(32)
        sets += make_leader(signer=signer_of(slot)).slot(slot, [(8, 8)] * 3, chained_root=root)
    write_host(folder, "ams", sets, AT_AMS)
    rotated = folder / "ams" / "sets.jsonl"
    rotated.with_suffix(".jsonl.2.gz").write_bytes(gzip.compress(rotated.read_bytes()))
    rotated.write_text("")
    # One is restarted, and misses a slot meanwhile. One leads slots 1004 to 1007 itself.
    far = replace(CALM, delay=40 * MS)
    write_host(folder, "fra", sets[:42], conditions=far)
    with (folder / "fra" / "sets.jsonl").open("a") as killed:
        killed.write('{"host":"fra","ident')
    write_host(folder, "fra", sets[45:], conditions=far, run=2)
    write_host(folder, "nyc", sets, identity=leader_of(1004))

    badly = {"at": "leader", "leader": to_base58(leader_of(1009))}
    write_incidents(
        folder,
        "ams",
        incident(1, "silence", 0.5, None, "critical", at="unknown"),
        incident(1, "loss", 0.5, 1),
        incident(2, "leader_loss", 3.2, 4.8, **badly),
        incident(3, "slow", 1, None),
        incident(4, "flood", 2, 3, at="sender", sender="203.0.113.1"),
        incident(5, "unread", 60, 61, "critical", at="host"),
    )
    write_incidents(
        folder,
        "fra",
        incident(1, "leader_loss", 3.3, 4.8, **badly),
        incident(2, "skipped", 1.6, 3.2, "info", at="leader"),
        incident(3, "flood", 2, 3, at="sender", sender="203.0.113.2"),
    )
    write_incidents(
        folder,
        "nyc",
        incident(1, "own_skipped", 1.6, 3.2, "critical", at="host"),
        incident(2, "leader_loss", 3.4, 4.8, **badly),
        incident(3, "loss", 5, 6),
        incident(4, "slow", 5.2, 6),
    )
    return folder, in_duckdb(folder)


def test_the_loss_at_the_leader_is_lost_everywhere(fleet):
    everywhere = fleet[1]["lost_everywhere"]
    assert everywhere == [(*key, to_base58(leader_of(1009)), 3) for key in AT_THE_LEADER]


def test_the_loss_at_one_host_is_its_own(fleet):
    only_here = fleet[1]["lost_at_one_host"]
    assert [row[:3] for row in only_here] == [("ams", *key) for key in AT_AMS]


def test_the_far_host_and_the_slow_leader_wait_longest(fleet):
    folder, answers = fleet
    lines = (folder / "fra" / "sets.jsonl").read_text().replace('{"host":"fra","ident\n', "")
    counted = [record for record in json_lines(lines) if not record["cut"]]
    waits = sorted(filter(None, (record["recoverable_after_ns"] for record in counted)))
    p50, p99 = (ceil(percentile(waits, percent) / 1e5) / 10 for percent in (50, 99))
    assert answers["waits"][0] == ("host", "fra", len(counted), 2, p50, p99)
    by_leader = [row[1:] for row in answers["waits"] if row[0] == "leader"]
    assert by_leader[0][0] == to_base58(SIGNERS[3].key)
    assert {row[0]: row[2] for row in by_leader}[to_base58(leader_of(1009))] == 6


def test_did_the_others_see_it_too(fleet):
    assert [(row[1], row[2], *row[5:8]) for row in fleet[1]["seen_by_others"]] == [
        ("ams", "loss", "only here", 0, 2),
        ("ams", "slow", "at some", 1, 2),
        ("nyc", "own_skipped", "at some", 1, 2),
        ("ams", "flood", "only here", 0, 2),
        ("fra", "flood", "only here", 0, 2),
        ("ams", "leader_loss", "everywhere", 2, 2),
        ("fra", "leader_loss", "everywhere", 2, 2),
        ("nyc", "leader_loss", "everywhere", 2, 2),
        ("nyc", "loss", "only here", 0, 2),
        ("nyc", "slow", "at some", 1, 2),
        ("ams", "unread", "nobody else was watching", 0, 0),
    ]


def test_clickhouse_gives_the_same_answers_though_a_host_is_loaded_twice(fleet):
    folder, answers = fleet
    with Session() as session:
        for statement in statements("clickhouse.sql") + statements("questions.sql"):
            session.query(statement)
        for name in ("ams", "fra", "nyc", "ams"):
            load(session, folder / name)
        assert {view: rows_of(session, f"select * from {view}") for view in QUESTIONS} == answers

        (narrowed,) = (code for code in code_blocks("fleet.md", "sql") if "filters" in code)
        narrowed = re.sub(r"between \d+ and \d+", "between 1004 and 1008", narrowed)
        assert rows_of(session, narrowed) == answers["lost_at_one_host"][2:]


def test_what_three_hosts_serve_tells_their_own_trouble_from_the_leaders(tmp_path):
    faults = (Fault("loss", 8 * SECOND, 4 * SECOND, host=1), parse_fault("leader_loss@18s+1s:45%"))
    for number, name in enumerate(("ams", "fra", "nyc")):
        scene = Scene(duration=26 * SECOND, rate=600, faults=faults, host=number)
        with (tmp_path / "a.pcap").open("wb") as file:
            write_capture(scene.deliveries(signed=False), file, "a.pcap", headers_only=True)
        files = f"--records {name}-sets.jsonl --incident-records {name}-incidents.jsonl"
        fecscope(*f"serve a.pcap --metrics off --host {name} {files}".split(), cwd=tmp_path)
    assert sorted((row[1], row[2], row[5]) for row in in_duckdb(tmp_path)["seen_by_others"]) == [
        ("ams", "leader_loss", "everywhere"),
        ("fra", "leader_loss", "everywhere"),
        ("fra", "loss", "only here"),
        ("nyc", "leader_loss", "everywhere"),
    ]
    same = ("--records", "a", "--incident-records", "./a")
    assert "the same file" in refusal("serve", "a.pcap", *same, cwd=tmp_path)

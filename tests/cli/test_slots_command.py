"""`fecscope slots` and signatures, on real data, the known cases and the samples."""

import json
from functools import partial

import pytest

from fecscope import samples
from fecscope.core.cluster.epochs import Epochs
from fecscope.core.cluster.schedule import read_schedule
from fecscope.core.export.slots import slot_record
from fecscope.core.source import Source
from fecscope.core.sources.files.forms import FileOptions
from fecscope.core.sources.files.reading import read_files
from fecscope.core.track.settings import OneLeader, Settings
from fecscope.core.wire.keys import parse_key
from fecscope.samples.leaders import rotating_leader
from fecscope.tui.cli.commands.slots import SlotRun
from fecscope.tui.cli.running import CommandRun
from tests.cluster.node import MINIMAL, Node
from tests.cluster.server import TOKEN, Raw, serving
from tests.support import SIGNER, fecscope, json_lines, refusal, report

TESTNET = "firedancer/chained_resigned-FT9Q*.ar"
LEADERS = {
    TESTNET: "FT9QgTVo375TgDAQusTgpsfXqTosCJLfrBpoVdcbnhtS",
    "firedancer/demo-shreds.pcap": "4rBaC4tZ4bd7fDGQpWpesBSmgqYmMzkASuZsZkbHCrBK",
    "firedancer/demo-shreds-unchained.pcap": "4rBaC4tZ4bd7fDGQpWpesBSmgqYmMzkASuZsZkbHCrBK",
    "firedancer/chained-5XDm*.ar": "5XDmMEZpXM2GBXNjhgRCti4qLGeFQvx4RnzWeRgfupYk",
    "firedancer/resigned-AmKF*.ar": "AmKFVSAQ7DyhiW94pWfDexYDCSn8GB6SG2zbQqLhuufU",
    "firedancer/localnet-slot50-shreds.ar": "DoFQjPF48J4HpKiTMw4L5tyYBxvAmXJw9sj1DTJXQkQJ",
    "doublezero/shred_sample.bin": "GREEDkgav1ox1jYyd9Anv6exLqKV2vYnxMw5prGwmNKc",
    "sig/testnet-417955322.json.gz": "4Nh8T1d4YBZHEuQNRmFbLXPT5HbWicqPxGeKZ5SdAr4i",
}


def source_on(folder, pattern, **settings):
    (path,) = folder.glob(pattern)
    opener = partial(read_files, [str(path)], FileOptions())
    return Source(pattern, opener, Settings(keep_data=True, **settings))


def slots_of(source):
    return [
        slot_record(slot) for batch in SlotRun(CommandRun(source), None).batches() for slot in batch
    ]


def statuses(source):
    return {
        fec_set.signature_status
        for fec_set in CommandRun(source).fec_sets()
        if fec_set.status != "absent"
    }


@pytest.mark.parametrize("name", LEADERS)
def test_real_signatures_verify_under_their_leader_and_no_other(outside, name):
    ours = source_on(outside / "data", name, leader_of=OneLeader(parse_key(LEADERS[name])))
    assert statuses(ours) == {"ok"}
    other = source_on(outside / "data", name, leader_of=OneLeader(SIGNER.key))
    assert statuses(other) == {"failed"}
    assert slots_of(other) == []


def test_a_real_map_of_slots_is_a_schedule(outside):
    schedule = read_schedule([str(outside / "data/doublezero/shred_leaders.json")])
    assert statuses(source_on(outside, "cases/real-mainnet.pcap", leader_of=schedule)) == {"ok"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        (TESTNET, {"entries": 37, "transactions": 44, "votes": 44, "complete": False}),
        ("firedancer/demo-shreds.pcap", {"entries": 64, "transactions": 1280, "complete": True}),
        ("firedancer/demo-shreds-unchained.pcap", {"entries": 64, "transactions": 1280}),
        ("sig/testnet-417955322.json.gz", {"entries": 103, "transactions": 417, "ticks": 64}),
        ("sig/slot-410010000.bin", {"entries": 65, "transactions": 74}),
        ("radiance/mainnet-*.tar.gz", {"last_index": 1426, "complete": True, "ticks": 64}),
    ],
)
def test_real_entry_counts(outside, name, expected):
    (slot,) = slots_of(source_on(outside / "data", name))
    assert slot | expected | {"undecoded": [], "conflicts": []} == slot


def test_header_rows_say_why_their_entries_are_not_counted(tmp_path):
    rows = tmp_path / "headers.csv"
    fecscope("decode", "--sample", "worked-example", "-o", rows)
    assert (
        "not counted: its payloads are not at hand" in fecscope("slots", rows, "--entries").stdout
    )


def test_the_testnet_slots_end_is_found_only_by_recovery(outside):
    assert slots_of(source_on(outside / "data", TESTNET))[0]["last_index"] == 479
    assert slots_of(source_on(outside / "data", TESTNET, decode=False))[0]["state"] == "end_unknown"


def test_the_forks_case(outside):
    cases = outside / "cases"
    run = fecscope("slots", cases / "forks.pcap", "--root", 450798274, "--format", "jsonl")
    expected = json_lines((cases / "forks.slots.jsonl").read_text())
    for slot, wanted in zip(json_lines(run.stdout), expected, strict=True):
        assert slot | wanted == slot


def test_the_conflict_case_is_proven_only_with_its_leaders_key(outside):
    leader = OneLeader(parse_key("GkV5DR2MZ6QDUR2HGfvGKqMgyvRpa72yW9ZH2RooQ14G"))
    for leader_of, proof in ((leader, "proven"), (None, "suspected")):
        slot = slots_of(source_on(outside, "cases/conflict.pcap", leader_of=leader_of))[0]
        assert (slot["conflicts"], slot["conflict_proof"]) == (["root"], proof)


def test_forged_sets_count_toward_no_slot_or_fork():
    def run(leader_of):
        settings = Settings(leader_of=leader_of, keep_data=True)
        return slots_of(Source("", partial(samples.read_sample, "forger"), settings))

    fooled, checked = run(None), run(rotating_leader)
    assert (len(fooled), fooled[4]["conflict_proof"]) == (13, "suspected")
    facts = [(s["complete"], s["sets"], s["conflicts"], s["signature_status"]) for s in checked]
    assert facts == [(True, 6, [], "ok")] * 12
    assert checked[4]["first_arrival_ns"] > fooled[4]["first_arrival_ns"]


def test_the_text_draws_the_graph_and_the_conflicts_and_saves_evidence(tmp_path):
    options = ("--graph", "--ascii", "--root", "400,000,005", "--evidence", tmp_path)
    text = fecscope("slots", "--sample", "equivocation", *options).stdout
    assert "*  400000005  root " in text
    kinds = sorted(path.name.split("-")[3] for path in tmp_path.iterdir())
    assert kinds == ["chain"] * 2 + ["last_index"] * 2 + ["root"] * 2
    assert text.count("- proven ") == len(kinds)


def test_leaders_and_the_root_come_from_a_node_without_the_full_api(outside):
    key = parse_key("5ep4nfnez9frQbrAhnjif2s7ppxX8FEgcBBkGiuusnrD")
    with serving(**Node(Epochs(8192), 450798274, lambda _: key).methods(MINIMAL)) as server:
        run = fecscope("slots", outside / "cases/forks.pcap", "--rpc", server.url, "--format=jsonl")
    slots = json_lines(run.stdout)
    assert [slot["fork"] for slot in slots] == ["rooted", "pruned", "rooted", "live", "live"]
    assert {slot["signature_status"] for slot in slots} == {"ok"}
    assert run.stderr == ""


def test_a_failing_server_costs_only_the_checks_and_shows_no_token():
    with serving(getSlot=Raw(401)) as server:
        run = fecscope("report", "--sample=worked-example", "--rpc", server.url, "--format=jsonl")
    assert {record["signature_status"] for record in json_lines(run.stdout)} == {"unchecked"}
    assert "HTTP 401" in run.stderr
    assert TOKEN not in run.stdout + run.stderr


def test_a_schedule_for_another_cluster_is_suspected(tmp_path):
    slot = report("--sample", "worked-example")[0]["slot"]
    schedule = tmp_path / "leaders.json"
    schedule.write_text(json.dumps({slot: LEADERS[TESTNET]}))
    text = fecscope("report", "--sample", "worked-example", "--schedule", schedule).stdout
    assert "for another cluster or epoch" in " ".join(text.split())
    both = ("--schedule", schedule, "--leader", LEADERS[TESTNET])
    assert "give it or --schedule" in refusal("slots", "--sample", "fork", *both)

"""`deadline`, `feeds` and `loss`, as a user runs them."""

import json
from collections import defaultdict

import pytest
from click.testing import CliRunner

from fecscope.core.errors import InputError
from fecscope.core.simulate.network import Conditions
from fecscope.core.simulate.output import write_capture
from fecscope.core.simulate.scenario import Scenario, SecondFeed
from fecscope.tui.cli import printing
from fecscope.tui.cli.main import cli
from tests.support import MS, fecscope, json_lines, refusal

FEEDS = ("--feed", "turbine=port:8002", "--feed", "paid=port:20000")


def run(*arguments):
    result = CliRunner().invoke(cli, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def records(*arguments, output_format="json"):
    return json_lines(run(*arguments, "--format", output_format).stdout)


def saved(path, deliveries):
    with path.open("wb") as file:
        write_capture(deliveries, file, path.name)
    return path


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    """Small sets over two feeds, so lossy that some are rescued and some never recover."""
    lossy = Conditions(loss=0.5, damage=0.02)
    scenario = Scenario(duration=3000 * MS, rate=250, shapes=((8, 8),), fill=0, conditions=lossy)
    path = tmp_path_factory.mktemp("analyses") / "two.pcap"
    return saved(path, SecondFeed(3 * MS, 0.35).beside(scenario))


def test_the_known_case_gives_its_deadline(outside):
    expected = json.loads((outside / "cases/two-feeds.deadline.json").read_text())
    arguments = ("deadline", outside / "cases/two-feeds.pcap", "--wait", "20ms", "--format", "json")
    assert expected.items() <= json.loads(fecscope(*arguments).stdout).items()


def test_the_known_case_gives_its_feeds(outside):
    expected = json_lines((outside / "cases/two-feeds.feeds.jsonl").read_text())
    found = records("feeds", outside / "cases/two-feeds.pcap", *FEEDS, output_format="jsonl")
    for line, record in zip(expected, found, strict=True):
        assert line.items() <= record.items()


@pytest.fixture(scope="module")
def exported(capture):
    """Each set's record and its valid packets, from the two exports alone."""
    packets = defaultdict(list)
    for row in records("report", capture, "--arrivals", output_format="jsonl"):
        if row["outcome"] != "rejected":
            packets[row["slot"], row["fec_set_index"], row["merkle_root"]].append(row)
    return [
        (fec_set, packets[fec_set["slot"], fec_set["fec_set_index"], fec_set["merkle_root"]])
        for fec_set in records("report", capture, output_format="jsonl")
        if not fec_set["stray"]
    ]


def kth_symbol(fec_set, packets):
    firsts = {}
    for row in sorted(packets, key=lambda row: row["timestamp_ns"]):
        firsts.setdefault((row["type"], row["position"]), row["timestamp_ns"])
    k = fec_set["k"]
    return sorted(firsts.values())[k - 1] if k and len(firsts) >= k else None


def nearest_rank(values, percent):
    return next(v for n, v in enumerate(sorted(values), 1) if 100 * n >= percent * len(values))


def test_deadline_equals_a_naive_count_of_the_arrivals(capture, exported):
    whole = [(fec_set, packets) for fec_set, packets in exported if not fec_set["cut"]]
    sets = sum((fec_set["gap_shreds"] or 8) // 8 for fec_set, _ in whole)
    waits = [
        instant - min(row["timestamp_ns"] for row in packets)
        for fec_set, packets in whole
        if (instant := kth_symbol(fec_set, packets))
    ]
    asked = [5 * MS, nearest_rank(waits, 50), 1000 * MS]
    (found,) = records("deadline", capture, *(f"--wait={wait}ns" for wait in asked))
    assert 30 < len(waits) < sets
    assert (found["groups"], found["never_recoverable"]) == (sets, sets - len(waits))
    for percent, name in ((50, "p50_ns"), (90, "p90_ns"), (99, "p99_ns"), (100, "max_ns")):
        assert found[name] == nearest_rank(waits, percent)
    assert found["waits"] == [
        {"wait_ns": limit, "coverage": sum(wait <= limit for wait in waits) / sets}
        for limit in asked
    ]


@pytest.mark.parametrize(("line", "port"), [(0, 8002), (1, 20_000)])
def test_feeds_equals_a_naive_count_of_the_arrivals(capture, exported, line, port):
    symbols = alone = rescued = 0
    savings = []
    for fec_set, packets in exported:
        own = [row for row in packets if row["port"] == port]
        others = [row for row in packets if row["port"] != port]
        together, without = kth_symbol(fec_set, packets), kth_symbol(fec_set, others)
        symbols += len({(row["type"], row["position"]) for row in own})
        alone += bool(kth_symbol(fec_set, own))
        rescued += bool(together and not without)
        savings += [without - together] if without else []
    found = records("feeds", capture, *FEEDS, output_format="jsonl")[line]
    assert min(alone, rescued, len(savings)) > 0
    assert (found["symbols"], found["sets_recoverable_alone"]) == (symbols, alone)
    assert (found["sets_rescued"], found["saved_samples"]) == (rescued, len(savings))
    for percent in (50, 90, 99):
        assert found[f"saved_p{percent}_ns"] == nearest_rank(savings, percent)


@pytest.mark.parametrize("width", [40, 80, 120])
@pytest.mark.parametrize(
    ("arguments", "phrases"),
    [
        (["deadline"], ["p99", "never", "no wait reaches", "What a wait buys", "longest silence"]),
        (["deadline", "--until", "slot", "--no-repair"], ["a complete slot"]),
        (["feeds", *FEEDS], ["rescued", "paid", "203.0.113.10"]),
        (["loss", "--target", "1e-6"], ["Turbine alone", "8:8", "Lost by position", "What if"]),
    ],
)
def test_text_fits_the_terminal_in_ascii(capture, monkeypatch, width, arguments, phrases):
    monkeypatch.setattr(printing, "text_width", lambda: width)
    text = run(*arguments, capture, "--ascii", "--no-verify").stdout
    assert text.isascii()
    assert max(map(len, text.splitlines())) <= width
    assert [phrase for phrase in phrases if phrase not in text] == []


@pytest.mark.parametrize("command", ["deadline", "feeds", "loss"])
def test_a_capture_with_no_packets_invents_nothing(tmp_path, command):
    empty = saved(tmp_path / "empty.pcap", [])
    assert " no " in run(command, empty).stdout
    (record,) = records(command, empty)
    assert (record.get("p50_ns"), record.get("loss"), record.get("feeds", [])) == (None, None, [])


def test_what_was_read_before_damage_is_still_analysed(capture, tmp_path):
    whole = capture.read_bytes()
    damaged = tmp_path / "damaged.pcap"
    damaged.write_bytes(whole + b"\xff" * 64)
    result = fecscope("loss", damaged, "--format", "json", status=2)
    assert json.loads(result.stdout)["sets"] == records("loss", capture)[0]["sets"] > 0


def test_comparing_files_warns_of_clocks_and_a_feed_that_fits_nothing(capture, tmp_path):
    copy = tmp_path / "copy.pcap"
    copy.write_bytes(capture.read_bytes())
    rules = ("a=file:two.pcap", f"b=file:{copy}", "c=port:9")
    result = run("feeds", capture, copy, *(f"--feed={rule}" for rule in rules), "--format=jsonl")
    a, b, c = json_lines(result.stdout)
    assert (a["symbols"], b["sets_rescued"], c["packets"]) == (b["symbols"], 0, 0)
    assert "clocks must agree" in result.stderr
    assert "no shred fits the feed 'c'" in result.stderr


def test_senders_are_named_from_a_node_list(capture, tmp_path):
    key = "4oAZgiGp3keMJaQE5i5XULKEsVNW4Wd6sufiQqt1T4Qs"
    nodes = tmp_path / "nodes.csv"
    nodes.write_text(f"pubkey,stake,ip\n{key},5,203.0.113.10\n")
    paid = records("feeds", capture, *FEEDS, "--nodes", nodes, output_format="jsonl")[1]
    names = {sender["address"]: sender["name"] for sender in paid["senders"]}
    assert names["203.0.113.11"] is None
    assert names["203.0.113.10"].startswith(key[:4])


def test_what_if_needs_no_capture():
    flags = ("--hop-loss", "15%", "--depth", 2, "--block-shreds", 6400, "--variable-shapes")
    (record,) = records("loss", *flags, "--shape", "16:4", "--shape", "16:16", "--target", "1e-3")
    poor, better = record["what_if"]["shapes"]
    assert record["what_if"]["shred_loss"] == 0.2775
    assert poor["set_failure"] == pytest.approx(0.689414, abs=1e-6)
    assert poor["block_success_log10"] == pytest.approx(-203.1, abs=0.1)
    assert better["block_success"] == pytest.approx(0.42583, abs=1e-4)
    assert 16 < better["m_for_set_target"] < better["m_for_block_target"]
    variable = record["what_if"]["variable_shapes"]
    assert (len(variable), variable[-1]["against_fixed_log10"]) == (32, 0)
    assert "against 32:32" in run("loss", *flags).stdout


def test_what_if_takes_the_measured_loss_and_shape(capture):
    (record,) = records("loss", capture, "--block-shreds", 64)
    (answer,) = record["what_if"]["shapes"]
    assert (answer["k"], answer["m"], answer["sets_per_block"]) == (8, 8, 8)
    assert record["what_if"]["shred_loss"] == record["loss"] > 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--shape", "32:32"], "give a loss rate"),
        (["--depth", "2", "x.pcap"], "--depth needs --hop-loss"),
        ([], "name a capture"),
    ],
)
def test_a_question_that_cannot_be_answered_is_refused(arguments, cause):
    with pytest.raises(InputError, match=cause):
        run("loss", *arguments)


@pytest.mark.parametrize(
    "flags", ["--hop-loss=15", "--hop-loss=nan", "--target=1e-999", "--shape=0:4", "--shape=32"]
)
def test_a_bad_figure_is_named(flags):
    result = CliRunner().invoke(cli, ["loss", flags])
    assert result.exit_code == 2
    assert repr(flags.partition("=")[2]) in result.stderr


def test_a_bad_feed_is_refused_in_one_line():
    assert "not a port" in refusal("feeds", "x.pcap", "--feed", "a=port:x")


def test_the_sample_has_a_feed_that_is_3_ms_ahead_and_half_complete():
    _, paid = records("feeds", "--sample", "two-feeds", "--no-verify", output_format="jsonl")
    assert paid["lead_p50_ns"] == 3 * MS
    assert paid["symbols"] / (64 * paid["sets"]) == pytest.approx(0.5, abs=0.02)

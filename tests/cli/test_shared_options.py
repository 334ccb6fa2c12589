"""`-o`, `--format`, `--slot`, `--limit` and warnings behave alike in every command."""

import json
import shlex

import pytest
from click.testing import CliRunner

from fecscope.core.errors import InputError
from fecscope.core.simulate.scenario import FIRST_SLOT
from fecscope.tui.cli.main import cli
from tests.support import json_lines, refusal

ANALYSES = ("slots", "deadline", "feeds", "loss", "relays")
READERS = ("report", *ANALYSES)


def run(line):
    result = CliRunner().invoke(cli, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A folder with eight slots of 8:8 sets, and the options that `relays` needs for them."""
    folder = tmp_path_factory.mktemp("shared options")
    traffic = "--cluster 12 --duration 3200ms --rate 150 --shape 8:8 --fill 0 --loss 1%"
    said = run(f"simulate -o '{folder}/a.pcap' {traffic} --write-nodes '{folder}/nodes.csv'").stderr
    (folder / "cut.pcap").write_bytes((folder / "a.pcap").read_bytes()[:-9])
    return folder, "--nodes" + said.partition("--nodes")[2]


@pytest.fixture
def ask(made, monkeypatch):
    folder, cluster = made
    monkeypatch.chdir(folder)
    return lambda name, words: run(f"{name} {words} {cluster if name == 'relays' else ''}")


@pytest.mark.parametrize("name", READERS)
def test_a_warning_is_given_once_where_it_will_be_read(ask, name, tmp_path):
    def places(words):
        result = ask(name, f"cut.pcap {words}")
        return [text.count("mid-packet") for text in (result.stdout, result.stderr)]

    assert places("") == [1, 0]
    assert places("--format jsonl") == [0, 1]
    assert places(f"-o {tmp_path}/a.txt") == [0, 1]
    assert (tmp_path / "a.txt").read_text() == ask(name, "cut.pcap").stdout


@pytest.mark.parametrize("name", ANALYSES)
def test_json_is_one_object_with_what_json_lines_has(ask, name, tmp_path):
    assert ask(name, f"a.pcap -o {tmp_path}/a.json").stdout == ""
    whole = json.loads((tmp_path / "a.json").read_text())
    lines = json_lines(ask(name, "a.pcap --format jsonl").stdout)
    assert lines == (whole[name] if name in ("slots", "feeds") else [whole])


@pytest.mark.parametrize(
    ("name", "words", "cause"),
    [
        ("deadline", "-o a.csv", "writes text, json or jsonl, not csv"),
        ("report", "-o a.csv.gz", "nothing is compressed"),
        ("slots", "-o a.pcap", "would replace the input"),
        ("feeds", "--nodes nodes.csv -o nodes.csv", "would replace the input"),
        ("loss", "-o absent/a.json", "cannot write absent/a.json"),
        ("report", "-o ''", "an empty name"),
        ("report", "--payloads", "is for an export"),
        ("report", "--format csv --limit 3", "--limit is for text"),
        ("slots", "--format csv --limit 3", "--limit is for text"),
        ("relays", "--format json --limit 3", "--limit is for text"),
    ],
)
def test_an_option_that_cannot_be_obeyed_is_refused(ask, name, words, cause):
    with pytest.raises(InputError, match=cause):
        ask(name, f"a.pcap {words}")


def test_all_lifts_the_limit_unless_one_is_typed(ask):
    sets = len(json_lines(ask("report", "a.pcap --format jsonl").stdout))
    assert ask("report", "a.pcap --all").stdout.count("─ slot ") == sets > 20
    assert ask("report", "a.pcap --all --limit 3").stdout.count("─ slot ") == 3
    (feed,) = json_lines(ask("feeds", "a.pcap --all --format jsonl").stdout)
    assert len(feed["senders"]) == feed["sender_count"]
    (feed,) = json_lines(ask("feeds", "a.pcap --limit 2 --format jsonl").stdout)
    assert len(feed["senders"]) == 2 < feed["sender_count"]


def test_a_limit_on_slots_leaves_their_totals_whole(ask):
    first, *others = (
        each["slot"] for each in json_lines(ask("slots", "a.pcap --format jsonl").stdout)
    )
    text = ask("slots", "a.pcap --limit 1").stdout
    assert str(first) in text and f"{others[0]} " not in text
    assert f"{len(others)} more slots not listed" in text and f" {len(others) + 1} slots" in text


def test_a_live_trial_refuses_at_once_a_baseline_that_no_port_can_be():
    assert "name the feeds with --feed" in refusal("feeds", "-i", "lo", "--baseline", "turbine")


def test_slot_keeps_those_slots_and_changes_nothing_of_them(ask):
    slots = range(FIRST_SLOT + 2, FIRST_SLOT + 5)
    choice = f"--slot {slots[0]:,}-{slots[-1]}"
    for name, words in (("slots", f"--root {FIRST_SLOT + 7}"), ("report", "--decode-time 1us")):
        whole = json_lines(ask(name, f"a.pcap {words} --format jsonl").stdout)
        chosen = json_lines(ask(name, f"a.pcap {words} {choice} --format jsonl").stdout)
        assert chosen == [record for record in whole if record["slot"] in slots] != []
    sets = {"deadline": "groups", "feeds": "sets", "loss": "sets", "relays": "sets"}
    for name, field in sets.items():
        assert json.loads(ask(name, f"a.pcap {choice} --format jsonl").stdout)[field] == len(chosen)
    assert f"{len(chosen)} sets in 3 slots" in ask("report", f"a.pcap {choice}").stdout


@pytest.mark.parametrize("name", READERS)
def test_a_slot_that_the_input_lacks_is_said_to_be_so(ask, name):
    said = f"nothing came of slot 5: the input has slots {FIRST_SLOT}-{FIRST_SLOT + 7}"
    assert said in ask(name, "a.pcap --slot 5").stdout


@pytest.mark.parametrize(
    ("text", "cause"), [("9-", "neither a slot"), ("120-7", "backwards"), ("x", "not a slot")]
)
def test_a_bad_range_of_slots_is_named(text, cause):
    assert cause in CliRunner().invoke(cli, ["report", "a.pcap", "--slot", text]).stderr


def test_a_description_invents_no_slot(tmp_path):
    (tmp_path / "set.txt").write_text("32:32 data=29 coding=7")
    result = run(f"slots {tmp_path}/set.txt --format jsonl")
    assert result.stdout == ""
    assert "has no slot" in result.stderr


def test_shape_gives_k_to_sets_without_coding_and_stays_a_what_if_in_loss(ask, tmp_path):
    rows = "".join(f"5,{index},0,data\n" for index in range(8))
    (tmp_path / "rows.csv").write_text(f"slot,index,fec_set_index,type\n{rows}")
    (record,) = json_lines(ask("report", f"{tmp_path}/rows.csv --shape 8:8 --format jsonl").stdout)
    assert (record["k"], record["k_source"], record["status"]) == (8, "given", "complete")
    assert "4:4" in ask("loss", "--hop-loss 5% --shape 4:4 --shape 8:8").stdout

"""The trial, `compare` and their pages, as a user runs them."""

import json
import re
from html.parser import HTMLParser

import jsonschema
import pytest
from click.testing import CliRunner

from fecscope.core.errors import InputError
from fecscope.core.export.schema import json_schema
from fecscope.core.simulate.output import write_capture
from fecscope.core.simulate.scenario import SecondFeed
from fecscope.core.simulate.scene import Scene
from fecscope.tui.cli.main import cli
from tests.support import MS, json_lines

HOSTILE = "_<script>$\\x$&'日本"
FEEDS = ("--feed=turbine=port:8002", f"--feed={HOSTILE}=port:20000", "--baseline=turbine")


def run(*words):
    result = CliRunner().invoke(cli, list(map(str, words)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


@pytest.fixture(scope="module")
def captures(tmp_path_factory):
    """Signed traffic with a feed that is whole and 3 ms ahead, and the same 2 ms later."""
    folder = tmp_path_factory.mktemp("judging")
    scene = Scene(duration=10_000 * MS, rate=200, feeds=(SecondFeed(3 * MS, 1),))
    deliveries = list(scene.deliveries())
    for name, shift in (("a.pcap", 0), ("<b>.pcap", 2 * MS)):
        with open(folder / name, "wb") as file:
            write_capture((d._replace(time=d.time + shift) for d in deliveries), file, name)
    return folder / "a.pcap", folder / "<b>.pcap"


def test_the_known_trial(outside):
    ports = {"turbine": 8002, "paid": 20000, "proxy": 20002, "slow": 7733}
    feeds = [f"--feed={name}=port:{port}" for name, port in ports.items()]
    capture = outside / "cases/trial.pcap.gz"
    whole = json.loads(run("feeds", capture, *feeds, "--baseline=turbine", "--format=json").stdout)
    expected = json_lines((outside / "cases/trial.feeds.jsonl").read_text())
    baseline, *others = whole["feeds"]
    assert [{name: line[name] for name in expected[0]} for line in others] == expected
    assert "sets_gained" not in baseline
    assert [line["copies"] for line in others] == [["proxy"], ["paid"], []]
    assert whole["best"][2]["feeds"] == ["turbine", "paid", "slow"]


def test_the_gain_by_transaction_is_what_transactions_gives_with_and_without_the_feed(
    captures, tmp_path
):
    def earliest(capture):
        lines = json_lines(run("transactions", capture, "--format=jsonl").stdout)
        return {line["signature"]: line["earliest_ns"] for line in lines if not line["vote"]}

    scene = Scene(duration=2000 * MS, rate=400, feeds=(SecondFeed(3 * MS, 0.5),))
    for name, kept in (("both.pcap", (None,)), ("alone.pcap", (20_000,))):
        with open(tmp_path / name, "wb") as file:
            write_capture((d for d in scene.deliveries() if d.port not in kept), file, name)
    rules = ("--feed=paid=port:20000", "--baseline=other", "--format=jsonl")
    paid, _ = json_lines(run("feeds", tmp_path / "both.pcap", *rules).stdout)
    alone, both = earliest(tmp_path / "alone.pcap"), earliest(tmp_path / "both.pcap")
    gains = sorted(time - both[signature] for signature, time in alone.items())
    assert (paid["transaction_samples"], paid["transactions_gained"]) == (
        len(alone), len(both) - len(alone),
    )  # fmt: skip
    assert paid["transaction_gain_p50_ns"] == gains[(len(gains) - 1) // 2] > 0


def test_a_history_gives_the_trial_of_its_capture_but_for_transactions(captures, tmp_path):
    run("serve", captures[0], "--metrics=off", "--history", tmp_path / "kept")
    direct, kept = (
        json_lines(run("feeds", each, *FEEDS, "--by=leader", "--format=jsonl").stdout)
        for each in (captures[0], tmp_path / "kept")
    )
    for line in (*direct, *kept):
        jsonschema.validate(line, json_schema("feeds"))
    assert direct[1]["transaction_samples"] > 0
    assert direct[1]["gain_p50_interval_ns"][0] >= 3 * MS
    without = [{k: None if "transaction" in k else v for k, v in line.items()} for line in direct]
    assert kept == without


def test_a_baseline_that_was_not_found_loses_no_result(captures, tmp_path):
    with pytest.raises(InputError, match=r"choose from 192\.0\.2\.1:20000"):
        run("feeds", captures[0], "--no-verify", "--baseline=9", "-o", tmp_path / "feeds.txt")
    assert "The best feeds to keep" in (tmp_path / "feeds.txt").read_text()


def test_two_hosts_have_the_figures_of_deadline_and_the_offset_between_them(captures):
    result = run("compare", *captures, "--no-verify", "--format=json")
    found = json.loads(result.stdout)
    jsonschema.validate(found, json_schema("compare"))
    deadline = json.loads(run("deadline", captures[0], "--no-verify", "--format=json").stdout)
    for name in ("groups", "never_recoverable", "p50_ns", "p99_ns"):
        assert found["a"][name] == found["b"][name] == deadline[name]
    assert found["shared_sets"] == deadline["groups"] - deadline["never_recoverable"]
    assert found["b_later_p50_ns"] == 2 * MS
    assert "clocks must agree" in result.stderr


def test_a_split_has_the_figures_of_deadline_over_each_range(captures):
    common = (captures[0], "--no-verify", "--format=json")
    found = json.loads(run("compare", *common, "--split=4s").stdout)
    for side, flag in (("a", "--to"), ("b", "--from")):
        deadline = json.loads(run("deadline", *common, flag, "4s").stdout)
        assert [found[side][n] for n in ("groups", "p50_ns")] == [
            deadline["groups"],
            deadline["p50_ns"],
        ]
    assert (found["shared_sets"], found["b_later_p50_ns"]) == (0, None)


def test_an_outage_on_one_side_is_named_in_the_first_sentence(tmp_path):
    capture = tmp_path / "outage.pcap"
    traffic = ("--duration=30s", "--rate=200", "--headers-only", "--fault=silence@20s+6s")
    run("simulate", "-o", capture, *traffic)
    lead = run("compare", capture, "--split=15s").stdout.partition("\n\n")[0]
    assert " ".join(lead.split()).endswith("; only after had a critical incident.")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("a.pcap", "name two inputs"),
        ("- -", "only one of the two"),
        ("--split 1s", "name the capture"),
        ("--sample worked-example --split 1h", "is outside the input, which has 2026"),
        ("a.pcap b.pcap -o a.csv", "not csv"),
    ],
)
def test_a_comparison_that_cannot_be_made_is_refused(words, cause):
    with pytest.raises(InputError, match=cause):
        run("compare", *words.split())


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if re.search("href|src", name)]

    def handle_data(self, text):
        self.texts.append(text)


def test_a_page_stands_alone_and_its_foreign_text_stays_text(captures, tmp_path):
    run("feeds", captures[0], "--no-verify", *FEEDS, "-o", tmp_path / "trial.html")
    run("compare", *captures, "--no-verify", "-o", tmp_path / "compare.html")
    trial, compared = Page(tmp_path / "trial.html"), Page(tmp_path / "compare.html")
    for page in (trial, compared):
        assert {"script", "link", "img", "b"}.isdisjoint(page.tags)
        assert all(link.startswith("#") for link in page.links)
        assert page.tags.count("svg") >= 3
        assert "table" in page.tags
        assert "Method" in page.texts
    assert f"with {HOSTILE}" in trial.texts  # a plot's legend
    assert any(text.startswith(f"{HOSTILE} makes the median set") for text in trial.texts)
    assert any("<b>.pcap" in text for text in compared.texts)

import os

import pytest

from fecscope.core import VERSION
from fecscope.core.incidents.incident import Incident
from fecscope.core.incidents.verdict import Vitals, verdict_of
from fecscope.core.simulate.output import write_capture
from fecscope.core.simulate.scenario import FIRST_SLOT
from fecscope.tui.render.incidents import BRIEF_LINES, brief
from tests.incidents.support import scene_of
from tests.support import fecscope, json_lines, refusal

LOSS = "WARNING  Lost 3"


def written(scene, path):
    with path.open("wb") as file:
        write_capture(scene.deliveries(signed=False), file, path.name, headers_only=True)
    return path


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    path = tmp_path_factory.mktemp("incidents") / "loss.pcap"
    scene = scene_of("late_leader@2s+1s", "loss@7s+4s:32%", seconds=14, rate=500)
    return written(scene, path)


def records(*arguments, **options):
    output = fecscope("incidents", *arguments, "--format", "jsonl", **options).stdout
    return json_lines(output)


def test_the_text_leads_with_the_verdict_and_gives_evidence_and_advice(capture):
    text = fecscope("incidents", capture).stdout
    assert text.startswith(LOSS)
    assert text.index("late_leader") < text.index("loss · host or network") < text.index("mtr")
    assert "1 more incident, none worse" in fecscope("incidents", capture, "--limit", 1).stdout


@pytest.mark.parametrize("command", ["report", "slots", "loss", "check"])
def test_no_two_commands_disagree(capture, command):
    summary = records(capture, "--severity", "warning")[0]["summary"]
    text = fecscope(command, capture, status=command == "check").stdout
    assert summary in " ".join(text.split())
    assert command != "report" or text.startswith(LOSS)


def test_every_command_that_judges_takes_the_names_of_feeds(tmp_path):
    path = written(scene_of("feed_down@8s+4s", seconds=14, rate=500), tmp_path / "down.pcap")
    for command in ("incidents", "report", "slots", "loss", "check", "compare --split 7s"):
        text = fecscope(*command.split(), path, "--feed", "paid=port:20000").stdout
        assert "Feed paid stopped" in " ".join(text.split()), command


@pytest.mark.parametrize(
    ("command", "name"), [("report", "a.csv"), ("slots", "a.parquet"), ("incidents", "a.jsonl")]
)
def test_our_own_results_are_named_as_such_when_given_as_input(capture, tmp_path, command, name):
    fecscope(command, capture, "-o", tmp_path / name)
    assert refusal("report", tmp_path / name).rstrip().endswith("'fecscope decode' wrote")


def test_a_pipe_and_a_history_give_the_records_of_the_file(capture, tmp_path):
    found = records(capture)
    assert [each["kind"] for each in found] == ["late_leader", "loss"]
    assert found[1]["evidence"]["loss_share"]["usual"] < 0.2
    assert records("-", input=capture.read_bytes()) == found
    log = fecscope("serve", capture, "--metrics", "off", "--history", tmp_path / "kept").stderr
    kept = [each | {"packets_file": None} for each in records(tmp_path / "kept")]
    assert kept == found
    assert [line.split(": ")[1] for line in log.splitlines() if "loss at path" in line] in (
        ["incident 2 began", "incident 2 ended"],
        ["incident 2 became", "incident 2 ended"],
        ["incident 2 occurred"],
    )


def test_slots_choose_the_incidents_that_touch_them(capture):
    assert [each["kind"] for each in records(capture, "--slot", FIRST_SLOT + 20)] == ["loss"]
    text = fecscope("report", capture, "--slot", FIRST_SLOT + 9).stdout
    assert text.startswith("OK  No incident touches these slots.")


def test_updates_need_a_stream_of_records(capture):
    assert "--format jsonl" in refusal("incidents", capture, "--updates")
    assert records(capture, "--updates")[-1] == records(capture)[-1]


def test_a_limit_that_the_user_sets_judges_its_kind_alone(capture):
    assert "Lost" in fecscope("check", capture, "--max-wait", "off", status=1).stdout
    for arguments in (("--max-failed", "1%,5%"), ("--max-failed", "off"), ("--incidents", "off")):
        line = fecscope("check", capture, "--max-wait", "off", *arguments).stdout
        assert "Lost" not in line
        assert "All is well" not in line
    fecscope(
        "check", capture, "--max-wait", "off", env=os.environ | {"FECSCOPE_MAX_FAILED": "1%,5%"}
    )


def test_the_brief_has_the_verdict_the_time_the_figures_the_incidents_and_the_version(capture):
    text = fecscope("report", capture, "--brief").stdout
    assert text.startswith(LOSS)
    assert all(part in text for part in (" UTC to ", "(usually ", "info late_leader", VERSION))
    assert "text to paste" in refusal("report", capture, "--brief", "--format", "csv")


def test_a_brief_stays_within_20_plain_lines_and_keeps_the_worst():
    told = {"kind": "feed_down", "at": "feed", "feed": "é\x1b[2J", "advice": "long " * 99}
    incidents = [
        Incident(severity="critical" if n == 70 else "info", start=n, summary="long " * 99, **told)
        for n in range(99)
    ]
    text = brief("a\nb" * 99, verdict_of(incidents, Vitals()), Vitals(), incidents, 0, 99)
    assert len(text.splitlines()) == BRIEF_LINES
    assert text.isascii()
    assert "\x1b" not in text
    assert "critical feed_down" in text


def test_a_schedule_of_other_slots_is_told_of(capture, tmp_path):
    for slot, is_told in ((5, True), (FIRST_SLOT + 1, False)):
        (schedule := tmp_path / "leaders.txt").write_text(f"{slot} {'1' * 32}\n")
        said = fecscope("report", capture, "--format=csv", "--schedule", schedule).stderr
        assert ("the schedule has none of these slots" in said) == is_told


def test_a_range_within_an_outage_is_critical_and_one_that_cuts_a_slot_says_so(tmp_path):
    path = written(scene_of("silence@6s+6s", seconds=16, rate=1500), tmp_path / "outage.pcap")
    line = fecscope("check", path, "--from=00:00:08", "--to=00:00:10", status=2).stdout
    assert line.startswith("FECSCOPE CRITICAL - No shreds for 6 s")
    slots = fecscope("slots", path, "--from=00:00:02.2", "--to=00:00:04").stdout
    assert "1 cut" in slots
    assert "incomplete" not in slots

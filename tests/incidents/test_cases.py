"""The outside scenes, whose faults were planted by another simulator."""

import json
import re

import pytest

from fecscope.core.units import SECOND
from tests.support import fecscope, json_lines, outside_files

PRESENT_TENSE = r"^\w+ing |\b(is \w+ing|has|brings|delivers|drops|reach|shreds come|go)\b"


@pytest.mark.parametrize("capture", outside_files("cases/faults/*.pcap.gz"))
def test_each_planted_fault_is_told_once_and_nothing_else(capture):
    name = capture.name.removesuffix(".pcap.gz")
    scenes = map(json.loads, capture.with_name("planted.jsonl").read_text().splitlines())
    scene = next(each for each in scenes if each["name"] == name)
    known = "--schedule", capture.with_name(f"{name}.schedule.txt"), "--identity", scene["identity"]
    found = json_lines(fecscope("incidents", capture, *known, "--format", "jsonl").stdout)
    assert len(found) == len(scene["planted"])
    for told, truth in zip(found, scene["planted"], strict=True):
        named = truth.keys() - {"start_ns", "end_ns"}
        assert {key: told[key] for key in named} == {key: truth[key] for key in named}
        assert abs(told["start_ns"] - truth["start_ns"]) < SECOND
        assert told["end_ns"] is None or not re.search(PRESENT_TENSE, told["summary"])


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("misleading/clock-step.pcap.gz", 0, "stepped back"),
        ("misleading/appended.pcap.gz", 0, "All is well"),
        ("misleading/far-junk.pcap.gz", 0, "forged them: 1 set"),
        ("misleading/hidden-outage.pcap.gz", 2, "No shreds for 14 s"),
        ("misleading/hidden-outage-tiny-set.pcap.gz", 2, "No shreds for 14 s"),
        ("misleading/data-only.pcap.gz", 0, "All is well"),
        ("misleading/shred_data.csv", 0, "All is well"),
        ("faults/lagging-sender.pcap.gz", 0, "203.0.113.66"),
        ("faults/backfill.pcap.gz", 0, "catching up"),
    ],
)
def test_check_is_not_misled(outside, name, status, words):
    assert words in fecscope("check", outside / "cases" / name, status=status).stdout

"""The screen's figures are those of the commands."""

import json
import re
from functools import partial

import pytest

from fecscope.core.analysis.feeds.rules import parse_feed
from fecscope.core.simulate.output import write_capture
from fecscope.core.simulate.scenario import SecondFeed
from fecscope.core.source import Source
from fecscope.core.sources.files.forms import FileOptions
from fecscope.core.sources.files.reading import read_files
from fecscope.core.track.settings import Settings
from fecscope.core.units import format_duration, format_share
from tests.incidents.support import scene_of
from tests.screens.support import LARGE, running, session_of
from tests.support import MS, fecscope, json_lines

FEEDS = ("turbine=port:8002", "paid=port:20000")
NAMED = [word for feed in FEEDS for word in ("--feed", feed)]


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    path = tmp_path_factory.mktemp("figures") / "a.pcap"
    made = scene_of("skipped@8s+1s", seconds=14, rate=600, feeds=(SecondFeed(3 * MS, 0.6),))
    with path.open("wb") as file:
        write_capture(made.deliveries(signed=False), file, path.name, headers_only=True)
    return path


async def test_every_view_agrees_with_its_command(capture):
    def records(*words):
        return json_lines(fecscope(*words, capture, "--format", "jsonl").stdout)

    incidents, report = records("incidents", *NAMED), records("report")
    brief = fecscope("report", capture, "--brief").stdout
    curve = json.loads(fecscope("deadline", capture, "--wait", "15ms", "--format", "json").stdout)
    trials = {name: records("feeds", *NAMED, "--baseline", name) for name in ("turbine", "paid")}

    read = partial(read_files, [str(capture)], FileOptions())
    source = Source("a", read, Settings(keep_data=True), feeds=tuple(map(parse_feed, FEEDS)))
    async with running(session_of(source), LARGE) as screen:
        assert incidents
        assert all(each["summary"][:90] in screen.text for each in incidents)
        await screen.press("y")
        assert screen.app.clipboard.splitlines()[0] == brief.splitlines()[0]
        loss = re.search(r"loss (\S+) \(usually (\S+)\)", brief.partition("figures")[2])
        assert screen.line_with("│ lost").split()[-3:-1] == list(loss.groups())

        await screen.press("2", "s")
        sets = {(each["slot"], each["fec_set_index"]): each for each in report}
        listed = re.findall(r"(\d{9})/(\d+) +32:32 +\S+ \S+ +([-+]?\d+) +(\S+ \w+)", screen.text)
        assert len(listed) > 15
        for slot, index, margin, wait in listed:
            record = sets[int(slot), int(index)]
            assert int(margin) == record["margin_without_repair"]
            assert wait in (
                format_duration(record["recoverable_after_ns"]),
                f"needs {-record['margin']}",
            )

        await screen.press("4")
        shown = await screen.answer("enter", "15ms")
        assert f"covers {format_share(curve['waits'][0]['coverage'])}" in shown
        assert f"{curve['groups']:,} sets" in shown
        for name in ("p50", "p90", "p99", "max"):
            assert f"{name} {format_duration(curve[f'{name}_ns'])}" in shown

        await screen.press("5")
        for baseline, other in (("turbine", "paid"), ("paid", "turbine")):
            assert f"on trial against {baseline}" in screen.text
            trial = {each["feed"]: each for each in trials[baseline]}
            bar = screen.line_with(" sooner  ").split()
            assert bar[1] == other
            assert f"{trial[other]['sets_gained']:+,}" in bar
            if (gain := trial[other]["gain_p50_ns"]) is not None:
                assert f"{format_duration(gain)} sooner" in screen.line_with(" sooner  ")
            await screen.press("b")


async def test_the_gain_by_transaction_is_the_commands(tmp_path):
    path = tmp_path / "a.pcap"
    made = scene_of(seconds=3, rate=400, fill=0.3, feeds=(SecondFeed(3 * MS, 0.6),))
    with path.open("wb") as file:
        write_capture(made.deliveries(), file, path.name)
    printed = fecscope("feeds", path, *NAMED, "--baseline", "turbine").stdout

    def table(text):
        lines = text[text.index("The same by transaction") :].splitlines()
        return re.search(r"[\d,]+ transactions", lines[0])[0], re.findall(r"[\w.,]+", lines[3])

    read = partial(read_files, [str(path)], FileOptions())
    source = Source("a", read, Settings(keep_data=True), feeds=tuple(map(parse_feed, FEEDS[::-1])))
    async with running(session_of(source, at=2000 * MS), (120, 50), baseline="turbine") as screen:
        assert "follows at the end" in await screen.press("5")
        assert table(await screen.press("e")) == table(printed)

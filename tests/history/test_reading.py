"""A history gives what its packets gave."""

import gzip
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest

from fecscope import samples
from fecscope.core.api import InputWarning, read_headers, read_sets
from fecscope.core.errors import InputError
from fecscope.core.export.record import record_of
from fecscope.core.history import columns
from fecscope.core.history.reader import History
from fecscope.core.packets import Notice
from fecscope.core.simulate.faults import parse_fault
from fecscope.core.simulate.scenario import FIRST_SLOT, START
from fecscope.core.source import Source, history_source
from fecscope.core.sources.files.forms import FileOptions
from fecscope.core.sources.files.reading import read_files
from fecscope.core.times import MINUTE, Moment, TimeChoice, TimeRange
from fecscope.core.track.settings import OneLeader, Settings
from fecscope.core.units import SECOND, printable
from tests.history.support import (
    bare,
    bare_incidents,
    keep,
    read_all,
    recall,
    scene_source,
    size_of,
    small_capture,
    source_of,
    sql,
)
from tests.support import (
    code_blocks,
    command,
    comparable,
    json_lines,
    make_sets,
    outside_files,
    timed,
)

FAULTS = tuple(map(parse_fault, ("loss@62s+6s", "silence@80s+6s")))


def assert_kept_whole(source, folder):
    fec_sets, packets = keep(source, folder)
    back, history = recall(folder)
    assert bare(back) == bare(fec_sets)
    assert replace(history.traffic(), progress=None) == replace(packets.traffic(), progress=None)
    assert bare_incidents(history.incidents()) == packets.incidents()
    assert history.verdict()[:2] == packets.verdict()[:2]


@pytest.mark.parametrize("path", outside_files("cases/*.pcap") + outside_files("cases/forms/*.csv"))
def test_a_case_comes_back_as_it_was(path, tmp_path):
    opened = partial(read_files, [str(path)], FileOptions())
    assert_kept_whole(Source("case", opened, Settings(keep_data=True)), tmp_path)


@pytest.mark.parametrize("name", ["worked-example", "shapes"])
def test_a_sample_comes_back_as_it_was(name, tmp_path):
    assert_kept_whole(Source(name, partial(samples.read_sample, name)), tmp_path)


def test_rows_without_times_come_back_and_have_no_range(tmp_path):
    rows = tmp_path / "rows.csv"
    rows.write_text("slot,index,fec_set_index,type\n5,0,0,data\n5,1,0,data\n5,2,0,data\n")
    assert_kept_whole(
        Source("rows", partial(read_files, [str(rows)], FileOptions())), tmp_path / "h"
    )
    for name in (rows, tmp_path / "h"):
        with pytest.raises(InputError, match="has no times"):
            list(read_sets(name, start="10min"))


@pytest.fixture(scope="module")
def night(tmp_path_factory):
    """A minute and a half with two faults: the folder, the source, its sets and their reading."""
    folder, source = tmp_path_factory.mktemp("night"), scene_source(95, faults=FAULTS)
    return folder, source, *keep(source, folder, 10**6 * 40)


def test_it_takes_under_ten_bytes_a_packet(night):
    folder, _, _, reading = night
    assert size_of(folder) - size_of(folder / "packets") < 10 * reading.traffic().packets


def test_a_range_is_the_same_as_of_the_packets(night):
    folder, source, _, _ = night
    chosen = TimeRange(START + 65 * SECOND, START + 90 * SECOND)
    fec_sets, packets = read_all(replace(source, times=TimeChoice(*map(Moment, chosen))))
    back, history = recall(folder, chosen)
    assert fec_sets and bare(back) == bare(fec_sets)
    assert replace(history.traffic(), progress=None) == packets.traffic()
    assert {"loss", "silence"} <= {each.kind for each in history.incidents()}
    assert 6 * SECOND < history.traffic().longest_silence < 7 * SECOND
    assert bare_incidents(history.incidents()) == packets.incidents()
    assert history.vitals() == packets.vitals()


@pytest.fixture
def unpacked(monkeypatch):
    """The blocks that are unpacked from now on."""
    blocks, unpack = [], columns.unpack
    monkeypatch.setattr(columns, "unpack", lambda block: blocks.append(block) or unpack(block))
    return blocks


def test_a_range_a_slot_and_a_skim_unpack_only_what_they_need(tmp_path, unpacked):
    fec_sets, packets = keep(scene_source(125, rate=150), tmp_path, 400_000)
    assert sql(tmp_path, "SELECT count(*) FROM blocks")[0][0] > 8
    assert recall(tmp_path, TimeRange(START + 60 * SECOND, START + 62 * SECOND))[0]
    assert 1 <= len(unpacked) <= 2
    slot = fec_sets[len(fec_sets) // 2].slot
    found, _ = read_all(history_source(str(tmp_path), Settings()), slots=range(slot, slot + 1))
    assert bare(s for s in found if s.slot == slot) == bare(s for s in fec_sets if s.slot == slot)
    assert len(unpacked) <= 4
    unpacked.clear()
    skimmed = history_source(str(tmp_path), Settings(), TimeRange(START)).read()
    assert not any(skimmed.skim()) and not unpacked
    assert skimmed.traffic().shreds == packets.traffic().shreds
    assert skimmed.vitals().loss.value == recall(tmp_path, TimeRange(START))[1].vitals().loss.value


def test_minutes_and_slots_add_up_to_the_sets(night):
    folder, _, fec_sets, reading = night
    history, counted = History(str(folder)), [each for each in fec_sets if each.counts]
    minutes, slots = history.minutes(), history.slots()
    assert [row.start_ns for row in minutes] == [START + n * MINUTE for n in range(2)]
    assert sum(row.watched_ns for row in minutes) == reading.traffic().duration
    assert sum(row.shreds for row in minutes) == sum(each.tally.packets for each in fec_sets)
    for rows in (minutes, slots):
        assert sum(row.sets for row in rows) == sum(each.weight for each in counted)
    assert minutes[1].lost / minutes[1].symbols > 1.2 * minutes[0].lost / minutes[0].symbols
    assert {row.slot for row in slots} == {each.slot for each in fec_sets if not each.stray}
    assert history.time_of(FIRST_SLOT) == reading.traffic().start
    assert history.minutes(TimeRange(START + 61 * SECOND, START + 2 * MINUTE)) == minutes[1:2]


def test_the_manuals_queries_find_something(night):
    queries = code_blocks("looking-back.md", "sql")
    assert queries and all(sql(night[0], query) for query in queries)


def test_the_time_between_two_runs_is_neither_silence_nor_loss(tmp_path):
    first, one = keep(scene_source(40, between=(0, 10.1)), tmp_path)
    second, other = keep(scene_source(40, between=(30.1, 40)), tmp_path)
    back, history = recall(tmp_path)
    assert list(map(record_of, back)) == list(map(record_of, first + second))
    assert len({each.id for each in back}) == len(back)
    traffic, apart = history.traffic(), (one.traffic(), other.traffic())
    assert traffic.packets == sum(each.packets for each in apart)
    assert traffic.longest_silence == max(each.longest_silence for each in apart)
    assert "not watching from 2026-01-01 00:00:10 to 00:00:30" in traffic.notices[-1].text
    (record,) = json_lines(command("deadline", tmp_path, "--format=jsonl").stdout)
    assert (record["parents_never_seen"], record["never_recoverable"]) == (0, 0)
    assert history.verdict().level == "ok"
    assert "never seen" not in command("slots", tmp_path).output
    said = command("slots", tmp_path, "--slot", FIRST_SLOT + 50).output
    assert "was not watching then" in said and "lost whole" not in said
    nothing, between = recall(tmp_path, TimeRange(START + 15 * SECOND, START + 20 * SECOND))
    assert not nothing and between.traffic().longest_silence is None
    assert "was not watching then" in between.traffic().notices[-1].text


def test_an_incident_that_lasted_ends_with_its_run(tmp_path):
    scene = {"rate": 600, "faults": (parse_fault("loss@10s+20s"),)}
    _, first = keep(scene_source(30, between=(0, 18), **scene), tmp_path)
    (loss,) = (each for each in History(str(tmp_path)).incidents() if each.kind == "loss")
    assert loss.lasts
    keep(scene_source(50, between=(48, 50)), tmp_path)
    assert replace(loss, end=first.traffic().end) in History(str(tmp_path)).incidents()
    assert not History(str(tmp_path)).incidents(TimeRange(START + 20 * SECOND))


def test_an_inputs_notices_come_back_as_plain_text(tmp_path):
    told = Notice("link", "eth0 \x1b[2J has gone away", warning=False)
    keep(source_of(timed(make_sets()[0].shreds.data), told), tmp_path)
    (back,) = [each for each in recall(tmp_path)[1].traffic().notices if each.topic == "link"]
    assert back == replace(told, text=printable(told.text))


def test_filing_the_same_time_twice_is_told(tmp_path):
    assert not keep(scene_source(3), tmp_path)[1].traffic().notices
    assert "count twice" in keep(scene_source(3), tmp_path)[1].traffic().notices[-1].text


def test_the_commands_give_the_same_records(tmp_path):
    capture, folder = small_capture(tmp_path), tmp_path / "history"
    command("serve", capture, "--metrics=off", "--history", folder)
    for words in (["report"], ["deadline"], ["feeds"], ["deadline", "--from=2s"]):
        packets, history = (
            comparable(json_lines(command(*words, name, "--format=jsonl").stdout))
            for name in (capture, folder)
        )
        assert packets and history == packets
    assert "wait" in command("replay", folder / "history.sqlite").stdout
    with pytest.raises(InputError, match="would replace the input"):
        command("report", folder, "-o", folder / "history.sqlite")


def test_what_needs_payloads_says_that_there_are_none(night):
    folder, chosen = night[0], {"start": "5s"}
    with pytest.warns(InputWarning, match="a history has no payloads"):
        assert {r["data_sha256"] for r in read_sets(folder, payloads=True, **chosen)} == {None}
    with pytest.raises(InputError, match="a history has no payloads"):
        list(read_headers(folder))
    with pytest.raises(InputError, match="must be the only input"):
        read_sets(folder, folder)


def test_later_flags_name_leaders_and_say_what_they_cannot_change(night):
    key, chosen = bytes(range(32)), TimeRange(START + 5 * SECOND, START + 6 * SECOND)
    back, history = recall(night[0], chosen, leader_of=OneLeader(key), decode_time=7, decode=False)
    assert {(s.leader, s.signature_status, s.decode_time) for s in back} == {(key, "unchecked", 7)}
    assert "not kept with --no-decode, --decode-time" in history.traffic().notices[-1].text


def test_a_follower_gets_what_is_added(tmp_path, monkeypatch):
    monkeypatch.setattr("fecscope.core.history.reading._FOLLOW_SECONDS", 0)
    written, _ = keep(scene_source(8, between=(0, 3)), tmp_path)
    source, got = history_source(str(tmp_path), Settings(), follow=True), []
    for step, batch in enumerate(source.read().batches()):
        got += [each for _, sets in batch for each in sets]
        if step == 5:
            written += keep(scene_source(8, between=(5, 8)), tmp_path)[0]
        if step == 10:
            source.stop()
    assert list(map(record_of, got)) == list(map(record_of, written))


@pytest.mark.parametrize("stored", sorted(Path(__file__).parent.glob("format-*")))
def test_a_released_history_gives_what_it_gave_and_can_be_added_to(stored, tmp_path):
    """A synthetic capture with two faults was filed. The answers are those of that capture."""
    folder = shutil.copytree(stored, tmp_path / "history")
    for answers in stored.glob("*.jsonl.gz"):
        now = json_lines(command(answers.name.split(".")[0], folder, "--format=jsonl").stdout)
        then = json_lines(gzip.decompress(answers.read_bytes()))
        assert then and [{key: a[key] for key in b} for a, b in zip(now, then, strict=True)] == then
    (packets,) = (each.packets_file for each in History(str(folder)).incidents() if each.rank)
    assert list(read_headers(packets))
    before = len(recall(folder)[0])
    added, _ = keep(scene_source(2), folder)
    assert len(recall(folder)[0]) == before + len(added)

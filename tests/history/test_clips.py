"""The packets that are kept around incidents."""

from dataclasses import replace
from pathlib import Path

from fecscope.core.api import read_headers
from fecscope.core.batch import Batch
from fecscope.core.history import clips
from fecscope.core.history.reader import History
from fecscope.core.simulate.faults import parse_fault
from fecscope.core.units import SECOND
from tests.history.support import keep, scene_source, size_of, sql
from tests.support import command, json_lines


def with_lookups(stream):
    """Each batch ends in a datagram that is none of a history's business."""
    for batch in stream:
        time, path, *_ = list(batch)[-1]
        yield Batch.joined(
            [batch, Batch.of([(time, path._replace(port=53), b"private.example", 15)])]
        )


def test_an_incident_names_the_packets_of_the_seconds_around_it(tmp_path):
    source = scene_source(22, rate=600, step=600, faults=(parse_fault("loss@10s+6s"),))
    fec_sets, reading = keep(replace(source, open=lambda: with_lookups(source.open())), tmp_path)
    records = json_lines(command("incidents", tmp_path, "--format=jsonl").stdout)
    (loss,) = (record for record in records if record["packets_file"])
    assert (loss["kind"], [*tmp_path.glob("packets/*")]) == ("loss", [Path(loss["packets_file"])])
    assert loss["packets_file"] in {each.packets_file for each in reading.changes()}

    times = [row["timestamp_ns"] for row in read_headers(loss["packets_file"])]
    arrivals = sorted(time for each in fec_sets for time, *_ in each.arrivals)
    assert times == [time for time in arrivals if times[0] <= time <= times[-1]]
    assert SECOND < loss["start_ns"] - times[0] <= clips.BEFORE + SECOND
    assert clips.AFTER < times[-1] - loss["start_ns"] < clips.AFTER + 6 * SECOND
    assert b"private" not in Path(loss["packets_file"]).read_bytes()


def test_the_oldest_packets_make_room_and_their_incidents_stay(tmp_path):
    faults = tuple(parse_fault(f"silence@{start}s+4s") for start in (6, 20, 34, 48))
    keep(scene_source(56, faults=faults), tmp_path, cap := 300_000)
    silences = [each for each in History(str(tmp_path)).incidents() if each.kind == "silence"]
    assert [bool(each.packets_file) for each in silences] == [False, False, True, True]
    assert size_of(tmp_path / "packets") <= cap / 4 and size_of(tmp_path) <= cap
    sql(tmp_path, "UPDATE incidents SET packets_file = 'packets/../history.sqlite'")
    assert not any(each.packets_file for each in History(str(tmp_path)).incidents())


def test_the_ring_is_bounded(monkeypatch):
    monkeypatch.setattr(clips, "RING_BYTES", 200_000)
    ring = clips.Clips(10**9)
    for batch in scene_source(10, rate=1000, step=100).open():
        ring.hear(batch)
    assert 150_000 < sum(clips.weight(batch) for batch, _ in ring._ring) <= 200_000

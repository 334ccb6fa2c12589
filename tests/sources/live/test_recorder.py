import subprocess

import pytest

from fecscope.core import disk
from fecscope.core.batch import Batch
from fecscope.core.errors import InputError
from fecscope.core.packets import Drops, Edge
from fecscope.core.simulate.scenario import START, Scenario, frame_batches
from fecscope.core.sources.files.forms import FileOptions
from fecscope.core.sources.files.reading import read_files
from fecscope.core.sources.frames import FrameBatch
from fecscope.core.sources.live import recorder
from fecscope.core.sources.live.options import Recording
from fecscope.core.sources.live.recorder import RecentPackets, Recorder, RecordingError
from fecscope.core.units import SECOND
from tests.sources.live.support import udp_frame
from tests.support import FECSCOPE, make_sets, needs_tshark

BATCHES = list(frame_batches(Scenario(duration=SECOND, rate=1000).deliveries(), size=100))
TIMES = [frame[0] for batch in BATCHES for frame in batch]


def times_in(*paths):
    stream = read_files([str(path) for path in paths], FileOptions())
    return [packet[0] for item in stream if isinstance(item, Batch) for packet in item]


def record(recording, close=True):
    writer = Recorder(recording)
    writer.write(Edge(START), START)
    for batch in BATCHES:
        writer.write(batch, batch[-1][0])
        writer.write(Drops(1, START, START + 1), batch[-1][0])
    if close:
        writer.close()
    return writer


def test_a_recording_is_whole_before_it_is_closed(tmp_path):
    writer = record(Recording(str(tmp_path / "a.pcapng")), close=False)
    assert times_in(tmp_path / "a.pcapng") == TIMES
    writer.close()


@needs_tshark
def test_wireshark_sees_the_packets_and_nothing_else(tmp_path):
    record(Recording(str(tmp_path / "a.pcapng")))
    command = ["tshark", "-r", tmp_path / "a.pcapng", "-T", "fields", "-e", "frame.time_epoch"]
    listed = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert [int(time.replace(".", "")) for time in listed] == TIMES


def test_rotation_keeps_the_last_files_each_within_its_size(tmp_path):
    record(Recording(str(tmp_path / "a.pcapng"), size=100_000, files=3))
    files = sorted(tmp_path.iterdir())
    assert len(files) == 3
    assert max(file.stat().st_size for file in files) <= 100_000
    kept = times_in(*files)
    assert kept == TIMES[-len(kept) :]
    assert len(kept) > 150


@pytest.mark.parametrize(("size", "existing"), [(None, "a.pcapng"), (100_000, "a-00007.pcapng")])
def test_nothing_is_overwritten_unasked(tmp_path, size, existing):
    (tmp_path / existing).write_text("evidence")
    with pytest.raises(InputError, match=f"{existing} exists: add --overwrite"):
        Recorder(Recording(str(tmp_path / "a.pcapng"), size))
    assert (tmp_path / existing).read_text() == "evidence"
    record(Recording(str(tmp_path / "a.pcapng"), size, files=99, overwrite=True))
    assert times_in(*sorted(tmp_path.iterdir())) == TIMES


def test_it_leaves_a_reserve_on_the_disk(tmp_path, monkeypatch):
    monkeypatch.setattr(disk, "RESERVE_BYTES", 2**62)
    monkeypatch.setattr(disk, "RESERVE_SHARE", 1.01)
    with pytest.raises(RecordingError, match="nearly full"):
        record(Recording(str(tmp_path / "a.pcapng")))


def test_a_full_disk_stops_the_recording_and_not_the_monitor(host):
    disk, copy = host.folder / "disk", host.folder / "copy.pcapng"
    disk.mkdir()
    sets = make_sets(*[(32, 32)] * 4)
    # The tiny disk is mounted where only this command sees it.
    script = (
        f"mount -t tmpfs -o size=128k tmpfs {disk}; "
        f"(until [ -s {disk}/a ]; do sleep 0.05; done; echo recording >&2) & "
        f'"$@" --write {disk}/a && cp {disk}/a {copy}'
    )
    arguments = (*FECSCOPE, "report", "--reader", "native", "--duration", "3s")
    command = host.inside("unshare", "--mount", "sh", "-c", script, "sh", *arguments)
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as run:
        assert run.stderr.readline() == "recording\n"
        host.send(udp_frame(shred) for sent in sets for shred in sent.by_symbol().values())
        output, _ = run.communicate()
    assert "256 read · 256 symbol" in output
    assert "recording stopped" in " ".join(output.split())
    assert len(times_in(copy)) < 256


def test_the_ring_is_bounded_and_each_save_is_a_new_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(recorder, "RECENT_BYTES", 500_000)
    ring = RecentPackets()
    for batch in BATCHES:
        ring.write(FrameBatch.of(batch), batch[-1][0])
    (first, count), (second, _) = ring.save(), ring.save()
    assert first != second
    assert 200 < count < 400
    assert times_in(first) == TIMES[-count:]
    ring.write(FrameBatch.of(BATCHES[0]), START + 60 * SECOND)
    assert ring.save()[1] == len(BATCHES[0])

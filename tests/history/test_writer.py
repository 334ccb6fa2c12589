"""Whatever happens to the disk or the process, the monitor goes on and the history opens."""

import os
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from dataclasses import replace
from random import Random
from types import SimpleNamespace

import pytest

from fecscope.core.errors import InputError
from fecscope.core.export.record import record_of
from fecscope.core.history import keeper, writer
from fecscope.core.history.folder import Keeping
from fecscope.core.history.reader import History
from fecscope.core.history.store import Store
from fecscope.core.times import HOUR
from fecscope.core.units import SECOND
from tests.history.support import keep, read_all, recall, scene_source, size_of, sql
from tests.support import ROOT, wait_for


class Watched:
    """A live reading that the test steps through. Each step is about a second, and is flushed."""

    def __init__(self, folder, size=None, seconds=28):
        source = replace(
            scene_source(seconds, step=300), endless=True, keep=Keeping(str(folder), size)
        )
        self.reading, self.sets = source.read(), []
        self._batches = self.reading.batches()
        self.leave = self._batches.close

    def go(self, steps=10**6, *, wait=True):
        for _, batch in zip(range(steps), self._batches, strict=False):
            self.sets += [each for _, sets in batch for each in sets]
            while wait and self.reading.keeper._writer._details:
                time.sleep(0.001)
        return " ".join(notice.text for notice in self.reading.traffic().notices)


@pytest.fixture(autouse=True)
def flush_every_step(monkeypatch):
    monkeypatch.setattr(keeper, "FLUSH_SECONDS", 0)


def assert_the_hole_is_told(folder, watched, cause):
    back, history = recall(folder)
    lost = watched.reading.keeper.lost
    assert lost and len(back) + lost == len(watched.sets)
    assert record_of(back[-1]) == record_of(watched.sets[-1])
    traffic = history.traffic()
    assert traffic.longest_silence <= watched.reading.traffic().longest_silence
    assert f"{lost} sets could not be kept: {cause}" in traffic.notices[-1].text
    minutes = History(str(folder)).minutes()
    assert sum(row.shreds for row in minutes) == sum(each.tally.packets for each in watched.sets)


def fill_the_disk(patch):
    patch.setattr(os, "statvfs", lambda _: SimpleNamespace(f_blocks=999, f_frsize=4096, f_bavail=1))


@pytest.mark.parametrize("steps_before", [0, 10])
def test_a_full_disk_is_told_and_counted_and_writing_resumes(tmp_path, monkeypatch, steps_before):
    watched = Watched(tmp_path)
    watched.go(steps_before)
    with monkeypatch.context() as patch:
        fill_the_disk(patch)
        assert "cannot write the history in" in watched.go(10)
    assert "is being written again" in watched.go()
    assert_the_hole_is_told(tmp_path, watched, "the disk is nearly full")


def test_on_a_full_disk_old_sets_make_way_for_new_ones(tmp_path, monkeypatch):
    keep(scene_source(20), tmp_path)
    keep(scene_source(2), tmp_path)
    sql(tmp_path, f"UPDATE blocks SET first_ns = first_ns - {2 * HOUR} WHERE run = 1")
    size = size_of(tmp_path)
    fill_the_disk(monkeypatch)
    watched = Watched(tmp_path, seconds=4)
    assert "grows no more" in watched.go()
    assert size_of(tmp_path) <= size
    assert sql(tmp_path, "SELECT sum(sets) FROM blocks WHERE run = 3") == [(len(watched.sets),)]


def test_filing_a_capture_keeps_all_or_fails(tmp_path, monkeypatch):
    keep(scene_source(1), tmp_path)
    fill_the_disk(monkeypatch)
    with pytest.raises(InputError, match=r"nearly full; \d+ sets not kept"):
        keep(scene_source(5), tmp_path)


def test_a_disk_that_hangs_holds_nothing_up(tmp_path, monkeypatch):
    free, write = threading.Event(), Store.write
    monkeypatch.setattr(Store, "write", lambda *given: free.wait() and write(*given))
    monkeypatch.setattr(writer, "MAX_QUEUED_BYTES", 10_000)
    watched = Watched(tmp_path)
    assert "the disk is too slow" in watched.go(20, wait=False)
    free.set()
    wait_for(lambda: not watched.reading.keeper._writer._details)
    watched.go()
    assert_the_hole_is_told(tmp_path, watched, "the disk is too slow")


def test_a_folder_that_is_removed_is_begun_anew(tmp_path):
    watched = Watched(tmp_path / "history")
    watched.go(15)
    before = len(watched.sets)
    shutil.rmtree(tmp_path / "history")
    assert "begun anew" in watched.go()
    back, history = recall(tmp_path / "history")
    assert list(map(record_of, back)) == list(map(record_of, watched.sets[before:]))
    assert history.traffic().longest_silence < 2 * SECOND


def test_a_client_that_keeps_a_transaction_open_cannot_break_the_cap(tmp_path, monkeypatch):
    monkeypatch.setattr("fecscope.core.history.store._WRITING_MILLISECONDS", 0)
    watched = Watched(tmp_path, 400_000)
    watched.go(5)
    with closing(sqlite3.connect(tmp_path / "history.sqlite", isolation_level=None)) as client:
        client.executescript("BEGIN; SELECT * FROM runs")
        assert "keeps a transaction open" in watched.go(20)
        assert size_of(tmp_path) < 400_000
    watched.go()
    assert_the_hole_is_told(tmp_path, watched, "an SQLite client")


def test_it_is_read_while_it_is_written(tmp_path):
    watched = Watched(tmp_path)
    watched.go(20)
    back, history = recall(tmp_path)
    assert back and list(map(record_of, back)) == list(map(record_of, watched.sets))
    assert history.traffic().longest_silence < 2 * SECOND  # a turn is skipped
    assert not watched.go()


def test_a_watch_that_is_left_keeps_its_open_sets(tmp_path):
    watched = Watched(tmp_path)
    watched.go(10)
    watched.leave()
    back, history = recall(tmp_path)
    assert len(back) > len(watched.sets)
    assert sum(each.tally.packets for each in back) == history.traffic().shreds


_WRITE_UNTIL_KILLED = """
import sys
from dataclasses import replace
from fecscope.core.history import folder, keeper
from tests.history.support import scene_source
keeper.FLUSH_SECONDS = 0
reading = replace(scene_source(600, step=300), keep=folder.Keeping(sys.argv[1])).read()
for batch in reading.batches():
    print(flush=True)
"""


def test_after_a_kill_it_opens_with_the_first_sets_and_is_added_to(tmp_path):
    command = [sys.executable, "-c", _WRITE_UNTIL_KILLED, tmp_path]
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE) as process:
        for _ in range(Random(1).randrange(8, 16)):
            process.stdout.readline()
        wait_for(History(str(tmp_path)).slots)
        process.kill()
    back, history = recall(tmp_path)
    seconds = history.traffic().duration / SECOND + 5
    whole, _ = read_all(scene_source(int(seconds)), watch=False)
    assert back and list(map(record_of, back)) == list(map(record_of, whole[: len(back)]))
    added, _ = keep(scene_source(2), tmp_path)
    assert len(recall(tmp_path)[0]) == len(back) + len(added)
    assert sql(tmp_path, "SELECT finished FROM runs") == [(0,), (1,)]

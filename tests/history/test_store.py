"""The cap, the lock, and files that must be left alone."""

import os
import shutil
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest

from fecscope.core.errors import InputError
from fecscope.core.history import schema
from fecscope.core.history.folder import Keeping
from fecscope.core.history.reader import History
from fecscope.core.history.store import Store
from fecscope.core.simulate.scenario import START
from fecscope.core.source import history_source
from fecscope.core.times import TimeRange
from fecscope.core.track.settings import Settings
from tests.history.support import bare, keep, read_all, recall, scene_source, size_of, sql
from tests.support import FECSCOPE, json_lines, needs, refusal


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    return folder, bare(keep(scene_source(12, rate=600), folder, 400_000)[0])


@pytest.fixture
def folder(made, tmp_path):
    return shutil.copytree(made[0], tmp_path / "history")


def test_the_cap_holds_and_the_oldest_detail_goes_first(tmp_path, monkeypatch):
    cap, sizes, write = 250_000, [], Store.write
    monkeypatch.setattr(Store, "write", lambda *a: (write(*a), sizes.append(size_of(tmp_path))))
    fec_sets, packets = keep(scene_source(16, rate=3000), tmp_path, cap)
    assert 0.7 * cap < max(sizes) <= cap
    back, history = recall(tmp_path)
    since = history.traffic().start
    assert since > START and 0.2 * len(fec_sets) < len(back) < 0.8 * len(fec_sets)
    assert [s.id for s in bare(back)] == [s.id for s in fec_sets if s.opened >= since]
    assert "have made room" in history.traffic().notices[-1].text
    assert history.traffic().longest_silence <= packets.traffic().longest_silence
    assert History(str(tmp_path)).minutes()[0].start_ns == START
    assert not recall(tmp_path, TimeRange(START, since))[0]

    keep(scene_source(22, between=(19, 22)), tmp_path, 200_000)
    assert sizes[-1] <= 200_000


def test_a_larger_cap_is_not_lowered_by_leaving_it_out(folder):
    keep(scene_source(2), folder, 10**11)
    with closing(Store(str(folder), None)) as store:
        assert store.size == 10**11


def test_a_second_writer_is_refused_and_a_screen_only_reads(folder):
    with closing(Store(str(folder), None)):
        line = refusal("serve", "--sample=shapes", "--metrics=off", "--history", folder)
        assert "another fecscope is writing this history" in line
        shown = replace(scene_source(2), keep=Keeping(str(folder), may_only_read=True))
        fec_sets, reading = read_all(shown)
    assert fec_sets and "which another keeps" in reading.traffic().notices[-1].text
    assert sql(folder, "SELECT count(*) FROM runs") == [(1,)]


def zeroed(path):
    with path.open("r+b") as file:
        file.seek(1024)
        file.write(bytes(20_000))


HARMS = {
    "newer fecscope": lambda path: sql(path.parent, "PRAGMA user_version = 99"),
    "is damaged: file is not a database": lambda path: path.write_bytes(b"notes\n" * 1000),
    "is damaged: database disk image": lambda path: os.truncate(path, 30_000),
    "is damaged, or is no history": lambda path: os.truncate(path, 0),
    "is damaged: a table": lambda path: sql(path.parent, "DROP TABLE blocks"),
    "is damaged: Expected": lambda path: sql(path.parent, "UPDATE runs SET start_ns = 'x'"),
    "is damaged": zeroed,
}


@pytest.mark.parametrize("said", HARMS)
def test_a_newer_or_damaged_file_gets_one_line_and_stays_as_it_is(folder, said):
    path = folder / "history.sqlite"
    HARMS[said](path)
    before = path.read_bytes()
    for use in (recall, lambda folder: keep(scene_source(1), folder)):
        with pytest.raises(InputError, match=said) as caught:
            use(folder)
        assert str(caught.value).startswith(str(path)) and "\n" not in str(caught.value)
    assert path.read_bytes() == before


def test_a_damaged_block_costs_only_its_own_sets(folder, made):
    ((lost,),) = sql(
        folder, "UPDATE blocks SET columns = substr(columns, 2) WHERE id = 2 RETURNING sets"
    )
    got = 0
    with pytest.raises(InputError, match="is damaged: 1 block of sets left out"):
        for batch in history_source(str(folder), Settings()).read().batches():
            got += sum(len(sets) for _, sets in batch)
    assert got == len(made[1]) - lost > 0


def test_an_older_format_is_read_as_it_is_and_migrated_by_a_writer(folder, made, monkeypatch):
    now = len(schema.MIGRATIONS)
    steps = ("ALTER TABLE minutes ADD COLUMN more INT", "CREATE TABLE half (a); SELECT nothing()")
    monkeypatch.setattr(schema, "MIGRATIONS", (*schema.MIGRATIONS, *steps))
    assert bare(recall(folder)[0]) == made[1]
    assert sql(folder, "PRAGMA user_version") == [(now,)]
    with pytest.raises(InputError):
        keep(scene_source(1), folder)
    assert sql(folder, "PRAGMA user_version") == [(now + 1,)]
    assert not sql(folder, "SELECT * FROM sqlite_master WHERE name = 'half'")
    assert sql(folder, "SELECT more FROM minutes") == [(None,)]
    assert bare(recall(folder)[0]) == made[1]


@contextmanager
def written(folder):
    with closing(Store(str(folder), None)):
        yield


@contextmanager
def left_without_its_log(folder):
    sql(folder, "PRAGMA journal_mode = WAL")
    yield


@contextmanager
def killed(folder):
    """Its files as they are while a change is only in the log."""
    with closing(sqlite3.connect(folder / "history.sqlite", isolation_level=None)) as connection:
        connection.executescript("PRAGMA journal_mode = WAL; UPDATE runs SET source = 'other'")
        shutil.copytree(folder, folder.with_name("copy"))
    shutil.rmtree(folder)
    folder.with_name("copy").rename(folder)
    yield


@needs("setpriv")
@pytest.mark.skipif(os.geteuid() != 0, reason="giving the files to another user needs root")
@pytest.mark.parametrize("state", [written, left_without_its_log, killed])
def test_a_user_who_may_only_read_can(folder, made, state):
    """As root without its powers, since another user may not be able to read the code."""
    with state(folder):
        files = [folder, *folder.iterdir()]
        for path in files:
            os.chown(path, 65_534, 65_534)
        folder.chmod(0o755)
        powerless = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"]
        assert subprocess.run([*powerless, "test", "-w", folder], check=False).returncode
        command = [*powerless, *FECSCOPE, "report", folder, "--format=jsonl"]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.stderr, len(json_lines(done.stdout))) == ("", len(made[1]))

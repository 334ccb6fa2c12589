"""Nothing that a release gave its users is gone. `surface.py` says how a release is pinned."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow.parquet
import pytest

from tests.support import fecscope, json_lines

FOLDER = Path(__file__).parent
WITH_HISTORY = [path.parent for path in sorted(FOLDER.glob("*/history.json"))]
VARYING = {"decode_ns", "recovered_after_ns", "parser_version", "serve_started_ns"}


@pytest.fixture(params=sorted(FOLDER.glob("[0-9]*")), ids=lambda folder: folder.name)
def release(request):
    return request.param


def then_and_now(release, part):
    command = [sys.executable, "-P", FOLDER / "surface.py", part, release]
    observed = subprocess.run(command, capture_output=True, text=True, check=False)
    assert observed.returncode == 0, observed.stderr
    then = json.loads((release / f"{part}.json").read_text())
    assert then
    return then, json.loads(observed.stdout)


def kept(now, then):
    """What was there then, in today's order."""
    return [item for item in now if item in then]


def test_every_command_takes_its_flags(release):
    then, complaints = then_and_now(release, "flags")
    assert complaints == {command: [] for command in then}


@pytest.mark.parametrize("part", ["variables", "statuses"])
def test_variables_are_heeded_and_exit_statuses_stand(release, part):
    then, now = then_and_now(release, part)
    assert now == then


@pytest.mark.parametrize("part", ["samples", "metrics"])
def test_no_sample_or_series_is_gone(release, part):
    then, now = then_and_now(release, part)
    assert set(then) - set(now) == set()


def test_fields_keep_their_order_and_types_and_new_columns_come_last(release):
    then, now = then_and_now(release, "outputs")
    for line, objects in then.items():
        for path, fields in objects.items():
            today = now[line].get(path, {})
            order = list(today)[: len(fields)] if path == "columns" else kept(today, fields)
            assert order == list(fields), (line, path)
            assert not [n for n, kind in fields.items() if kind not in (None, today[n])], line


@pytest.mark.parametrize("part", ["performance", "python"])
def test_performance_data_and_python_names_keep_their_order(release, part):
    then, now = then_and_now(release, part)
    assert {name: kept(now.get(name, ()), items) for name, items in then.items()} == then


def test_recordings_evidence_header_exports_and_histories_give_the_same_sets(release):
    then, now = then_and_now(release, "stored")
    for name, records in then.items():
        assert [{field: record[field] for field in records[0]} for record in now[name]] == records


@pytest.mark.parametrize("release", WITH_HISTORY, ids=lambda folder: folder.name)
def test_a_history_takes_a_new_run_and_keeps_its_incidents_and_columns(release):
    then, now = then_and_now(release, "history")
    fields = then["incidents"][0]
    assert [{name: each[name] for name in fields} for each in now["incidents"]] == then["incidents"]
    assert set(then["columns"]) <= set(now["columns"])
    assert now["runs"] == 2


def rows_of(path):
    if path.suffix == ".parquet":
        return pyarrow.parquet.read_table(path).to_pylist()
    text = path.read_text()
    return list(csv.DictReader(text.splitlines())) if path.suffix == ".csv" else json_lines(text)


def assert_same_values(now, then):
    fields = then[0].keys() - VARYING
    assert [{f: row[f] for f in fields} for row in now] == [{f: r[f] for f in fields} for r in then]


@pytest.mark.parametrize("name", ["sets.csv", "sets.jsonl", "sets.parquet", "arrivals.csv"])
def test_exports_spell_their_values_as_they_did(release, name, tmp_path):
    arrivals = ["--arrivals"] * name.startswith("arrivals")
    fecscope("report", "one.pcap", *arrivals, "-o", tmp_path / name, cwd=release)
    assert_same_values(rows_of(tmp_path / name), rows_of(release / name))


def test_serve_goes_on_with_a_file_of_records(release, tmp_path):
    records = Path(shutil.copy(release / "records.jsonl", tmp_path))
    options = ("--metrics", "off", "--host", "fra-1", "--records", records)
    fecscope("serve", release / "one.pcap", *options)
    then = rows_of(release / "records.jsonl")
    assert_same_values(rows_of(records), then * 2)

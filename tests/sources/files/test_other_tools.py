"""The files of other shred tools, and Parquet that is not ours."""

import subprocess
import sys

import pyarrow
import pyarrow.parquet
import pytest

from fecscope.core.errors import InputError
from tests.sources.files.reading import clean, pasted, pcapng, read
from tests.sources.files.tool_forms import shred_data, shredwatch


def test_shred_data_has_its_addresses_backwards_and_tells_repair():
    result = pasted(shred_data())
    assert not result.warnings
    assert {(h["source"], h["source_port"]) for h in result.headers} == {("1.2.3.4", 8001)}
    assert [h["repair"] for h in result.headers[:3]] == [False, True, False]
    same = ("received_data", "received_coding", "duplicates", "first_arrival_ns")
    assert result.picked(*same) == clean().picked(*same)
    assert any("--shape" in notice.text for notice in result.traffic.notices)


def test_shredwatch_gives_an_arrival_for_each_source_in_fixed_sets():
    result = pasted(shredwatch())
    assert not result.warnings
    assert result.picked(
        "fec_set_index", "received_data", "coding_received", "duplicates", "last_symbol_after_ns"
    ) == [[0, 30, [0, 1, 2, 3], 17, 33_000]]
    later = pasted(shredwatch().replace('"index": 29', '"index": 40'))
    assert later.picked("fec_set_index", "data_received")[-1] == [32, [8]]
    arrivals = [(h["timestamp_ns"], h["interface"]) for h in result.headers[:3]]
    assert arrivals == [(0, "a"), (1000, "a"), (1070, "b")]


def test_parquet_is_read_by_its_fields_and_refused_by_its_sizes(tmp_path):
    def read_table(rows):
        table = pyarrow.Table.from_pylist(rows)
        pyarrow.parquet.write_table(table, tmp_path / "rows", compression="zstd")
        return read(tmp_path / "rows")

    assert read_table([h | {"notes": [{"a": 1}]} for h in clean().headers]).timed == clean().timed
    with pytest.raises(InputError, match="cells far longer than any shred"):
        read_table([clean().headers[0] | {"signature": "a" * 2**22}])


def test_reading_a_capture_loads_no_library_for_text(tmp_path):
    (tmp_path / "capture").write_bytes(pcapng())
    command = [sys.executable, "-P", "-X", "importtime", "-m", "fecscope.tui", "report", "capture"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "numpy" in loaded
    assert not loaded & {"charset_normalizer", "dateutil", "ijson", "urllib3", "pyarrow"}

"""The exports, read back by the programs that people use."""

import csv
import io
import json
import os
import re
import subprocess

import duckdb
import jsonschema
import pytest

from fecscope import samples
from fecscope.core import api
from fecscope.core.errors import InputError
from fecscope.core.export import arrow as parquet
from fecscope.core.export import writing
from fecscope.core.export.arrivals import arrival_records
from fecscope.core.export.fields import HEADER_FIELDS
from fecscope.core.export.schema import TABLES, json_schema
from fecscope.core.export.writing import open_records, write_sets
from fecscope.core.sources.frames import RAW_IP, Interface
from tests.sources.files.reading import clean, frames, pasted, pcapng, read, read_bytes, shreds
from tests.support import FECSCOPE, ROOT, json_lines, make_sets, output_of, outside_files

FORMATS = ("jsonl", "csv", "parquet")
EXAMPLE = samples.stored_path("worked-example")
DOCS = (ROOT / "docs/exports.md").read_text()


@pytest.fixture
def capture(tmp_path):
    path = tmp_path / "shreds.pcapng"
    path.write_bytes(pcapng())
    return path


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_duckdb_answers_the_queries_of_the_docs(ending, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    output_of("report", EXAMPLE, "-o", f"sets.{ending}")
    output_of("report", EXAMPLE, "--arrivals", "-o", f"arrivals.{ending}")
    queries = [
        re.sub(r"\.(csv|parquet)'", f".{ending}'", q)
        for q in re.findall(r"```sql\n(.*?)```", DOCS, re.DOTALL)
    ]
    waits, missing, senders = (duckdb.sql(query).fetchall() for query in queries)

    sets = list(api.read_sets(EXAMPLE))
    found = sorted(s["recoverable_after_ns"] for s in sets if s["recoverable_after_ns"] is not None)
    assert waits == [(len(sets), len(sets) - len(found), found[-1] / 1e6)]
    short = [
        (s["slot"], s["fec_set_index"], -s["margin"], s["data_missing"])
        for s in sets
        if s["status"] == "short"
    ]
    assert short and missing == sorted(short)
    assert sum(count for _, count in senders) == len(found)


def test_every_format_carries_the_same_values(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet, "_BATCH_ROWS", 1)
    monkeypatch.setattr(parquet, "ROW_GROUP_ROWS", 2)
    fec_sets = read(EXAMPLE).fec_sets
    for name in FORMATS:
        write_sets(([fec_set] for fec_set in fec_sets), str(tmp_path / name), name)
    records = json_lines((tmp_path / "jsonl").read_text())
    table = duckdb.read_parquet(str(tmp_path / "parquet"))
    assert [dict(zip(table.columns, row, strict=True)) for row in table.fetchall()] == records
    for record, row in zip(
        records, csv.DictReader(io.StringIO((tmp_path / "csv").read_text())), strict=True
    ):
        assert list(row) == list(record)
        assert all(
            (cell if isinstance(record[n], str) else json.loads(cell or "null")) == record[n]
            for n, cell in row.items()
        )


@pytest.mark.parametrize("slot", [2**63, 2**64 - 1])
@pytest.mark.parametrize("ending", FORMATS)
def test_the_highest_slots_survive(slot, ending, tmp_path):
    (tmp_path / "in").write_text(f"slot,index,fec_set_index,type\n{slot},0,0,data\n")
    output_of("report", tmp_path / "in", "-o", tmp_path / f"sets.{ending}")
    output_of("decode", tmp_path / "in", "-o", tmp_path / f"headers.{ending}")
    assert read(tmp_path / f"headers.{ending}").picked("slot") == [[slot]]
    source = f"'{tmp_path}/sets.{ending}'"
    source = f"read_csv({source}, types={{'slot': 'UBIGINT'}})" if ending == "csv" else source
    assert duckdb.sql(f"select slot from {source}").fetchall() == [(slot,)]


@pytest.mark.parametrize("ending", FORMATS)
def test_what_decode_writes_reads_back(ending, capture, tmp_path):
    output_of("decode", capture, "-o", tmp_path / f"headers.{ending}")
    back = read(tmp_path / f"headers.{ending}")
    assert (back.timed, back.traffic.notices) == (clean().timed, [])
    assert [{**row, "file": None} for row in back.headers] == [
        {**row, "file": None} for row in read(capture).headers
    ]


def test_a_packet_seen_at_two_interfaces_is_one_header_row(tmp_path):
    twice = sorted(
        frames() + frames(interface=Interface(RAW_IP, "bond0")), key=lambda frame: frame[0]
    )
    result = read_bytes(tmp_path, pcapng(twice))
    assert result.traffic.outcomes["seen_twice"] == len(result.headers) == len(shreds())


def test_a_second_legacy_payload_reads_back_as_rejected(tmp_path):
    data = make_sets((4, 4), family="legacy")[0].shreds.data
    altered = data[0][:88] + bytes([data[0][88] ^ 1]) + data[0][89:]
    (tmp_path / "in").write_bytes(pcapng(frames([*data, altered])))
    assert pasted(output_of("decode", tmp_path / "in")).picked("rejected", "duplicates") == [[1, 0]]


def test_arrivals_add_up_to_their_set():
    (fec_set, _) = clean().fec_sets
    rows = arrival_records(fec_set)
    assert [
        (r["type"][0], r["index"], r["outcome"][:3], r["total_independent"], r["deciding"])
        for r in rows[2:]
    ] == [
        ("d", 3, "sym", 3, False),
        ("c", 2, "sym", 4, True),
        ("c", 3, "sym", 5, False),
        ("c", 4, "sym", 6, False),
        ("c", 2, "dup", 6, False),
    ]
    assert rows[3]["after_ns"] == fec_set.wait
    (flooded,) = pasted("4:4 d0x2000").fec_sets
    assert sum(row["packets"] for row in arrival_records(flooded)) == 2000


@pytest.mark.parametrize("path", [*outside_files("cases/[cgn]*.pcap"), EXAMPLE])
def test_records_fit_the_published_schema(path):
    exports = {
        "sets": list(api.read_sets(path, payloads=True)),
        "arrivals": list(api.read_arrivals(path))[::9],
        "headers": list(api.read_headers(path))[::9],
    }
    for table, records in exports.items():
        validator = jsonschema.Draft202012Validator(json_schema(table))
        for record in records:
            validator.validate(record)
            assert list(record) == [field.name for field in TABLES[table]]
        assert not validator.is_valid(records[0] | {"slot": "7"})
    jsonschema.validate(api.describe("32:32 data=3"), json_schema("sets"))


@pytest.mark.parametrize("table", TABLES)
def test_the_docs_hold_every_schema(table):
    assert output_of("schema", table) == (ROOT / f"docs/schema/{table}.schema.json").read_text()


@pytest.mark.parametrize("name", ["=cmd|'/c calc'!A1", "+1", "@SUM(1)", "-2", "a;=1+1"])
def test_foreign_text_stays_text_in_a_spreadsheet(name, tmp_path):
    (tmp_path / "in").write_bytes(pcapng(frames(interface=Interface(RAW_IP, name + "\x1b[2J"))))
    text = output_of("decode", tmp_path / "in")
    cell = next(csv.DictReader(io.StringIO(text)))["interface"]
    assert cell.replace("'", "") == name.replace("'", "") + "\\x1b[2J"
    assert not re.search(r"(^|;)[-=+@]", cell)


@pytest.mark.parametrize("text", ["plain", "é\x9b2J\u202e", "\x1b[2J\n", "odd \udcff byte"])
def test_any_text_is_valid_json_that_no_terminal_acts_on(text):
    line = writing.json_lines([{"file": text, "slot": 2**64 - 1}]).decode("ascii")
    assert line[:-1].isprintable()
    assert json.loads(line) == {"file": text, "slot": 2**64 - 1}


@pytest.mark.parametrize("output_format", FORMATS)
def test_a_failed_write_leaves_the_good_file(output_format, tmp_path):
    path = tmp_path / "good"
    path.write_text("good")
    with (
        pytest.raises(InputError, match="no space"),
        open_records(str(path), output_format, HEADER_FIELDS) as write,
    ):
        write(clean().headers * (2 if output_format != "parquet" else 1200))
        raise OSError(28, "No space left on device")
    assert (path.read_text(), os.listdir(tmp_path)) == ("good", ["good"])
    with pytest.raises(InputError, match="cannot write /dev/full: no space"):
        write_sets([clean().fec_sets], "/dev/full", output_format)


def test_an_export_never_replaces_its_input(capture):
    with pytest.raises(InputError, match="would replace the input"):
        output_of("decode", capture, "-o", capture)


@pytest.mark.parametrize("output_format", ["csv", "parquet"])
def test_a_closed_pipe_ends_quietly(output_format):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*FECSCOPE, "decode", EXAMPLE, "--format", output_format]
    result = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, check=False)
    os.close(writer)
    assert (result.returncode, result.stderr) == (0, b"")


def test_an_empty_export_still_has_its_columns(tmp_path):
    (tmp_path / "in").write_bytes(pcapng(frames([b"no shred"])))
    for ending in ("csv", "parquet"):
        output_of("report", tmp_path / "in", "-o", tmp_path / f"sets.{ending}")
        table = duckdb.sql(f"from '{tmp_path}/sets.{ending}'")
        assert (table.columns[:2], table.fetchall()) == (["shred_version", "slot"], [])

import csv
import io
import json

import jsonschema
import pyarrow.parquet
import pytest

from fecscope import samples
from fecscope.core import api
from fecscope.core.export.schema import TABLES, json_schema
from tests.sources.files.reading import pcapng
from tests.support import comparable, json_lines, output_of, outside_files

pytestmark = pytest.mark.filterwarnings("ignore::fecscope.core.api.InputWarning")
FEEDS = {"turbine": "port:8002", "paid": "port:20000"}
NAMED = [f"--feed={name}={match}" for name, match in FEEDS.items()]


@pytest.fixture
def capture(tmp_path):
    path = tmp_path / "shreds.pcapng"
    path.write_bytes(pcapng())
    return path


def test_the_api_gives_the_records_of_the_commands(capture):
    def printed(*arguments):
        return json_lines(output_of(*arguments, "--format", "jsonl"))

    assert comparable(api.read_sets(capture, payloads=True)) == comparable(
        printed("report", capture, "--payloads")
    )
    assert list(api.read_arrivals(capture)) == printed("report", capture, "--arrivals")
    assert list(api.read_headers(capture)) == printed("decode", capture)
    assert [api.describe("32:32 data=29 coding=7")] == printed(
        "set", "32:32", "data=29", "coding=7"
    )


def test_the_api_warns_and_refuses_in_python_s_own_ways(capture):
    capture.write_bytes(pcapng()[:-9])
    with pytest.warns(api.InputWarning, match="mid-packet"):
        assert len(list(api.read_sets(capture))) == 2
    with pytest.raises(api.InputError, match="not a public key"):
        api.read_sets(capture, leader="me")
    with pytest.raises(TypeError, match="unknown option 'leaders'"):
        api.read_sets(capture, leaders="me")


@pytest.mark.parametrize("path", outside_files("cases/gaps.pcap"))
@pytest.mark.parametrize(
    ("table", "options", "command"),
    [
        ("sets", {"feeds": FEEDS, "decode_time_ns": 0}, ["report", *NAMED, "--decode-time=0ms"]),
        ("slots", {"root": 408975172}, ["slots", "--root=408975172"]),
        ("transactions", {"feeds": FEEDS, "votes": False}, ["transactions", *NAMED, "--no-votes"]),
    ],
)
def test_a_table_is_the_same_in_every_form(table, options, command, path, tmp_path):
    def read():
        return getattr(api, f"read_{table}")(path, **options)

    records = list(read())
    assert records == json_lines(output_of(*command, path, "--format=jsonl"))
    assert records[0].get("deciding_feed", "turbine") == "turbine"
    jsonschema.validate(records[0], json_schema(table))
    assert list(records[0]) == [f.name for f in TABLES[table] if f.name != "data_sha256"]

    output_of(*command, path, "-o", tmp_path / "table.parquet")
    for arrow in (api.to_arrow(read()), api.to_arrow(records)):
        assert (
            arrow.to_pylist() == pyarrow.parquet.read_table(tmp_path / "table.parquet").to_pylist()
        )
        assert arrow.to_pylist(maps_as_pydicts="strict") == records
    row = next(csv.DictReader(io.StringIO(output_of(*command, path, "--format=csv"))))
    assert records[0] == {
        name: cell if isinstance(records[0][name], str) else json.loads(cell or "null")
        for name, cell in row.items()
    }


@pytest.mark.parametrize("path", outside_files("cases/two-feeds.pcap"))
def test_feeds_are_put_on_trial_as_by_the_command(path):
    records = list(api.read_feeds(path, feeds=FEEDS, baseline="turbine"))
    assert records == json_lines(
        output_of("feeds", path, *NAMED, "--baseline=turbine", "--format=jsonl")
    )
    assert api.to_arrow(records)["sets_gained"].to_pylist() == [None, records[1]["sets_gained"]]
    with pytest.raises(api.InputError, match="nobody"):
        list(api.read_feeds(path, baseline="nobody"))


def test_incidents_are_those_of_the_command_and_fit_their_schema(tmp_path):
    path, scene = tmp_path / "silence.pcap", ["--duration=12s", "--rate=300", "--headers-only"]
    output_of("simulate", "-o", path, "--fault=silence@5s+4s", *scene)
    records = list(api.read_incidents(path))
    assert records == json_lines(output_of("incidents", path, "--format=jsonl"))
    assert "silence" in api.to_arrow(records)["kind"].to_pylist()
    jsonschema.validate(records[0], json_schema("incidents"))
    assert list(api.read_incidents(path, start="1s")) == []


def test_a_table_of_nothing_has_its_columns_and_foreign_records_are_refused(capture):
    nothing = api.to_arrow(api.read_slots(capture, end=1))
    assert (nothing.num_rows, nothing.column_names[:2]) == (0, ["shred_version", "slot"])
    assert api.to_arrow([api.describe("32:32 data=29 coding=7")])["margin"].to_pylist() == [4]
    with pytest.raises(api.InputError, match="own records"):
        api.to_arrow([{"slot": 1}])


def test_a_history_gives_the_slots_of_its_packets_in_any_range_and_no_transactions(tmp_path):
    path, folder = samples.stored_path("healthy"), tmp_path / "history"
    output_of("serve", path, "--metrics=off", "--history", folder)
    of_payloads = {"batches", "entries", "ticks", "transactions", "votes", "markers", "undecoded"}

    def slots(source, **times):
        return [
            {k: v for k, v in slot.items() if of_payloads.isdisjoint(k.split("_"))}
            for slot in api.read_slots(source, **times)
        ]

    every = slots(path)
    start = every[2]["first_arrival_ns"] + 100_000_000
    assert slots(folder) == every
    assert slots(folder, start=start) == slots(path, start=start) != every
    assert slots(folder, start=start)[0]["cut"]
    with pytest.raises(api.InputError, match="no payloads"):
        list(api.read_transactions(folder))


def test_a_shape_is_given_to_sets_that_declare_none(tmp_path):
    (path := tmp_path / "rows.csv").write_text("slot,index,fec_set_index,type\n7,0,0,data\n")
    (record,) = api.read_sets(path, shape="32:32")
    assert (record["k"], record["k_source"], record["margin"]) == (32, "given", -31)
    jsonschema.validate(record, json_schema("sets"))

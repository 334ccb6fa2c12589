"""Other people's header exports, as they really save them."""

import json

import pytest

from fecscope.core import json_text
from fecscope.core.errors import InputError
from fecscope.core.sources.rows import json_rows, reading
from fecscope.core.sources.rows.columns import parse_columns
from tests.sources.files.reading import SLOT, clean, pasted, read_bytes
from tests.sources.files.row_forms import (
    SAVED,
    grouped,
    objects,
    rows,
    shuffled,
    since_start,
    table,
    timed,
)


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_export_gives_the_clean_result(name, tmp_path):
    result = read_bytes(tmp_path, SAVED[name]())
    assert not result.warnings
    assert result.timed == clean().timed


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (lambda: timed(since_start(10**6)), {"time_unit": "ms"}),
        (lambda: timed(since_start(10**6), "Time [ms]"), {}),
        (lambda: timed(since_start(10**9), "frame.time_relative"), {}),
        (lambda: timed(lambda t: f"{since_start(1000)(t)} µs"), {}),
        (lambda: timed(since_start(1000), "seenUs"), {"columns": {"time": "seen us"}}),
    ],
)
def test_times_from_zero_with_a_unit(text, options):
    waits = ("fec_set_index", "first_data_after_ns", "recoverable_after_ns")
    assert pasted(text(), **options).picked(*waits) == clean().picked(*waits)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (lambda: timed(since_start(10**6)), "line 3: time '0.137' has no unit .* --time-unit"),
        (lambda: timed(lambda t: "1.79E+18"), r"line 2: time '1.79E\+18' has lost its last digits"),
        (lambda: timed(lambda t: "01/02/2026 10:00:00"), "ISO 8601 .* --column time="),
        (lambda: timed(lambda t: "2026-02-01 10:00:00 CST"), "ISO 8601"),
        (lambda: timed(lambda t: "Feb 1 10:00:00"), "ISO 8601"),
        (lambda: timed(lambda t: "01.13.2026 10:00:00"), "ISO 8601"),
        (lambda: "Slot 7 (root)\n  num_shreds: 480, is_full: true", "lists no shreds"),
        (lambda: timed(lambda t: t, "time_ms"), "not between 1970 and 2262"),
        (lambda: timed(lambda t: "1,250", "time_ms", delimiter=";"), "fraction or thousands"),
        (lambda: table(rows(slot=lambda h: "4.39E+08")), "slot '4.39E.08' has lost its last"),
        (lambda: table(rows(type=lambda h: int(h["type"] == "data"))), "--column is_data=NAME"),
        (
            lambda: table().replace("slot", "block"),
            "line 1: no column for slot: .* --column slot=NAME .*block",
        ),
        (lambda: table(rows(SLOT=lambda h: 5)), "two columns are called 'SLOT'"),
        (lambda: grouped(","), "line 2: it has 16 cells where the header has 8"),
        (lambda: '{"slot": 1, "index": 2, "type": "data"}', "--column fec_set_index=NAME"),
        (lambda: table().replace("\n", "\n" + "7" * 2**21, 1), "line 2: is longer than the limit"),
        (lambda: table() + "1,x,,,,,,\n" * 20_000, "most rows cannot be read"),
        (lambda: "Dear diary,\ntoday no slot came.", "is not header rows"),
        (lambda: "First, data, then more\nand so, at last, on", "is not header rows"),
        (lambda: " \n", "is empty"),
    ],
)
def test_what_is_ambiguous_is_refused_with_its_fix(text, said):
    with pytest.raises(InputError, match=said):
        pasted(text())


def test_columns_can_be_named_or_left_out():
    text = table().replace("slot", "Block No")
    chosen = parse_columns(["slot=block_no", "timestamp_ns="])
    result = pasted(text, columns=chosen)
    assert result.counts == clean().counts
    assert result.picked("first_arrival_ns") == [[None], [None]]
    with pytest.raises(InputError, match="--column time: it has no column 'seen'"):
        pasted(table(), columns={"time": "seen"})
    with pytest.raises(InputError, match="give FIELD=NAME"):
        parse_columns(["colour=red"])


def test_a_time_under_an_unknown_name_is_pointed_out():
    (warning,) = pasted(timed(str, "wall_time")).warnings
    assert "'wall_time'" in warning and "--column time=" in warning


def test_bad_rows_are_reported_by_line_and_the_rest_is_read():
    lines = table().splitlines(keepends=True)
    time = clean().headers[0]["timestamp_ns"]
    lines[3:3] = [
        f"{time},\x1b[2J,1,0,data,,,\n",
        f"{time},5,1,0,coding,4,19,19\n",
        f"{time},5,1,0,coding,4,1\n",
    ]
    result = pasted("".join(lines))
    assert result.timed == clean().timed
    assert result.warnings == [
        "paste: 3 bad rows skipped: line 4: slot '\\x1b[2J' is not a number; "
        "line 5: position 19 does not fit its index and shape; "
        "line 6: it has 7 cells where the header has 8"
    ]


@pytest.mark.parametrize("blank", ["", "0", "NaN"])
def test_a_row_with_no_time_among_timed_ones_is_reported(blank):
    result = pasted(table().replace("\n", f"\n{blank},{SLOT},0,0,data,,,\n", 1))
    assert result.timed == clean().timed
    assert "no time in 1 row, from line 2: skipped" in result.warnings[0]


def test_one_time_among_untimed_rows_is_left_out():
    first = clean().headers[0]["timestamp_ns"]
    result = pasted(timed(lambda time: time if time == first else ""))
    assert (result.counts, result.picked("first_arrival_ns")) == (clean().counts, [[None]] * 2)
    assert "all are read with none" in result.warnings[0]


@pytest.mark.parametrize("frame", ["# from fra-1\n{}", "// from fra-1\n{}", "```json\n{}```"])
def test_json_lines_under_a_comment_or_in_a_fence_are_no_table(frame):
    result = pasted(frame.format("".join(json.dumps(each) + "\n" for each in objects())))
    assert (result.timed, result.warnings) == (clean().timed, [])


def test_a_large_object_lends_its_last_field_to_rows_that_it_does_not_hold(monkeypatch):
    monkeypatch.setattr(json_text, "_LARGE_VALUE_BYTES", 1000)
    monkeypatch.setattr(json_text, "MAX_VALUE_BYTES", 8000)
    wrapped = json.loads(SAVED["json wrapped"]())
    result = pasted(json.dumps({"result": wrapped}, sort_keys=True, indent=1))
    assert (result.timed, result.warnings) == (clean().timed, [])
    with pytest.raises(InputError, match="a JSON value is over the limit"):
        pasted(json.dumps({"numbers": [0] * 100}, indent=1))


@pytest.mark.parametrize("indent", [None, 1])
def test_lists_of_shreds_may_be_of_any_length_at_any_depth(monkeypatch, indent):
    monkeypatch.setattr(json_text, "_LARGE_VALUE_BYTES", 1000)
    monkeypatch.setattr(json_text, "MAX_VALUE_BYTES", 10_000)
    monkeypatch.setattr("fecscope.core.text.PIECE_BYTES", 100)
    monkeypatch.setattr(json_rows, "PIECE_BYTES", 100)
    shreds = json.loads(SAVED["json wrapped"]())["shreds"]
    slots = [{"shreds": part, "slot": SLOT} for part in (shreds[:-2], shreds[-2:-1], shreds[-1:])]
    result = pasted(json.dumps({"epochs": [{"epoch": 1, "slots": slots}]}, indent=indent))
    assert (result.timed, result.warnings) == (clean().timed, [])


def test_a_cut_object_gives_the_rows_that_it_has_listed():
    result = pasted(SAVED["json wrapped"]()[:-60])
    assert result.traffic.packets == len(objects()) - 1
    assert "it is cut short" in result.warnings[0]


@pytest.mark.parametrize(
    "broken",
    ['{"slot": 5, "ind', '{"slot": 5,', '{"slot":', '{"a": [', '{"a":' * 99, "[" + "9" * 5000],
    ids=lambda text: text[:12],
)
def test_a_broken_json_line_costs_only_itself(broken):
    lines = SAVED["json lines"]().splitlines(keepends=True)
    result = pasted("".join([*lines[:2], broken + "\n", *lines[2:], '{"slot": 5']))
    assert result.timed == clean().timed
    assert "2 bad rows skipped: line 3: it is not JSON" in result.warnings[0]


def test_only_four_columns_are_needed():
    result = pasted(table([row[1:5] for row in rows()]))
    assert result.picked(
        "fec_set_index", "received_data", "received_coding", "duplicates", "k"
    ) == [
        [0, 3, 3, 1, 4],
        [4, 4, 3, 0, None],
    ]


@pytest.mark.parametrize("columns", [6, 7])
def test_without_positions_the_counts_and_waits_are_exact(columns):
    same = ("k", "received_coding", "duplicates", "margin", "conflicts", "recoverable_after_ns")
    assert pasted(table([row[:columns] for row in rows()])).picked(*same) == clean().picked(*same)


@pytest.mark.parametrize(
    ("column", "field"), [("sig_ok", "signature_status"), ("integrity", "integrity")]
)
def test_a_supplied_status_is_shown_and_obeyed(column, field):
    def status(header):
        return header["fec_set_index"] == 0 and (header["type"], header["index"]) != ("data", 1)

    result = pasted(table(rows(**{column: status})))
    assert result.picked("fec_set_index", "received_data", "rejected", field) == [
        [0, 2, 1, "ok"],
        [4, 4, 0, "failed"],
    ]


def test_rows_with_no_fec_information_are_not_one_giant_set():
    result = pasted(
        "slot,index,fec_set_index,type\n" + "".join(f"9,{n},0,data\n" for n in range(600))
    )
    assert not result.records
    assert "no FEC information in 600 shreds" in result.warnings[0]


def test_rows_past_the_memory_limit_are_sorted_on_disk(monkeypatch):
    monkeypatch.setattr(reading, "MAX_HELD_BYTES", 3 * reading.ROW_BYTES)
    assert pasted(shuffled()).timed == clean().timed
    monkeypatch.setattr(reading, "MAX_RUNS", 2)
    with pytest.raises(InputError, match="too many rows to sort"):
        pasted(shuffled())

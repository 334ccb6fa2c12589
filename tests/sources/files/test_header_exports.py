"""Other people's header exports, as they really save them."""

import json
from datetime import UTC, datetime, timedelta, timezone
from random import Random

import pytest

from fecscope.core import json_text
from fecscope.core.errors import InputError
from fecscope.core.sources.rows import json_rows, reading
from fecscope.core.sources.rows.columns import parse_columns
from tests.sources.files.reading import SLOT, clean, pasted, read_bytes

NAMES = [
    "timestamp_ns",
    "slot",
    "index",
    "fec_set_index",
    "type",
    "num_data_shreds",
    "num_coding_shreds",
    "position",
]


def rows(**changes):
    """The clean headers as cells. Each change maps a column's value, or adds a column."""
    names = list(dict.fromkeys([*NAMES, *changes]))

    def cell(header, name):
        value = changes[name](header) if name in changes else header[name]
        return "" if value is None else str(value)

    return [names, *([cell(header, name) for name in names] for header in clean().headers)]


def table(cells=None, names=None, delimiter=",", quote=""):
    header, *body = cells or rows()
    lines = [names.split(",") if names else header, *body]
    return "".join(delimiter.join(quote + cell + quote for cell in line) + "\n" for line in lines)


def timed(spell, name="time", **options):
    cells = rows(timestamp_ns=lambda header: spell(header["timestamp_ns"]))
    cells[0][0] = name
    return table(cells, **options)


def grouped(mark, **options):
    changes = {name: lambda h, name=name: f"{h[name]:,}".replace(",", mark) for name in NAMES[:2]}
    return table(rows(**changes), **options)


def dated(time, zone=UTC):
    return datetime.fromtimestamp(time // 10**9, zone).replace(microsecond=time // 1000 % 10**6)


def objects():
    return [{name: header[name] for name in NAMES} for header in clean().headers]


def shuffled():
    header, *body = rows()
    Random(1).shuffle(body)
    return table([header, *body])


def rust_debug(h):
    kind, extra = "Data", "DataShredHeader { parent_offset: 1, flags: ShredFlags(0x0), size: 99 }"
    if h["type"] == "coding":
        kind, extra = (
            "Code",
            "CodingShredHeader { " + ", ".join(f"{n}: {h[n]}" for n in NAMES[5:]) + " }",
        )
    return (
        f"[{dated(h['timestamp_ns']):%Y-%m-%dT%H:%M:%S.%f}000Z DEBUG solana_ledger::shred] "
        f"ShredCommonHeader {{ signature: {h['signature']}, shred_variant: Merkle{kind} "
        f"{{ proof_size: 5, chained: true, resigned: false }}, slot: {h['slot']}, "
        f"index: {h['index']}, version: 1, fec_set_index: {h['fec_set_index']} }}, {extra}\n"
    )


DISSECTOR = (
    "frame.time_epoch,solana.slot,solana.shred.index,solana.shred.fec_set,solana.shred.variant,"
    + ",".join(f"solana.shred.coding.{name}" for name in ("num_data", "num_coding", "position"))
)
SAVED = {
    "plain": table,
    "semicolons": lambda: table(delimiter=";"),
    "tabs": lambda: table(delimiter="\t"),
    "stray zero byte": lambda: "made by\0 hand\n" + table(),
    "padded": lambda: table(delimiter=" , "),
    "aligned": lambda: table(delimiter="   "),
    "markdown": lambda: table(delimiter=" | ").replace("\n", "\n---|---\n", 1),
    "quoted": lambda: table(quote='"'),
    "byte order mark": lambda: table().replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16": lambda: table(delimiter="\t").encode("utf-16"),
    "title": lambda: "sep=,\nShreds of slot 7, by index\n\n# made on 2026-03-01\n" + table(),
    "empty rows": lambda: table().replace("\n", "\n,,,,,,,\n\n"),
    "joined files": lambda: (
        table(rows()[:6]) + table([row[::-1] for row in rows()[:1] + rows()[6:]])
    ),
    "trailing commas trimmed": lambda: table().replace(",,,\n", "\n"),
    "any order": shuffled,
    "spaced names": lambda: table(
        names="Timestamp (ns), Slot ,Shred Index,FEC-Set Index,TYPE,K,M,Pos"
    ),
    "camel case": lambda: table(
        names="recvTimeNs,slot,idx,fecSetIdx,shredType,numData,numCode,codeIdx"
    ),
    "dissector": lambda: table(
        rows(
            timestamp_ns=lambda h: f"{h['timestamp_ns'] // 10**9}.{h['timestamp_ns'] % 10**9:09}",
            type=lambda h: int(h["variant"], 16),
        ),
        DISSECTOR,
        "\t",
    ),
    "variant in bare hex": lambda: table(rows(type=lambda h: h["variant"][2:])),
    "is_data": lambda: table(rows(type=lambda h: h["type"] == "data")).replace("type", "is_data"),
    "row numbers too": lambda: table(rows(shred_index=lambda h: h["index"], index=lambda h: 0)),
    "note with a line break": lambda: table(rows(note=lambda h: '"seen,\nsaid ""1"""')),
    "floats from pandas": lambda: table(
        rows(position=lambda h: float(h["position"] or "nan") if h["position"] else "NaN")
    ),
    "nulls": lambda: table().replace(",,,\n", ",NULL,None,N/A\n"),
    "kept as text": lambda: timed(lambda t: f'="{t}"'),
    "comma thousands": lambda: grouped(",", quote='"'),
    "dot thousands": lambda: grouped(".", delimiter=";"),
    "space thousands": lambda: grouped("\u202f", delimiter=";"),
    "swiss thousands": lambda: grouped("'", delimiter=";"),
    "epoch us": lambda: timed(lambda t: t // 1000),
    "epoch ms": lambda: timed(lambda t: f"{t // 10**6}.{t % 10**6:06}", "timestamps"),
    "decimal comma": lambda: timed(lambda t: f"{t // 10**9},{t % 10**9:09}", delimiter=";"),
    "full floats": lambda: timed(lambda t: f"1.{str(t)[1:16]}e+18"),
    "iso": lambda: timed(lambda t: dated(t).isoformat().replace("+00:00", "Z")),
    "iso with a zone": lambda: timed(lambda t: dated(t, timezone(-timedelta(hours=3.5)))),
    "east of UTC": lambda: timed(lambda t: f"{dated(t + 3 * 3600 * 10**9):%F %T.%f} UTC+3"),
    "offset of three digits": lambda: timed(lambda t: f"{dated(t + 19800 * 10**9):%F %T.%f}+530"),
    "24 hours and PM": lambda: timed(lambda t: f"{dated(t + 13 * 3600 * 10**9):%F %T.%f} PM +13"),
    "a month in German": lambda: timed(lambda t: f"{dated(t):%d Januar %Y %T.%f}"),
    "day first": lambda: timed(lambda t: f"{dated(t):%d.%m.%Y %T.%f}"),
    "wireshark's date": lambda: timed(
        lambda t: f"{dated(t):%b %d, %Y %H:%M:%S.%f}000 UTC", quote='"'
    ),
    "json lines": lambda: "".join(json.dumps(each) + "\n" for each in objects()),
    "json with NaN": lambda: SAVED["json lines"]().replace("null", "NaN"),
    "json with huge numbers": lambda: SAVED["json lines"]().replace(
        "{", f'{{"a": 1e{"9" * 23}, "b": [-{"9" * 4200}, 0.{"1" * 5000}], "c": "{"0" * 5000}", '
    ),
    "json items with no brackets": lambda: json.dumps(objects())[1:-1],
    "json array with a comma too many": lambda: json.dumps(objects(), indent=1)[:-2] + ",\n]",
    "json array": lambda: json.dumps(objects()),
    "json wrapped": lambda: json.dumps(
        {"slot": SLOT, "shreds": [{n: v for n, v in o.items() if n != "slot"} for o in objects()]},
        indent=2,
    ),
    "json from tshark": lambda: json.dumps(
        [
            {
                "_index": "x",
                "_source": {"layers": {n: [str(v)] for n, v in o.items() if v is not None}},
            }
            for o in objects()
        ],
        indent=2,
    ),
    "logfmt": lambda: (
        "starting version=2\n"
        + "".join(
            "level=info " + " ".join(f"{n}={'' if v is None else v}" for n, v in o.items()) + "\n"
            for o in objects()
        )
    ),
    "rust debug": lambda: "".join(map(rust_debug, clean().headers)),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_export_gives_the_clean_result(name, tmp_path):
    result = read_bytes(tmp_path, SAVED[name]())
    assert not result.warnings
    assert result.timed == clean().timed


def since_start(unit):
    start = clean().headers[0]["timestamp_ns"]
    return lambda time: (time - start) / unit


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

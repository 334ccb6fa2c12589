"""The shared capture's headers as people and other tools save them."""

import json
from datetime import UTC, datetime, timedelta, timezone
from random import Random

from tests.sources.files.reading import SLOT, clean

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


def since_start(unit):
    start = clean().headers[0]["timestamp_ns"]
    return lambda time: (time - start) / unit

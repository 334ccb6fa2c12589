"""Records to a file or to standard output, in any of the formats."""

import csv
import io
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec

from fecscope.core.analysis.feeds.rules import FeedFinder
from fecscope.core.errors import InputError
from fecscope.core.export.arrivals import arrival_records
from fecscope.core.export.arrow import ParquetSink
from fecscope.core.export.fields import (
    ARRIVAL_FIELDS,
    SET_FIELDS,
    SET_FIELDS_WITH_PAYLOAD,
    Field,
    Type,
)
from fecscope.core.export.output import open_output
from fecscope.core.export.record import Record, records_of
from fecscope.core.track.fec_set import FecSet
from fecscope.core.units import printable

_FORMAT_OF_ENDING = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".parquet": "parquet",
}
_FORMULA_STARTS = ("=", "+", "-", "@")

Write = Callable[[Sequence[Record]], None]


def json_lines(records: Iterable[Record]) -> bytes:
    return b"".join([_json(record) + b"\n" for record in records])


def _json(value: object) -> bytes:
    """Always ASCII, so that no terminal acts on foreign text.

    msgspec is several times as fast as `json`, but escapes too little and refuses the lone
    surrogates that stand for a file name's odd bytes.
    """
    try:
        if (text := msgspec.json.encode(value)).isascii():
            return text
    except (TypeError, UnicodeEncodeError):
        pass
    return json.dumps(value, separators=(",", ":")).encode()


def inert(text: str) -> str:
    """Foreign text that neither a spreadsheet nor a terminal will act on."""
    text = printable(text)
    # A spreadsheet that splits at semicolons starts a new cell after each.
    for start in _FORMULA_STARTS if ";" in text else ():
        text = text.replace(f";{start}", f";'{start}")
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


_CELLS: dict[Type, Callable[[Any], str]] = {
    "boolean": lambda value: "true" if value else "false",
    "text": inert,
    "integers": lambda value: _json(value).decode(),
    "counts": lambda value: _json(value).decode(),
    "texts": lambda value: inert(_json(value).decode()),
    "records": lambda value: inert(_json(value).decode()),
    "named": lambda value: inert(_json(value).decode()),
}


def csv_header(fields: Sequence[Field]) -> bytes:
    return ",".join(field.name for field in fields).encode() + b"\n"


def csv_lines(records: Iterable[Record], fields: Sequence[Field]) -> bytes:
    names = [field.name for field in fields]
    special = [(at, _CELLS[field.type]) for at, field in enumerate(fields) if field.type in _CELLS]
    text = io.StringIO()
    write = csv.writer(text, lineterminator="\n").writerow
    for record in records:
        cells = [record[name] for name in names]
        for at, cell_of in special:
            if cells[at] is not None:
                cells[at] = cell_of(cells[at])
        write(cells)
    return text.getvalue().encode()


def format_of(path: str | None) -> str | None:
    """The format that a file's name asks for, if any."""
    return _FORMAT_OF_ENDING.get(os.path.splitext(path or "")[1].lower())


@contextmanager
def open_records(
    path: str | None, output_format: str, fields: Sequence[Field], *, prompt: bool = False
) -> Iterator[Write]:
    """Gives a function that writes records. With `prompt`, each call reaches the reader at once."""
    with open_output(path) as output:
        if output_format == "parquet":
            if output.isatty():
                raise InputError("Parquet is not text: give -o FILE")
            sink = ParquetSink(output, fields)
            try:
                yield sink.write
                sink.finish()
            finally:
                sink.abandon()
            return
        # Held back, so that an input that cannot be read at all prints nothing.
        header = csv_header(fields) if output_format == "csv" else b""

        def write(records: Sequence[Record]) -> None:
            nonlocal header
            if records:
                is_csv = output_format == "csv"
                output.write(header + csv_lines(records, fields) if is_csv else json_lines(records))
                header = b""
                if prompt:
                    output.flush()

        yield write
        output.write(header)


def write_sets(
    batches: Iterable[Sequence[FecSet]],
    path: str | None,
    output_format: str,
    *,
    arrivals: bool = False,
    payloads: bool = False,
    feeds: FeedFinder | None = None,
    prompt: bool = False,
) -> int:
    """Exports a record for each set, or for each of their packets, and returns how many."""
    fields = ARRIVAL_FIELDS if arrivals else SET_FIELDS_WITH_PAYLOAD if payloads else SET_FIELDS
    count = 0
    with open_records(path, output_format, fields, prompt=prompt) as write:
        for fec_sets in batches:
            if arrivals:
                records = [record for fec_set in fec_sets for record in arrival_records(fec_set)]
            else:
                records = records_of(fec_sets, payloads=payloads, feeds=feeds)
            write(records)
            count += len(records)
    return count

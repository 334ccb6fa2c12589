"""Records to a file or to standard output, in any of the formats."""

import csv
import io
import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from fecscope.core.errors import InputError
from fecscope.core.export.arrivals import arrival_records
from fecscope.core.export.fields import ARRIVAL_FIELDS, PAYLOAD_FIELD, SET_FIELDS, Field, Type
from fecscope.core.export.output import open_output
from fecscope.core.export.record import Record, record_of
from fecscope.core.sources.rows.parquet_rows import import_pyarrow
from fecscope.core.track.fec_set import FecSet
from fecscope.core.units import printable

_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def json_lines(records: Iterable[Record]) -> bytes:
    return "".join([_encode(record) + "\n" for record in records]).encode()


_FORMULA_STARTS = ("=", "+", "-", "@")
_json = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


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
    "integers": _json,
    "texts": _json,
    "counts": _json,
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


ROW_GROUP_ROWS = 16_384
_BATCH_ROWS = 1024


class ParquetSink:
    """Writes nothing before its first row group or `finish`."""

    def __init__(self, output: BinaryIO, fields: Sequence[Field]) -> None:
        arrow = self._arrow = import_pyarrow()
        types = {
            "integer": arrow.int64(),
            "slot": arrow.uint64(),
            "boolean": arrow.bool_(),
            "text": arrow.string(),
            "integers": arrow.list_(arrow.int64()),
            "texts": arrow.list_(arrow.string()),
            "counts": arrow.map_(arrow.string(), arrow.int64()),
        }
        self._schema = arrow.schema([(field.name, types[field.type]) for field in fields])
        self._output = output
        self._writer: Any = None
        self._records: list[Record] = []
        # Columns take far less memory than the records that they were made from.
        self._batches: list[object] = []
        self._rows = 0

    def write(self, records: Sequence[Record]) -> None:
        self._records += records
        if len(self._records) >= _BATCH_ROWS:
            self._pack()
        if self._rows >= ROW_GROUP_ROWS:
            self._write_row_group()

    def finish(self) -> None:
        self._pack()
        self._write_row_group().close()

    def abandon(self) -> None:
        """Closes the writer now, or it would write to a closed file when it is collected."""
        with suppress(OSError, ValueError):
            if self._writer:
                self._writer.close()

    def _pack(self) -> None:
        self._batches.append(self._arrow.RecordBatch.from_pylist(self._records, self._schema))
        self._rows += len(self._records)
        self._records = []

    def _write_row_group(self) -> Any:
        writer = self._writer or self._arrow.parquet.ParquetWriter(
            self._output, self._schema, compression="zstd"
        )
        self._writer = writer
        if self._rows:
            writer.write_table(self._arrow.Table.from_batches(self._batches, self._schema))
        self._batches, self._rows = [], 0
        return writer


_FORMAT_OF_ENDING = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".csv": "csv",
    ".parquet": "parquet",
}

Write = Callable[[Sequence[Record]], None]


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
                output.write(
                    header
                    + (
                        csv_lines(records, fields)
                        if output_format == "csv"
                        else json_lines(records)
                    )
                )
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
    prompt: bool = False,
) -> int:
    """Exports a record for each set, or for each of their packets, and returns how many."""
    fields = (
        ARRIVAL_FIELDS if arrivals else (*SET_FIELDS, PAYLOAD_FIELD) if payloads else SET_FIELDS
    )
    count = 0
    with open_records(path, output_format, fields, prompt=prompt) as write:
        for fec_sets in batches:
            if arrivals:
                records = [record for fec_set in fec_sets for record in arrival_records(fec_set)]
            else:
                records = [record_of(fec_set, payloads=payloads) for fec_set in fec_sets]
            write(records)
            count += len(records)
    return count

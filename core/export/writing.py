"""Records to a file or to standard output, in any of the formats."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from fecscope.core.errors import InputError
from fecscope.core.export.arrivals import arrival_records
from fecscope.core.export.csv_text import csv_header, csv_lines
from fecscope.core.export.fields import ARRIVAL_FIELDS, PAYLOAD_FIELD, SET_FIELDS, Field
from fecscope.core.export.jsonl import json_lines
from fecscope.core.export.output import open_output
from fecscope.core.export.parquet import ParquetSink
from fecscope.core.export.record import Record, record_of
from fecscope.core.track.fec_set import FecSet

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

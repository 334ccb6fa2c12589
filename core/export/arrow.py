"""Records as Arrow columns: a table in memory, or a Parquet file."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import islice
from typing import Any, BinaryIO

from fecscope.core.export.fields import Field
from fecscope.core.export.record import Record
from fecscope.core.parquet import import_pyarrow

ROW_GROUP_ROWS = 16_384
_BATCH_ROWS = 1024


def arrow_table(records: Iterable[Record], fields: Sequence[Field]) -> Any:
    """A `pyarrow.Table`. Only a few records at a time are held as dictionaries."""
    arrow, schema, rest = import_pyarrow(), _schema(fields), iter(records)
    batches = []
    while some := list(islice(rest, _BATCH_ROWS)):
        batches.append(arrow.RecordBatch.from_pylist(some, schema))
    return arrow.Table.from_batches(batches, schema)


class ParquetSink:
    """Writes nothing before its first row group or `finish`."""

    def __init__(self, output: BinaryIO, fields: Sequence[Field]) -> None:
        self._arrow, self._schema = import_pyarrow(), _schema(fields)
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


def _schema(fields: Sequence[Field]) -> Any:
    arrow = import_pyarrow()
    return arrow.schema([(field.name, _type(arrow, field)) for field in fields])


def _type(arrow: Any, field: Field) -> Any:
    parts = arrow.struct([(part.name, _type(arrow, part)) for part in field.parts])
    return {
        "integer": arrow.int64(),
        "slot": arrow.uint64(),
        "number": arrow.float64(),
        "boolean": arrow.bool_(),
        "text": arrow.string(),
        "integers": arrow.list_(arrow.int64()),
        "texts": arrow.list_(arrow.string()),
        "counts": arrow.map_(arrow.string(), arrow.int64()),
        "record": parts,
        "records": arrow.list_(parts),
        "named": arrow.map_(arrow.string(), parts),
    }[field.type]

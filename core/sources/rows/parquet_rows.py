"""Header rows from a Parquet file."""

import os
from collections.abc import Mapping
from typing import Any

from fecscope.core.errors import InputError, naming
from fecscope.core.parquet import import_pyarrow
from fecscope.core.sources.files.chunks import MAX_EXPANSION, MAX_INFLATED_STRETCH
from fecscope.core.sources.rows.cells import Rows
from fecscope.core.sources.rows.columns import MAX_COLUMNS, plan_for
from fecscope.core.text import MAX_LINE
from fecscope.core.units import printable

PARQUET_MAGIC = b"PAR1"
MAX_ROW_GROUP_BYTES = 2**30
_LARGEST_DICTIONARY_BYTES = 2**25
_BATCH_ROWS = 1024
_LONG_CELL = "has cells far longer than any shred"


def parquet_rows(path: str, label: str, chosen: Mapping[str, str]) -> Rows:
    """A row's line is its number, from 1. Only the columns that hold a field are unpacked."""
    arrow = import_pyarrow()
    try:
        with naming(label):
            yield from _rows(arrow, path, chosen)
    except (arrow.ArrowException, OSError, ValueError, OverflowError) as error:
        cause = printable(str(error).partition("\n")[0][:100])
        raise InputError(f"{label}: is damaged Parquet ({cause})") from error


def _rows(arrow: Any, path: str, chosen: Mapping[str, str]) -> Rows:
    metadata = arrow.parquet.read_metadata(path)
    schema = metadata.schema.to_arrow_schema()
    names = tuple(schema.names[:MAX_COLUMNS])
    places = plan_for(names, chosen).places.values()
    used = sorted({names[at] for at in places if not schema.types[at].num_fields})
    coded = _checked(metadata, used, os.path.getsize(path))
    options = {"metadata": metadata, "read_dictionary": coded, "pre_buffer": False}
    with arrow.parquet.ParquetFile(path, buffer_size=2**20, **options) as file:
        number = 1
        for batch in file.iter_batches(_BATCH_ROWS, columns=used, use_threads=False):
            texts = dict(zip(batch.schema.names, map(_texts, batch.columns), strict=True))
            cells = zip(*(texts.get(name) or [""] * len(batch) for name in names), strict=True)
            yield [(line, names, list(row)) for line, row in enumerate(cells, number)]
            number += len(batch)


def _checked(metadata: Any, used: list[str], file_size: int) -> list[str]:
    """Refuses a bomb by its own account. Returns the columns that are best left in dictionaries,
    where one long value stands for any number of rows."""
    coded, unpacked = set(used), metadata.num_rows
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        if group.total_byte_size > MAX_ROW_GROUP_BYTES:
            raise InputError(f"a row group is over {MAX_ROW_GROUP_BYTES:,} bytes")
        for column in map(group.column, range(group.num_columns)):
            if column.path_in_schema in used:
                unpacked += column.total_uncompressed_size
                if column.total_uncompressed_size > MAX_LINE * (column.num_values + 1):
                    raise InputError(_LONG_CELL)
                if column.total_uncompressed_size > _LARGEST_DICTIONARY_BYTES:
                    coded.discard(column.path_in_schema)
    if unpacked > MAX_INFLATED_STRETCH + MAX_EXPANSION * file_size:
        raise InputError(f"expands more than {MAX_EXPANSION} times, as no rows of shreds do")
    return sorted(coded)


def _texts(column: Any) -> list[str]:
    if hasattr(column, "dictionary"):
        present = column.indices.drop_null().unique()
        texts = dict(zip(present.to_pylist(), _texts(column.dictionary.take(present)), strict=True))
        return [texts.get(index, "") for index in column.indices.to_pylist()]
    if str(column.type).startswith("timestamp"):
        column = column.cast("string")  # Python's own times stop at microseconds
    if column.nbytes > _LARGEST_DICTIONARY_BYTES:
        raise InputError(_LONG_CELL)
    cells = [
        "" if value is None else value.hex() if isinstance(value, bytes) else str(value)
        for value in column.to_pylist()
    ]
    if max(map(len, cells), default=0) > MAX_LINE:
        raise InputError(_LONG_CELL)
    return cells

"""Header rows from a Parquet file."""

from typing import Any

from fecscope.core.errors import InputError
from fecscope.core.sources.rows.lines import Row, Rows

PARQUET_MAGIC = b"PAR1"
MAX_ROW_GROUP_BYTES = 2**30
_BATCH_ROWS = 4096


def import_pyarrow() -> Any:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError("Parquet needs pyarrow: pip install pyarrow") from None
    return pyarrow


def _text(value: object) -> str:
    return "" if value is None else value.hex() if isinstance(value, bytes) else str(value)


def parquet_rows(path: str, label: str) -> Rows:
    """A row's line is its number, from 1."""
    arrow = import_pyarrow()
    number = 1
    try:
        with arrow.parquet.ParquetFile(path) as file:
            sizes = (file.metadata.row_group(n).total_byte_size for n in range(file.num_row_groups))
            if max(sizes, default=0) > MAX_ROW_GROUP_BYTES:
                raise InputError(f"{label}: a row group is over {MAX_ROW_GROUP_BYTES:,} bytes")
            for batch in file.iter_batches(_BATCH_ROWS, use_threads=False):
                # Python's own times stop at microseconds.
                columns = [
                    c.cast("string") if arrow.types.is_timestamp(c.type) else c
                    for c in batch.columns
                ]
                cells = zip(*(map(_text, column.to_pylist()) for column in columns), strict=True)
                names = tuple(batch.schema.names)
                rows: list[Row] = [(n, names, list(row)) for n, row in enumerate(cells, number)]
                number += len(rows)
                yield rows
    except (arrow.ArrowException, OSError, ValueError, OverflowError) as error:
        cause = str(error).partition("\n")[0][:100]
        raise InputError(f"{label}: is damaged Parquet ({cause})") from error

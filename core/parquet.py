"""pyarrow, which is optional and takes 0.1 s to import."""

from typing import Any

from fecscope.core.errors import InputError


def import_pyarrow() -> Any:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise InputError("Parquet needs pyarrow: pip install pyarrow") from None
    return pyarrow

"""Records as CSV. Unknown is an empty cell, and lists and counts are JSON."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from fecscope.core.export.fields import Field, Type
from fecscope.core.export.record import Record
from fecscope.core.units import printable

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

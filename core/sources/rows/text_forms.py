"""Tells the text forms apart by their first lines."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import partial

from fecscope.core.sources.rows.cells import quoted
from fecscope.core.sources.rows.json_rows import is_json, json_rows
from fecscope.core.sources.rows.lines import Rows, TextError
from fecscope.core.sources.rows.log_lines import (
    is_log,
    is_payload_lines,
    log_rows,
    payload_rows,
    whole_shred,
)
from fecscope.core.sources.rows.tables import find_header, table_rows

_LONGEST_WRAPPED_SHRED = 4000
_HOLDS_BYTES = re.compile(r"udp.payload|[\w+/:-]{100}|(?:[0-9a-fA-F]{2} ){32}")

RowsOf = Callable[[Iterator[str]], Rows]


def rows_reader(head: str, chosen: Mapping[str, str]) -> RowsOf | None:
    """What reads a text that starts with `head`. Raises `TextError` for an unusable header."""
    lines = head.split("\n")
    header = None if is_json(head[:200].lstrip().partition("\n")[0]) else find_header(lines, chosen)
    if header and not (header.plan.has_header or header.plan.fault or _HOLDS_BYTES.search(head)):
        header = None  # prose with a word such as `data` in it
    if not (header and header.plan.has_header) and is_json(head):
        return json_rows
    if (
        header
        and not header.plan.fault
        and (header.plan.has_header or header.line == 1 or len(header.names) > 1)
    ):
        return partial(table_rows, header=header, chosen=chosen)
    if is_log(lines, chosen):
        return partial(log_rows, chosen=chosen)
    is_narrow = len(head) < _LONGEST_WRAPPED_SHRED and max(map(len, lines)) < 110
    if is_narrow and whole_shred(head):
        return lambda pieces: payload_rows(iter(["".join("".join(pieces).split())]))
    if is_payload_lines(lines):
        return payload_rows
    if header:
        names = quoted(", ".join(header.plan.unused))
        others = (
            f" (not understood: {names})"
            if header.plan.unused and not header.plan.has_header
            else ""
        )
        raise TextError(header.line, f"{header.plan.fault}{others}")
    return None

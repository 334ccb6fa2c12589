"""JSON in any of its habits: a value a line, one array, pretty-printed, or wrapped in an object."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from fecscope.core.sources.rows.lines import MAX_LINE, Row, Rows, TextError, bad_row

# A top-level array is read item by item, so this bounds one item, or an object around them all.
MAX_JSON_VALUE = 32 * 2**20
MAX_DEPTH = 8
MAX_FIELDS = 1024
# Each costs a pass over the text in hand.
MAX_SYNTAX_FAULTS = 1000

_START = re.compile(
    r'^\s{0,99}(?:\[\s{0,99}){0,3}(?:\{\s*"|"[^"]{100})|\A\s*(?:\[\s*){1,3}(?:\d{1,3}\s*,|[\d.]+\s*,\s*"|\])',
    re.MULTILINE,
)
# Brackets count as punctuation, unless they open an array of numbers. So do comments and fences.
_BETWEEN = re.compile(r"(?:[\s,\]\x1e]+|\[(?=\s*[^\s\d])|(?:#|//|```).*\n|```\Z)*+")
_NEXT_VALUE = re.compile(r"\n(?=[ \t]{0,99}[\[{])")
_LENT = ("slot", "parent_slot", "fec_set_index", "shred_version")
_decode = json.JSONDecoder(parse_float=str, parse_constant=lambda _: None).raw_decode


def is_json(head: str) -> bool:
    return _START.search(head) is not None


def json_rows(pieces: Iterator[str]) -> Rows:
    """After a fault, reading goes on at the next line that starts a value."""
    scanner = _Scanner()
    try:
        for piece in pieces:
            if (rows := scanner.feed(piece)) or not piece:
                yield rows
            scanner.check_limits()
    except TextError:
        raise
    except Exception:
        yield scanner.feed("", final=True)
        raise
    yield scanner.feed("", final=True)
    scanner.check_limits()


class _Scanner:
    def __init__(self) -> None:
        self._held: list[str] = []
        self._size = 0
        self._line = 1
        # An unfinished value is tried again only when the text has doubled, to stay linear.
        self._retry_at = 0
        self._skipping = False
        self._faults = 0

    def feed(self, piece: str, *, final: bool = False) -> list[Row]:
        self._held.append(piece)
        self._size += len(piece)
        if self._size < self._retry_at and not final:
            return []
        text, at, counted = "".join(self._held), 0, 0
        rows: list[Row] = []
        while True:
            if self._skipping:
                found = _NEXT_VALUE.search(text, at)
                at = found.end() if found else max(at, len(text) - 101)
                self._skipping = not found
            if not self._skipping:
                at = _BETWEEN.match(text, at).end()  # type: ignore[union-attr]
            self._line += text.count("\n", counted, at)
            counted = at
            if at == len(text) or self._skipping:
                break
            try:
                value, end = _decode(text, at)
            except (ValueError, RecursionError) as error:
                stop = getattr(error, "pos", None)
                if stop is not None and not final and _may_go_on(text, stop):
                    break
                cause = (
                    error.msg.lower().removesuffix(" at")
                    if isinstance(error, json.JSONDecodeError)
                    else "too large"
                )
                rows.append(bad_row(self._line, f"it is not JSON ({cause})"))
                self._skipping = True
                self._faults += 1
                if self._faults > MAX_SYNTAX_FAULTS:
                    break
            else:
                rows += _rows(self._line, value, {}, 0)
                at = end
        self._held, self._size = [text[at:]], len(text) - at
        self._retry_at = min(2 * self._size, MAX_JSON_VALUE + 1) if self._size > MAX_LINE else 0
        return rows

    def check_limits(self) -> None:
        if self._faults > MAX_SYNTAX_FAULTS:
            raise TextError(self._line, f"over {MAX_SYNTAX_FAULTS:,} lines are not JSON")
        if self._size > MAX_JSON_VALUE:
            cause = f"a JSON value is over the limit of {MAX_JSON_VALUE:,} characters"
            raise TextError(self._line, f"{cause}: write JSON Lines, or one array")


def _may_go_on(text: str, stop: int) -> bool:
    """Whether a fault may be only the end of the text so far. No token spans a line break."""
    return text.find("\n", stop) < 0 and len(text) - stop <= MAX_LINE


def _cell(value: Any) -> str | None:
    """A value as a table would hold it. None, if it has parts of its own."""
    if isinstance(value, list):
        if len(value) == 1 and isinstance(value[0], str):  # as tshark writes every field
            return value[0]
        with suppress(TypeError, ValueError):
            return bytes(value).hex()
        return None
    return None if isinstance(value, dict) else "" if value is None else str(value)


def _flatten(
    value: dict[str, Any], cells: dict[str, str], lists: list[list[Any]], depth: int
) -> None:
    """Nested objects lend their fields to the row, where it has none of that name."""
    nested = []
    for name, part in value.items():
        if len(cells) >= MAX_FIELDS:
            break
        if (cell := _cell(part)) is not None:
            if name != "_index":  # tshark's, for Elasticsearch
                cells.setdefault(name, cell)
        elif name.lower().endswith("variant"):
            cells.setdefault(name, str(part)[:99])
        elif isinstance(part, list):
            lists.append(part)
        elif depth < MAX_DEPTH:
            nested.append(part)
    for part in nested:
        _flatten(part, cells, lists, depth + 1)


def _rows(line: int, value: Any, inherited: dict[str, str], depth: int) -> list[Row]:
    """An object that lists shreds gives a row for each, and lends them its own fields."""
    cells: dict[str, str] = {}
    parts: list[Any] = []
    if isinstance(value, dict) and list(value) == ["index"]:
        return []  # tshark -T ek writes one before each packet
    if isinstance(value, dict):
        lists: list[list[Any]] = []
        _flatten(value, cells, lists, 0)
        parts = [part for items in lists for part in items if _may_be_shred(part)]
    elif isinstance(value, str | list) and (cell := _cell(value)) is not None:
        cells, inherited = {"payload": cell}, {}
    elif isinstance(value, list) and len(value) == 2 and None not in map(_cell, value):
        cells = {"time": _cell(value[0]) or "", "payload": _cell(value[1]) or ""}
    elif isinstance(value, list) and any(map(_may_be_shred, value)):
        parts = value
    else:
        return [bad_row(line, "it is neither an object nor a shred's bytes")]
    if parts and depth < MAX_DEPTH:
        lent = inherited | {name: cells[name] for name in cells if name.lower() in _LENT}
        return [row for part in parts for row in _rows(line, part, lent, depth + 1)]
    cells = inherited | cells
    return [(line, tuple(cells), list(cells.values()))] if cells else []


def _may_be_shred(value: Any) -> bool:
    return (isinstance(value, dict) and len(value) > 1) or (
        isinstance(value, str | list) and len(value) >= 88
    )

"""JSON in any of its habits: a value a line, one array, pretty-printed, or wrapped in an object."""

import pickle
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from functools import lru_cache
from typing import Any

from fecscope.core.errors import os_cause
from fecscope.core.json_text import JsonLimitError, JsonParser, JsonSyntaxError
from fecscope.core.sources.rows.cells import SHREDWATCH_ROW, Row, Rows, bad_row
from fecscope.core.sources.rows.columns import plan_for
from fecscope.core.text import MAX_LINE, TextError

MAX_DEPTH = 8
MAX_FIELDS = 1024
MAX_SYNTAX_FAULTS = 1000
# In a row: values that hold nothing, and members of a large value that are no shreds.
MAX_OTHER_VALUES = 50_000
_BATCH_ROWS = 1024
_MEMBERS_IN_MEMORY_BYTES = 2**23

_START = re.compile(
    r'^\s{0,99}(?:\[\s{0,99}){0,3}(?:\{\s*"|"[^"]{100})|\A\s*(?:\[\s*){1,3}(?:\d{1,3}\s*,|[\d.]+\s*,\s*"|\])',
    re.MULTILINE,
)
# Comments and fences, which people put around JSON.
_COMMENT = re.compile(r"^\s*(?:#|```).*|(?<=[}\],])[ \t]*#[^\"\n]*$")
_VALUE_START = re.compile(r"[ \t]{0,99}[\[{]")
_SHREDWATCH_KEYS = {"slot", "index", "shred_type", "first_seen_ns", "arrivals"}
_FIXED_SET = 32
_LENT = ("slot", "parent_slot", "fec_set_index", "shred_version")
_ANY_LENT = dict.fromkeys(_LENT, "")


def is_json(head: str) -> bool:
    return _START.search(head) is not None


def json_rows(pieces: Iterator[str], chosen: Mapping[str, str]) -> Rows:
    """After a fault, reading goes on at the next line that starts a value."""
    with closing(_JsonReader(chosen)) as reader:
        try:
            for piece in pieces:
                yield from _batches(reader.read(piece)) if piece else [[]]
        except TextError:
            raise
        except Exception:
            yield from _batches(reader.end())
            raise
        yield from _batches(reader.end())


def _batches(rows: Iterator[Row]) -> Rows:
    batch: list[Row] = []
    try:
        for row in rows:
            batch.append(row)
            if len(batch) == _BATCH_ROWS:
                yield batch
                batch = []
    except TextError:
        yield batch
        raise
    yield from filter(None, [batch])


class _JsonReader:
    """Parses line by line, so that a row knows its line and a fault costs only its own value."""

    def __init__(self, chosen: Mapping[str, str]) -> None:
        self._names_shred = lru_cache(16)(lambda names: not plan_for(names, chosen).fault)
        self._others = 0
        self._parser: JsonParser | None = JsonParser(streams=True)
        self._rest = ""
        self._line = self._value_line = 1
        self._starts_line = True
        self._faults = 0
        # A large object may name its slot after its shreds, so they wait for its end.
        self._members = tempfile.SpooledTemporaryFile(_MEMBERS_IN_MEMORY_BYTES)  # noqa: SIM115

    def close(self) -> None:
        with suppress(OSError):  # a full disk fails once more
            self._members.close()

    def read(self, piece: str) -> Iterator[Row]:
        *lines, rest = (self._rest + piece.replace("\x1e", " ")).split("\n")
        for line in lines:
            yield from self._read_part(line, ends_line=True)
            self._line += 1
        if len(rest) > MAX_LINE // 16 and (cut := rest.rfind(",") + 1):
            yield from self._read_part(rest[:cut], ends_line=False)
            rest = rest[cut:]
        if len(rest) > MAX_LINE:
            cause = f"a JSON string is over the limit of {MAX_LINE:,} characters"
            raise TextError(self._line, cause)
        self._rest = rest

    def end(self) -> Iterator[Row]:
        yield from self._read_part(self._rest, ends_line=True)
        if self._parser and [each for each, _, _ in self._parser.open] not in ([], [[]]):
            yield from self._fault("it is cut short")

    def _read_part(self, text: str, *, ends_line: bool, done: int = 0) -> Iterator[Row]:
        """A line, or a part of a long one. Its first `done` values have been given already."""
        starts_line, self._starts_line = self._starts_line, ends_line
        starts_value = starts_line and _VALUE_START.match(text)
        if not self._parser and not starts_value:
            return
        parser = self._parser = self._parser or JsonParser(streams=True)
        was_open, was_idle = bool(parser.open), not (parser.open or parser.outer_arrays)
        if not was_open:
            self._value_line = self._line
        if starts_line and ends_line and ("#" in text or "`" in text):
            text = _COMMENT.sub("", text)
        body = text.rstrip(" \t,]")
        is_in_body, count = True, 0
        try:
            ending = text[len(body) :] + "\n" * ends_line
            for part in (body, ending) if ending != "\n" else (body + ending,):
                try:
                    parser.send(part)
                finally:
                    values = parser.values()
                    yield from self._rows_of(values[max(0, done - count) :])
                    count += len(values)
                is_in_body = False
        except JsonLimitError as error:
            raise TextError(self._line, str(error)) from None
        except JsonSyntaxError as error:
            if not (is_in_body or parser.open):  # a comma or a bracket too many, between values
                self._parser = JsonParser(streams=True)
                return
            if was_idle and count and not (parser.open or parser.outer_arrays or done):
                self._parser = JsonParser(streams=True)  # items of an array, without its brackets
                yield from self._read_part(f"[{text}", ends_line=ends_line, done=count)
                return
            may_be_sound = starts_value and not (was_idle or count) and ends_line
            if was_open or parser.open or not may_be_sound:
                yield from self._fault(str(error))
            self._parser = None
            if may_be_sound:  # the fault may be that of the line before
                yield from self._read_part(text, ends_line=True)
            return

    def _fault(self, cause: str) -> Iterator[Row]:
        """The shreds that the broken value has listed so far are kept."""
        unfinished = [each for each, _, _ in self._parser.open] if self._parser else []
        lent: dict[str, str] = {}
        for each in unfinished:
            if isinstance(each, list):
                for member in filter(_may_be_shred, each):
                    yield from _rows(self._value_line, member, lent, 1)
                break
            lent |= _lent_by(each)
        if [*map(type, unfinished)] == [dict] and self._line == self._value_line + 2:
            # A line that was cut after a name has taken the next line for its value.
            for value in list(unfinished[0].values())[-1:]:
                yield from _rows(self._line - 1, value, {}, 0) if _may_be_shred(value) else ()
        yield from self._waiting_rows(lent)
        line = self._value_line if self._line <= self._value_line + 2 else self._line
        yield bad_row(line, f"it is not JSON ({cause})")
        self._parser, self._faults = None, self._faults + 1
        if self._faults > MAX_SYNTAX_FAULTS:
            raise TextError(self._line, f"over {MAX_SYNTAX_FAULTS:,} lines are not JSON")

    def _rows_of(self, values: list[tuple[Any, bool]]) -> Iterator[Row]:
        for value, is_member in values:
            if is_member:
                self._hold(value)
                continue
            has_members = self._members.tell() > 0
            rows = _rows(self._value_line, value, {}, 0, is_wrapper=has_members)
            self._count(is_shred=bool(rows))
            yield from rows
            if has_members:
                yield from self._waiting_rows(_lent_by(value) if isinstance(value, dict) else {})
            self._value_line = self._line

    def _count(self, *, is_shred: bool) -> None:
        self._others = 0 if is_shred else self._others + 1
        if self._others > MAX_OTHER_VALUES:
            raise TextError(self._line, f"over {MAX_OTHER_VALUES:,} values in a row are no shreds")

    def _hold(self, member: Any) -> None:
        rows = _rows(0, member, _ANY_LENT, 1) if _may_be_shred(member) else []
        self._count(is_shred=any(self._names_shred(names) for _, names, _ in rows))
        try:
            if rows:
                pickle.dump((self._line, member), self._members)
        except OSError as error:
            cause = f"cannot hold its rows on disk ({os_cause(error)}): point TMPDIR at more space"
            raise TextError(self._line, cause) from error

    def _waiting_rows(self, lent: dict[str, str]) -> Iterator[Row]:
        end = self._members.tell()
        self._members.seek(0)
        while self._members.tell() < end:
            # Only this process can reach a file with no name, so it is safe to unpickle.
            line, member = pickle.load(self._members)
            yield from _rows(line, member, lent, 1)
        self._members.seek(0)


def _lent_by(value: dict[str, Any]) -> dict[str, str]:
    cells: dict[str, str] = {}
    _flatten(value, cells, [], 0)
    return _lent(cells)


def _lent(cells: dict[str, str]) -> dict[str, str]:
    return {name: cells[name] for name in cells if name.lower() in _LENT}


def _cell(value: Any) -> str | None:
    """A value as a table would hold it. None, if it has parts of its own."""
    if type(value) in (int, str):
        return str(value)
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


def _rows(
    line: int, value: Any, inherited: dict[str, str], depth: int, *, is_wrapper: bool = False
) -> list[Row]:
    """An object that lists shreds gives a row for each, and lends them its own fields."""
    cells: dict[str, str] = {}
    parts: list[Any] = []
    if value == [] or (isinstance(value, dict) and list(value) == ["index"]):
        return []  # tshark -T ek writes such an object before each packet
    if isinstance(value, dict) and value.keys() >= _SHREDWATCH_KEYS:
        return _shredwatch_rows(line, value)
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
    if (parts or is_wrapper) and depth < MAX_DEPTH:
        lent = inherited | _lent(cells)
        return [row for part in parts for row in _rows(line, part, lent, depth + 1)]
    cells = inherited | cells
    return [(line, tuple(cells), list(cells.values()))] if cells else []


def _shredwatch_rows(line: int, shred: dict[str, Any]) -> list[Row]:
    """A row for each source's arrival. The log names no sets, so they are today's fixed ones."""
    try:
        index = shred["index"]
        header = (shred["slot"], index, index - index % _FIXED_SET, shred["shred_type"])
        return [
            (line, SHREDWATCH_ROW, [str(cell) for cell in (time, *header, arrival["source"])])
            for arrival in shred["arrivals"]
            for time in [shred["first_seen_ns"] + arrival["delta_ns"]]
        ]
    except (KeyError, TypeError, ArithmeticError):
        return [bad_row(line, "it is not a shred as shredwatch logs one")]


def _may_be_shred(value: Any) -> bool:
    return (isinstance(value, dict) and len(value) > 1) or (
        isinstance(value, str | list) and len(value) >= 88
    )

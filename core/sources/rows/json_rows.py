"""JSON in any of its habits: a value a line, one array, pretty-printed, or wrapped in an object."""

import pickle
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from decimal import Decimal
from functools import lru_cache
from typing import Any

from fecscope.core.errors import TextError, os_cause
from fecscope.core.json_text import (
    JsonLimitError,
    JsonParser,
    JsonSyntaxError,
    split_unfinished,
    whole_values,
)
from fecscope.core.sources.rows.cells import SHREDWATCH_ROW, Row, Rows, bad_row
from fecscope.core.sources.rows.columns import plan_for
from fecscope.core.text import PIECE_BYTES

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
# An object that is printed over several lines ends at its own indentation.
_PRINTED_OBJECT_OR_LINE = re.compile(r"([ \t]*+)\{\n(?:\1[ \t].*+\n)++\1\},?\n|.*+\n")
_PLAIN = {int, str, bool, Decimal, type(None)}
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


class _Spill:
    """The members of large lists wait on disk, since an object may name its slot after its shreds.

    In the list, a range of the file's bytes stands for them.
    """

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_MEMBERS_IN_MEMORY_BYTES)  # noqa: SIM115
        self._end = 0

    def add(self, members: list[Any], line: int, member: Any) -> None:
        start = self._file.seek(self._end)
        try:
            pickle.dump((line, member), self._file)
        except OSError as error:
            cause = f"cannot hold its rows on disk ({os_cause(error)}): point TMPDIR at more space"
            raise TextError(line, cause) from error
        self._end = self._file.tell()
        if members and type(members[-1]) is range and members[-1].stop == start:
            start = members.pop().start
        members.append(range(start, self._end))

    def members(self, line: int, listed: Iterable[Any]) -> Iterator[tuple[int, Any]]:
        """Each with its line, which is `line` for those that stayed in memory."""
        for member in listed:
            if type(member) is not range:
                yield line, member
                continue
            at = member.start
            while at < member.stop:
                self._file.seek(at)
                # Only this process can reach a file with no name, so it is safe to unpickle.
                stored = pickle.load(self._file)
                at = self._file.tell()
                yield stored

    def clear(self) -> None:
        self._end = 0

    def close(self) -> None:
        with suppress(OSError):  # a full disk fails once more
            self._file.close()


class _JsonReader:
    """Parses line by line, so that a row knows its line and a fault costs only its own value."""

    def __init__(self, chosen: Mapping[str, str]) -> None:
        self._names_shred = lru_cache(16)(lambda names: not plan_for(names, chosen).fault)
        self._others = 0
        self._spill = _Spill()
        self._parser: JsonParser | None = JsonParser(self._hold)
        self._rest = ""
        self._line = self._value_line = 1
        self._starts_line = True
        self._faults = 0

    def close(self) -> None:
        self._spill.close()

    def read(self, piece: str) -> Iterator[Row]:
        text = self._rest + piece.replace("\x1e", " ")
        end = text.rfind("\n") + 1
        yield from self._read_lines(text[:end])
        self._rest = text[end:]
        if len(self._rest) > PIECE_BYTES:
            try:
                part, self._rest = split_unfinished(self._rest)
            except JsonLimitError as error:
                raise TextError(self._line, str(error)) from None
            rows = self._whole_rows(part)
            yield from self._read_part(part, ends_line=False) if rows is None else rows
            self._starts_line = False

    def _read_lines(self, text: str) -> Iterator[Row]:
        count = text.count("\n")
        is_idle = self._parser and not self._parser.open
        if is_idle and text.count("}\n{") == count - 1:  # JSON Lines
            values = whole_values(text.replace("}\n{", "},{")) or []
            if len(values) == count and all(map(_is_plain, values)):
                yield from map(_plain_row, range(self._line, self._line + count), values)
                self._line, self._others, self._starts_line = self._line + count, 0, True
                return
        for found in _PRINTED_OBJECT_OR_LINE.finditer(text):
            if (rows := self._whole_rows(found[0])) is not None:
                yield from rows
                self._line, self._starts_line = self._line + found[0].count("\n"), True
                continue
            for line in found[0][:-1].split("\n"):
                yield from self._read_part(line, ends_line=True)
                self._line += 1

    def _whole_rows(self, text: str) -> list[Row] | None:
        """The quick way, for a text of whole values. None if it has to be parsed bit by bit."""
        with suppress(RecursionError):
            if self._parser and self._parser.open:
                return [] if self._parser.spilled_whole(text) else None
            if self._parser and (values := whole_values(text)):
                self._value_line = self._line
                return list(self._rows_of(values))
        return None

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
        parser = self._parser = self._parser or JsonParser(self._hold)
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
                    if not parser.open:
                        self._spill.clear()
                is_in_body = False
        except JsonLimitError as error:
            raise TextError(self._line, str(error)) from None
        except JsonSyntaxError as error:
            if not (is_in_body or parser.open):  # a comma or a bracket too many, between values
                self._parser = JsonParser(self._hold)
                return
            if was_idle and count and not (parser.open or parser.outer_arrays or done):
                self._parser = JsonParser(self._hold)  # items of an array, without its brackets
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
                yield from _listed_rows(self._value_line, each, lent, 1, self._spill)
            else:
                lent |= _lent_by(each)
        if [*map(type, unfinished)] == [dict] and self._line == self._value_line + 2:
            # A line that was cut after a name has taken the next line for its value.
            last = list(unfinished[0].values())[-1:]
            yield from _listed_rows(self._line - 1, last, {}, 0, self._spill)
        line = self._value_line if self._line <= self._value_line + 2 else self._line
        yield bad_row(line, f"it is not JSON ({cause})")
        self._parser, self._faults = None, self._faults + 1
        if self._faults > MAX_SYNTAX_FAULTS:
            raise TextError(self._line, f"over {MAX_SYNTAX_FAULTS:,} lines are not JSON")

    def _rows_of(self, values: list[Any]) -> Iterator[Row]:
        for value in values:
            row = None
            for row in _rows(self._value_line, value, {}, 0, self._spill):
                yield row
            self._count(is_shred=row is not None)
            self._value_line = self._line

    def _count(self, *, is_shred: bool) -> None:
        self._others = 0 if is_shred else self._others + 1
        if self._others > MAX_OTHER_VALUES:
            raise TextError(self._line, f"over {MAX_OTHER_VALUES:,} values in a row are no shreds")

    def _hold(self, members: list[Any], member: Any) -> None:
        is_wanted = _may_be_shred(member)
        rows = _rows(0, member, _ANY_LENT, 1, self._spill) if is_wanted else ()
        self._count(is_shred=any(self._names_shred(names) for _, names, _ in rows))
        if is_wanted:
            self._spill.add(members, self._line, member)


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
    return None if isinstance(value, dict | range) else "" if value is None else str(value)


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
    line: int, value: Any, inherited: dict[str, str], depth: int, spill: _Spill
) -> Iterable[Row]:
    """An object that lists shreds gives a row for each, and lends them its own fields."""
    if _is_plain(value):
        return [_plain_row(line, inherited | value)]
    cells: dict[str, str] = {}
    parts: list[Any] = []
    if value == [] or (isinstance(value, dict) and len(value) == 1 and "index" in value):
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
    if parts and depth < MAX_DEPTH:
        lent = inherited | _lent(cells)
        return (
            row
            for at, part in spill.members(line, parts)
            for row in _rows(at, part, lent, depth + 1, spill)
        )
    cells = inherited | cells
    return [(line, tuple(cells), list(cells.values()))] if cells else []


def _listed_rows(
    line: int, listed: list[Any], lent: dict[str, str], depth: int, spill: _Spill
) -> Iterator[Row]:
    for at, member in spill.members(line, filter(_may_be_shred, listed)):
        yield from _rows(at, member, lent, depth, spill)


def _is_plain(value: Any) -> bool:
    """Whether it is one row, whose fields are its cells as they stand."""
    is_row = type(value) is dict and 1 < len(value) <= MAX_FIELDS and "_index" not in value
    return is_row and _PLAIN.issuperset(map(type, value.values()))


def _plain_row(line: int, value: dict[str, Any]) -> Row:
    return line, tuple(value), ["" if cell is None else str(cell) for cell in value.values()]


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
    if isinstance(value, list):
        return len(value) >= 88 or (bool(value) and type(value[-1]) is range)
    if isinstance(value, str):
        return len(value) >= 88
    return isinstance(value, range) or (isinstance(value, dict) and len(value) > 1)

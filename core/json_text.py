"""JSON values from a stream of text, in bounded memory. Numbers keep every digit.

ijson parses. Its `items` would build the values too, but it has no bounds, and its memory grows
with the square of the nesting.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from math import inf
from operator import itemgetter
from typing import Any

import ijson

from fecscope.core.errors import InputError
from fecscope.core.text import MAX_LINE, TextError

MAX_DEPTH = 64
# What one value may take in memory, by these sizes. An epoch's schedule counts 130 MB.
MAX_VALUE_BYTES = 160_000_000
_CONTAINER_BYTES, _MEMBER_BYTES, _DECIMAL_BYTES = 190, 56, 104
# Past this size, a parser that streams gives up the members of a value's lists one by one.
_LARGE_VALUE_BYTES = 2**20
_MAX_SHARED_TEXTS = 16_384
# ijson 3.6 crashes the interpreter on an integer that is too long for Python.
_DIGITS, _TOO_MANY_DIGITS = b"0123456789", b"0" * 4000
_ZEROED = bytes.maketrans(_DIGITS, b"0" * 10)
# Python writes these, and ijson refuses them.
_NOT_A_NUMBER = re.compile(r"(?<![^:,\[\s])(?:NaN|-?Infinity)(?=\s*(?:[,\]}]|$))")
_NAN_ENDING = re.compile(r"NaN(?![\w\"])")
_LONE_SURROGATE = re.compile(r"(?<!\\ud[89ab]..)\\ud[c-f]..", re.IGNORECASE)
_REPLY_NAMES = {"jsonrpc", "result", "error", "topic"}
_kind, _content = itemgetter(0), itemgetter(1)
# In a text's first piece: an object, or an array of anything but words.
_START = re.compile(r"\s*(\{|\[\s*[\[\]{\"\d])")


class JsonSyntaxError(Exception):
    """The text is not JSON at this place. Another parser may go on after it."""


class JsonLimitError(InputError):
    """A value is past a limit."""


def _standard(text: str) -> str:
    if _NAN_ENDING.search(text) or "Infinity" in text:  # keys in base58 hold NaN too
        text = _NOT_A_NUMBER.sub("null", text)
    return _LONE_SURROGATE.sub(r"\\ufffd", text) if "\\u" in text else text


def _flat_object(events: list[tuple[str, Any]]) -> dict[str, Any] | None:
    """The object, if the events are just one with no parts: a row, without a step for each."""
    kinds = list(map(_kind, events))
    is_object = kinds[:1] == ["start_map"] and kinds[-1] == "end_map"
    if not is_object or kinds.count("start_map") > 1 or "start_array" in kinds:
        return None
    contents = map(_content, events[1:-1])
    return dict(zip(contents, contents, strict=True))


class JsonParser:
    """`send` it text, then ask for the `values` that are complete.

    With `streams`, the items of the outermost arrays are values of their own, unless the first is
    a number. Without it, a name may not have two values in one object.
    """

    def __init__(self, *, streams: bool = False) -> None:
        self._streams = streams
        self._events = ijson.sendable_list()
        self._parser = ijson.basic_parse_coro(
            self._events, multiple_values=True, allow_comments=True
        )
        # Each unfinished object or array, its name in its parent, and the size before it.
        self.open: list[tuple[Any, str, int]] = []
        self.outer_arrays = 0
        # Of the outermost array among those that are open.
        self._list_depth = 0
        self._name, self._size, self._silent = "", 0, 0
        self._digits = b""
        # Where a fault is in the text last sent, from 0.
        self.line = 0
        # One copy of each name and key, which a schedule repeats 400,000 times.
        self._texts: dict[str, str] = {}

    def send(self, text: str | None) -> None:
        """None is the end of the text."""
        known, data = len(self._events), _standard(text or "").encode(errors="replace")
        run, self.line = self._digits + data, 0
        if len(run) >= len(_TOO_MANY_DIGITS) and _TOO_MANY_DIGITS in run.translate(_ZEROED):
            raise JsonSyntaxError("a number is too long")
        self._digits = run[len(run.rstrip(_DIGITS)) :]
        try:
            if text is None:
                self._parser.close()
            # ijson does not say where a fault is, so it gets a line at a time.
            send = self._parser.send
            for self.line, line in enumerate(data.splitlines(keepends=True)):
                send(line)
        except ijson.JSONError as error:
            cause = re.search(r"error: ([^\n\\]*[^\n\\.])", str(error))
            said = cause[1] if cause else "premature EOF"
            raise JsonSyntaxError(said.replace("premature EOF", "it is cut short")) from None
        except (ValueError, ArithmeticError):
            raise JsonSyntaxError("a string or a number cannot be read") from None
        # ijson scans an unfinished token anew with every piece.
        self._silent = 0 if len(self._events) > known else self._silent + len(data)
        if self._silent > MAX_LINE:
            raise JsonLimitError(f"a JSON string is over the limit of {MAX_LINE:,} characters")

    def values(self) -> list[tuple[Any, bool]]:
        """Each finished value, and whether it is only a member of the next whole one."""
        found: list[tuple[Any, bool]] = []
        events, self._events[:] = self._events[:], []
        stack, texts, name, size = self.open, self._texts, self._name, self._size
        streams = self._streams
        if streams and not stack and (flat := _flat_object(events)) is not None:
            return [(flat, False)]
        large = _LARGE_VALUE_BYTES if streams else inf
        top: Any = stack[-1][0] if stack else None
        if len(texts) > _MAX_SHARED_TEXTS:
            texts.clear()
        for event, content in events:
            value, before = content, size
            if event in ("map_key", "string"):
                if len(value) > 64 or (value := texts.setdefault(value, value)) is content:
                    size += _MEMBER_BYTES + len(value) * (1 if value.isascii() else 4)
                if event == "map_key":
                    name = value
                    continue
            elif event == "number":
                size += 0 if type(value) is int else _DECIMAL_BYTES
            elif event in ("start_map", "start_array"):
                if len(stack) == 1 and streams and top == []:
                    stack.pop()
                    self.outer_arrays += 1
                top = {} if event == "start_map" else []
                stack.append((top, name, size))
                if not 0 < self._list_depth < len(stack):
                    self._list_depth = len(stack) if event == "start_array" else 0
                size += _CONTAINER_BYTES - _MEMBER_BYTES
                if len(stack) + self.outer_arrays > MAX_DEPTH:
                    fault = JsonSyntaxError if streams else JsonLimitError
                    raise fault(f"it is nested too deep: the limit is {MAX_DEPTH}")
                continue
            elif event in ("end_map", "end_array"):
                if top is None:
                    self.outer_arrays -= 1
                    continue
                value, name, before = stack.pop()
                top = stack[-1][0] if stack else None
            size += _MEMBER_BYTES
            if type(top) is dict:
                if name in top and not streams and top[name] != value:
                    raise InputError(f"{name[:60]!r} is given twice, with different values")
                top[name] = value
            elif top is None or (event == "string" and len(stack) == 1 and streams and not top):
                self.outer_arrays += len(stack)
                stack.clear()
                top, size = None, 0
                found.append((value, False))
            elif size > large and event != "number" and len(stack) == self._list_depth:
                found.append((value, True))
                size = before
            else:
                top.append(value)
        self._name, self._size = name, size
        if size > MAX_VALUE_BYTES:
            raise JsonLimitError(
                f"a JSON value is over the limit of {MAX_VALUE_BYTES // 10**6} MB in memory"
            )
        return found


def starts_as_json(head: str) -> bool:
    return _START.match(head) is not None


class _CutShortError(TextError):
    """The fault lies in the last line, so the text may only have been cut off."""


def json_values(pieces: Iterable[str]) -> Iterator[Any]:
    """One value, or many in a row as a log of replies has. Raises `TextError` and `InputError`."""
    parser, number, rest, piece = JsonParser(), 1, iter(pieces), ""
    try:
        for piece in rest:
            parser.send(piece)
            number += piece.count("\n")
            yield from (value for value, _ in parser.values())
        piece = ""
        parser.send(None)
    except JsonSyntaxError as error:
        yield from (value for value, _ in parser.values())
        is_last = not any(map(str.strip, chain(piece.split("\n")[parser.line + 1 :], rest)))
        fault = _CutShortError if is_last else TextError
        raise fault(number + parser.line, f"is not JSON: {error}") from None
    yield from (value for value, _ in parser.values())


def saved_replies(pieces: Iterable[str]) -> Iterator[Any]:
    """As `json_values`, with batches of replies unpacked. A saved WebSocket may end anywhere."""
    is_recording = False
    try:
        for value in json_values(pieces):
            first = value[0] if isinstance(value, list) and value else None
            is_batch = isinstance(first, dict) and first.keys() & _REPLY_NAMES
            for reply in value if is_batch else [value]:
                is_recording |= isinstance(reply, dict) and "topic" in reply
                yield reply
    except _CutShortError:
        if not is_recording:
            raise

"""JSON values from a stream of text, in bounded memory. Numbers keep every digit.

ijson parses. Its `items` would build the values too, but it has no bounds, and its memory grows
with the square of the nesting. Objects that a short text holds whole go to msgspec instead, which
is ten times faster.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from itertools import chain, islice
from typing import Any

import ijson
import msgspec

from fecscope.core.errors import InputError, TextError
from fecscope.core.text import MAX_LINE

MAX_DEPTH = 64
# What one value may take in memory, by these sizes. An epoch's schedule counts 130 MB.
# A parser that streams holds no long lists, and gets half.
MAX_VALUE_BYTES = 160_000_000
_CONTAINER_BYTES, _MEMBER_BYTES, _DECIMAL_BYTES = 190, 56, 104
# Past this size, a parser that streams gives up the members of a value's lists one by one.
_LARGE_VALUE_BYTES = 2**20
_MAX_SHARED_TEXTS = 16_384
_LONG_STRING = f"a JSON string is over the limit of {MAX_LINE:,} characters"

# What Python writes or reads, and ijson refuses or, as with 5,000 digits, crashes on.
_WHOLE_TOKEN = r"(?<![^:,\[\s])(?:{})(?=\s*+(?:[,\]}}]|$))"
_NOT_A_NUMBER = re.compile(_WHOLE_TOKEN.format("NaN|-?Infinity"))
_HUGE_NUMBER = re.compile(_WHOLE_TOKEN.format(r"-?[\d.]++[eE][+-]?\d{17,}+|-?\d[\d.eE+-]{3999,}+"))
_LONG_RUN = re.compile(rb"(?<![0-9])([0-9]{8})([0-9]{3992,}+)")
_NUMBER_SHAPES = bytes.maketrans(b"0123456789+-E", b"000000000000e")
_TOKEN = re.compile(rb'"(?:[^"\\\n]|\\.)*+"?|[\[\]{}]|[^\s,:"\[\]{}]++')
_NAN_ENDING = re.compile(r"NaN(?![\w\"])")
_LONE_SURROGATE = re.compile(r"(?<!\\ud[89ab]..)\\ud[c-f]..", re.IGNORECASE)

_Whole = dict[str, Any] | str | list[int]
_decode_values = msgspec.json.Decoder(list[_Whole], float_hook=Decimal).decode
_decode_flat = msgspec.json.Decoder(list[dict[str, int | str | bool | None]]).decode
_REPLY_NAMES = {"jsonrpc", "result", "error", "topic"}
# In a text's first piece: an object, or an array of anything but words.
_START = re.compile(r"\s*(\{|\[\s*[\[\]{\"\d])")


class JsonSyntaxError(Exception):
    """The text is not JSON at this place. Another parser may go on after it."""

    def __init__(self, cause: str, line: int = 0) -> None:
        super().__init__(cause)
        # In the text last sent, from 0.
        self.line = line


class JsonLimitError(InputError):
    """A value is past a limit."""


def whole_values(text: str) -> list[Any] | None:
    """For a text of only objects, strings and lists of integers, with commas between them."""
    try:
        return _decode_values(f"[{text.strip().removesuffix(',')}]")
    except (ValueError, ArithmeticError, RecursionError):
        return None


def split_unfinished(text: str) -> tuple[str, str]:
    """The part that ends after a token, at best after an object or a list, and the rest."""
    ends = (text.rfind(end) + len(end) for end in ("},", "],", ",", "\n") if end in text)
    cut = next(ends, 0)
    if len(text) - cut > MAX_LINE:
        raise JsonLimitError(_LONG_STRING)
    return text[:cut], text[cut:]


def _standard(text: str) -> bytes:
    if _NAN_ENDING.search(text) or "Infinity" in text:  # keys in base58 hold NaN too
        text = _NOT_A_NUMBER.sub("null", text)
    if "\\u" in text:
        text = _LONE_SURROGATE.sub(r"\\ufffd", text)
    data = text.encode(errors="replace")
    shapes = data.translate(_NUMBER_SHAPES)
    has_long_run = b"0" * 4000 in shapes
    if has_long_run or b"0e00000000000000000" in shapes:
        data = _HUGE_NUMBER.sub("1e999999", text).encode(errors="replace")
    # An escape changes no string, and makes a syntax fault of any other run of digits.
    return _LONG_RUN.sub(rb"\1\\u003\2", data) if has_long_run else data


def _line_after(data: bytes, events: int) -> int:
    """ijson does not say where a fault is, but each token before it has made one event."""
    faulty = next(islice(_TOKEN.finditer(data), events, None), None)
    return data.count(b"\n", 0, faulty.start() if faulty else len(data.rstrip()))


class JsonParser:
    """`send` it text that ends after a token, then ask for the `values` that are complete.

    With `spill` it streams: the items of the outermost arrays are values of their own, unless the
    first is a number, and `spill` gets a large value's lists with each further member. Without it,
    a name may not have two values in one object.
    """

    def __init__(self, spill: Callable[[list[Any], Any], None] | None = None) -> None:
        self._spill = spill
        self._events = ijson.sendable_list()
        self._parser = ijson.basic_parse_coro(
            self._events, multiple_values=True, allow_comments=True
        )
        # Each unfinished object or array, its name in its parent, and the size before it.
        self.open: list[tuple[Any, str, int]] = []
        self.outer_arrays = 0
        # Of the outermost array among those that are open.
        self._list_depth = 0
        self._spilling: list[Any] | None = None
        self._name, self._size, self._silent = "", 0, 0
        self._last_event, self._is_after_comma = "", False
        # One copy of each name and key, which a schedule repeats 400,000 times.
        self._texts: dict[str, str] = {}

    def send(self, text: str | None) -> None:
        """None is the end of the text."""
        if text and not self._spill and self._took_flat_objects(text):
            return
        known, data = len(self._events), _standard(text or "")
        try:
            if text is None:
                self._parser.close()
            elif data:
                self._parser.send(data)
        except (ijson.JSONError, ValueError, ArithmeticError) as error:
            cause = re.search(r"error: ([^\n\\]*[^\n\\.])", str(error))
            said = cause[1] if cause else "premature EOF" if text is None else "a bad token"
            line = _line_after(data, len(self._events) - known)
            raise JsonSyntaxError(said.replace("premature EOF", "it is cut short"), line) from None
        is_silent = len(self._events) == known
        self._last_event = self._last_event if is_silent else self._events[-1][0]
        ending = data.rstrip()
        self._is_after_comma = ending == b"," or (ending[-2:] in (b"},", b"],") and not is_silent)
        # ijson scans an unfinished token anew with every piece.
        self._silent = self._silent + len(data) if is_silent else 0
        if self._silent > MAX_LINE:
            raise JsonLimitError(_LONG_STRING)

    def _list_continued_by(self, text: str) -> list[Any] | None:
        """Members and their commas leave ijson's state as it is, so it need not see them."""
        is_between = self._is_after_comma and self._last_event in ("end_map", "end_array")
        top = self.open[-1][0] if is_between and self.open else None
        return top if type(top) is list and text.rstrip().endswith(",") else None

    def spilled_whole(self, text: str) -> bool:
        """Takes the text in place of `send`, if it is whole members of a large list."""
        top = self._list_continued_by(text)
        if top is None or top is not self._spilling or not self._spill:
            return False
        members = whole_values(text)
        for member in members or ():
            self._spill(top, member)
        return bool(members)

    def _took_flat_objects(self, text: str) -> bool:
        if (top := self._list_continued_by(text)) is None:
            return False
        try:
            members = _decode_flat(f"[{text.rstrip()[:-1]}]")
        except ValueError:
            return False
        fields = sum(map(len, members))
        if not members or fields != text.count(":"):  # a name may be given twice
            return False
        texts, known = self._texts, len(self._texts)
        for member in members:
            for name, value in member.items():
                if type(value) is str:
                    member[name] = texts.setdefault(value, value)
        texts.update((name, name) for name in set(chain.from_iterable(members)))
        top += members
        new_texts = (_text_bytes(text) for text in islice(reversed(texts), len(texts) - known))
        self._size += _CONTAINER_BYTES * len(members) + _MEMBER_BYTES * fields + sum(new_texts)
        return True

    def values(self) -> list[Any]:
        found: list[Any] = []
        events, self._events[:] = self._events[:], []
        stack, texts, name, size = self.open, self._texts, self._name, self._size
        spill = self._spill
        top: Any = stack[-1][0] if stack else None
        if len(texts) > _MAX_SHARED_TEXTS:
            texts.clear()
        for event, content in events:
            if event == "number" and type(top) is list:
                top.append(content)
                size += _MEMBER_BYTES if type(content) is int else _MEMBER_BYTES + _DECIMAL_BYTES
                continue
            value, before = content, size
            if event == "map_key" or event == "string":
                if len(value) > 64 or (value := texts.setdefault(value, value)) is content:
                    size += _text_bytes(value)
                if event == "map_key":
                    name = value
                    continue
            elif event == "number":
                size += 0 if type(value) is int else _DECIMAL_BYTES
            elif event == "start_map" or event == "start_array":
                if spill and len(stack) == 1 and top == []:
                    stack.pop()
                    self.outer_arrays += 1
                top = {} if event == "start_map" else []
                stack.append((top, name, size))
                if spill and not 0 < self._list_depth < len(stack):
                    self._list_depth = len(stack) if event == "start_array" else 0
                size += _CONTAINER_BYTES - _MEMBER_BYTES
                if len(stack) + self.outer_arrays > MAX_DEPTH:
                    fault = JsonSyntaxError if spill else JsonLimitError
                    raise fault(f"it is nested too deep: the limit is {MAX_DEPTH}")
                continue
            elif event == "end_map" or event == "end_array":
                if top is None:
                    self.outer_arrays -= 1
                    continue
                value, name, before = stack.pop()
                top = stack[-1][0] if stack else None
            size += _MEMBER_BYTES
            if type(top) is dict:
                if name in top and not spill and top[name] != value:
                    raise InputError(f"{name[:60]!r} is given twice, with different values")
                top[name] = value
            elif top is None or (spill and event == "string" and len(stack) == 1 and not top):
                self.outer_arrays += len(stack)
                stack.clear()
                top, size = None, 0
                found.append(value)
            elif spill and (top or event != "string") and self._is_large(size):
                spill(top, value)
                size, self._spilling = before, top
            else:
                top.append(value)
        self._name, self._size = name, size
        if size > (most := MAX_VALUE_BYTES // 2 if spill else MAX_VALUE_BYTES):
            raise JsonLimitError(f"a JSON value is over the limit of {most // 10**6} MB in memory")
        return found

    def _is_large(self, size: int) -> bool:
        """Inside another list, a list is judged with the object that it is a field of."""
        if len(self.open) == self._list_depth:
            return size > _LARGE_VALUE_BYTES
        _, _, before = self.open[-2 if type(self.open[-2][0]) is dict else -1]
        return size - before > _LARGE_VALUE_BYTES


def _text_bytes(text: str) -> int:
    return _MEMBER_BYTES + len(text) * (1 if text.isascii() else 4)


def starts_as_json(head: str) -> bool:
    return _START.match(head) is not None


class _CutShortError(TextError):
    """The fault lies in the last line, so the text may only have been cut off."""


def _parts(pieces: Iterable[str]) -> Iterator[str]:
    rest = ""
    for piece in pieces:
        part, rest = split_unfinished(rest + piece)
        yield part
    yield rest


def _is_last_line(line: int, parts: Iterable[str]) -> bool:
    for part in parts:
        if "".join(part.split("\n")[line + 1 :]).strip():
            return False
        line = max(-1, line - part.count("\n"))
    return True


def json_values(pieces: Iterable[str]) -> Iterator[Any]:
    """One value, or many in a row as a log of replies has. Raises `TextError` and `InputError`."""
    parser, number, parts, part = JsonParser(), 1, _parts(pieces), ""
    try:
        for part in parts:
            parser.send(part)
            number += part.count("\n")
            yield from parser.values()
        part = ""
        parser.send(None)
    except JsonSyntaxError as error:
        yield from parser.values()
        is_last = _is_last_line(error.line, chain([part], parts))
        fault = _CutShortError if is_last else TextError
        raise fault(number + error.line, f"is not JSON: {error}") from None
    yield from parser.values()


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

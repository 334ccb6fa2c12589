"""The JSON values in a saved text: one, or many in a row, as a log of replies has."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from fecscope.core.errors import InputError

_SPACE = re.compile(r"\s*")


class JsonError(InputError):
    """`is_last_line` tells a text that may only have been cut off."""

    def __init__(self, text: str, *, is_last_line: bool = False) -> None:
        super().__init__(text)
        self.is_last_line = is_last_line


def json_values(
    text: str, make_object: Callable[[list[tuple[str, Any]]], Any] | None = None
) -> Iterator[Any]:
    decoder, at = json.JSONDecoder(object_pairs_hook=make_object), 0
    while (space := _SPACE.match(text, at)) and space.end() < len(text):
        try:
            value, at = decoder.raw_decode(text, space.end())
        except json.JSONDecodeError as error:
            cause = f"line {error.lineno}: is not JSON: {error.msg}"
            raise JsonError(cause, is_last_line=error.lineno > text.rstrip().count("\n")) from None
        except (ValueError, RecursionError):
            raise JsonError("holds JSON too deep, or a number too long") from None
        yield value

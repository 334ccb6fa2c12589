"""Chunks of text to numbered lines, and what every reader of rows yields."""

from collections.abc import Iterator

from fecscope.core.sources.files.chunks import Chunks
from fecscope.core.text import TextDecoder

# The longest datagram, as a JSON array, takes a third of this.
MAX_LINE = 2**20

# Its line, its names and its cells; or, with no names, its line and why it cannot be read.
Row = tuple[int, tuple[str, ...], list[str]]
# An empty batch means that the input is idle.
Rows = Iterator[list[Row]]


class TextError(Exception):
    """A text input cannot be read past some line."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line:,}: {cause}")


def bad_row(line: int, cause: str) -> Row:
    return line, (), [cause]


def text_pieces(chunks: Chunks, encoding: str) -> Iterator[str]:
    decoder = TextDecoder(encoding)
    for chunk in chunks:
        for at in range(0, len(chunk) or 1, 2**18):
            yield decoder.decode(chunk[at : at + 2**18])
    yield decoder.decode(b"", final=True).rstrip("\x1a")  # the end mark of DOS


def numbered_lines(pieces: Iterator[str]) -> Iterator[list[tuple[int, str]]]:
    """Batches of whole lines. If the input breaks off, its unfinished line is left out."""
    number, rest = 1, ""
    for piece in pieces:
        *lines, rest = (rest + piece).split("\n") if "\n" in piece else [rest + piece]
        if len(rest) > MAX_LINE or (lines and len(lines[0]) > MAX_LINE):
            if lines and len(lines[0]) <= MAX_LINE:
                yield list(enumerate(lines, number))
                number += len(lines)
            raise TextError(number, f"is longer than the limit of {MAX_LINE:,} characters")
        if lines or not piece:
            yield list(enumerate(lines, number))
        number += len(lines)
    if rest:
        yield [(number, rest)]

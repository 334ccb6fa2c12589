"""A file's bytes as text, lines and cells, however people saved them."""

import codecs
import csv
import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice

from charset_normalizer import from_bytes

from fecscope.core.errors import InputError, TextError, os_cause

# Of a schedule or a node list. Header rows may be of any length.
MAX_TEXT_BYTES = 128 * 2**20
# The longest datagram, as a JSON array, takes a third of this.
MAX_LINE = 2**20
PIECE_BYTES = 2**16
SPACES = " "
DELIMITERS = ("\t", ";", "|", ",", "│", "┆", SPACES)

_SAMPLE_BYTES = 4096
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
_AS_WINDOWS = "fecscope.cp1252"


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_AS_WINDOWS, _as_windows)


def encoding_of(head: bytes) -> str | None:
    """The encoding of a file that starts with `head`, or None if it is not text.

    A head in ASCII says nothing of the rest, so all narrow text is UTF-8 with Windows' bytes in it.
    """
    sample = head[:_SAMPLE_BYTES]
    found = from_bytes(sample, cp_isolation=["utf_8", "cp1252", *_WIDE]).best()
    if found is None and b"\0" in sample:  # with no zero byte it is only an odd script
        return None
    return found.encoding if found and found.encoding in _WIDE else "utf_8"


def text_pieces(chunks: Iterable[bytes], encoding: str) -> Iterator[str]:
    """Every line ends in `\\n`, and byte order marks are dropped. Empty chunks stay empty."""
    errors = "replace" if encoding in _WIDE else _AS_WINDOWS
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(errors), True)
    for chunk in chunks:
        for at in range(0, len(chunk) or 1, PIECE_BYTES):
            yield decoder.decode(chunk[at : at + PIECE_BYTES]).replace("\ufeff", "")
    yield decoder.decode(b"", final=True)


def read_text(path: str) -> Iterator[str]:
    """The text of a file, or of standard input for `-`, in pieces. Faults do not name it."""
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            chunks: Iterator[bytes] = iter(partial(file.read, PIECE_BYTES), b"")
            status = os.fstat(file.fileno())
            size = status.st_size
            if not stat.S_ISREG(status.st_mode):
                held = list(islice(chunks, MAX_TEXT_BYTES // PIECE_BYTES + 1))[::-1]
                size, chunks = sum(map(len, held)), (held.pop() for _ in range(len(held)))
            if size > MAX_TEXT_BYTES:
                raise InputError(f"is over the limit of {MAX_TEXT_BYTES:,} bytes")
            head = next(chunks, b"")
            if head.startswith(b"PK\3\4"):
                raise InputError("is a workbook or zip archive: save it as CSV")
            if not (encoding := encoding_of(head)):
                raise InputError("is not text")
            yield from text_pieces(chain([head], chunks), encoding)
    except OSError as error:
        raise InputError(os_cause(error)) from error


def numbered_lines(pieces: Iterable[str]) -> Iterator[list[tuple[int, str]]]:
    """Batches of whole lines. If the input breaks off, its unfinished line is left out."""
    number, rest = 1, ""
    for piece in pieces:
        *lines, rest = (rest + piece).split("\n") if "\n" in piece else [rest + piece]
        if len(lines[0] if lines else rest) > MAX_LINE:
            raise TextError(number, f"is longer than the limit of {MAX_LINE:,} characters")
        if lines or not piece:
            yield list(enumerate(lines, number))
        number += len(lines)
    if rest:
        yield [(number, rest)]


def split_cells(line: str, delimiter: str) -> list[str]:
    if delimiter == SPACES:
        return line.split()
    if '"' in line:
        with suppress(csv.Error):
            return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return line.split(delimiter)


def readings(line: str) -> Iterator[tuple[str, list[str]]]:
    """A line's cells under each delimiter that it holds, and last as words.

    The caller knows which names to look for, and `csv.Sniffer` does not.
    """
    for delimiter in DELIMITERS:
        if delimiter in line or delimiter == SPACES:
            yield delimiter, split_cells(line, delimiter)

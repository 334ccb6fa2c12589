"""Tells bare shreds, rows and descriptions apart, in an input that is no capture."""

from collections.abc import Generator
from contextlib import closing
from functools import partial

from fecscope.core.batch import Batch, Stream
from fecscope.core.errors import InputError, naming
from fecscope.core.packets import Described, Notice
from fecscope.core.sources.description import looks_like_description, parse_description
from fecscope.core.sources.files.bare import framing_of, read_framed
from fecscope.core.sources.files.chunks import Chunks, CutShortError, StoppedError, peek
from fecscope.core.sources.files.forms import FileForm, FileOptions, idling
from fecscope.core.sources.rows.cells import Rows
from fecscope.core.sources.rows.parquet_rows import PARQUET_MAGIC, parquet_rows
from fecscope.core.sources.rows.reading import read_rows, rows_reader
from fecscope.core.text import encoding_of, text_pieces
from fecscope.core.units import TIME_UNITS

HEAD_BYTES = 2**17
_REFUSED = {
    b"PK\3\4": "is a workbook or a zip archive: save it as CSV, or unpack it",
    b"\xd0\xcf\x11\xe0": "is a workbook: save it as CSV",
    b"\xfd7zXZ": "is compressed with xz: pipe it in through xz -dc",
    b"BZh91AY": "is compressed with bzip2: pipe it in through bzip2 -dc",
    b"version https://git-lfs": "is a Git LFS pointer: fetch the file with git lfs pull",
}


def recognise_other(
    head: bytes, chunks: Chunks, label: str, options: FileOptions, *, live: bool, path: str | None
) -> Generator[Batch, None, FileForm]:
    """Yields empty batches while it waits. A `live` input is judged by what it has so far.

    `path` names the input if it is a plain file, which Parquet must be.
    """
    for magic, cause in _REFUSED.items():
        if head.startswith(magic):
            raise InputError(f"{label}: {cause}")

    def rows_form(rows: Rows) -> FileForm:
        unit = TIME_UNITS[options.time_unit] if options.time_unit else None
        return FileForm(
            "rows",
            lambda: _up_to_cut(read_rows(rows, label, options.columns, unit, live=live), label),
        )

    if head.startswith(PARQUET_MAGIC):
        if path is None:
            raise InputError(f"{label}: is Parquet, which is read only from a plain file")
        return rows_form(parquet_rows(path, label, options.columns))
    while True:
        wanted = min(HEAD_BYTES, len(head) + 1) if live else HEAD_BYTES
        head, chunks = yield from idling(peek(chunks, wanted))
        is_whole, head = len(head) < wanted, head[:HEAD_BYTES]
        is_final = is_whole or len(head) == HEAD_BYTES
        if framing := framing_of(head, is_whole):
            return FileForm(
                "shreds",
                lambda: _up_to_cut(read_framed(*framing, chunks, label), label),  # noqa: B023
            )
        encoding = encoding_of(head)
        text = "".join(text_pieces([head], encoding)) if encoding else ""
        if encoding and looks_like_description(text) and is_whole:
            return FileForm("description", partial(_described, text, label))
        whole_lines = text if is_final else text.rpartition("\n")[0]
        with naming(label):
            if encoding and (reader := rows_reader(whole_lines, options.columns)):
                return rows_form(reader(text_pieces(chunks, encoding)))
        if is_whole:
            _check_end(chunks, label, is_blank=not head or bool(encoding and not text.strip()))
        if is_final:
            return FileForm("unknown")


def _check_end(chunks: Chunks, label: str, *, is_blank: bool) -> None:
    """Lets a fault in reading, or an empty input, be the reason why nothing was recognised."""
    try:
        for _ in chunks:
            pass
    except StoppedError:
        raise
    except CutShortError:
        raise InputError(f"{label}: the compressed data ends before any packet") from None
    if is_blank:
        raise InputError(f"{label}: is empty")


def _up_to_cut(stream: Stream, label: str) -> Stream:
    try:
        with closing(stream):
            yield from stream
    except StoppedError:
        return
    except CutShortError:
        yield Notice(f"cut {label}", f"{label}: the compressed data is cut short; read up to there")


def _described(text: str, label: str) -> Stream:
    with naming(label):
        description = parse_description(text)
    if not description.arrivals:
        raise InputError(f"{label}: describes a set with no symbols: add some, as in data=29")
    yield Described("symbols" if description.has_positions else "counts")
    if description.note:
        yield Notice("description", description.note)
    yield description.packets()

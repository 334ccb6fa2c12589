"""A file's bytes as text, however people saved them: UTF-8, UTF-16 or a Windows code page, with or
without a byte order mark, and with any kind of line ending."""

import codecs
import io
import sys

from fecscope.core.errors import InputError, os_cause

MAX_TEXT_BYTES = 128 * 2**20

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SAMPLE_BYTES = 512
_CONTROLS = bytes([*range(9), *range(14, 26), *range(28, 32)])
_AS_WINDOWS = "fecscope.cp1252"


def _as_windows(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error(_AS_WINDOWS, _as_windows)


def encoding_of(head: bytes) -> str | None:
    """The encoding of a file that starts with `head`, or None if it is not text."""
    for mark, encoding in _MARKS:
        if head.startswith(mark):
            return encoding
    sample = head[:_SAMPLE_BYTES]
    if len(sample.translate(None, _CONTROLS)) >= 0.99 * len(sample):  # a stray one is no sign
        return "utf-8"
    for encoding, low, high in (("utf-16-le", 0, 1), ("utf-16-be", 1, 0)):
        letters, zeros = sample[low::2], sample[high::2]
        if zeros.count(0) > 0.9 * len(zeros) and letters.translate(None, _CONTROLS) == letters:
            return encoding
    return None


class TextDecoder:
    """Decodes a file in pieces. Every line ends in `\\n`, and byte order marks are dropped."""

    def __init__(self, encoding: str) -> None:
        errors = _AS_WINDOWS if encoding == "utf-8" else "replace"
        decoder = codecs.getincrementaldecoder(encoding)(errors)
        self._decoder = io.IncrementalNewlineDecoder(decoder, translate=True)

    def decode(self, piece: bytes, *, final: bool = False) -> str:
        return self._decoder.decode(piece, final).replace("\ufeff", "")


def decode_text(data: bytes, label: str) -> str:
    """A whole file's text. `label` names it in the error for one that is not text."""
    encoding = encoding_of(data)
    if encoding is None:
        kind = "a workbook or zip archive: save it as CSV" if data[:2] == b"PK" else "not text"
        raise InputError(f"{label}: is {kind}")
    return TextDecoder(encoding).decode(data, final=True)


def label_of(path: str) -> str:
    return "standard input" if path == "-" else path


def read_text(path: str, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """The text of a file, or of standard input for `-`. A longer one is refused."""
    label = label_of(path)
    try:
        with open(sys.stdin.fileno() if path == "-" else path, "rb", closefd=path != "-") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"{label}: {os_cause(error)}") from error
    if len(data) > max_bytes:
        raise InputError(f"{label}: is over the limit of {max_bytes:,} bytes")
    return decode_text(data, label)

"""Results to standard output or a file, and warnings to standard error."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import BinaryIO

from fecscope.core.export.output import open_output
from fecscope.core.export.record import Record
from fecscope.core.export.writing import json_lines
from fecscope.core.units import printable
from fecscope.tui.render.line import STYLES, Line, plain, to_ascii, wants_ascii, wrapped

_PIPED_WIDTH, _NARROWEST, _WIDEST = 100, 40, 120


def text_width() -> int:
    if not sys.stdout.isatty():
        return _PIPED_WIDTH
    return max(_NARROWEST, min(_WIDEST, shutil.get_terminal_size().columns))


def rendered(lines: Iterable[Line], *, ascii_only: bool = False, colour: bool = False) -> bytes:
    if colour:
        from rich.color import ColorSystem
        from rich.style import Style

        styles = {role: Style.parse(style) for role, style in STYLES.items()}
        texts = [
            "".join(styles[r].render(t, color_system=ColorSystem.STANDARD) for t, r in line)
            for line in lines
        ]
    else:
        texts = [plain(line).rstrip() for line in lines]
    text = "".join(f"{each}\n" for each in texts)
    return (to_ascii(text) if ascii_only or wants_ascii() else text).encode(errors="replace")


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.getenv("TERM") != "dumb"


def warn(text: str) -> None:
    print(f"fecscope: warning: {printable(text)}", file=sys.stderr)


@dataclass(frozen=True, slots=True)
class Output:
    """Where a command's results go, and in what format. A `path` of None is standard output."""

    path: str | None = None
    format: str = "text"
    ascii_only: bool = False

    @property
    def is_text(self) -> bool:
        return self.format == "text"

    @property
    def shows_notes(self) -> bool:
        """Whether the user reads the warnings in the results, and need not be told twice."""
        return self.is_text and self.path is None

    @contextmanager
    def open(self) -> Iterator["Printer"]:
        """Open it before a long input is read, so that a wrong name is refused at once."""
        with open_output(self.path) as file:
            yield Printer(self, file)


class Printer:
    """Each call reaches the reader at once."""

    def __init__(self, output: Output, file: BinaryIO) -> None:
        self._output, self._file = output, file
        self.width = text_width() if output.path is None else _PIPED_WIDTH

    def lines(self, lines: Iterable[Line]) -> None:
        colour = self._output.path is None and wants_colour()
        self._write(rendered(lines, ascii_only=self._output.ascii_only, colour=colour))

    def record(self, record: Record) -> None:
        """One object on one line, which is JSON and JSON Lines alike."""
        self._write(json_lines([record]))

    def records(self, name: str, records: Iterable[Record]) -> None:
        """A line for each or, as JSON, one object that lists them under `name`."""
        if self._output.format == "json":
            records = [{name: list(records)}]
        for record in records:
            self.record(record)

    def notes(self, texts: Iterable[str]) -> None:
        """Part of a text. Beside any other format they are warnings."""
        for text in texts:
            if self._output.is_text:
                self.lines(wrapped(f"note: {text}", self.width, "warning"))
            else:
                warn(text)

    def _write(self, data: bytes) -> None:
        self._file.write(data)
        self._file.flush()

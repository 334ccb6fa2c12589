"""Text and records to standard output or a file."""

import os
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from fecscope.core.export.output import open_output
from fecscope.core.export.record import Record
from fecscope.core.export.writing import json_lines
from fecscope.tui.cli.output import Output, warn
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


@contextmanager
def printing(output: Output) -> Iterator["Printer"]:
    """Open it before a long input is read, so that a wrong name is refused at once."""
    with open_output(output.path) as file:
        yield Printer(output, file)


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

"""Text and records to standard output or a file."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from rich.console import Console
from rich.theme import Theme

from fecscope.core.export.output import open_output
from fecscope.core.export.record import Record
from fecscope.core.export.writing import json_lines
from fecscope.tui.cli.output import Output, warn
from fecscope.tui.render.line import STYLES, Line, plain, to_ascii, to_text, wants_ascii, wrapped

_PIPED_WIDTH, _NARROWEST, _WIDEST = 100, 40, 120


def _terminal() -> Console:
    return Console(file=sys.stdout, theme=Theme({str(role): s for role, s in STYLES.items()}))


def text_width() -> int:
    terminal = _terminal()
    return max(_NARROWEST, min(_WIDEST, terminal.width)) if terminal.is_terminal else _PIPED_WIDTH


def rendered(
    lines: Iterable[Line], *, ascii_only: bool = False, terminal: Console | None = None
) -> bytes:
    """In colour, if a `terminal` is given that wants it."""
    if terminal and terminal.color_system and not terminal.no_color:
        with terminal.capture() as captured:
            for line in lines:
                terminal.print(to_text(line), soft_wrap=True)
        text = captured.get()
    else:
        text = "".join(f"{plain(line).rstrip()}\n" for line in lines)
    return (to_ascii(text) if ascii_only or wants_ascii() else text).encode(errors="replace")


@contextmanager
def printing(output: Output) -> Iterator["Printer"]:
    """Open it before a long input is read, so that a wrong name is refused at once."""
    with open_output(output.path) as file:
        yield Printer(output, file)


class Printer:
    """Each call reaches the reader at once."""

    def __init__(self, output: Output, file: BinaryIO) -> None:
        self._output, self._file = output, file
        self._terminal = _terminal() if output.path is None else None
        self.width = text_width() if output.path is None else _PIPED_WIDTH

    def lines(self, lines: Iterable[Line]) -> None:
        self.write(rendered(lines, ascii_only=self._output.ascii_only, terminal=self._terminal))

    def record(self, record: Record) -> None:
        """One object on one line, which is JSON and JSON Lines alike."""
        self.write(json_lines([record]))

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

    def write(self, data: bytes) -> None:
        self._file.write(data)
        self._file.flush()

"""The list of samples and files that can be opened."""

import os
from collections.abc import Callable
from itertools import islice
from typing import Literal, NamedTuple

from fecscope import samples
from fecscope.core.errors import InputError, os_cause
from fecscope.core.units import printable
from fecscope.tui.app.scrolling import Window, movement
from fecscope.tui.app.view import Key, View
from fecscope.tui.app.workspace import Workspace
from fecscope.tui.render.line import Line, cropped, filled, paragraph, rule, width_of

MAX_ENTRIES = 5000
_NAME_COLUMN, _REMARK_LINES = 18, 2


class Entry(NamedTuple):
    kind: Literal["sample", "folder", "file"]
    name: str
    remark: str = ""


def _size_text(size: int) -> str:
    scale, unit = next(
        (s, u) for s, u in ((10**9, "GB"), (10**6, "MB"), (1000, "kB"), (0, "B")) if size >= s
    )
    return f"{size / scale:.1f} {unit}" if scale else f"{size} B"


def _listed(folder: str) -> list[Entry]:
    entries = []
    try:
        with os.scandir(folder) as found:
            for each in islice((e for e in found if not e.name.startswith(".")), MAX_ENTRIES):
                if os.path.isdir(each):
                    entries.append(Entry("folder", each.name + "/"))
                elif os.path.isfile(each):
                    entries.append(Entry("file", each.name, _size_text(each.stat().st_size)))
    except OSError as error:
        raise InputError(f"{printable(folder)}: {os_cause(error)}") from error
    return [
        Entry("folder", "../"),
        *sorted(entries, key=lambda entry: (entry.kind != "folder", entry.name)),
    ]


class Picker(View):
    """Starts in the working directory, below the samples."""

    name = "open"

    def __init__(
        self,
        workspace: Workspace,
        open_file: Callable[[str], None],
        open_sample: Callable[[str], None],
    ) -> None:
        self._workspace, self._open_file, self._open_sample = workspace, open_file, open_sample
        self._samples = [Entry("sample", name, samples.describe(name)) for name in samples.names()]
        self._folder = "."
        self._entries = self._samples + _listed(".")
        self._cursor = 0
        self._window = Window()

    def draw(self, width: int, height: int) -> list[Line]:
        note: Line = [(f"{self._cursor + 1} of {len(self._entries)}", "dim")]
        if self._workspace.is_live:
            note = [("opening ends this capture", "warning")]
        at_start = self._folder == "."
        place = "a synthetic sample, or a file" if at_start else printable(self._folder)[-40:]
        lines = [rule([(f"open {place}", "title")], width, note)]
        room = height - _REMARK_LINES
        whole_remark: list[Line] = []
        for number in self._window.around(self._cursor, len(self._entries), room - 1):
            entry, is_cursor = self._entries[number], number == self._cursor
            name = f" {entry.kind:<7}{printable(entry.name):<{_NAME_COLUMN}} "
            line: Line = (
                [(">", "key"), (name, "selected")] if is_cursor else [(f" {name}", "plain")]
            )
            line.append((f" {entry.remark}", "dim"))
            lines.append(cropped(line, width - 1))
            if is_cursor and width_of(line) >= width:
                whole_remark = paragraph(entry.remark, width)
        return filled(lines, room) + whole_remark

    def keys(self) -> list[Key]:
        entry = self._entries[self._cursor]
        keys = [
            *movement(self._move, self._window.height, "entry"),
            Key(
                ("enter", "right", "l"),
                "Enter",
                "open it, or go into the folder",
                self._choose,
                "open",
            ),
            Key(("/", "o"), "/", "type the path of a file or folder", self._ask, "type a path"),
        ]
        if entry.kind == "folder" and entry.name != "../":
            does = "read all of the folder: bare shreds, or a rotated set"
            keys.append(
                Key(("a",), "a", does, lambda: self._open_file(self._path()), "read all of it")
            )
        return keys

    def _path(self) -> str:
        return os.path.normpath(os.path.join(self._folder, self._entries[self._cursor].name))

    def _move(self, steps: int) -> None:
        there = max(0, min(len(self._entries) - 1, self._cursor + steps))
        self._window.moved(there - self._cursor)
        self._cursor = there

    def _choose(self) -> None:
        entry, path = self._entries[self._cursor], self._path()
        if entry.kind == "sample":
            self._open_sample(entry.name)
        elif entry.kind == "file":
            self._open_file(path)
        else:
            path = "." if os.path.abspath(path) == os.getcwd() else path
            self._entries = self._samples * (path == ".") + _listed(path)
            self._folder, self._cursor = path, 0

    def _ask(self) -> None:
        def answer(text: str) -> None:
            path = os.path.expanduser(text.strip().strip("'\""))
            if path in samples.names() and not os.path.exists(path):
                self._open_sample(path)
            elif path:
                self._open_file(path)

        start = "" if self._folder == "." else os.path.join(printable(self._folder), "")
        self._workspace.ask("open", answer, start, "shreds.pcap")

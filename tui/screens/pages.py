"""The pages that any screen can call up: the help, the account of the input, what to open."""

import os
from collections.abc import Awaitable, Callable, Iterable
from functools import partial
from itertools import islice
from typing import ClassVar, Literal, NamedTuple

from rich.filesize import decimal

from fecscope import samples
from fecscope.core.errors import InputError, os_cause
from fecscope.core.history.folder import is_history
from fecscope.core.session.session import Session
from fecscope.core.source import Source
from fecscope.core.units import counted, printable
from fecscope.tui.render import words
from fecscope.tui.render.line import Line, labelled_text, rule, side_by_side, wrapped
from fecscope.tui.render.report import traffic_lines
from fecscope.tui.screens.frame import Frame, Panels, ask
from fecscope.tui.screens.opener import Opener
from fecscope.tui.widgets.footer import Question
from fecscope.tui.widgets.panel import CursorList, Keys, Panel, TextPanel, key

MAX_ENTRIES = 5000

_INTRODUCTION = (
    "A leader sends a block as sets of k data and m coding shreds. Any k different shreds of a "
    "set, its symbols, rebuild the data that is missing."
)
_MOUSE = "Click, double-click and scroll. Dragging over text copies it; so does Shift and drag."
_TERM_COLUMN, _TWO_COLUMNS, _WIDEST = 14, 140, 100


def _explained(terms: Iterable[tuple[str, str]], width: int) -> list[Line]:
    return [
        [(("" if number else name).ljust(_TERM_COLUMN), "key"), *line]
        for name, text in terms
        for number, line in enumerate(wrapped(text, width - _TERM_COLUMN))
    ]


def listed_keys(screen: Frame) -> dict[str, tuple[str, Callable[[], Awaitable[object]]]]:
    """By what it does, each key that works now, and its action."""
    app = screen.app
    found: dict[str, tuple[str, Callable[[], Awaitable[object]]]] = {}
    for node, binding, _, does in screen.active_bindings.values():
        if does and does not in found:
            found[does] = (
                app.get_key_display(binding),
                partial(app.run_action, binding.action, node),
            )
    return found


def help_page(screen: Frame) -> Panels:
    """The focused panel comes first, and then the others in view."""
    panels = [each for each in screen.shown.panels if each.ABOUT and each.size]
    panels.sort(key=lambda each: each is not screen.focused)
    keys = [(shown, does) for does, (shown, _) in listed_keys(screen).items()]

    def about(panel: Panel, width: int) -> list[Line]:
        title = rule([(panel.title, "title")], width)
        return [title, *wrapped(panel.ABOUT, width), *_explained(panel.TERMS, width), []]

    def lines(width: int) -> list[Line]:
        column = width // 2 - 1 if width >= _TWO_COLUMNS else width
        texts = [about(panel, column) for panel in panels]
        listed = [
            rule([("Keys", "title")], column),
            *_explained([*keys, ("mouse", _MOUSE)], column),
        ]
        first = [*wrapped(_INTRODUCTION, column), [], *(texts[0] if texts else [])]
        others = [line for text in texts[1:] for line in text]
        others += wrapped(words.LIMITS, column, "dim")
        if column < width:
            return side_by_side(first + others, listed, column + 2)
        return [*first, *listed, [], *others]

    return Panels(TextPanel("Help", lines), id="help")


def input_page(session: Session) -> Panels:
    def lines(width: int) -> list[Line]:
        traffic, store = session.traffic, session.store
        lines = labelled_text("source", session.source.label, width) + traffic_lines(traffic, width)
        if undecided := traffic.packets - traffic.outcomes.total():
            text = f"{counted(undecided, 'packet')} in sets that have not closed yet"
            lines += labelled_text("open", text, width)
        kept = counted(len(store), "set")
        if store.evicted or store.evicted_strays:
            kept += f"; {store.evicted:,} older and {store.evicted_strays:,} stray ones let go"
        lines += labelled_text("in memory", kept, width)
        if session.past:
            lines += labelled_text("history", printable(session.past), width)
        if session.failure:
            lines += labelled_text("stopped", printable(session.failure), width, "problem")
        for each in session.doubts():
            lines += labelled_text("note", each.text, width, "warning" if each.warning else "plain")
        return [*lines, [], *wrapped(words.LIMITS, min(_WIDEST, width), "dim")]

    return Panels(TextPanel("Input", lines), id="input")


class _Entry(NamedTuple):
    kind: Literal["sample", "folder", "history", "file"]
    name: str
    remark: str = ""


def _listed(folder: str) -> list[_Entry]:
    entries = []
    try:
        with os.scandir(folder) as found:
            for each in islice((e for e in found if not e.name.startswith(".")), MAX_ENTRIES):
                if os.path.isdir(each):
                    entries.append(
                        _Entry("history" if is_history(each.path) else "folder", each.name + "/")
                    )
                elif os.path.isfile(each):
                    entries.append(_Entry("file", each.name, decimal(each.stat().st_size)))
    except OSError as error:
        raise InputError(f"{printable(folder)}: {os_cause(error)}") from error
    entries.sort(key=lambda entry: (entry.kind == "file", entry.name))
    offered = [_Entry("sample", name, samples.describe(name)) for name in samples.names()]
    return [*offered * (folder == "."), _Entry("folder", "../"), *entries]


class Picker(CursorList):
    """Starts in the working directory, below the samples."""

    ABOUT = "The samples are synthetic. Rows or shreds can also be pasted, at any time."
    BINDINGS: ClassVar[Keys] = [
        key("enter,right,l", "choose", "open it, or go into the folder", "open"),
        key("slash,o", "ask", "type the path of a file or folder", "type a path"),
        key("a", "read_all", "read all of the folder: bare shreds, or a rotated set", "read all"),
    ]

    def __init__(self, opener: Opener, open_source: Callable[[Source], None], live: bool) -> None:
        super().__init__()
        self._opener, self._open, self._live = opener, open_source, live
        self._folder, self._entries, self._index = ".", _listed("."), 0

    def move_to(self, index: int) -> None:
        self._index = index

    def draw(self, width: int, height: int) -> None:
        entries = self._entries
        place = "a synthetic sample, or a file" if self._folder == "." else printable(self._folder)
        note = "the capture goes on beneath it" if self._live else f"{len(entries):,} entries"
        self.label(f"Open {place[-50:]}", [(note, "dim")])
        head = (wrapped(entries[self._index].remark, width - 1, "dim") + [[]] * 3)[:3]

        def line_at(index: int) -> Line:
            kind, name, remark = entries[index]
            return [(f"{kind:8}", "dim"), (f"{printable(name):18} ", "plain"), (remark, "dim")]

        self.show_rows(len(entries), line_at, self._index, head)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        entry = self._entries[self._index]
        return action != "read_all" or (entry.kind == "folder" and entry.name != "../")

    @property
    def _path(self) -> str:
        return os.path.normpath(os.path.join(self._folder, self._entries[self._index].name))

    def action_choose(self) -> None:
        entry, path = self._entries[self._index], self._path
        if entry.kind == "sample":
            self._open(self._opener.sample(entry.name))
        elif entry.kind == "folder":
            path = "." if os.path.abspath(path) == os.getcwd() else path
            self._entries, self._folder, self._index = _listed(path), path, 0
        else:
            self.action_read_all()

    def action_read_all(self) -> None:
        self._open(self._opener.file(self._path))

    async def action_ask(self) -> None:
        def answer(text: str) -> None:
            if path := os.path.expanduser(text.strip().strip("'\"")):
                self._open(self._opener.file(path))

        start = "" if self._folder == "." else os.path.join(printable(self._folder), "")
        await ask(self, Question("open", answer, start, "shreds.pcap"))

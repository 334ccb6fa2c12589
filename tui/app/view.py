"""What a view and a key are. A view is a plain object that draws lines; it holds no widget."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from fecscope.tui.draw.line import Line, rule


@dataclass(frozen=True, slots=True)
class Key:
    """`names` are Textual's, or the typed character; `shown` is how help spells them.

    A key with a `hint` is in the footer too, as far as there is room. An action may raise
    `InputError`, and the footer then shows it.
    """

    names: tuple[str, ...]
    shown: str
    does: str
    action: Callable[[], object]
    hint: str = ""


class View(ABC):
    name = ""

    @abstractmethod
    def draw(self, width: int, height: int) -> list[Line]:
        """Called after every key and four times a second, so it must take a few milliseconds."""

    def tick(self) -> None:  # noqa: B027
        """Called four times a second, also while another view is shown."""

    def keys(self) -> list[Key]:
        """The keys that work now. They win over the global ones."""
        return []


def movement(move: Callable[[int], None], page: int, noun: str, hint: str) -> list[Key]:
    """The keys that move through any list."""
    far = 10**9
    return [
        Key(("up", "k"), "↑↓ k j", f"the previous or next {noun}", lambda: move(-1), hint),
        Key(("down", "j"), "", "", lambda: move(1)),
        Key(("pageup", "ctrl+b"), "PgUp PgDn", "a page up or down", lambda: move(-page)),
        Key(("pagedown", "ctrl+f"), "", "", lambda: move(page)),
        Key(("home",), "Home", f"the first {noun}", lambda: move(-far)),
        Key(("end", "G"), "End G", f"the last {noun}", lambda: move(far)),
    ]


class Pager(View):
    """Lines that scroll under a title. `lines` gives them for a width."""

    def __init__(self, title: str, lines: Callable[[int], list[Line]]) -> None:
        self.name = title
        self._lines = lines
        self._top = 0
        self._page = 1

    def draw(self, width: int, height: int) -> list[Line]:
        lines = self._lines(width)
        self._page = max(1, height - 1)
        self._top = max(0, min(self._top, len(lines) - self._page))
        last = min(len(lines), self._top + self._page)
        more: Line = [(f"{self._top + 1}-{last} of {len(lines)} ↑↓", "dim")]
        title = rule([(self.name, "title")], width, more if len(lines) > self._page else None)
        return [title, *lines[self._top : last]]

    def keys(self) -> list[Key]:
        return movement(self._scroll, self._page, "line", "scroll")

    def _scroll(self, lines: int) -> None:
        self._top += lines

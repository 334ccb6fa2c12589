"""More lines than fit: pages that scroll, lists with a cursor, and the keys that both share."""

from collections.abc import Callable
from dataclasses import replace

from fecscope.tui.app.glossary import Terms
from fecscope.tui.app.view import Key, Need, View, twin
from fecscope.tui.render.line import Line

_FAR = 10**9


def movement(move: Callable[[int], None], page: int, noun: str, hint: str = "select") -> list[Key]:
    return [
        Key(
            ("up", "k"), "↑↓ k j", f"the previous or next {noun}", lambda: move(-1), hint, Need.LOW
        ),
        twin(("down", "j"), lambda: move(1)),
        Key(("pageup", "ctrl+b"), "PgUp PgDn", "a page up or down", lambda: move(-page)),
        twin(("pagedown", "ctrl+f"), lambda: move(page)),
        Key(("home",), "Home End", f"the first or last {noun}", lambda: move(-_FAR)),
        twin(("end", "G"), lambda: move(_FAR)),
    ]


class Window:
    """The lines around a cursor, which keeps its place on the screen while lines come and go."""

    def __init__(self) -> None:
        self.height = 1
        # Of the cursor from the top. None puts it in the middle.
        self.offset: int | None = None

    def moved(self, lines: int) -> None:
        if self.offset is not None:
            self.offset += lines

    def around(self, cursor: int, count: int, height: int) -> range:
        self.height = height = max(1, height)
        margin = 1 if height > 4 else 0
        wanted = height // 2 if self.offset is None else self.offset
        top = max(0, min(cursor - max(margin, min(wanted, height - 1 - margin)), count - height))
        self.offset = cursor - top
        return range(top, min(count, top + height))


class Scroll:
    """A place in some lines. The footer says where it is."""

    def __init__(self) -> None:
        self.top = 0
        self._page, self._count = 1, 0

    def shown(self, lines: list[Line], height: int) -> list[Line]:
        self._page, self._count = max(1, height), len(lines)
        self.top = max(0, min(self.top, self._count - self._page))
        return lines[self.top : self.top + self._page]

    def keys(self) -> list[Key]:
        up, *others = movement(self._move, self._page, "line", hint="")
        if self._count > self._page:
            place = f"{self.top + 1}-{self.top + self._page} of {self._count}"
            up = replace(up, hint=place, need=Need.PRESSING)
        return [up, *others]

    def _move(self, lines: int) -> None:
        self.top += lines


class Pager(View):
    """A view that only scrolls. `lines` gives all of it for a width."""

    def __init__(self, name: str, lines: Callable[[int], list[Line]], terms: Terms = ()) -> None:
        self.name, self.terms = name, terms
        self._lines = lines
        self._scroll = Scroll()

    def draw(self, width: int, height: int) -> list[Line]:
        return self._scroll.shown(self._lines(width), height)

    def keys(self) -> list[Key]:
        return self._scroll.keys()

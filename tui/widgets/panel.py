"""The two widgets that all others extend: a panel of lines, and one with a cursor.

Both use the Line API, so a list costs only the lines in view, and a frame only those that changed.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import ClassVar

from rich.segment import Segment
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.filter import ANSIToTruecolor, LineFilter
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.scrollbar import ScrollDown, ScrollTo, ScrollUp
from textual.selection import Selection
from textual.strip import Strip

from fecscope.tui.render.line import Line, Span, ascii_line, cropped, plain
from fecscope.tui.widgets.theme import NO_COLOUR, TERMINAL, style_of

# Words of a panel, each with its meaning.
Terms = tuple[tuple[str, str], ...]
Keys = list[BindingType]

_FAR = 10**9
_WHEEL_LINES = 3
_STRIPS_KEPT = 512  # several screens


def key(keys: str, action: str, does: str = "", hint: str = "", shown: str = "") -> Binding:
    """A binding. Help and the palette list it if it `does` something; the footer shows `hint`."""
    return Binding(keys, action, hint, bool(hint), shown or None, tooltip=does)


def movement(does: str, hint: str = "") -> list[BindingType]:
    return [
        key("up,k", "move(-1)", f"{does}; also k j, PgUp PgDn, Home End", hint, "↑↓"),
        key("down,j", "move(1)"),
        key("pageup", "move_page(-1)"),
        key("pagedown", "move_page(1)"),
        key("home", f"move(-{_FAR})"),
        key("end,G", "move_to_end"),
    ]


@lru_cache(maxsize=_STRIPS_KEPT)
def _strip(line: tuple[Span, ...], on_cursor: bool, width: int, theme: str, plain: bool) -> Strip:
    spans = cropped(ascii_line(list(line)) if plain else list(line), width)
    if on_cursor and theme in (TERMINAL, NO_COLOUR):  # it has no colour to spare for a background
        spans[:2] = [(text, "selected") for text, _ in spans[:2]]
    segments = [Segment(text, style_of(role, theme, on_cursor)) for text, role in spans if text]
    return Strip(segments).adjust_cell_length(width, style_of("plain", theme, on_cursor))


class Panel(ScrollView, can_focus=True, inherit_bindings=False):
    """A subclass's `draw` asks the session and calls `show`. Text is never read as markup."""

    BINDINGS: ClassVar[Keys] = movement("scroll", "scroll")
    ALLOW_SELECT = True
    # For the help: what the panel answers, and its words.
    ABOUT: ClassVar[str] = ""
    TERMS: ClassVar[Terms] = ()

    def __init__(self, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self.auto_links = False
        self.cursor: int | None = None
        # Set by a `draw` that left work undone, to be called again at once.
        self.is_behind = False
        self._head: Sequence[Line] = ()
        self._count = 0
        self._line_at: Callable[[int], Line] = lambda _: []
        self._made: dict[int, Line] = {}
        self._painted: dict[int, tuple[Line, bool]] = {}
        self.title = ""
        self._labels: object = None
        self._drawn_at: Size | None = None
        self._manner = 0, TERMINAL, False

    def draw(self, width: int, height: int) -> None:
        raise NotImplementedError

    def redraw(self) -> None:
        """Costs nothing while the panel is hidden."""
        width, height = self._width, self.size.height
        self._drawn_at = None
        if width > 0 and height > 0:
            self._drawn_at = self.size
            self.draw(width, height)

    def render_lines(self, crop: Region) -> list[Strip]:
        """A panel that was just shown or resized is drawn before it is first painted."""
        if self._drawn_at != self.size:
            self.redraw()
        self._manner = self._width, self._look, self.is_ascii
        return super().render_lines(crop)

    def get_line_filters(self) -> Sequence[LineFilter]:
        """A theme's roles have their final colours already."""
        return [
            each for each in super().get_line_filters() if not isinstance(each, ANSIToTruecolor)
        ]

    @property
    def _width(self) -> int:
        """The scroll bar's column stays free without one, as a margin."""
        return self.size.width - self.styles.scrollbar_size_vertical

    @property
    def _look(self) -> str:
        return NO_COLOUR if self.app.no_color else self.app.theme

    @property
    def is_ascii(self) -> bool:
        return self.app.has_class("-ascii")

    def label(self, title: Line | str, note: Line | None = None) -> None:
        """Writes on the upper and the lower border."""
        labels: list[Line] = [[(title, "title")] if isinstance(title, str) else title, note or []]
        self.title = labels[0][0][0]
        if self._labels != (stamp := (labels, self._look, self.size.width)):
            self._labels = stamp
            self.border_title, self.border_subtitle = map(self._label_text, labels)

    def _label_text(self, line: Line) -> Text | None:
        spans = cropped(ascii_line(line) if self.is_ascii else line, self.outer_size.width - 6)
        styled = ((text, style_of(role, self._look)) for text, role in spans)
        return Text.assemble(*styled) if line else None

    def show(self, lines: Sequence[Line], head: Sequence[Line] = ()) -> None:
        """The `head` stays in place while the lines scroll."""
        self.show_many(len(lines), lines.__getitem__, head)

    def show_many(self, count: int, line_at: Callable[[int], Line], head: Sequence[Line]) -> None:
        """Only the lines in view are asked for."""
        self._take(count, line_at, head)
        self._repaint_changes()

    def _take(self, count: int, line_at: Callable[[int], Line], head: Sequence[Line]) -> None:
        self._count, self._line_at, self._head, self._made = count, line_at, head, {}
        height = self.size.height
        size = Size(0, max(height, len(head) + count))
        if self.show_vertical_scrollbar and size.height > height:
            # Only the bar's length changes, which is not worth laying out the screen for.
            self.set_reactive(ScrollView.virtual_size, size)
            self.vertical_scrollbar.window_virtual_size = size.height
        else:
            self.virtual_size = size

    def _repaint_changes(self) -> None:
        width, height = self.size
        changed = [y for y in range(height) if self._painted.get(y) != self._at(y)]
        if changed:
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def _index_at(self, y: int) -> int:
        return round(self.scroll_y) + y - len(self._head)

    def _at(self, y: int) -> tuple[Line, bool]:
        if y < len(self._head):
            return self._head[y], False
        index = self._index_at(y)
        if index not in self._made:
            self._made[index] = self._line_at(index) if index < self._count else []
        return self._made[index], index == self.cursor

    def render_line(self, y: int) -> Strip:
        line, on_cursor = self._painted[y] = self._at(y)
        strip, width = _strip(tuple(line), on_cursor, *self._manner), self._manner[0]
        selection = self.text_selection
        if selection and (span := selection.get_span(y)):
            start, end = span[0], width if span[1] < 0 else span[1]
            chosen = Segment(strip.crop(start, end).text, style_of("selected", self._look))
            strip = Strip.join([strip.crop(0, start), Strip([chosen]), strip.crop(end, width)])
        # Offsets let the mouse select text. They triple a line's cost, so only under the mouse.
        return strip.apply_offsets(0, y) if selection or self.mouse_hover else strip

    def watch_mouse_hover(self) -> None:
        self.refresh()

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        lines = (self._at(y)[0] for y in range(self.size.height))
        texts = (plain(ascii_line(line) if self.is_ascii else line) for line in lines)
        return selection.extract("\n".join(texts) + "\n"), "\n"

    @property
    def page(self) -> int:
        """How many lines are in view below the head."""
        return max(1, self.size.height - len(self._head))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return not action.startswith("move") or self.can_move()

    def can_move(self) -> bool:
        return self._count > self.page

    def action_move(self, by: int) -> None:
        self.scroll_to(y=self.scroll_offset.y + by, animate=False)

    def action_move_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.page - 1))

    def action_move_to_end(self) -> None:
        self.action_move(_FAR)


class TextPanel(Panel):
    """Lines that a function makes for a width."""

    def __init__(
        self,
        title: str,
        lines: Callable[[int], list[Line]],
        id: str | None = None,
        classes: str = "",
    ) -> None:
        super().__init__(id, classes)
        self._title, self._lines = title, lines

    def draw(self, width: int, height: int) -> None:
        self.label(self._title)
        self.show(self._lines(width))


class CursorList(Panel):
    """A subclass remembers in `move_to` what the cursor is on, and finds it again in `draw`."""

    BINDINGS: ClassVar[Keys] = movement("select, which stops following", "select")
    # Where moving starts from while there is no cursor.
    _resting = 0

    class Moved(Message):
        """The mouse has moved the cursor; with `opens`, by a double click."""

        def __init__(self, *, opens: bool = False) -> None:
            super().__init__()
            self.opens = opens

    def move_to(self, index: int) -> None:
        raise NotImplementedError

    def show_rows(
        self,
        count: int,
        line_at: Callable[[int], Line],
        cursor: int | None,
        head: Sequence[Line] = (),
        *,
        tail: bool = True,
    ) -> None:
        """With no cursor it keeps to the last line, or without `tail` to the first.

        When rows come or go above the cursor, the list scrolls so that the cursor stays put.
        """

        def marked(index: int) -> Line:
            return [("›" if index == cursor else " ", "key"), *line_at(index)]

        self._take(count, marked, [[(" ", "plain"), *line] for line in head])
        top = count * tail
        if cursor is not None:
            was_at = self.page // 2 if self.cursor is None else self.cursor - self.scroll_offset.y
            top = cursor - max(0, min(self.page - 1, was_at))
        self.cursor, self._resting = cursor, count - 1 if tail else 0
        self.scroll_to(y=max(0, min(top, count - self.page)), animate=False, force=True)
        self._repaint_changes()

    def can_move(self) -> bool:
        return self._count > 0

    def action_move(self, by: int) -> None:
        self._go((self._resting if self.cursor is None else self.cursor) + by)

    def _go(self, index: int) -> None:
        if self._count:
            self.cursor = max(0, min(self._count - 1, index))
            self.move_to(self.cursor)

    def _by_mouse(self, event: Message, by: int) -> None:
        event.prevent_default().stop()
        if self._count:
            self.action_move(by)
            self.post_message(self.Moved())

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()  # which would select all the text
        at = event.get_content_offset(self)
        if at is not None and at.y >= len(self._head) and self._index_at(at.y) < self._count:
            self._go(self._index_at(at.y))
            self.post_message(self.Moved(opens=event.chain == 2))

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._by_mouse(event, -_WHEEL_LINES)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._by_mouse(event, _WHEEL_LINES)

    def on_scroll_up(self, event: ScrollUp) -> None:
        self._by_mouse(event, -self.page)

    def on_scroll_down(self, event: ScrollDown) -> None:
        self._by_mouse(event, self.page)

    def on_scroll_to(self, event: ScrollTo) -> None:
        self._by_mouse(event, 0)
        self._go(round(event.y or 0) + self.page // 2)

"""The two widgets that all others extend: a panel of lines, and one with a cursor.

Both use the Line API, so a list costs only the lines in view, and a frame only those that changed.
A panel paints its own frame, in the room that the style sheet's blank border leaves. Textual's
border is worked out anew for each line, and a new title repaints them all: a third of a key's time.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import ClassVar, NamedTuple

from rich.segment import Segment
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Region, Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.scrollbar import ScrollDown, ScrollTo, ScrollUp
from textual.selection import Selection
from textual.strip import Strip

from fecscope.tui.render.line import Line, Role, Span, ascii_line, cropped, padded, plain, width_of
from fecscope.tui.widgets.theme import NO_COLOUR, TERMINAL, frames_in_ascii, style_of

# Words of a panel, each with its meaning.
Terms = tuple[tuple[str, str], ...]
Keys = list[BindingType]
Segments = list[Segment]

_FAR = 10**9
_WHEEL_LINES = 3
_LEAST_WIDTH = 6  # a narrower panel stays blank
_ROWS_KEPT = 256  # several screens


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


class _Manner(NamedTuple):
    """How a panel's lines are painted. `edge` is the role of its frame, if it has one."""

    width: int = 0
    indent: int = 0
    edge: Role | None = None
    theme: str = TERMINAL
    is_ascii: bool = False

    def spelt(self, line: Iterable[Span], width: int) -> Line:
        return (ascii_line if self.is_ascii else cropped)(list(line), width)

    def segments(self, line: Line, on_cursor: bool = False) -> Segments:
        return [Segment(text, style_of(role, self.theme, on_cursor)) for text, role in line if text]

    def framed(self, text: Iterable[Segment]) -> Segments:
        """With a margin on the right, where the scroll bar goes."""
        side, indent = "│" * bool(self.edge), " " * self.indent
        left, right = self.frame(side + indent), self.frame(side and f" {side}")
        return [each for each in (left, *text, right) if each.text]

    def frame(self, text: str) -> Segment:
        style = style_of(self.edge or "plain", self.theme)
        return Segment(frames_in_ascii(text) if self.is_ascii else text, style)


def _text(line: Iterable[Span], on_cursor: bool, manner: _Manner) -> Segments:
    spans = padded(manner.spelt(line, manner.width), manner.width)
    if on_cursor and manner.theme in (TERMINAL, NO_COLOUR):  # no colour to spare for a background
        spans[:2] = [(text, "selected") for text, _ in spans[:2]]
    return manner.segments(spans, on_cursor)


def _highlighted(strip: Strip, span: tuple[int, int], manner: _Manner) -> Segments:
    start, end = span[0], manner.width if span[1] < 0 else span[1]
    chosen = manner.segments([(strip.crop(start, end).text, "selected")])
    return [*strip.crop(0, start), *chosen, *strip.crop(end, manner.width)]


# Segments are kept and not strips: a painted strip refers to itself, so an old one would be freed
# only by a full collection, and they would pile up by tens of megabytes.
@lru_cache(maxsize=_ROWS_KEPT)
def _row(line: tuple[Span, ...], on_cursor: bool, manner: _Manner) -> Segments:
    return manner.framed(_text(line, on_cursor, manner))


@lru_cache(maxsize=_ROWS_KEPT // 8)
def _edge(label: tuple[Span, ...], is_upper: bool, manner: _Manner) -> Segments:
    """The upper edge has its label on the left, and the lower one on the right."""
    room = manner.indent + manner.width - 1
    text = manner.spelt(label, room - 2)
    text = [(" ", "plain"), *text, (" ", "plain")] if label else []
    rest = "─" * (room - width_of(text))
    left, right = ("╭─", f"{rest}─╮") if is_upper else (f"╰─{rest}", "─╯")
    return [manner.frame(left), *manner.segments(text), manner.frame(right)]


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
        self._head: Sequence[Line] = ()
        self._count = 0
        self._line_at: Callable[[int], Line] = lambda _: []
        self._made: dict[int, Line] = {}
        # By row of the content, so -1 is the frame's upper edge.
        self._painted: dict[int, tuple[Line, bool]] = {}
        self._labels: tuple[Line, Line] = [], []
        self._drawn_at, self._manner = Size(0, 0), _Manner()

    @property
    def title(self) -> str:
        return plain(self._labels[0][:1])

    def draw(self, width: int, height: int) -> None:
        raise NotImplementedError

    def redraw(self) -> None:
        """Costs nothing while the panel is hidden."""
        width, height = self._drawn_at = self.size
        if width < _LEAST_WIDTH or not height:
            return
        styles, app, before = self.styles, self.app, self._manner
        is_framed = bool(styles.border)
        self._manner = _Manner(
            width - is_framed,
            styles.padding.left,
            ("calm" if self.screen.focused is self else "faint") if is_framed else None,
            NO_COLOUR if app.no_color else app.theme,
            app.has_class("-ascii"),
        )
        self.draw(self._manner.width, height)
        if self._manner != before:
            self.refresh()
        else:
            self._repaint_changes()

    def _repaint_changes(self) -> None:
        (width, height), top = self._drawn_at, self._top
        gutter = self.styles.gutter
        rows = range(-gutter.top, height + gutter.bottom)
        changed = [y for y in rows if self._painted.get(y) != self._at(y, top)]
        if changed:
            self.refresh(*(Region(-gutter.left, y, width + gutter.width, 1) for y in changed))

    def render_lines(self, crop: Region) -> list[Strip]:
        """A panel that was just shown or resized is drawn before it is first painted."""
        if self._drawn_at != self.size:
            self.redraw()
        if self._drawn_at.width < _LEAST_WIDTH or not self._drawn_at.height:
            return [Strip.blank(crop.width)] * crop.height
        manner, top, selection = self._manner, self._top, self.text_selection
        strips, width = [], manner.indent + manner.width + 3 * bool(manner.edge)
        for y in crop.translate((0, -bool(manner.edge))).line_range:
            line, on_cursor = self._painted[y] = self._at(y, top)
            if not 0 <= y < self._drawn_at.height:
                row = _edge(tuple(line), y < 0, manner)
            elif selection and (span := selection.get_span(y)):
                row = manner.framed(_highlighted(self.render_line(y), span, manner))
            else:
                row = _row(tuple(line), on_cursor, manner)
            strips.append(Strip(row, width).crop(crop.x, crop.right))
        return strips

    def render_line(self, y: int) -> Strip:
        """A row's text, with the offsets by which the mouse selects it."""
        return Strip(_text(*self._at(y, self._top), self._manner)).apply_offsets(0, y)

    @property
    def is_ascii(self) -> bool:
        return self._manner.is_ascii

    def label(self, title: Line | str, note: Line | None = None) -> None:
        """Writes on the upper and the lower edge."""
        self._labels = [(title, "title")] if isinstance(title, str) else title, note or []

    def show(self, lines: Sequence[Line], head: Sequence[Line] = ()) -> None:
        """The `head` stays in place while the lines scroll."""
        self.show_many(len(lines), lines.__getitem__, head)

    def show_many(self, count: int, line_at: Callable[[int], Line], head: Sequence[Line]) -> None:
        """Only the lines in view are asked for."""
        self._count, self._line_at, self._head, self._made = count, line_at, head, {}
        height = self._drawn_at.height
        size = Size(0, max(height, len(head) + count))
        if min(size.height, self.virtual_size.height) > height:
            # Only the bar's length changes, which is not worth laying out the screen for.
            self.set_reactive(ScrollView.virtual_size, size)
            self.vertical_scrollbar.window_virtual_size = size.height
        else:
            self.virtual_size = size

    @property
    def _top(self) -> int:
        """The index that the panel's first row would have, were it not part of the head."""
        return round(self.scroll_y) - len(self._head)

    def _at(self, y: int, top: int) -> tuple[Line, bool]:
        if not 0 <= y < self._drawn_at.height:
            return self._labels[y >= 0], False
        if y < len(self._head):
            return self._head[y], False
        index = top + y
        if index not in self._made:
            self._made[index] = self._line_at(index) if index < self._count else []
        return self._made[index], index == self.cursor

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        lines = (self._at(y, self._top)[0] for y in range(self.size.height))
        texts = (plain(self._manner.spelt(line, _FAR)) for line in lines)
        return selection.extract("\n".join(texts) + "\n"), "\n"

    @property
    def page(self) -> int:
        """How many lines are in view below the head."""
        return max(1, self._drawn_at.height - len(self._head))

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

        self.show_many(count, marked, [[(" ", "plain"), *line] for line in head])
        top = count * tail
        if cursor is not None:
            was_at = self.page // 2 if self.cursor is None else self.cursor - self.scroll_offset.y
            top = cursor - max(0, min(self.page - 1, was_at))
        self.cursor, self._resting = cursor, count - 1 if tail else 0
        if (top := max(0, min(top, count - self.page))) != self.scroll_y:
            self.scroll_to(y=top, animate=False, force=True)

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
        if at is not None and at.y >= len(self._head) and self._top + at.y < self._count:
            self._go(self._top + at.y)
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

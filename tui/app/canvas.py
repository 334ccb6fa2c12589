"""The one widget that shows lines. It repaints only those that changed."""

from rich.segment import Segment
from rich.style import Style
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from fecscope.tui.render.line import STYLES, Line, Role, ascii_line, padded, runs


class Canvas(Widget):
    DEFAULT_CSS = "Canvas { width: 100%; height: 100%; }"

    def __init__(self, *, ascii_only: bool) -> None:
        super().__init__()
        self.lines: list[Line] = []
        self._ascii_only = ascii_only
        self._role_styles: dict[Role, Style] = {}

    def show(self, lines: list[Line]) -> None:
        before, self.lines = self.lines, lines
        width = self.size.width
        if len(before) != len(lines):
            self.refresh()
        elif changed := [y for y, line in enumerate(lines) if line != before[y]]:
            self.refresh(*(Region(0, y, width, 1) for y in changed))

    def render_line(self, y: int) -> Strip:
        if not self._role_styles:
            base = self.rich_style
            self._role_styles = {role: base + Style.parse(text) for role, text in STYLES.items()}
        width, styles = self.size.width, self._role_styles
        line = padded(self.lines[y] if y < len(self.lines) else [], width)
        spans = runs(ascii_line(line) if self._ascii_only else line)
        strip = Strip([Segment(text, styles[role]) for text, role in spans])
        # A second strip costs as much as the first, and only wide characters need one.
        return (
            strip
            if strip.cell_length == width
            else strip.adjust_cell_length(width, styles["plain"])
        )

"""The screen's looks: a style for each role in each theme, and the way down to ASCII.

Calm is teal and trouble is amber or red, which colour-blind eyes tell apart by lightness too.
"""

from functools import cache
from typing import NamedTuple

from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter
from textual.theme import BUILTIN_THEMES, Theme

from fecscope.tui.render.line import STYLES, Role, to_ascii


class Palette(NamedTuple):
    background: str
    cursor: str
    faint: str
    dim: str
    plain: str
    title: str
    calm: str
    area: str
    other_area: str
    late: str
    repaired: str
    warning: str
    problem: str


_PALETTES = {
    "dark": Palette(
        "#121214", "#24333f", "#3f434b", "#868c97", "#cfd4dc", "#f0f3f7", "#3fb8aa",
        "#2f8f85", "#276f68", "#6cb2ff", "#cfa6ff", "#e8b452", "#f26d78",
    ),
    "light": Palette(
        "#fbfbf9", "#d5e6f2", "#c3c7cd", "#676d78", "#2b3038", "#0e1116", "#0b7d72",
        "#58b5aa", "#86cbc2", "#1f66c9", "#7d3fd1", "#a86200", "#c62838",
    ),
}  # fmt: skip
# The terminal's own 16 colours, on its own background.
TERMINAL = "terminal"
# The same under NO_COLOR, where calm plots are dim so that trouble still stands out.
NO_COLOUR = "no colour"
_FRAMES = str.maketrans("╭╮╰╯┐┘┤▏▎▍▌▋▊▉▐▕▔▀", "+++++++|||||||||--")


def themes() -> list[Theme]:
    made = [
        Theme(
            name,
            primary=palette.calm,
            accent=palette.calm,
            warning=palette.warning,
            error=palette.problem,
            success=palette.calm,
            foreground=palette.plain,
            background=palette.background,
            surface=palette.background,
            panel=palette.cursor,
            dark=name == "dark",
            variables={
                "faint": palette.faint,
                "dim": palette.dim,
                "block-cursor-background": palette.cursor,
                "block-cursor-foreground": palette.title,
            },
        )
        for name, palette in _PALETTES.items()
    ]
    plain = "ansi_default"
    colours = {"faint": "ansi_bright_black", "dim": plain}
    terminal = Theme(
        TERMINAL, primary="ansi_cyan", accent="ansi_cyan", warning="ansi_yellow", error="ansi_red",
        success="ansi_cyan", foreground=plain, background=plain, surface=plain, panel=plain,
        boost=plain, ansi=True, variables=BUILTIN_THEMES["ansi-dark"].variables | colours,
    )  # fmt: skip
    return [*made, terminal]


@cache
def style_of(role: Role, theme: str, on_cursor: bool = False) -> Style:
    palette = _PALETTES.get(theme)
    if palette is None:
        style = Style.parse(STYLES["dim" if theme == NO_COLOUR and role == "area" else role])
        style += Style(bold=on_cursor or None)
        return style.without_color if theme == NO_COLOUR else style
    if role.startswith("on_"):
        return Style(color=palette.background, bgcolor=getattr(palette, role[3:]), bold=True)
    if role in ("selected", "marked"):
        return Style(color=palette.background, bgcolor=palette.title, bold=True)
    name = {"key": "calm", "rebuilt": "plain", "rejected": "problem"}.get(role, role)
    return Style(
        color=getattr(palette, name),
        bgcolor=palette.cursor if on_cursor else palette.background,
        bold=role in ("title", "key", "problem") or None,
    )


def frames_in_ascii(text: str) -> str:
    return to_ascii(text.translate(_FRAMES))


class AsciiFilter(LineFilter):
    """For what Textual draws itself: scroll bars, toasts and the palette."""

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [
            each if each.text.isascii() else each._replace(text=frames_in_ascii(each.text))
            for each in segments
        ]

"""A line is spans of plain text, each with a role. No text is ever read as markup."""

import locale
import re
from collections.abc import Iterable
from itertools import groupby, zip_longest
from typing import Literal

import psutil
from rich.cells import cell_len, set_cell_size
from rich.console import Console
from rich.text import Text

Role = Literal[
    "plain", "dim", "title", "key", "selected", "marked",
    "calm", "late", "rebuilt", "warning", "problem", "rejected", "repaired",
    "faint", "area", "other_area", "on_calm", "on_warning", "on_problem", "on_repaired",
]  # fmt: skip
Span = tuple[str, Role]
Line = list[Span]

# The terminal's own 16 colours, so that light and dark themes both work. Calm is blue and trouble
# is yellow or red, never green against red, and glyphs say it all without colour.
STYLES: dict[Role, str] = {
    "plain": "none",
    "dim": "dim",
    "title": "bold",
    "key": "bold cyan",
    "selected": "reverse",
    "marked": "bold underline yellow",
    "calm": "cyan",
    "late": "bright_blue",
    "rebuilt": "bold",
    "warning": "yellow",
    "problem": "bold red",
    "rejected": "bold magenta",
    "repaired": "magenta",
    "faint": "dim",
    "area": "cyan",
    "other_area": "dim cyan",
    "on_calm": "bold reverse cyan",
    "on_warning": "bold reverse yellow",
    "on_problem": "bold reverse red",
    "on_repaired": "bold reverse magenta",
}

LABEL_WIDTH = 11
_MEASURER = Console()
_RULE_START: Span = ("─ ", "dim")
BARS = "▁▂▃▄▅▆▇█"
_ASCII = str.maketrans(
    dict(zip("■□◆▲✗·─│▸▾×…←→↑↓┌├└┼╱●○", "#.+^x.-|+vx~<>^v,|`+/*o", strict=True))
    | dict(zip("◧◨━┄›", "[]=->", strict=True))
    | dict(zip(BARS, "_,-=+*%#", strict=True))
    | {"≤": "<=", "≥": ">=", "✓": "ok"}
)
# A dot between two texts. Any other is a mark, as for an absent set.
_SEPARATOR = re.compile(r"^ · $|(?<=\S) · (?=\S)")


def wants_ascii() -> bool:
    """Whether the user's locale is not UTF-8. Python hides a plain C locale, so ask the names."""
    given = psutil.Process().environ()  # as it was at the start, before Python set LC_CTYPE
    named = next(filter(None, map(given.get, ("LC_ALL", "LC_CTYPE", "LANG"))), "")
    return named in ("C", "POSIX") or locale.getencoding().lower().replace("-", "") != "utf8"


def to_text(line: Line) -> Text:
    """Its styles are the roles' names, which a console's theme resolves."""
    return Text.assemble(*line, no_wrap=True)


def to_ascii(text: str) -> str:
    text = _SEPARATOR.sub(" | ", text).translate(_ASCII)
    return text.encode("ascii", "replace").decode()


def ascii_line(line: Line, width: int) -> Line:
    """Cut to a width. Signs that take two letters are made up for in the next padding.

    So columns stay put. Narrow gaps give way only if the line would be too long.
    """
    for least_gap in (3, 2, 1):
        converted: Line = []
        excess = 0
        for text, role in line:
            taken = max(0, min(excess, len(text) - least_gap)) if text.isspace() else 0
            converted.append((to_ascii(text[taken:]), role))
            excess += len(converted[-1][0]) - len(text)
        if width_of(converted) <= width:
            return converted
    return [(to_ascii(text), role) for text, role in cropped(converted, width)]


def width_of(line: Line) -> int:
    return cell_len(plain(line))


def plain(line: Line) -> str:
    return "".join(text for text, _ in line)


def runs(cells: Iterable[Span]) -> Line:
    """Joins neighbours of one role: each change of colour costs bytes on the way to a terminal."""
    return [
        ("".join(text for text, _ in run), role) for role, run in groupby(cells, lambda s: s[1])
    ]


def joined(parts: Iterable[Line], separator: str = " · ") -> Line:
    line: Line = []
    for part in filter(None, parts):
        line += [(separator, "dim"), *part] if line else part
    return line


def cropped(line: Line, width: int) -> Line:
    """At most `width` columns, ending in an ellipsis if anything was cut."""
    if width_of(line) <= width:
        return line
    kept: Line = []
    room = max(0, width - 1)
    for text, role in line:
        size = min(room, cell_len(text))
        kept.append((set_cell_size(text, size), role))
        room -= size
    return [*kept, ("…", "dim")]


def clipped(text: str, width: int) -> str:
    return text if cell_len(text) <= width else f"{set_cell_size(text, max(0, width - 1))}…"


def padded(line: Line, width: int) -> Line:
    spare = width - width_of(line)
    return [*line, (" " * spare, "plain")] if spare >= 0 else cropped(line, width)


def spread(left: Line, right: Line, width: int, filler: str = " ") -> Line:
    """One part at each edge. The right one goes if there is no room for both."""
    gap = width - width_of(left) - width_of(right)
    if gap < 1 and right:
        return spread(left, [], width, filler)
    return cropped([*left, (filler * max(0, gap), "dim"), *right], width)


def rule(title: Line, width: int, note: Line | None = None) -> Line:
    right: Line = [(" ", "plain"), *note, (" ─", "dim")] if note else []
    return spread([_RULE_START, *title, (" ", "plain")], right, width, "─")


def flowed(parts: Iterable[Line], width: int, separator: str = " · ") -> list[Line]:
    """Whole parts, as many to a line as fit."""
    lines: list[Line] = []
    for part in filter(None, parts):
        if lines and width_of(lines[-1]) + len(separator) + width_of(part) <= width:
            lines[-1] = [*lines[-1], (separator, "dim"), *part]
        else:
            lines.append(part)
    return lines


def wrapped(text: str, width: int, role: Role = "plain") -> list[Line]:
    if not text:
        return []
    if text.isprintable() and cell_len(text) <= width:  # most fit, and Rich is slow to see it
        return [[(text.rstrip(), role)]]
    pieces = Text(text).wrap(_MEASURER, max(10, width))
    return [[(piece.plain.rstrip(), role)] for piece in pieces]


def figure(name: str, value: str, role: Role = "title") -> Line:
    return [(f"{name} ", "plain"), (value, role)]


def quiet_figure(name: str, value: str) -> Line:
    return [(f"{name} ", "dim"), (value, "plain")]


def inset(lines: Iterable[Line]) -> list[Line]:
    """One column in from the edge, where only rules start."""
    return [line if line[:1] == [_RULE_START] else [(" ", "plain"), *line] for line in lines]


def paragraph(text: str, width: int, role: Role = "plain") -> list[Line]:
    """Text that stays a column clear of both edges."""
    return inset(wrapped(text, width - 2, role))


def labelled(label: str, lines: Iterable[Line], indent: int = LABEL_WIDTH) -> list[Line]:
    """Lines beside a label that stands on the first."""
    return [
        [((label if number == 0 else "").ljust(indent), "dim"), *line]
        for number, line in enumerate(lines)
    ]


def labelled_text(
    label: str, text: str, width: int, role: Role = "plain", indent: int = LABEL_WIDTH
) -> list[Line]:
    return labelled(label, wrapped(text, width - indent, role), indent)


def labelled_parts(
    label: str, parts: Iterable[Line], width: int, indent: int = LABEL_WIDTH
) -> list[Line]:
    return labelled(label, flowed(parts, width - indent), indent)


def side_by_side(left: list[Line], right: list[Line], column: int) -> list[Line]:
    """`right` starts at `column`."""
    pairs: Iterable[tuple[Line, Line]] = zip_longest(left, right, fillvalue=[])
    return [[*padded(first, column), *second] for first, second in pairs]

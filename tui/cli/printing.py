"""Lines to standard output, and warnings to standard error."""

import os
import shutil
import sys
from collections.abc import Iterable

from fecscope.core.export.output import open_output
from fecscope.core.units import printable
from fecscope.tui.draw.line import STYLES, Line, plain, to_ascii, wants_ascii

_PIPED_WIDTH, _WIDEST = 100, 120


def text_width() -> int:
    if not sys.stdout.isatty():
        return _PIPED_WIDTH
    return max(40, min(_WIDEST, shutil.get_terminal_size().columns))


def rendered(lines: Iterable[Line], *, ascii_only: bool = False, colour: bool = False) -> bytes:
    if colour:
        from rich.color import ColorSystem
        from rich.style import Style

        styles = {role: Style.parse(style) for role, style in STYLES.items()}
        texts = [
            "".join(styles[r].render(t, color_system=ColorSystem.STANDARD) for t, r in line)
            for line in lines
        ]
    else:
        texts = [plain(line).rstrip() for line in lines]
    text = "".join(f"{each}\n" for each in texts)
    return (to_ascii(text) if ascii_only or wants_ascii() else text).encode(errors="replace")


def wants_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.getenv("TERM") != "dumb"


def print_lines(lines: Iterable[Line], *, ascii_only: bool = False) -> None:
    text = rendered(lines, ascii_only=ascii_only, colour=wants_colour())
    with open_output(None) as output:
        output.write(text)


def warn(text: str) -> None:
    print(f"fecscope: warning: {printable(text)}", file=sys.stderr)

"""Draws the manual's pictures of the screen anew: `python docs/pictures.py`.

It needs pillow and the DejaVu Sans Mono font.
"""

import select
from functools import partial
from pathlib import Path
from time import sleep

from PIL import Image, ImageDraw, ImageFont
from rich.style import Style

from fecscope import samples
from fecscope.core.session.ingest import Ingest
from fecscope.core.session.session import Session
from fecscope.core.source import Source
from fecscope.core.track.settings import Settings
from fecscope.tui.app.deadline_view import DeadlineView
from fecscope.tui.app.feeds_view import FeedsView
from fecscope.tui.app.forks_view import ForksView
from fecscope.tui.app.frame import Frame
from fecscope.tui.app.slots_view import SlotsView
from fecscope.tui.app.workspace import Extensions, Workspace
from fecscope.tui.render.line import BARS, STYLES, Line, plain

COLUMNS, ROWS = 132, 34
CELL_WIDTH, CELL_HEIGHT, FONT_SIZE, BORDER = 9, 19, 15, 8
BACKGROUND, TEXT, DIM = "#121214", "#d4d4d4", "#85858a"
COLOURS = {
    "red": "#e5484d",
    "yellow": "#e5c53a",
    "magenta": "#bc3fbc",
    "cyan": "#11a8cd",
    "bright_blue": "#3b8eea",
}


def opened(sample: str) -> Frame:
    """The screen at the sample's end. A given decode time makes every run draw the same."""
    read = partial(samples.read_sample, sample)
    source = Source(f"synthetic sample {sample}", read, Settings(decode_time=40_000))
    ingest, views = Ingest(source), (SlotsView, ForksView, DeadlineView, FeedsView)
    workspace = Workspace(Session(source, speed=None), ingest, Extensions(views))
    while not ingest.finished:
        select.select([ingest.descriptor], [], [])
        workspace.receive(ingest)
    return Frame(workspace)


def after(frame: Frame, *keys: str) -> list[Line]:
    """The screen after some keys. While a prompt is open, the next one is its whole answer."""
    for key in keys:
        frame.draw(COLUMNS, ROWS)
        if question := frame.workspace.question:
            frame.workspace.question = None
            question.answer(key)
        else:
            frame.press(key, key)
    while any("counting…" in plain(line) for line in frame.draw(COLUMNS, ROWS)):
        sleep(0.05)
    return frame.draw(COLUMNS, ROWS)


def save(lines: list[Line], name: str) -> None:
    regular, bold = (ImageFont.truetype(f"DejaVuSansMono{s}.ttf", FONT_SIZE) for s in ("", "-Bold"))
    size = (COLUMNS * CELL_WIDTH + 2 * BORDER, ROWS * CELL_HEIGHT + 2 * BORDER)
    image = Image.new("RGB", size, BACKGROUND)
    draw = ImageDraw.Draw(image)
    for row, line in enumerate(lines):
        cells = ((char, Style.parse(STYLES[role])) for text, role in line for char in text)
        for column, (char, style) in enumerate(cells):
            left, top = BORDER + column * CELL_WIDTH, BORDER + row * CELL_HEIGHT
            right, bottom = left + CELL_WIDTH - 1, top + CELL_HEIGHT - 1
            colour = COLOURS[style.color.name] if style.color else DIM if style.dim else TEXT
            if style.reverse:
                draw.rectangle((left, top, right, bottom), colour)
                colour = BACKGROUND
            if char in BARS:  # as terminals do, so that they join
                height = CELL_HEIGHT * (BARS.index(char) + 1) // len(BARS)
                draw.rectangle((left, bottom - height + 1, right, bottom), colour)
            else:
                draw.text((left, top), char, colour, bold if style.bold else regular)
    image.save(Path(__file__).with_name(name), optimize=True)


def main() -> None:
    frame = opened("incident")
    save(after(frame, "g", "26", *["up"] * 6, *["down"] * 12), "screenshot.png")
    save(after(frame, "4", "enter", "50ms"), "deadline-view.png")
    frame.workspace.close()


if __name__ == "__main__":
    main()

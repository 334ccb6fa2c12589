"""Draws the manual's pictures of the screen anew: `python -m docs.pictures`.

It needs pillow and the DejaVu Sans Mono font.
"""

import asyncio
from dataclasses import replace
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont
from rich.terminal_theme import MONOKAI
from textual.strip import Strip

from fecscope.core.units import SECOND
from fecscope.tui.render.line import BARS
from tests.screens.support import running, scene, session_of

CELL_WIDTH, CELL_HEIGHT, FONT_SIZE = 9, 19, 15


def picture(strips: list[Strip]) -> Image.Image:
    """As a terminal draws it: blocks fill their cells, so that they join."""
    regular, bold = (ImageFont.truetype(f"DejaVuSansMono{s}.ttf", FONT_SIZE) for s in ("", "-Bold"))
    image = Image.new("RGB", (strips[0].cell_length * CELL_WIDTH, len(strips) * CELL_HEIGHT))
    draw, glyphs = ImageDraw.Draw(image), []
    for row, strip in enumerate(strips):
        cells = ((char, segment.style) for segment in strip for char in segment.text)
        for column, (char, style) in enumerate(cells):
            left, top = column * CELL_WIDTH, row * CELL_HEIGHT
            right, bottom = left + CELL_WIDTH - 1, top + CELL_HEIGHT - 1
            ink, paper = MONOKAI.foreground_color, MONOKAI.background_color
            if style:
                ink = style.color.get_truecolor(MONOKAI) if style.color else ink
                paper = style.bgcolor.get_truecolor(MONOKAI, False) if style.bgcolor else paper
                ink = (
                    tuple((a + b) // 2 for a, b in zip(ink, paper, strict=True))
                    if style.dim
                    else ink
                )
                ink, paper = (paper, ink) if style.reverse else (ink, paper)
            draw.rectangle((left, top, right, bottom), paper)
            if char in BARS:
                height = CELL_HEIGHT * (BARS.index(char) + 1) // len(BARS)
                draw.rectangle((left, bottom - height + 1, right, bottom), ink)
            elif char != " ":
                glyphs.append(((left, top), char, ink, bold if style and style.bold else regular))
    for glyph in glyphs:
        draw.text(*glyph)
    return image


async def main() -> None:
    faults = "skipped@14s+1s", "leader_loss@26s+1s", "loss@46s+6s:42%"
    source = replace(scene(*faults, seconds=56, rate=2500), label="synthetic traffic")
    session = session_of(source, at=51 * SECOND)
    pictures = {"screenshot": [], "sets-view": ["enter"] * 2}
    async with running(session, (132, 36), theme="dark") as screen:
        for name, keys in pictures.items():
            await screen.press(*keys)
            picture(screen.strips).save(Path(__file__).with_name(f"{name}.png"), optimize=True)


if __name__ == "__main__":
    asyncio.run(main())

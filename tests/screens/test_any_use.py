"""Seeded random keys, clicks, pastes and resizes never break the screen."""

from dataclasses import replace
from random import Random

import pytest
from textual import events
from textual.geometry import Size

from fecscope.core.session.session import Session
from fecscope.core.units import SECOND
from tests.screens.support import running, sample, scene, session_of

# All but those that quit, or start a process.
KEYS = [
    *"12345nNgf/szvcutpbixXdyTmre?+-<>jkhl0", "enter", "enter", "enter", "escape", "escape", "up",
    "down", "left", "right", "home", "end", "pageup", "pagedown", "tab", "shift+tab", "space",
]  # fmt: skip
SIZES = [(80, 24), (120, 36), (200, 50), (40, 10), (12, 4), (111, 31), (150, 20), (79, 60)]
SESSIONS = {
    "playing": lambda: session_of(scene("skipped@6s+1s", "loss@12s+4s"), at=13 * SECOND),
    "conflicts": lambda: session_of(sample("equivocation")),
    "strays": lambda: session_of(sample("forger")),
    "shapes": lambda: session_of(sample("shapes")),
    "empty": lambda: Session(replace(sample("shapes"), endless=True)),
}


async def use_at_random(screen, random, steps):
    app = screen.app
    for _ in range(steps):
        draw = random.random()
        x, y = (random.randrange(each) for each in app.size)
        y = min(y, app.size.height - 2)  # the footer has the key that quits
        if draw < 0.1:
            size = Size(*random.choice(SIZES))
            app._driver._size = size
            app.post_message(events.Resize(size, size))
        elif draw < 0.35:
            kinds = [events.MouseMove, events.MouseDown, events.MouseUp]
            for kind in kinds if draw < 0.28 else [events.MouseScrollDown]:
                app.post_message(kind(None, x, y, 0, 0, 1, False, False, False, x, y))
        elif draw < 0.37:
            app.post_message(events.Paste(random.choice(["4:4 data=3", "[/b]\x1b", "1:0 d0@0ms"])))
        await screen.press(*random.choices(KEYS, k=3))
        assert {strip.cell_length for strip in screen.strips} == {app.size.width}
    assert app.return_code is None


@pytest.mark.parametrize("name", SESSIONS)
async def test_random_use(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with running(SESSIONS[name]()) as screen:
        await use_at_random(screen, Random(name), 10)

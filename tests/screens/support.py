"""Drives the real app by keys, with no ingest process and no clock of its own."""

import asyncio
import os
from contextlib import asynccontextmanager
from functools import cache, partial
from pathlib import Path

from textual import events
from textual.keys import _character_to_key

from fecscope import samples
from fecscope.core.session.publisher import updates_of
from fecscope.core.session.session import Session
from fecscope.core.source import Source
from fecscope.core.track.settings import Settings
from fecscope.samples.leaders import sample_leaders
from fecscope.tui.app import FecscopeApp
from fecscope.tui.screens.setup import Setup
from fecscope.tui.widgets.background import BackgroundPanel
from tests.incidents.support import scene_of

SNAPSHOTS = Path(__file__).parent / "snapshots"
SMALL, MEDIUM, LARGE = (80, 24), (120, 36), (200, 50)


@cache
def updates(source):
    """All that the ingest process would send for a source."""
    return list(updates_of(source))


@cache
def sample(name, **settings):
    """With a given decode time, since a measured one would differ in every run."""
    settings = Settings(sample_leaders(name), decode_time=40_000, keep_data=True, **settings)
    return Source(f"synthetic sample {name}", partial(samples.read_sample, name), settings)


@cache
def scene(*faults, seconds=20, **fields):
    """Headers only, with the leaders known."""
    made = scene_of(*faults, seconds=seconds, **fields)
    return Source("scene", made.stream, Settings(made.leader_of, identity=made.identity))


def session_of(source, at=None):
    """A source that has been read to its end; with `at`, paused that many nanoseconds into it."""
    session = Session(source, speed=None)
    for update in updates(source):
        session.apply(update)
    if at is not None:
        session.playback.start(session.traffic.start + at)
        session.playback.paused = True
    return session


class Screen:
    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    @property
    def session(self):
        return self.app.dashboard.session

    @property
    def selection(self):
        return self.app.dashboard.selection

    async def press(self, *keys):
        """As if typed at once. The pilot's own `press` sleeps after each key."""
        for key in keys:
            name, character = (_character_to_key(key), key) if len(key) == 1 else (key, None)
            self.app.post_message(events.Key(name, character))
        return await self.settle()

    async def answer(self, key, text):
        """Opens a prompt, and types an answer."""
        return await self.press(key, *text, "enter")

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        return await self.settle()

    async def settle(self):
        """Until every message is handled, all work is done, and the screen holds still."""
        calm = 0
        for _ in range(2000):
            done = asyncio.Event()
            if not self.app.call_later(done.set):
                return self.text
            await asyncio.wait_for(done.wait(), 30)
            await asyncio.sleep(0.01)
            calm = 0 if self._is_busy() else calm + 1
            if calm == 2:
                return self.text
        raise AssertionError(f"the screen never holds still:\n{self.text}")

    def _is_busy(self):
        top = self.app.screen
        nodes = top.walk_children(with_self=True)
        return (
            any((top._layout_required, top._dirty_widgets, top._callbacks))
            or any(each.message_queue_size for each in (self.app, *nodes))
            or self.app.dashboard.is_behind
            or any(isinstance(each, BackgroundPanel) and each.is_working for each in nodes)
        )

    async def until(self, text):
        async with asyncio.timeout(40):
            while text not in await self.settle():
                await asyncio.sleep(0.2)
        return self.text

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def text(self):
        return "\n".join(strip.text.rstrip() for strip in self.strips)

    @property
    def footer(self):
        return self.text.splitlines()[-1]

    @property
    def view(self):
        return self.app.dashboard.view.NAME

    def line_with(self, text):
        return next(line for line in self.text.splitlines() if text in line)

    def assert_snapshot(self, name):
        """Compares with the stored screen. UPDATE_SNAPSHOTS=1 stores it instead."""
        path = SNAPSHOTS / "{}-{}x{}.txt".format(name, *self.app.size)
        if os.environ.get("UPDATE_SNAPSHOTS"):
            path.write_text(self.text + "\n", encoding="utf-8")
        assert self.text + "\n" == path.read_text(encoding="utf-8")


@asynccontextmanager
async def running(session, size=SMALL, ingest=None, **setup):
    app = FecscopeApp(session, ingest, Setup(**setup))
    async with app.run_test(size=size, notifications=True) as pilot:
        screen = Screen(app, pilot)
        await screen.settle()
        yield screen

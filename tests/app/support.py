"""Drives the real app by keys, with no ingest process and no clock of its own."""

import os
from contextlib import asynccontextmanager
from functools import cache, partial
from pathlib import Path

from fecscope import samples
from fecscope.core.session.session import Session
from fecscope.core.session.updates import Publisher, Update
from fecscope.core.source import Source
from fecscope.core.track.settings import Settings
from fecscope.tui.app.app import FecscopeApp
from fecscope.tui.app.workspace import Workspace

SNAPSHOTS = Path(__file__).parent / "snapshots"
SMALL, LARGE = (80, 24), (160, 48)
# A given decode time, since a measured one would differ in every run.
STEADY = Settings(decode_time=40_000)


def final_update(source):
    """All that the ingest process would send for a source, as one update."""
    engine = source.engine()
    publisher = Publisher(engine)
    changes = [
        publisher.closed(closed) for batch in engine.batches(source.open()) for closed in batch
    ]
    return Update(changes, engine.traffic(), ended=True)


_sample_update = cache(final_update)


@cache
def sample_source(name, settings=STEADY):
    return Source(f"synthetic sample {name}", partial(samples.read_sample, name), settings)


def session_of(source, at=None):
    """A source that has been read to its end; with `at`, paused that many nanoseconds into it."""
    session = Session(source, speed=None)
    session.apply(_sample_update(source))
    if at is not None:
        session.playback.start(session.traffic.start + at)
        session.playback.paused = True
    return session


class Screen:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.workspace = app, pilot, app.workspace

    async def press(self, *keys):
        await self.pilot.press(*keys)
        return self.text

    async def answer(self, key, text):
        """Opens a prompt, and types an answer."""
        return await self.press(key, *text, "enter")

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def text(self):
        return "\n".join(strip.text.rstrip() for strip in self.strips)

    def line_with(self, text):
        return next(line for line in self.text.splitlines() if text in line)

    def assert_snapshot(self, name):
        """Compares with the stored screen. UPDATE_SNAPSHOTS=1 stores it instead."""
        path = SNAPSHOTS / "{}-{}x{}.txt".format(name, *self.app.size)
        if os.environ.get("UPDATE_SNAPSHOTS"):
            path.write_text(self.text + "\n", encoding="utf-8")
        assert self.text + "\n" == path.read_text(encoding="utf-8")


@asynccontextmanager
async def running(session, size=SMALL, extensions=None, ingest=None, **options):
    app = FecscopeApp(Workspace(session, ingest, extensions), **options)
    try:
        async with app.run_test(size=size) as pilot:
            await pilot.pause()
            yield Screen(app, pilot)
    finally:
        app.workspace.close()

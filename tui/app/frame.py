"""The whole screen as lines, and what each key does. It needs no terminal, and no Textual."""

from functools import partial
from time import monotonic

from fecscope.core.errors import InputError
from fecscope.core.view.usage import Usage
from fecscope.tui.app.banner import banner_lines
from fecscope.tui.app.pages import help_lines, input_lines
from fecscope.tui.app.sets_view import SetsView
from fecscope.tui.app.view import Key, Pager, View
from fecscope.tui.app.workspace import Workspace
from fecscope.tui.draw.line import Line, joined, spread, width_of, wrapped
from fecscope.tui.draw.status import spark_width, status_line, trend_line

_TREND_SECONDS = 1
_SMALLEST = (40, 10)


class Frame:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.quitting = False
        self._greeting = workspace.extensions.greeting
        self._usage = Usage()
        self._trend: tuple[object, Line] | None = None
        self._adopt()

    def _adopt(self) -> None:
        workspace = self.workspace
        self._session = workspace.session
        self._sets = SetsView(workspace)
        self._views = [self._sets, *(make(workspace) for make in workspace.extensions.views)]
        self._current: View = self._sets

    @property
    def view(self) -> View:
        workspace = self.workspace
        if workspace.session is not self._session:
            self._greeting = ""
            self._adopt()
        if workspace.wanted:
            self._current = self._sets
        return workspace.overlays[-1] if workspace.overlays else self._current

    def tick(self, seconds: float) -> None:
        self.workspace.session.advance(seconds)
        if self.workspace.session is self._session:
            for view in self._views:
                view.tick()

    def draw(self, width: int, height: int) -> list[Line]:
        view, session = self.view, self.workspace.session
        if width < _SMALLEST[0] or height < _SMALLEST[1]:
            return wrapped("fecscope needs {}x{}; q quits".format(*_SMALLEST), width)
        if session.job.endless:
            self._usage.measure()
        top = [status_line(session, self._usage, width)]
        if len(session.history):
            top += [self._trend_line(width), *banner_lines(session, self._greeting, width)]
        message = self.workspace.message
        said = wrapped(message[0], width - 2, message[1])[:3] if message else []
        body = view.draw(width, height - len(top) - 1)
        lines = (top + body + [[]] * height)[: height - 1]
        # A message covers the footer, or while a prompt takes that line, the lines above it.
        lines.append([] if self.workspace.question else self._footer(width))
        end = height - bool(self.workspace.question)
        lines[end - len(said) : end] = [[(" ", "plain"), *line] for line in said]
        return lines

    def press(self, name: str, character: str | None) -> None:
        self.workspace.say("")
        key = next((k for k in self._keys() if name in k.names or character in k.names), None)
        try:
            if key:
                key.action()
        except InputError as error:
            self.workspace.say(str(error), "problem")

    def _keys(self) -> list[Key]:
        workspace, session = self.workspace, self.workspace.session
        keys = self.view.keys()
        if workspace.overlays:
            keys.insert(
                0, Key(("escape", "backspace"), "Esc", "back", workspace.overlays.pop, "back")
            )
        elif self._current is not self._sets:
            keys.append(Key(("escape",), "Esc", "back to the sets", lambda: self._switch(0)))
        if session.now is not None:
            hint = "resume" if session.playback.paused else "pause"
            keys.append(
                Key(("space",), "Space", "pause the view, never the capture", self._pause, hint)
            )
        if session.can_replay:
            keys += [
                Key(("+", "="), "+ -", "replay faster or slower", lambda: self._speed(True)),
                Key(("-", "_"), "", "", lambda: self._speed(False)),
                Key(
                    ("r",),
                    "r",
                    "restart the replay",
                    self._restart,
                    "" if session.now else "replay",
                ),
                Key(("e",), "e", "skip to the end of the replay", session.skip_to_end),
            ]
        if session.job.save_recent and workspace.ingest and not session.ended:
            does = "write the last seconds of packets to a file"
            keys.append(Key(("w",), "w", does, workspace.ingest.save_recent))
        if not workspace.overlays:
            keys += [key for make in workspace.extensions.keys for key in make(workspace)]
        return [
            *keys,
            *self._view_keys(),
            Key(("i",), "i", "the input: each packet's outcome, and all notes", self._show_input),
            Key(("?", "f1"), "?", "these keys", self._show_help),
            Key(("q", "ctrl+c"), "q", "quit", self._quit),
        ]

    def _view_keys(self) -> list[Key]:
        views = self._views
        if len(views) < 2:
            return []
        here = views.index(self._current)
        named = ", ".join(f"{number} {view.name}" for number, view in enumerate(views, 1))
        return [
            Key(
                ("tab",),
                f"Tab 1-{len(views)}",
                f"the views: {named}",
                lambda: self._switch(here + 1),
            ),
            Key(("shift+tab",), "", "", lambda: self._switch(here - 1)),
            *(Key((str(n + 1),), "", "", partial(self._switch, n)) for n in range(len(views))),
        ]

    def _footer(self, width: int) -> Line:
        def hint(key: str, text: str) -> Line:
            return [(key, "key"), (f" {text}", "plain")]

        always = [hint("?", "help"), hint("q", "quit")]
        if width >= 140 and len(self._views) > 1:
            always[:0] = [
                [
                    (str(number), "key"),
                    (" ", "plain"),
                    (v.name, "selected" if v is self._current else "plain"),
                ]
                for number, v in enumerate(self._views, 1)
            ]
        elif len(self._views) > 1:
            always.insert(0, hint("Tab", "view"))
        right = [*joined(always, "  "), (" ", "plain")]
        hints = [hint(key.shown.split()[0], key.hint) for key in self._keys() if key.hint]
        while width_of(joined(hints, "  ")) + width_of(right) + 3 > width:
            hints.pop()
        return spread([(" ", "plain"), *joined(hints, "  ")], right, width)

    def _trend_line(self, width: int) -> Line:
        session = self.workspace.session
        running = session.now is not None and not session.playback.paused
        moment = monotonic() // _TREND_SECONDS if running or not session.ended else session.now
        stamp = (session, width, moment)
        if self._trend is None or self._trend[0] != stamp:
            trend = session.trend(spark_width(width))
            self._trend = stamp, trend_line(trend, session.job.settings.slow, width)
        return self._trend[1]

    def _switch(self, number: int) -> None:
        self.workspace.overlays.clear()
        self._current = self._views[number % len(self._views)]

    def _pause(self) -> None:
        playback = self.workspace.session.playback
        playback.paused = not playback.paused

    def _speed(self, faster: bool) -> None:
        playback = self.workspace.session.playback
        playback.change_speed(faster=faster)
        self.workspace.say(f"speed {playback.speed:g}×")

    def _restart(self) -> None:
        session = self.workspace.session
        session.restart()
        session.playback.paused = False
        self.workspace.overlays.clear()
        current = self._views.index(self._current)
        self._views[1:] = [make(self.workspace) for make in self.workspace.extensions.views]
        self._current, self._trend = self._views[current], None
        self._sets.follow()

    def _show_input(self) -> None:
        session = self.workspace.session
        self._toggle(Pager("input", lambda width: input_lines(session, width)))

    def _show_help(self) -> None:
        keys = self._keys()
        self._toggle(Pager("keys", lambda width: help_lines(keys, width)))

    def _toggle(self, page: Pager) -> None:
        if self.view.name == page.name:
            self.workspace.overlays.pop()
        else:
            self.workspace.push(page)

    def _quit(self) -> None:
        self.quitting = True

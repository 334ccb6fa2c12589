"""The whole screen as lines, and what each key does. It needs no terminal, and no Textual."""

from functools import cache, partial

from fecscope.core.errors import InputError
from fecscope.core.session.usage import Usage
from fecscope.tui.app import glossary
from fecscope.tui.app.banner import banner_lines
from fecscope.tui.app.empty import empty_lines
from fecscope.tui.app.footer import footer_line
from fecscope.tui.app.jumps import slot_key
from fecscope.tui.app.memo import Memo
from fecscope.tui.app.pages import help_lines, input_lines
from fecscope.tui.app.playback_keys import playback_keys
from fecscope.tui.app.scrolling import Pager
from fecscope.tui.app.sets_view import SetsView
from fecscope.tui.app.view import Key, Need, View, twin
from fecscope.tui.app.workspace import Workspace
from fecscope.tui.render.line import Line, filled, paragraph, wrapped
from fecscope.tui.render.status import status_line
from fecscope.tui.render.trend_line import spark_width, trend_line

_SMALLEST = (40, 10)
_MESSAGE_LINES = 3


class Frame:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.quitting = False
        self._greeting = workspace.extensions.greeting
        self._usage = Usage()
        self._trend: Memo[Line] = Memo()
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

    @property
    def _has_sets(self) -> bool:
        return len(self.workspace.session.history) > 0

    def tick(self, seconds: float) -> None:
        self.workspace.session.advance(seconds)
        if self.workspace.session is self._session:
            for view in self._views:
                view.tick()

    def draw(self, width: int, height: int) -> list[Line]:
        view, workspace, session = self.view, self.workspace, self.workspace.session
        if width < _SMALLEST[0] or height < _SMALLEST[1]:
            return wrapped("fecscope needs {}x{}; q quits".format(*_SMALLEST), width)
        if session.source.endless:
            self._usage.measure()
        lines = [status_line(session, self._usage, width)]
        if self._has_sets:
            greeting = self._greeting if view is self._sets else ""
            lines += [self._trend_line(width), *banner_lines(session, greeting, width)]
        if self._has_sets or workspace.overlays:
            lines += view.draw(width, height - len(lines) - 1)
        else:
            lines += empty_lines(session, width)
        views = self._views if self._has_sets else []
        footer = (
            [] if workspace.question else footer_line(self._keys(), views, self._current, width)
        )
        lines = [*filled(lines, height - 1), footer]
        if message := workspace.message:
            # It covers the footer, or while a prompt takes that line, the lines above it.
            said = paragraph(message[0], width, message[1])[:_MESSAGE_LINES]
            end = height - bool(workspace.question)
            lines[end - len(said) : end] = said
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
        """Of two keys with one name, the first works."""
        view, workspace = self.view, self.workspace
        keys = []
        if workspace.overlays:
            leave = workspace.overlays.pop
            keys += [Key(("escape", "backspace"), "Esc", "back", leave, "back", Need.PRESSING)]
        if self._has_sets or workspace.overlays:
            keys += view.keys()
        keys += playback_keys(workspace, self._restart)
        if self._has_sets:
            keys += [slot_key(workspace, workspace.go_to, hint=""), *self._view_keys()]
        if not workspace.overlays:
            keys += [key for make in workspace.extensions.keys for key in make(workspace)]
        about = "the input: each packet's outcome, and all notes"
        return [
            *keys,
            Key(
                ("i",),
                "i",
                about,
                self._show_input,
                "" if workspace.overlays else "input",
                Need.LOW,
            ),
            Key(("?", "f1"), "?", "this help", self._show_help),
            Key(("q", "ctrl+c"), "q", "quit", self._quit),
        ]

    def _view_keys(self) -> list[Key]:
        views = self._views
        if len(views) < 2:
            return []
        here = views.index(self._current)
        named = ", ".join(f"{number} {view.name}" for number, view in enumerate(views, 1))
        onward = partial(self._switch, here + 1)
        return [
            Key(("tab",), f"Tab 1-{len(views)}", f"the views: {named}", onward),
            twin(("shift+tab",), partial(self._switch, here - 1)),
            *(twin((str(n + 1),), partial(self._switch, n)) for n in range(len(views))),
            Key(("escape",), "Esc", "back to the sets", partial(self._switch, 0)),
        ]

    def _trend_line(self, width: int) -> Line:
        session = self.workspace.session

        def make() -> Line:
            return trend_line(
                session.trend(spark_width(width)), session.source.settings.slow, width
            )

        holds_still = session.ended and (session.now is None or session.playback.paused)
        stamp = (session, width, holds_still and [session.now])
        return self._trend.get(stamp, make, progress=(session.now, session.history.revision))

    def _switch(self, number: int) -> None:
        self.workspace.overlays.clear()
        self.workspace.selected = None  # keys must not act on a set that is no longer shown
        self._current = self._views[number % len(self._views)]

    def _restart(self) -> None:
        workspace = self.workspace
        workspace.session.restart()
        workspace.session.playback.paused = False
        workspace.overlays.clear()
        workspace.picked = None
        current = self._views.index(self._current)
        self._views[1:] = [make(workspace) for make in workspace.extensions.views]
        self._current, self._trend = self._views[current], Memo()
        self._sets.follow()

    def _show_input(self) -> None:
        self._toggle(Pager("input", partial(input_lines, self.workspace.session)))

    def _show_help(self) -> None:
        working: dict[str, Key] = {}
        for key in self._keys():
            working.setdefault(key.names[0], key)
        live = glossary.LIVE if self.workspace.session.source.endless else ()
        terms = (*live, *glossary.TOP_LINES, *self.view.terms)
        self._toggle(Pager("help", cache(partial(help_lines, list(working.values()), terms))))

    def _toggle(self, page: Pager) -> None:
        if self.view.name == page.name:
            self.workspace.overlays.pop()
        else:
            self.workspace.push(page)

    def _quit(self) -> None:
        self.quitting = True

"""The Textual app: the inputs and their processes, the clock, the themes, and the global keys."""

import asyncio
import os
from collections.abc import Awaitable, Iterable, Mapping, Sequence
from time import monotonic
from typing import Any, ClassVar, NamedTuple

from textual import events
from textual.app import App, SystemCommand
from textual.binding import Binding
from textual.dom import DOMNode
from textual.filter import LineFilter
from textual.screen import Screen

from fecscope.core.errors import InputError
from fecscope.core.session.ingest import Ingest
from fecscope.core.session.session import Session
from fecscope.core.source import Source
from fecscope.core.units import printable
from fecscope.tui.render.incidents import brief
from fecscope.tui.render.line import to_ascii
from fecscope.tui.screens.dashboard import VIEW_NAMES, Dashboard
from fecscope.tui.screens.frame import Frame, Panels, laid_out, open_page
from fecscope.tui.screens.opener import Opener
from fecscope.tui.screens.pages import Picker, help_page, input_page, listed_keys
from fecscope.tui.screens.setup import Setup
from fecscope.tui.screens.view import Target
from fecscope.tui.widgets.footer import Prompt, Question
from fecscope.tui.widgets.panel import Keys, key
from fecscope.tui.widgets.theme import TERMINAL, AsciiFilter, themes

REDRAW_SECONDS = 1 / 3
# A live input is drawn when its news comes, and by the timer only after this long without any.
_NO_NEWS_SECONDS = 1.4
_LONGEST_PATH = 4096
_KEY_NAMES = {"enter": "Enter", "escape": "Esc", "space": "Space", "tab": "Tab"}


class _Opening(NamedTuple):
    """An input that has not proved readable yet. A recalled one waits until it is all read."""

    session: Session
    ingest: Ingest
    recalled: Target


class FecscopeApp(App[None], inherit_bindings=False):
    """A second input replaces the first, unless that is live: then it lies above it, until Esc."""

    TITLE = "fecscope"
    CSS_PATH = "app.tcss"
    NOTIFICATION_TIMEOUT = 4
    BINDINGS: ClassVar[Keys] = [
        *(
            key(str(number), f"view('{name}')", f"go to the view {name}")
            for number, name in enumerate(VIEW_NAMES, 1)
        ),
        key("y", "copy_report", "copy a brief report to the clipboard, over ssh too"),
        key("i", "input", "show the input, with each packet's outcome"),
        key("o", "open", "open a file, a history or a sample", "open file"),
        key("d", "describe", "describe a set, as in 32:32 d0-28@0ms c0-2@4ms", "describe"),
        key("T", "next_theme", "change the theme: dark, light, or the terminal's own colours"),
        key("ctrl+p,colon", "command_palette", "find any command by name", "commands", "^p"),
        key("question_mark,f1", "help", "help for the panels in view", "help"),
        key("q,ctrl+c,ctrl+q", "quit", "quit", "quit"),
    ]

    def __init__(self, session: Session, ingest: Ingest | None, setup: Setup) -> None:
        is_plain = bool(os.environ.get("NO_COLOR"))
        super().__init__(ansi_color=is_plain or None)
        self.animation_level = "none"
        self._setup, self._ascii = setup, AsciiFilter()
        self._first = Dashboard(session, ingest, setup, self.open, setup.greeting)
        self._dashboards = [self._first]
        self._opening: _Opening | None = None
        self._ticked = monotonic()
        self.set_class(setup.ascii_only, "-ascii", update=False)
        others = list(self.available_themes)
        for theme in themes():
            self.register_theme(theme)
        is_rich = self.console.color_system in ("256", "truecolor")
        self.theme = TERMINAL if is_plain else setup.theme or ("dark" if is_rich else TERMINAL)
        for name in others:
            self.unregister_theme(name)

    @property
    def dashboard(self) -> Dashboard:
        return self._dashboards[-1]

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *[self._ascii] * self._setup.ascii_only]

    def get_key_display(self, binding: Binding) -> str:
        text = binding.key_display or _KEY_NAMES.get(binding.key)
        return text or super().get_key_display(binding)

    async def on_mount(self) -> None:
        await self.push_screen(self._first)
        self._watch(self._first.session, self._first.ingest)
        self.set_interval(REDRAW_SECONDS, self._tick_if_due)
        self.theme_changed_signal.subscribe(self, lambda _: self.redraw())

    def on_unmount(self) -> None:
        self._abandon_opening()
        for dashboard in self._dashboards:
            self._close(dashboard.session, dashboard.ingest)

    # Time and news

    def _tick_if_due(self) -> None:
        session = self.dashboard.session
        if session.ended and (session.now is None or session.playback.paused):
            self._ticked = monotonic()  # nothing changes but by a key
        elif not session.is_live or monotonic() - self._ticked > _NO_NEWS_SECONDS:
            self.tick()

    def tick(self) -> None:
        now = monotonic()
        for dashboard in self._dashboards:
            dashboard.tick(now - self._ticked)
        self._ticked = now
        self.redraw()

    def redraw(self) -> None:
        if self.is_running and self.screen_stack and isinstance(self.screen, Frame):
            self.screen.redraw()

    def _watch(self, session: Session, ingest: Ingest | None) -> None:
        if ingest and not ingest.finished:
            asyncio.get_running_loop().add_reader(ingest.descriptor, self._receive, session, ingest)

    def _close(self, session: Session, ingest: Ingest | None) -> None:
        if ingest:
            if not ingest.finished:
                asyncio.get_running_loop().remove_reader(ingest.descriptor)
            ingest.close()
        session.store.close()

    def _receive(self, session: Session, ingest: Ingest) -> None:
        was_empty, traffic = not session.slots(), session.traffic
        for update in ingest.read():
            session.apply(update)
        if ingest.finished:
            asyncio.get_running_loop().remove_reader(ingest.descriptor)
        has_failed = session.failure and not (session.traffic.packets or len(session.store))
        if (opening := self._opening) and opening.session is session:
            if has_failed:
                self._abandon_opening()
                self.complain(session.failure or "")
            elif session.ended or (session.traffic.packets and opening.recalled is None):
                self._opening = None
                self.call_later(self.show, *opening)
        elif has_failed and self._setup.strict and session is self._first.session:
            self.exit()
        elif session.traffic is not traffic and (
            session.source.endless or was_empty or session.ended
        ):
            self.call_later(self.tick)

    # Inputs

    def open(self, source: Source, recalled: Target = None) -> None:
        """The present input stays until the new one has given a packet."""
        self._abandon_opening()
        self._opening = _Opening(Session(source), Ingest(source), recalled)
        self._watch(*self._opening[:2])
        self.notify(f"opening {source.label}…", markup=False)

    def _abandon_opening(self) -> None:
        if opening := self._opening:
            self._opening = None
            self._close(opening.session, opening.ingest)

    async def show(
        self, session: Session, ingest: Ingest | None = None, recalled: Target = None
    ) -> None:
        self.clear_notifications()
        keeps_first = recalled is not None or self._dashboards[0].session.is_live
        with self.batch_update():
            while len(self._dashboards) > keeps_first:
                await self._drop_dashboard()
            if self._dashboards:
                await self.dashboard.show_view(self.dashboard.view.NAME)
            self._dashboards.append(Dashboard(session, ingest, self._setup, self.open))
            await self.push_screen(self.dashboard)
        await laid_out(self.dashboard)
        if recalled is not None and len(session.store):
            session.past = None  # whatever it lacks, the history lacks too
            await self._telling_faults(self.dashboard.show_sets(recalled))
            session.past = session.source.history

    async def _drop_dashboard(self) -> None:
        dashboard = self.dashboard
        while dashboard in self.screen_stack:
            await self.pop_screen()
        self._dashboards.pop()
        self._close(dashboard.session, dashboard.ingest)

    async def action_close_input(self) -> None:
        await self._drop_dashboard()

    async def _paste(self, opener: Opener, text: str) -> None:
        path = text.strip().strip("'\"")
        if len(path) < _LONGEST_PATH and os.path.exists(path):  # a file dropped on the terminal
            return await self._ask(Question("open", lambda it: self.open(opener.file(it)), path))
        try:
            found = opener.pasted(text)
        except InputError as error:
            if "--time-unit" not in (cause := printable(str(error))) and "--column" not in cause:
                raise
            example = "ms" if "--time-unit" in cause else "slot=NAME"
            return await self._ask(
                Question(
                    "a time unit, or FIELD=NAME",
                    lambda answer: self._paste(opener.told(answer), text),
                    example=example,
                    remark=cause,
                )
            )
        return self.open(found) if isinstance(found, Source) else await self.show(found)

    async def _ask(self, question: Question) -> None:
        assert isinstance(self.screen, Frame)
        await self.screen.ask(question)

    # Keys

    async def on_event(self, event: events.Event) -> None:
        """A key is finished before the next is read, so that none typed ahead goes astray."""
        is_input = isinstance(event, events.Key | events.Paste) and not event.is_forwarded
        if not (is_input and self.screen_stack and isinstance(self.screen, Frame)):
            return await super().on_event(event)
        self.dashboard.keep_view()
        field = self.focused if isinstance(self.focused, Prompt.Field) else None
        if isinstance(event, events.Paste):
            if field:
                return await super().on_event(event)
            await self._telling_faults(self._paste(self._setup.opener, event.text))
        elif isinstance(event, events.Key):
            active = self.screen.active_bindings.get(event.key)
            if field and event.is_printable and event.character:
                field.replace(event.character, *field.selection)
            elif active and (field is None or active.node in (field, *field.ancestors[:2])):
                self.clear_notifications()
                await self.run_action(active.binding.action, active.node)
                return None
        return self.redraw()

    async def run_action(
        self,
        action: Any,
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        run = super().run_action(action, default_namespace, namespaces)
        was_handled = await self._telling_faults(run) is not False
        self.redraw()
        return was_handled

    async def _telling_faults(self, work: Awaitable[object]) -> object:
        try:
            return await work
        except InputError as error:
            self.complain(str(error))
            return None

    def complain(self, text: str) -> None:
        self.notify(printable(text), severity="error", timeout=8, markup=False)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "close_input":
            return len(self._dashboards) > 1
        top = self.screen_stack[-1] if self.screen_stack else None
        shown = top.shown.id if isinstance(top, Frame) else None
        return action not in ("input", "open") or action != shown

    def get_system_commands(self, screen: Screen[object]) -> Iterable[SystemCommand]:
        if isinstance(screen, Frame):
            for does, (shown, run) in listed_keys(screen).items():
                if "; also " not in does and shown != "^p":
                    yield SystemCommand(does[0].upper() + does[1:], f"key {shown}", run)

    async def action_view(self, name: str) -> None:
        await self.dashboard.show_view(name)

    async def action_help(self) -> None:
        assert isinstance(self.screen, Frame)
        if self.screen.shown.id == "help":
            await self.pop_screen()
        else:
            await open_page(self.screen, help_page(self.screen))

    async def action_input(self) -> None:
        await open_page(self.screen, input_page(self.dashboard.session))

    async def action_open(self) -> None:
        picker = Picker(self._setup.opener, self.open, self._dashboards[0].session.is_live)
        await open_page(self.screen, Panels(picker, id="open"))

    async def action_describe(self) -> None:
        def answer(text: str) -> Awaitable[None]:
            return self.show(self._setup.opener.described(text))

        await self._ask(Question("describe a set", answer, example="32:32 data=29 coding=7"))

    def action_next_theme(self) -> None:
        names = list(self.available_themes)
        self.theme = names[(names.index(self.theme) + 1) % len(names)]

    def action_copy_report(self) -> None:
        session = self.dashboard.session
        incidents, span = session.listed_incidents, session.span or (None, None)
        vitals = session.trend.latest if session.is_live else session.overall
        report = brief(session.source.label, session.verdict(), vitals, incidents, *span)
        self._copy(report, "the brief report")

    def on_text_selected(self) -> None:
        if text := self.screen.get_selected_text():
            self._copy(text, "the selected text")

    def _copy(self, text: str, what: str) -> None:
        self.copy_to_clipboard(to_ascii(text) if self._setup.ascii_only else text)
        self.notify(f"copied {what}, if this terminal allows it (tmux: set-clipboard on)")

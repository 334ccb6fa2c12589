"""Textual's part: the terminal, the keys, the prompt and the timer."""

import asyncio
from time import monotonic

from textual import events
from textual.app import App, ComposeResult
from textual.containers import Horizontal
from textual.widgets import Input, Label

from fecscope.core.errors import InputError
from fecscope.core.session.ingest import Ingest
from fecscope.tui.app.canvas import Canvas
from fecscope.tui.app.frame import Frame
from fecscope.tui.app.workspace import Question, Workspace

REDRAW_SECONDS = 1 / 3
# A live input is drawn when its news comes, and by the timer only after this long without any.
_NO_NEWS_SECONDS = 0.8
MAX_PROMPT_CHARACTERS = 4096


class FecscopeApp(App[None], inherit_bindings=False):
    """With `strict`, an input that fails before its first packet ends the app."""

    TITLE = "fecscope"
    ENABLE_COMMAND_PALETTE = False
    ALLOW_SELECT = False
    AUTO_FOCUS = None
    CSS = """
    Screen { layers: lines prompt; overflow: hidden; }
    #prompt { layer: prompt; dock: bottom; height: 1; display: none; }
    #prompt Label { padding: 0 1; color: ansi_cyan; text-style: bold; }
    #prompt Input { width: 1fr; background: ansi_default; }
    #prompt Input > .input--placeholder { color: ansi_default; text-style: dim; }
    #prompt Input > .input--cursor, #prompt Input > .input--selection {
        background: ansi_default; color: ansi_default; text-style: reverse;
    }
    """

    def __init__(
        self, workspace: Workspace, *, ascii_only: bool = False, strict: bool = False
    ) -> None:
        super().__init__(ansi_color=True)
        self.theme = "ansi-dark"
        self.workspace = workspace
        self.frame = Frame(workspace)
        self.canvas = Canvas(ascii_only=ascii_only)
        self._strict_about = workspace.session if strict else None
        self._label = Label(markup=False)
        self._input = Input(compact=True, max_length=MAX_PROMPT_CHARACTERS)
        self._input.cursor_blink = False
        self._prompt = Horizontal(self._label, self._input, id="prompt")
        self._asking: Question | None = None
        self._watched: set[Ingest] = set()
        self._ticked = monotonic()

    def compose(self) -> ComposeResult:
        yield self.canvas
        yield self._prompt

    def on_mount(self) -> None:
        self.set_interval(REDRAW_SECONDS, self._tick_if_due)
        self.tick()

    def on_resize(self) -> None:
        self.call_after_refresh(self.redraw)

    def on_unmount(self) -> None:
        self._unwatch()

    def _tick_if_due(self) -> None:
        session = self.workspace.session
        is_live = session.source.endless and not session.ended
        if not is_live or monotonic() - self._ticked > _NO_NEWS_SECONDS:
            self.tick()

    def tick(self) -> None:
        now = monotonic()
        self.frame.tick(now - self._ticked)
        self._ticked = now
        self.redraw()

    def redraw(self) -> None:
        self._watch_ingests()
        if self.workspace.question is not self._asking:
            self._show_prompt()
        self.canvas.show(self.frame.draw(*self.size))

    async def on_event(self, event: events.Event) -> None:
        """Keys are taken here, in order, so that those typed ahead of a prompt are not lost."""
        if isinstance(event, events.Key) and not event.is_forwarded:
            self._unwatch()
            await self._press(event)
        elif isinstance(event, events.Paste) and not event.is_forwarded and not self._asking:
            self._unwatch()
            self._paste(event.text)
        else:
            await super().on_event(event)
            return
        if self.frame.quitting:
            self.exit()
        else:
            self.redraw()

    async def _press(self, event: events.Key) -> None:
        workspace, question = self.workspace, self._asking
        if question is None:
            self.frame.press(event.key, event.character if event.is_printable else None)
        elif event.key in ("escape", "ctrl+c"):
            workspace.question = None
            workspace.say("")
        elif event.key == "enter":
            workspace.question = None
            workspace.say("")
            try:
                question.answer(self._input.value)
            except InputError as error:
                workspace.question = question
                workspace.say(str(error), "problem")
        elif event.is_printable and event.character:
            self._input.replace(event.character, *self._input.selection)
        else:
            await self._check_bindings(event.key)

    def _paste(self, text: str) -> None:
        try:
            if paste := self.workspace.extensions.paste:
                paste(self.workspace, text)
        except InputError as error:
            self.workspace.say(str(error), "problem")

    def _show_prompt(self) -> None:
        self._asking = question = self.workspace.question
        self._prompt.display = question is not None
        self.screen.set_focus(self._input if question else None)
        if question:
            self._label.update(f"{question.prompt}:")
            self._input.select_on_focus = False
            self._input.value, self._input.placeholder = question.initial, question.example
            self._input.cursor_position = len(question.initial)

    def _watch_ingests(self) -> None:
        for ingest in set(self.workspace.ingests()) - self._watched:
            asyncio.get_running_loop().add_reader(ingest.descriptor, self._receive, ingest)
            self._watched.add(ingest)

    def _unwatch(self) -> None:
        """Before anything that may close an ingest: its descriptor's number could be reused."""
        for ingest in self._watched:
            asyncio.get_running_loop().remove_reader(ingest.descriptor)
        self._watched.clear()

    def _receive(self, ingest: Ingest) -> None:
        workspace = self.workspace
        before = workspace.session
        was_empty, traffic = not before.slots(), before.traffic
        if workspace.opening:
            self._unwatch()
        workspace.receive(ingest)
        if ingest.finished:
            self._unwatch()
        session = workspace.session
        has_news = session.source.endless and session.traffic is not traffic
        if session is self._strict_about and session.failure and not session.traffic.packets:
            self.exit()
        elif has_news or was_empty or session is not before or ingest.finished:
            self.tick()
        else:
            self._watch_ingests()

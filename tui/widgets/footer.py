"""The bottom of every screen: the keys that work now, or a question in their place."""

from collections.abc import Callable
from inspect import isawaitable
from typing import ClassVar, NamedTuple

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Input, Label

from fecscope.core.errors import InputError
from fecscope.core.units import printable
from fecscope.tui.render.line import Line, width_of
from fecscope.tui.widgets.panel import Keys, Panel, key

MAX_ANSWER_CHARACTERS = 4096
# Offered only when they matter, or needed to find all others: these never give way.
_PRESSING = ("help", "quit", "back", "follow", "conflict", "open")
_GAP = 2


class KeyFooter(Panel, can_focus=False):
    """Shows as many of the keys that work now as fit. A click presses one.

    Textual's own footer runs off the right edge, and mounts a widget for each key at every change.
    """

    ALLOW_SELECT = False

    def __init__(self) -> None:
        super().__init__()
        # Each key, by the column at which its hint ends.
        self._keys: dict[int, str] = {}

    def draw(self, width: int, height: int) -> None:
        line: Line = []
        self._keys = {}
        for binding in self._fitting(width):
            shown = self.app.get_key_display(binding)
            line += [(shown, "key"), (f" {binding.description}{' ' * _GAP}", "dim")]
            self._keys[width_of(line)] = binding.key
        self.show([[*line[:-1], (line[-1][0].rstrip(), "dim")]] if line else [])

    def _fitting(self, width: int) -> list[Binding]:
        hinted: dict[str, Binding] = {}
        for active in self.screen.active_bindings.values():
            if active.binding.show:
                hinted.setdefault(active.binding.action, active.binding)
        room, fitting = width + _GAP, set()
        for each in sorted(hinted.values(), key=lambda each: each.description not in _PRESSING):
            needed = len(self.app.get_key_display(each)) + 1 + len(each.description) + _GAP
            if needed <= room:
                room -= needed
                fitting.add(each.action)
        return [each for action, each in hinted.items() if action in fitting]

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at is not None and (ends := [end for end in self._keys if at.x < end]):
            self.app.simulate_key(self._keys[ends[0]])


class Question(NamedTuple):
    """If `answer` raises `InputError`, the prompt stays open and shows it."""

    text: str
    answer: Callable[[str], object]
    initial: str = ""
    example: str = ""
    remark: str = ""


class Prompt(Vertical):
    BINDINGS: ClassVar[Keys] = [key("escape,ctrl+c", "close"), key("enter", "answer")]

    class Field(Input):
        def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
            return action not in ("submit", "copy")  # their keys are the prompt's

    def __init__(self, question: Question) -> None:
        super().__init__()
        self._question = question
        self._before: Widget | None = None
        self._remark = Label(question.remark, markup=False, id="remark")
        self.field = self.Field(
            question.initial,
            question.example,
            compact=True,
            max_length=MAX_ANSWER_CHARACTERS,
            select_on_focus=False,
        )
        self.field.cursor_blink = False

    def compose(self) -> ComposeResult:
        self._remark.display = bool(self._question.remark)
        yield self._remark
        yield Horizontal(Label(f"{self._question.text}:", markup=False), self.field)

    async def open_on(self, screen: Screen[None]) -> None:
        for older in screen.query(Prompt):
            older.action_close()
        self._before = screen.focused
        await screen.mount(self)
        screen.set_focus(self.field)
        self.field.action_end()

    def on_descendant_blur(self) -> None:
        if self.app.app_focus:
            self.action_close()

    def action_close(self) -> None:
        if self.display:
            if self.screen.focused is self.field:
                self.screen.set_focus(self._before)
            self.display = False
            self.remove()

    async def action_answer(self) -> None:
        try:
            if isawaitable(work := self._question.answer(self.field.value)):
                await work
        except InputError as error:
            self._remark.update(printable(str(error)))
            self._remark.add_class("-error").display = True
        else:
            self.action_close()

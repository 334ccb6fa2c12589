"""The bottom of every screen: the keys that work now, or a question in their place."""

from collections.abc import Callable
from inspect import isawaitable
from typing import Any, ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.screen import Screen
from textual.widget import Widget
from textual.widgets import Footer, Input, Label

from fecscope.core.errors import InputError
from fecscope.core.units import printable
from fecscope.tui.widgets.panel import Keys, key

MAX_ANSWER_CHARACTERS = 4096
# Offered only when they matter, or needed to find all others: these never give way.
_PRESSING = ("help", "quit", "back", "follow", "conflict", "open")
_GAP = 2


class KeyFooter(Footer):
    """Shows as many keys as fit, where Textual's own would run off the right edge."""

    def __init__(self) -> None:
        super().__init__(show_command_palette=False, compact=True)
        self._shown: list[tuple[str, str]] = []

    def compose(self) -> ComposeResult:
        shown = dict(self._shown)
        return (each for each in super().compose() if getattr(each, "action", None) in shown)

    def bindings_changed(self, screen: Screen[Any]) -> None:
        """Making the keys anew costs more than a frame, so only when they differ."""
        if self.is_attached and screen.is_active and (fitting := self._fitting()) != self._shown:
            self._shown = fitting
            self.call_later(super().bindings_changed, screen)

    def _fitting(self) -> list[tuple[str, str]]:
        hinted = [
            each.binding for each in self.screen.active_bindings.values() if each.binding.show
        ]
        bindings = {each.action: each for each in reversed(hinted)}
        ordered = [bindings[action] for action in dict.fromkeys(each.action for each in hinted)]
        room, fitting = self.app.size.width + 1, []
        for each in sorted(ordered, key=lambda each: each.description not in _PRESSING):
            needed = len(self.app.get_key_display(each)) + 1 + len(each.description) + _GAP
            if needed <= room:
                room -= needed
                fitting.append((each.action, each.description))
        return fitting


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

"""What every screen has: the top line, the verdict, the footer, and a way to ask."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from typing import ClassVar

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.reactive import Reactive
from textual.screen import Screen
from textual.widget import Widget

from fecscope.core.session.session import Session
from fecscope.tui.widgets.footer import KeyFooter, Prompt, Question
from fecscope.tui.widgets.header import StatusLine, VerdictLine
from fecscope.tui.widgets.panel import CursorList, Keys, Panel, key

_FRAME_SECONDS = 2


async def laid_out(widget: Widget) -> None:
    """Waits for the next frame, so that keys typed ahead find things in place.

    A screen that is closing paints none, so the wait is bounded.
    """
    with suppress(TimeoutError):
        await asyncio.wait_for(widget.wait_for_refresh(), _FRAME_SECONDS)


class Row(Horizontal):
    BLANK = True  # only its children show, so Textual need not style its lines for each frame


class Column(Vertical):
    BLANK = True


class Panels(Column):
    """Some panels. Those of the class `turn` share one place where the screen is small."""

    BINDINGS: ClassVar[Keys] = [key("v", "next_panel", "go to the next panel, or show it", "more")]

    def on_mount(self) -> None:
        for panel in self.query(".turn").nodes[:1]:
            panel.add_class("-shown")

    @property
    def panels(self) -> list[Panel]:
        return self.walk_children(Panel)

    def redraw(self) -> None:
        for panel in self.panels:
            panel.redraw()

    def focus_first(self) -> None:
        fitting = (each for each in self.panels if each.can_focus and each.display)
        self.screen.set_focus(next(fitting, None), scroll_visible=False)

    def turn_to(self, panel: Panel) -> None:
        for each in self.query(".turn") if panel.has_class("turn") else ():
            each.set_class(each is panel, "-shown")

    def _ring(self) -> list[Panel]:
        """The panels that take the focus, or else those that take turns while one is hidden."""
        turns = [each for each in self.panels if each.has_class("turn")]
        focusable = [each for each in self.panels if each.can_focus]
        is_hiding = not all(each.display for each in turns)
        return turns if is_hiding and not set(turns) & set(focusable) else focusable

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "next_panel" or len(self._ring()) > 1

    async def action_next_panel(self) -> None:
        ring, focused = self._ring(), self.screen.focused
        shown = (each for each in ring if each.has_class("-shown"))
        here = next((each for each in ring if each is focused), None) or next(shown, ring[-1])
        panel = ring[(ring.index(here) + 1) % len(ring)]
        self.turn_to(panel)
        await laid_out(self)
        if panel.can_focus:
            self.screen.set_focus(panel, scroll_visible=False)


class Frame(Screen[None], inherit_bindings=False):
    """A subclass gives the body. `redraw` brings all that is in view up to date."""

    AUTO_FOCUS = None
    BLANK = True
    # Textual's own repaints the whole screen, where only two frames change their colour.
    focused: Reactive[Widget | None] = Reactive(None, repaint=False)
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-medium"), (150, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-low"), (32, "-tall"), (45, "-towering")]  # noqa: RUF012

    def __init__(self, session: Session, greeting: str = "") -> None:
        super().__init__()
        self.session = session
        self.verdict = VerdictLine(session, greeting)
        self._status, self._footer = StatusLine(session), KeyFooter()

    def compose(self) -> ComposeResult:
        yield Row(self._status, *self.tabs(), id="top")
        yield self.verdict
        yield self.body()
        yield self._footer

    def tabs(self) -> Iterable[Widget]:
        return ()

    def body(self) -> Widget:
        raise NotImplementedError

    @property
    def shown(self) -> Panels:
        raise NotImplementedError

    def redraw(self) -> None:
        if not (self.app.is_running and self.is_mounted and self._footer.is_attached):
            return
        self._status.redraw()
        self.verdict.redraw()
        self.shown.redraw()
        self._footer.redraw()

    def on_screen_resume(self) -> None:
        if self.focused is None:
            self.shown.focus_first()
        self.call_after_refresh(self.redraw)

    def on_resize(self) -> None:
        self.call_after_refresh(self._after_resize)

    def _after_resize(self) -> None:
        if self.is_attached and (self.focused is None or not self.focused.display):
            self.shown.focus_first()
        self.redraw()

    def on_descendant_focus(self) -> None:
        self.call_after_refresh(self.redraw)

    def on_background_panel_done(self) -> None:
        self.redraw()

    def on_cursor_list_moved(self, event: CursorList.Moved) -> None:
        self.redraw()
        if event.opens:
            self.app.simulate_key("enter")

    async def ask(self, question: Question) -> None:
        await Prompt(question).open_on(self)


async def ask(widget: Widget, question: Question) -> None:
    assert isinstance(widget.screen, Frame)
    await widget.screen.ask(question)


class Page(Frame):
    """A screen above the views, until Esc."""

    BINDINGS: ClassVar[Keys] = [key("escape,backspace", "app.pop_screen", "go back", "back", "Esc")]

    def __init__(self, session: Session, panels: Panels) -> None:
        super().__init__(session)
        self._panels = panels

    def body(self) -> Widget:
        return self._panels

    @property
    def shown(self) -> Panels:
        return self._panels


async def open_page(widget: Widget, panels: Panels) -> None:
    assert isinstance(widget.screen, Frame)
    page = Page(widget.screen.session, panels)
    await widget.app.push_screen(page)
    panels.focus_first()
    await laid_out(page)

"""A panel whose content takes long to make, or must ask a server."""

from collections.abc import Callable
from threading import Thread
from typing import Generic, TypeVar

from textual.message import Message

from fecscope.core.errors import InputError
from fecscope.tui.render.line import Line, wrapped
from fecscope.tui.widgets.panel import Panel

T = TypeVar("T")


class BackgroundPanel(Panel, Generic[T]):
    """The work runs in a daemon thread: Textual's own would keep a hung program from ending."""

    class Done(Message):
        pass

    def __init__(self, classes: str = "") -> None:
        super().__init__(classes=classes)
        self.result: T | InputError | None = None
        self.worker: Thread | None = None
        self.is_working = False

    def start(self, work: Callable[[], T]) -> None:
        def run() -> None:
            try:
                self.result = work()
            except InputError as error:
                self.result = error
            finally:
                self.is_working = False
                self.post_message(self.Done())

        self.is_working, self.worker = True, Thread(target=run, daemon=True)
        self.worker.start()

    def progress(self, text: str, width: int) -> list[Line]:
        """What to show while there is no result."""
        if isinstance(self.result, InputError):
            return wrapped(str(self.result), width, "warning")
        return [[(text, "dim")]]

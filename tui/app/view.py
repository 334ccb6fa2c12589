"""What a view and a key are. A view is a plain object that draws lines; it holds no widget."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum

from fecscope.tui.app.glossary import Terms
from fecscope.tui.render.line import Line


class Need(IntEnum):
    """How much a key's hint is needed. A narrow footer drops the least needed first."""

    LOW = 0
    USUAL = 1
    PRESSING = 2


@dataclass(frozen=True, slots=True)
class Key:
    """`names` are Textual's, or the typed character; `shown` is how help spells them.

    A key with a `hint` is in the footer too, as far as there is room. An action may raise
    `InputError`, and the footer then shows it.
    """

    names: tuple[str, ...]
    shown: str
    does: str
    action: Callable[[], object]
    hint: str = ""
    need: Need = Need.USUAL


def twin(names: tuple[str, ...], action: Callable[[], object]) -> Key:
    """A key that the one before it describes, as ↑ does ↓."""
    return Key(names, "", "", action)


class View(ABC):
    """Help explains its `terms`."""

    name = ""
    terms: Terms = ()

    @abstractmethod
    def draw(self, width: int, height: int) -> list[Line]:
        """Called after every key and a few times a second, so it must take a few milliseconds."""

    def tick(self) -> None:  # noqa: B027
        """Called a few times a second, also while another view is shown."""

    def keys(self) -> list[Key]:
        """The keys that work now. They win over the global ones."""
        return []

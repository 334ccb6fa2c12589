"""What the command line gives the screen beside its input."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from fecscope.core.analysis.feeds.senders import NameOf
from fecscope.core.source import Source
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.settings import Settings
from fecscope.tui.screens.opener import Opener

if TYPE_CHECKING:
    from fecscope.core.analysis.turbine.relays import RelayReport
    from fecscope.core.analysis.turbine.set_trace import SetTrace


class Trees(Protocol):
    """Both may block, and raise `InputError`."""

    def trace(self, source: Source, fec_set: FecSet, nearby: list[FecSet]) -> "SetTrace": ...

    def relays(self, source: Source, fec_sets: Sequence[FecSet]) -> tuple["RelayReport", list[str]]:
        """With the reasons to doubt it."""


@dataclass(frozen=True, slots=True)
class Setup:
    """With no `theme`, the terminal's colours choose one."""

    opener: Opener = field(default_factory=lambda: Opener(Settings(keep_data=True)))
    name_of: NameOf | None = None
    trees: Trees | None = None
    # Shown under the verdict of the first input, until a key is pressed.
    greeting: str = ""
    # The feed that the others are first tried against.
    baseline: str | None = None
    theme: str | None = None
    ascii_only: bool = False
    # Whether an input that fails before its first packet ends the program.
    strict: bool = False

"""One pass over an input, whether packets or a history."""

from abc import ABC, abstractmethod
from collections.abc import Generator
from typing import TYPE_CHECKING

from fecscope.core.engine.engine import Engine
from fecscope.core.engine.traffic import Traffic
from fecscope.core.errors import InputError
from fecscope.core.incidents.incident import Incident
from fecscope.core.incidents.verdict import Verdict, Vitals, verdict_of
from fecscope.core.times import ALL_TIME, TimeRange
from fecscope.core.track.tracker import Closed

if TYPE_CHECKING:
    from fecscope.core.incidents.monitor import Monitor

Steps = Generator[list[Closed], None, None]


class Reading(ABC):
    """Drive it with `batches` or `skim`, once. Ask the rest between steps, or at the end.

    Every answer is about `range`, which may be known only when the input has ended.
    """

    label: str
    range: TimeRange = ALL_TIME
    # A history has neither: its sets and incidents were judged when it was written.
    engine: Engine | None = None
    monitor: "Monitor | None" = None

    @property
    def sets_not_kept(self) -> int | None:
        """By the history that is being written. None if none is."""
        return None

    @abstractmethod
    def batches(self) -> Steps:
        """The sets that closed at each step, which may be none.

        A fault in the input is raised after what was read before it.
        """

    def skim(self) -> Steps:
        """Like `batches`, for one who needs no sets: a history then leaves them packed."""
        return self.batches()

    @abstractmethod
    def traffic(self) -> Traffic: ...

    @abstractmethod
    def incidents(self) -> list[Incident]:
        """Those that overlap the range, in order of start."""

    @abstractmethod
    def changes(self) -> list[Incident]:
        """The newest state of each incident that began, changed or ended since the last call."""

    @abstractmethod
    def vitals(self) -> Vitals:
        """Over all that was read."""

    def verdict(self) -> Verdict:
        return verdict_of(self.incidents(), self.vitals())

    def need_engine(self, work: str) -> Engine:
        """For work that needs the packets themselves."""
        if self.engine is None:
            raise InputError(f"{self.label}: a history has no payloads, which {work} needs")
        return self.engine


def untimed_error(label: str) -> InputError:
    return InputError(f"{label}: has no times for --from and --to to choose by")

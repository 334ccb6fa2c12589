"""Watches an engine, and keeps the incidents, the running figures and the verdict."""

from collections.abc import Sequence

from fecscope.core.analysis.feeds.rules import FeedRule
from fecscope.core.engine.engine import Engine
from fecscope.core.incidents.incident import Incident
from fecscope.core.incidents.verdict import Verdict, Vitals, verdict_of


class Monitor:
    """Make it before the engine runs. It needs no other call: read it between the engine's steps.

    `live` says that the input is an interface or a socket. `feeds` names the feeds.
    """

    def __init__(
        self, engine: Engine, *, live: bool = False, feeds: Sequence[FeedRule] = ()
    ) -> None:
        self._engine, self._live, self._feeds = engine, live, feeds
        self._incidents: dict[int, Incident] = {}
        self._changed: dict[int, Incident] = {}
        # The capture time up to which the rules have run.
        self.now: int | None = None
        # How long nothing has come that could not have been forged.
        self.silence: int | None = None
        # Of the last two seconds that were judged.
        self.vitals = Vitals()
        # Of all that was judged.
        self.overall = Vitals()

    def incidents(self) -> list[Incident]:
        """Those that last and the latest that ended, in order of start."""
        return sorted(self._incidents.values(), key=lambda each: (each.start, each.id))

    def changes(self) -> list[Incident]:
        """The newest state of each incident that began, changed or ended since the last call."""
        changed, self._changed = self._changed, {}
        return list(changed.values())

    def readings(self) -> list[tuple[int, Vitals]]:
        """The running figures at each beat since the last call."""
        return []

    def verdict(self) -> Verdict:
        """Of what lasts, while a live input runs; else of all that occurred."""
        if self._live and not self._engine.ended:
            return verdict_of((each for each in self.incidents() if each.lasts), self.vitals)
        return verdict_of(self.incidents(), self.overall)

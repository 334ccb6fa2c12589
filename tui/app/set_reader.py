"""Hands a session's closed sets to an analysis, a little at a time, so that keys stay quick."""

from collections.abc import Callable
from time import monotonic

from fecscope.core.session.session import Session
from fecscope.core.track.fec_set import FecSet
from fecscope.core.units import counted, format_duration

# It works for at most this long, and then rests for at least this long.
_WORK_SECONDS, _REST_SECONDS = 0.04, 0.06


class SetReader:
    """`taken` counts the sets given to `take`, and `missed` those evicted before their turn."""

    def __init__(self, session: Session, take: Callable[[FecSet], None]) -> None:
        self.taken = self.missed = 0
        self.behind = False
        self._session, self._take = session, take
        self._position: int | None = None
        self._rests_until = 0.0

    def catch_up(self) -> None:
        started = monotonic()
        if started < self._rests_until:
            return
        self.behind = False
        if self._position is None:
            self._position = self._session.history.unbiased_position()
        for position, fec_set in self._session.closed_sets(self._position):
            self._take(fec_set)
            self.taken += 1
            self.missed += position - self._position - 1
            self._position = position
            if monotonic() - started > _WORK_SECONDS:
                self.behind = True
                self._rests_until = monotonic() + _REST_SECONDS
                return

    def keep_up(self) -> None:
        """For a view that was shown once. A live history forgets, and healthy sets first."""
        if self._session.source.endless and self._position is not None:
            self.catch_up()

    @property
    def state(self) -> str:
        """What a reader of the figures must know of how far they go, if anything."""
        if self.behind:
            return "counting…"
        if self.missed:
            return f"{counted(self.missed, 'set')} evicted uncounted"
        if self._session.source.endless and not self._session.ended:
            return "closed sets only"
        return ""

    @property
    def why_empty(self) -> str:
        session = self._session
        if session.ended and session.now is None and not self.behind:
            return ""
        if not session.source.endless:
            return "No whole set has been played yet."
        linger = format_duration(session.source.settings.linger)
        return f"A set is counted when it closes, {linger} after its last symbol (--linger)."

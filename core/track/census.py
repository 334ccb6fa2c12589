"""What recent traffic says: which shred version is the cluster's, and if our keys are its keys."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from fecscope.core.packets import Notice
from fecscope.core.track.fec_set import FecSet
from fecscope.core.units import MILLISECOND, SECOND, counted

WINDOW = 10 * SECOND
MAX_CLOSED_VOTES = 8192
# A count walks every open set, so one is trusted for this long.
_FRESH = 500 * MILLISECOND
_NEARLY_ALL = 0.9


class Vote(NamedTuple):
    last_symbol: int
    version: int
    recoverable: bool
    symbols: int


class VersionCensus:
    """The version with the most recoverable sets wins or, with none, the most symbols."""

    def __init__(self) -> None:
        self._versions: set[int] = set()  # at most 65,536
        self._closed: deque[Vote] = deque(maxlen=MAX_CLOSED_VOTES)
        self._counted_at: int | None = None
        self._winners: set[int] = set()

    def saw(self, version: int) -> None:
        if version not in self._versions:
            self._versions.add(version)
            if len(self._versions) == 2:
                self.expire()

    def closed(self, vote: Vote) -> None:
        self._closed.append(vote)

    def expire(self) -> None:
        self._counted_at = None

    def is_foreign(self, version: int, now: int, open_votes: Iterable[Vote]) -> bool:
        """`open_votes` is only read when a new count is due."""
        if len(self._versions) < 2:
            return False
        if self._counted_at is None or abs(now - self._counted_at) > _FRESH:
            self._counted_at = now
            recent = [vote for vote in self._closed if vote.last_symbol >= now - WINDOW]
            scores: dict[int, tuple[int, int]] = {}
            for vote in (*recent, *open_votes):
                fec_sets, symbols = scores.get(vote.version, (0, 0))
                scores[vote.version] = (fec_sets + vote.recoverable, symbols + vote.symbols)
            best = max(scores.values(), default=None)
            self._winners = {version for version, score in scores.items() if score == best}
        return bool(self._winners) and version not in self._winners


class SignatureCensus:
    """When nearly every checked set fails, the wrong keys are likelier than a forger."""

    def __init__(self) -> None:
        self._failed: deque[bool] = deque(maxlen=MAX_CLOSED_VOTES)

    def closed(self, fec_sets: list[FecSet]) -> None:
        checked = (g for g in fec_sets if g.leader and g.signature_status != "unchecked")
        self._failed += (fec_set.signature_status == "failed" for fec_set in checked)

    def notices(self) -> list[Notice]:
        failed, checked = self._failed.count(True), len(self._failed)
        if not failed or failed < _NEARLY_ALL * checked:
            return []
        text = (
            f"{failed:,} of {counted(checked, 'set')} failed the signature check: is the schedule "
            "or key for another cluster or epoch, or of vote accounts and not identities?"
        )
        return [Notice("signatures", text)]

"""What most recent sets say: the cluster's shred version, and whether today's rules hold."""

from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from fecscope.core.units import MILLISECOND, SECOND

WINDOW = 10 * SECOND
MAX_CLOSED_VOTES = 8192
# A count walks every open set, so one is trusted for this long.
_FRESH = 500 * MILLISECOND


class Vote(Struct):
    last_symbol: int
    version: int | None
    recoverable: bool
    symbols: int
    weak: bool
    is_current: bool


class Majority(NamedTuple):
    """Weak sets vote only if there are no others, and then outvote none of those."""

    time: int
    versions: set[int | None]
    is_weak: bool
    keeps_current_rules: bool

    def excludes(self, version: int | None, *, weak: bool) -> bool:
        is_known = version is not None and bool(self.versions) and (weak or not self.is_weak)
        return is_known and version not in self.versions


class VersionVote:
    """The version with the most recoverable sets wins or, with none, the most symbols."""

    def __init__(self) -> None:
        self._versions: set[int] = set()  # at most 65,536
        self._closed: deque[Vote] = deque(maxlen=MAX_CLOSED_VOTES)
        # For closings and for previews apart, so that looking changes no result.
        self._counts: dict[bool, Majority] = {}

    @property
    def is_contested(self) -> bool:
        return len(self._versions) > 1

    def saw(self, version: int) -> None:
        if version not in self._versions and not self.is_contested:
            self.expire()
        self._versions.add(version)

    def closed(self, vote: Vote) -> None:
        self._closed.append(vote)

    def expire(self) -> None:
        self._counts.clear()

    def has_lost(self, version: int | None) -> bool:
        """By the newest count, which may be stale."""
        counts = self._counts.values()
        return bool(counts) and max(counts, key=lambda each: each.time).excludes(
            version, weak=False
        )

    def may_count(self, now: int, coming: set[int]) -> bool:
        """Whether a closing now may count the votes, if these versions came before it."""
        if self.is_contested:
            return self._fresh_count(now, closing=True) is None
        return len(self._versions | coming) > 1

    def majority(self, now: int, open_votes: Iterable[Vote], *, closing: bool) -> Majority:
        """`open_votes` is only read when a new count is due."""
        if count := self._fresh_count(now, closing=closing):
            return count
        votes = [*(vote for vote in self._closed if vote.last_symbol >= now - WINDOW), *open_votes]
        firm = [vote for vote in votes if not vote.weak]
        votes = firm or votes
        is_current = 2 * sum(vote.is_current for vote in votes) > len(votes)
        count = self._counts[closing] = Majority(now, _winners(votes), not firm, is_current)
        return count

    def _fresh_count(self, now: int, *, closing: bool) -> Majority | None:
        count = self._counts.get(closing)
        return count if count and abs(now - count.time) <= _FRESH else None


def _winners(votes: list[Vote]) -> set[int | None]:
    scores: dict[int | None, tuple[int, int]] = {}
    for vote in votes:
        fec_sets, symbols = scores.get(vote.version, (0, 0))
        scores[vote.version] = (fec_sets + vote.recoverable, symbols + vote.symbols)
    scores.pop(None, None)
    best = max(scores.values(), default=None)
    return {version for version, score in scores.items() if score == best}

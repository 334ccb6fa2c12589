"""Feeds on trial: each set's wait under every choice of up to three feeds, and every race.

Nothing here depends on a baseline, so one can be chosen, and changed, after the sets have come.
"""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations, permutations

from fecscope.core.analysis.distribution import MAX_EXACT, Distribution, exact_limit
from fecscope.core.analysis.feeds.contribution import (
    NEVER,
    SETS_AT_ONCE,
    Feeds,
    FirstCopies,
    weight_of,
)
from fecscope.core.analysis.feeds.rules import MAX_FOUND_FEEDS, FeedRule
from fecscope.core.analysis.resampling import RecordArray, TurnSample
from fecscope.core.analysis.splits import MAX_LEADERS
from fecscope.core.arrays import np
from fecscope.core.batch import NO_TIME
from fecscope.core.track.fec_set import FecSet
from fecscope.core.turns import turn_of

# Four feeds take 207 bytes a set, so a file is sampled past 300,000 sets, and live past 48,000.
MAX_BYTES, MAX_ENDLESS_BYTES = 64_000_000, 10_000_000
_MAX_EXACT_RACES = MAX_EXACT // 10
MOST_KEPT = 3

# The numbers of some feeds, ascending.
Team = tuple[int, ...]


def _teams(feeds: int) -> dict[Team, int]:
    """Each one's column. Threes are many, so they are tried only among the first feeds."""
    threes = combinations(range(min(feeds, MAX_FOUND_FEEDS + 1)), MOST_KEPT)
    teams = [(), *combinations(range(feeds), 1), *combinations(range(feeds), 2), *threes]
    return {team: place for place, team in enumerate(teams)}


def _rows(count: int, feeds: int, teams: int) -> RecordArray:
    """`races[a, b]` counts the timed symbols that both had, and `wins` those that a had sooner."""
    scalars = [("turn", "i8"), ("time", "i8"), ("leader", "i2"), ("weight", "i4"), ("timed", "?")]
    races = [(name, "u2", (feeds, feeds)) for name in ("wins", "races")]
    return np.zeros(count, [*scalars, ("waits", "i8", (teams,)), *races])


class Trial:
    """Give it closed sets, and read its `Findings` at any time. Counts stay exact for ever."""

    def __init__(self, rules: Sequence[FeedRule] = (), *, endless: bool = False) -> None:
        limit = exact_limit(endless=endless)
        self.feeds = Feeds(rules, limit)
        self.teams = _teams(0)
        self.sample = TurnSample(_rows(0, 0, 1), MAX_ENDLESS_BYTES if endless else MAX_BYTES)
        # By team, the sets that it brings to k.
        self.recovered = np.zeros(1, np.int64)
        # By two feeds: the symbols that both had, those of them with times, and the first's leads.
        self.shared = np.zeros((0, 0), np.int64)
        self.races = np.zeros((0, 0), np.int64)
        self.leads: dict[tuple[int, int], Distribution] = defaultdict(
            lambda: Distribution(min(limit, _MAX_EXACT_RACES))
        )
        # A row's `leader` is a value of this.
        self.leaders: dict[bytes | None, int] = {None: 0}
        self._waiting: list[FecSet] = []

    def add(self, fec_set: FecSet) -> None:
        self._waiting.append(fec_set)
        if len(self._waiting) >= SETS_AT_ONCE:
            self.catch_up()

    def catch_up(self) -> None:
        """Sets are counted many at a time. After this, all that were added are."""
        copies = self.feeds.count(self._waiting)
        fec_sets, self._waiting = [each for each in self._waiting if not each.stray], []
        if (feeds := copies.times.shape[1]) > len(self.shared):
            self._make_room(feeds)
        if not fec_sets:
            return
        rows = _rows(len(fec_sets), feeds, len(self.teams))
        rows["turn"] = [turn_of(each.slot) for each in fec_sets]
        rows["time"] = [NO_TIME if each.opened is None else each.opened for each in fec_sets]
        rows["leader"] = [self._leader_number(each.leader) for each in fec_sets]
        rows["weight"] = [weight_of(each) for each in fec_sets]
        rows["timed"] = copies.timed
        for team, place in self.teams.items():
            rows["waits"][:, place] = copies.waits(list(team))
        self.recovered += (rows["waits"] < NEVER).sum(axis=0)
        self._race(copies, rows)
        self.sample.add(rows)

    def _leader_number(self, leader: bytes | None) -> int:
        if len(self.leaders) > MAX_LEADERS:
            return self.leaders.get(leader, 0)
        return self.leaders.setdefault(leader, len(self.leaders))

    def _race(self, copies: FirstCopies, rows: RecordArray) -> None:
        had = copies.times < NEVER
        for a, b in permutations(range(len(self.shared)), 2):
            both = had[:, a] & had[:, b]
            self.shared[a, b] += both.sum()
            raced, leads = both & copies.timed[:, None], copies.times[:, b] - copies.times[:, a]
            won = raced & (leads > 0)
            self.leads[a, b].extend(leads[won])
            rows["races"][:, a, b], rows["wins"][:, a, b] = raced.sum(axis=1), won.sum(axis=1)
        self.races += rows["races"].sum(axis=0, dtype=np.int64)

    def _make_room(self, feeds: int) -> None:
        """Before a feed appeared, a team with it did as the same team without it."""
        known, teams = len(self.shared), _teams(feeds)
        sources = [self.teams[tuple(n for n in team if n < known)] for team in teams]
        # Thinned first, so that the wider rows never pass the bound.
        self.sample.fit(_rows(1, feeds, len(teams)).nbytes)
        old = self.sample.rows()
        rows = _rows(len(old), feeds, len(teams))
        for name in ("turn", "time", "leader", "weight", "timed"):
            rows[name] = old[name]
        rows["waits"] = old["waits"][:, sources]
        for name in ("wins", "races"):
            rows[name][:, :known, :known] = old[name]
        self.sample.replace(rows)
        self.teams, self.recovered = teams, self.recovered[sources]
        self.shared, self.races = (np.pad(n, (0, feeds - known)) for n in (self.shared, self.races))

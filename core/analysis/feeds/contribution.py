"""What each feed delivers, and what it adds to all the others together. Bounded, and with no I/O.

Cut sets count here, since every feed is cut alike. Stray sets and rejected shreds win no race.
A set counts as recoverable when it reaches k: parity that the leader got wrong is no feed's fault.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from fecscope.core.analysis.distribution import ALWAYS_EXACT, MAX_EXACT, Distribution
from fecscope.core.analysis.feeds.rules import OTHER, FeedFinder, FeedRule
from fecscope.core.analysis.feeds.senders import Senders
from fecscope.core.arrays import Column, Mask, column, np
from fecscope.core.track.fec_set import FecSet

# In a column of times, what did not come.
NEVER = 2**62
SETS_AT_ONCE = 64
_MOST_FEEDS = 2**20


def weight_of(fec_set: FecSet) -> int:
    """A set that is likely whole, with no k to reach, is in no rate."""
    return 0 if fec_set.likely_whole else fec_set.weight


class Feed:
    """Every count only grows. `packets` is `symbols` + `duplicates` + `rejected`."""

    def __init__(self, name: str, number: int, max_exact: int) -> None:
        self.name = name
        self.number = number  # in order of appearance
        self.packets = self.rejected = self.repair_packets = 0
        # Distinct symbols; those that it was first with; those that no other feed ever had.
        self.symbols = self.first_symbols = self.only_symbols = 0
        self.sets_recoverable_alone = self.sets_rescued = 0
        # Of the symbols that another feed had too: its lead on the next, or its lag on the first.
        self.leads = Distribution(min(max_exact, MAX_EXACT))
        self.lags = Distribution(min(max_exact, MAX_EXACT))
        # To its own k-th symbol, from the set's first symbol on any feed.
        self.waits = Distribution(max_exact)
        # For each set that is recoverable with and without it, how much sooner with it.
        self.saved = Distribution(max_exact)
        self.saved_total = 0

    @property
    def duplicates(self) -> int:
        """Repeats within this feed."""
        return self.packets - self.symbols - self.rejected

    @property
    def is_repair(self) -> bool:
        return 0 < self.repair_packets == self.packets - self.rejected

    @property
    def saved_mean(self) -> int | None:
        return self.saved_total // self.saved.count if self.saved.count else None

    @property
    def exact(self) -> bool:
        return all(each.exact for each in (self.leads, self.lags, self.waits, self.saved))


class FirstCopies(NamedTuple):
    """Some sets in columns: when each feed first had each symbol, after the set's first.

    `times` is by set, feed and symbol. They are all 0 or `NEVER` in a set that is not `timed`.
    """

    times: Column
    # The place among a set's sorted times of its k-th, or of a `NEVER` if it has none.
    deciding: Column
    timed: Mask

    def waits(self, feeds: Sequence[int]) -> Column:
        """For each set, the time to k symbols from these feeds alone, or `NEVER`."""
        soonest = self.times[:, feeds].min(axis=1, initial=NEVER)
        soonest.sort()
        waits: Column = soonest[np.arange(len(soonest)), self.deciding]
        return waits


class Feeds:
    """Past `max_exact` values, a distribution's times are low by under `RELATIVE_ERROR`."""

    def __init__(self, rules: Sequence[FeedRule] = (), max_exact: int = ALWAYS_EXACT) -> None:
        self.finder = FeedFinder(rules)
        self.senders = Senders()
        # Of all feeds together. A gap counts as the sets that would fill it.
        self.sets = self.sets_recoverable = self.symbols = 0
        self.waits = Distribution(max_exact)
        self.stray = 0
        # Whether copies from two files were raced, and so perhaps two clocks.
        self.compares_files = False
        self._max_exact = max_exact
        self._feeds: dict[str, Feed] = {}
        for rule in rules:
            self._feed(rule.name)

    def listed(self) -> list[Feed]:
        """Named feeds in the user's order, found ones by size, and `OTHER` last."""
        named = bool(self.finder.rules)
        return sorted(self._feeds.values(), key=lambda f: (f.name == OTHER, named or -f.symbols))

    def add(self, fec_set: FecSet) -> None:
        self.add_all([fec_set])

    def add_all(self, fec_sets: Sequence[FecSet]) -> None:
        """Far cheaper than one at a time."""
        for start in range(0, len(fec_sets), SETS_AT_ONCE):
            self.count(fec_sets[start : start + SETS_AT_ONCE])

    def count(self, fec_sets: Sequence[FecSet]) -> FirstCopies:
        """Takes at most `SETS_AT_ONCE`, and gives those that are not stray in columns."""
        self.stray += sum(fec_set.stray for fec_set in fec_sets)
        fec_sets = [fec_set for fec_set in fec_sets if not fec_set.stray]
        firsts = [self._first_copies(fec_set) for fec_set in fec_sets]
        width = max((len(winners) for winners, _ in firsts), default=0) + 1
        times = np.full((len(fec_sets), len(self._feeds), width), NEVER)
        first_feeds = np.full((len(fec_sets), width), -1)
        deciding, timed = np.full(len(fec_sets), width - 1), np.zeros(len(fec_sets), bool)
        for row, (fec_set, (winners, copies)) in enumerate(zip(fec_sets, firsts, strict=True)):
            self.sets += weight_of(fec_set)
            if not winners:
                continue
            first_feeds[row, : len(winners)] = winners
            places, numbers = np.divmod(column(list(copies)), _MOST_FEEDS)
            instants = list(copies.values())
            timed[row] = None not in instants
            times[row, numbers, places] = column(instants) - instants[0] if timed[row] else 0
            if fec_set.k and fec_set.k <= len(winners):
                deciding[row] = fec_set.k - 1
        in_columns = FirstCopies(times, deciding, timed)
        self._race(in_columns, first_feeds)
        self._weigh(in_columns)
        return in_columns

    def _feed(self, name: str) -> Feed:
        feed = self._feeds.get(name)
        if feed is None:
            feed = self._feeds[name] = Feed(name, len(self._feeds), self._max_exact)
            feed.saved.add(0, self.waits.count)  # it saved nothing on the sets before it appeared
        return feed

    def _first_copies(self, fec_set: FecSet) -> tuple[list[int], dict[int, Any]]:
        """Counts packets. Gives the feed that was first with each symbol, in order of arrival, and
        the time of each feed's first copy, under the symbol's place * `_MOST_FEEDS` + the feed's.
        """
        winners: list[int] = []
        files: list[str] = []
        places: dict[int, int] = {}
        copies: dict[int, int | None] = {}
        feeds, name_of, sender_of = self._feeds, self.finder.name_of, self.senders.of
        if fec_set.tally.rejections:  # a bad first packet belongs to the feed that good ones found
            for path in (path for _, _, path, _, valid in fec_set.arrivals if valid):
                name_of(path)
        for time, symbol, path, repair, valid in fec_set.arrivals:
            name = name_of(path, valid)
            feed, sender = feeds.get(name) or self._feed(name), sender_of(name, path.source)
            feed.packets += 1
            sender.packets += 1
            if not valid:
                feed.rejected += 1
                sender.rejected += 1
                continue
            if repair:
                feed.repair_packets += 1
                sender.repair_packets += 1
            if (place := places.get(symbol)) is None:
                place = places[symbol] = len(winners)
                winners.append(feed.number)
                files.append(path.file)
                sender.first_symbols += 1
            if (cell := place * _MOST_FEEDS + feed.number) not in copies:
                copies[cell] = time
                if path.file != files[place]:
                    self.compares_files = True
        for _, repair, valid, path, count in fec_set.unlogged:
            name = name_of(path, valid)
            for counts in (self._feed(name), sender_of(name, path.source)):
                counts.packets += count
                counts.rejected += count * (not valid)
                counts.repair_packets += count * (repair and valid)
        return winners, copies

    def _race(self, copies: FirstCopies, first_feeds: Column) -> None:
        """Each symbol's first copy on each feed against the others."""
        had = copies.times < NEVER
        rivals = had.sum(axis=1) - 1
        ranked = np.sort(copies.times, axis=1)
        raced = (rivals > 0) & copies.timed[:, None]
        self.symbols += int(np.count_nonzero(rivals >= 0))
        for feed in self._feeds.values():
            won, own = first_feeds == feed.number, had[:, feed.number]
            feed.symbols += int(own.sum())
            feed.first_symbols += int(won.sum())
            feed.only_symbols += int((won & (rivals == 0)).sum())
            if raced.any():
                feed.leads.extend((ranked[:, 1] - ranked[:, 0])[raced & won])
                feed.lags.extend((copies.times[:, feed.number] - ranked[:, 0])[raced & own & ~won])

    def _weigh(self, copies: FirstCopies) -> None:
        """Tries each set with each feed alone, and with each feed taken away."""
        everyone = list(range(len(self._feeds)))
        together = copies.waits(everyone)
        self.sets_recoverable += int(np.count_nonzero(reached := together < NEVER))
        self.waits.extend(together[reached & copies.timed])
        for feed in self._feeds.values():
            alone = copies.waits([feed.number])
            feed.sets_recoverable_alone += int(np.count_nonzero(alone < NEVER))
            feed.waits.extend(alone[(alone < NEVER) & copies.timed])
            without = copies.waits([number for number in everyone if number != feed.number])
            feed.sets_rescued += int(np.count_nonzero(reached & (without == NEVER)))
            feed.saved.extend(saved := (without - together)[(without < NEVER) & copies.timed])
            feed.saved_total += int(saved.sum())

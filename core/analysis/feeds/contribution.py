"""What each feed delivers, and what it adds to all the others together. Bounded, and with no I/O.

Cut sets count here, since every feed is cut alike. Stray sets and rejected shreds win no race.
A set counts as recoverable when it reaches k: parity that the leader got wrong is no feed's fault.
"""

from collections.abc import Sequence

from fecscope.core.analysis.distribution import ALWAYS_EXACT, MAX_EXACT, Distribution
from fecscope.core.analysis.feeds.rules import OTHER, FeedFinder, FeedRule
from fecscope.core.analysis.feeds.senders import Senders
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.tally import tally


class Feed:
    """Every count only grows. `packets` is `symbols` + `duplicates` + `rejected`."""

    def __init__(self, name: str, max_exact: int) -> None:
        self.name = name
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
    def saved_mean(self) -> int | None:
        return self.saved_total // self.saved.count if self.saved.count else None

    @property
    def exact(self) -> bool:
        return all(each.exact for each in (self.leads, self.lags, self.waits, self.saved))


class Feeds:
    """Past `max_exact` values, a distribution's times are low by under `RELATIVE_ERROR`."""

    def __init__(self, rules: Sequence[FeedRule] = (), max_exact: int = ALWAYS_EXACT) -> None:
        self.finder = FeedFinder(rules)
        self.senders = Senders()
        # Of all feeds together. A gap counts as the sets that would fill it.
        self.sets = self.sets_recoverable = self.symbols = 0
        self.waits = Distribution(max_exact)
        self.stray = 0
        # Copies past the bound of a set's log, whose feed is not known.
        self.unattributed = 0
        # Whether copies from two files were raced, and so perhaps two clocks.
        self.compares_files = False
        self._max_exact = max_exact
        self._feeds = {rule.name: Feed(rule.name, max_exact) for rule in rules}

    def listed(self) -> list[Feed]:
        """Named feeds in the user's order, found ones by size, and `OTHER` last."""
        named = bool(self.finder.rules)
        return sorted(self._feeds.values(), key=lambda f: (f.name == OTHER, named or -f.symbols))

    def add(self, fec_set: FecSet) -> None:
        if fec_set.stray:
            self.stray += 1
            return
        self.sets += fec_set.weight
        self.symbols += fec_set.total_independent
        self.unattributed += sum(count for *_, count in fec_set.unlogged)
        name_of = self.finder.name_of
        owners = [self._feed(name_of(a[2])) if a[4] else None for a in fec_set.arrivals]
        self._race(fec_set, owners)
        if fec_set.k is not None and fec_set.total_independent >= fec_set.k:
            self._weigh(fec_set, fec_set.k, owners)

    def _feed(self, name: str) -> Feed:
        feed = self._feeds.get(name)
        if feed is None:
            feed = self._feeds[name] = Feed(name, self._max_exact)
            feed.saved.add(0, self.waits.count)  # it saved nothing on the sets before it appeared
        return feed

    def _race(self, fec_set: FecSet, owners: list[Feed | None]) -> None:
        """Counts packets, and races each symbol's first copy on each feed."""
        races: dict[int, dict[Feed, int | None]] = {}
        first_files: dict[int, str] = {}
        sender_of = self.senders.of
        for (time, symbol, path, repair, _), owner in zip(fec_set.arrivals, owners, strict=True):
            feed = owner or self._feed(self.finder.name_of(path, valid=False))
            sender = sender_of(feed.name, path.source)
            feed.packets += 1
            sender.packets += 1
            if owner is None:
                feed.rejected += 1
                sender.rejected += 1
                continue
            if repair:
                feed.repair_packets += 1
                sender.repair_packets += 1
            if symbol not in races:
                races[symbol], first_files[symbol] = {feed: time}, path.file
                sender.first_symbols += 1
            elif feed not in races[symbol]:
                races[symbol][feed] = time
                self.compares_files |= path.file != first_files[symbol]

        for race in races.values():
            (winner, won), *losers = race.items()
            winner.symbols += 1
            winner.first_symbols += 1
            winner.only_symbols += not losers
            for place, (loser, time) in enumerate(losers):
                loser.symbols += 1
                if time is not None and won is not None:
                    loser.lags.add(time - won)
                    if place == 0:
                        winner.leads.add(time - won)

    def _weigh(self, fec_set: FecSet, k: int, owners: list[Feed | None]) -> None:
        """Tries a set that reached k with each feed alone, and with each feed taken away."""
        together = fec_set.tally.recoverable
        self.sets_recoverable += 1
        if (wait := fec_set.since_first(together)) is not None:
            self.waits.add(wait)
        present = set(owners)
        owned = list(zip(fec_set.arrivals, owners, strict=True))
        for feed in self._feeds.values():
            if feed not in present:
                feed.saved.add(0, together is not None)
                continue
            alone = tally([arrival for arrival, owner in owned if owner is feed], k)
            feed.sets_recoverable_alone += len(alone.symbols) >= k
            if (wait := fec_set.since_first(alone.recoverable)) is not None:
                feed.waits.add(wait)
            without = tally([arrival for arrival, owner in owned if owner is not feed], k)
            feed.sets_rescued += len(without.symbols) < k
            if without.recoverable is not None and together is not None:
                feed.saved.add(without.recoverable - together)
                feed.saved_total += without.recoverable - together

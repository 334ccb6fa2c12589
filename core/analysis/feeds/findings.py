"""What a trial shows: each feed's gain over a baseline, the feeds to keep, and which are copies."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

from fecscope.core.analysis.distribution import Distribution, rank
from fecscope.core.analysis.feeds.by_transaction import PERCENTS, TransactionGain, TransactionRace
from fecscope.core.analysis.feeds.contribution import NEVER, Feed
from fecscope.core.analysis.feeds.rules import OTHER, FeedRule
from fecscope.core.analysis.feeds.trial import MOST_KEPT, Team, Trial
from fecscope.core.analysis.resampling import (
    TOO_LITTLE,
    Estimate,
    Floats,
    RecordArray,
    Resampler,
    grouped,
    percentile_of,
    periods_of,
)
from fecscope.core.analysis.set_summary import DEFAULT_SLOW
from fecscope.core.arrays import Column, np
from fecscope.core.errors import InputError
from fecscope.core.track.fec_set import FecSet
from fecscope.core.turns import slots_of
from fecscope.core.units import MILLISECOND, counted, format_duration, format_share

# Two feeds are copies if this share of what either has is on both, and the middle 80% of the
# distances between their copies lie within this of one another.
COPY_SHARE, COPY_SPREAD = 0.95, MILLISECOND
_FEWEST_FOR_COPY = 100
_RIVALS_TRIED = 3
# Stricter than the intervals that are shown, since every two feeds are tested.
_TO_TELL_APART = 0.99
# One outage is too rare to be told from chance, but feeds that leave this much more of the sets
# short are not as good.
_FAR_MORE_SHORT = 0.01


class Gain(NamedTuple):
    """What a feed adds to the baseline alone. `sooner` is by percentile, over `values`."""

    feed: Feed
    sets_gained: int
    share_gained: Estimate
    sooner: dict[int, Estimate]
    values: Column
    transactions: TransactionGain | None


class Race(NamedTuple):
    """Over the symbols that both feeds had. `edge` is the share won less the share lost."""

    feed: Feed
    rival: Feed
    symbols: int
    leads: Distribution
    lags: Distribution
    won: Estimate
    edge: Estimate
    is_copy: bool
    # The median of the rival's time less the feed's.
    offset: int | None


class Choice(NamedTuple):
    """Feeds to keep. The next best that cannot be told from it are `level`.

    Not so those that left far more sets short: `patchy` is the best of these, and their number.
    """

    feeds: list[Feed]
    never: int
    cost: Estimate
    waits: dict[int, int | None]
    level: list[list[Feed]]
    patchy: tuple[list[Feed], int] | None


class Part(NamedTuple):
    """Some of the sets, and by feed its median gain on them and the sets that it gained."""

    sets: int
    gains: dict[str, tuple[int | None, int]]
    start: int | None = None
    leader: bytes | None = None
    slots: range | None = None


class Course(NamedTuple):
    """Periods of one `length`, in order. One in which nothing came is there too, empty."""

    length: int
    periods: list[Part]


def _joined(feeds: Iterable[Feed]) -> str:
    return " + ".join(feed.name for feed in feeds)


def _lead(one: Estimate, other: Estimate) -> Estimate:
    return replace(one - other, confidence=_TO_TELL_APART)


def _feed_named(trial: Trial, name: str) -> Feed | None:
    """A feed that was found may be named by its port alone, if no other has that port."""
    feeds = trial.feeds.listed()
    fitting = [feed for feed in feeds if feed.name == name] or [
        feed for feed in feeds if feed.name.endswith(f":{name.lstrip(':')}")
    ]
    return fitting[0] if len(fitting) == 1 else None


class Findings:
    """Of a trial as it stands. Each is worked out when first read, so add no set meanwhile.

    There are no gains without a `baseline` that the trial has. In a mean wait, no set costs more
    than `slow`, and one that stays short costs that.
    """

    def __init__(
        self,
        trial: Trial,
        baseline: str | None = None,
        slow: int = DEFAULT_SLOW,
        transactions: Mapping[str, TransactionGain] | None = None,
    ) -> None:
        trial.catch_up()
        self.feeds, self.slow, self.one_turn_in = trial.feeds, slow, trial.sample.one_in
        self.baseline = None if baseline is None else _feed_named(trial, baseline)
        self._trial, self._rows, self._transactions = trial, trial.sample.rows(), transactions or {}
        self._resampler = Resampler(self._rows["turn"])
        self.turns = len(np.unique(self._rows["turn"]))
        self.is_timed = bool(self._rows["timed"].any())

    def _column(self, *feeds: Feed) -> int:
        return self._trial.teams[tuple(sorted(feed.number for feed in feeds))]

    def waits_with(self, *feeds: Feed) -> Column:
        """Of the timed sets that these feeds alone bring to k."""
        waits: Column = self._rows["waits"][self._rows["timed"], self._column(*feeds)]
        return waits[waits < NEVER]

    def _added(self, rows: RecordArray, feed: Feed) -> tuple[Column, Column, Column]:
        """Whether each set is gained; and the turns and gains of those that can be timed."""
        assert self.baseline
        alone = rows["waits"][:, self._column(self.baseline)]
        both = rows["waits"][:, self._column(self.baseline, feed)]
        timed = (alone < NEVER) & rows["timed"]
        return (alone == NEVER) & (both < NEVER), rows["turn"][timed], (alone - both)[timed]

    @cached_property
    def gains(self) -> list[Gain]:
        if not (baseline := self.baseline):
            return []
        rows, recovered, gains = self._rows, self._trial.recovered, []
        for feed in self.feeds.listed():
            if feed is not baseline:
                gained, turns, sooner = self._added(rows, feed)
                count = recovered[self._column(baseline, feed)] - recovered[self._column(baseline)]
                share = self._resampler.ratio(rows["turn"], gained, rows["weight"])
                times = {p: self._resampler.percentile(turns, sooner, p) for p in PERCENTS}
                by_transaction = self._transactions.get(feed.name)
                gains.append(Gain(feed, int(count), share, times, sooner, by_transaction))
        return gains

    def race(self, feed: Feed, rival: Feed) -> Race:
        trial, rows, a, b = self._trial, self._rows, feed.number, rival.number
        races, shared = int(trial.races[a, b]), int(trial.shared[a, b])
        leads, lags = trial.leads[a, b], trial.leads[b, a]

        def distance(percent: int) -> int:
            place = rank(percent, races)
            if place <= lags.count:
                return -(lags.at_rank(lags.count + 1 - place) or 0)
            place -= races - leads.count
            return (leads.at_rank(place) or 0) if place > 0 else 0

        is_copy = (
            races >= _FEWEST_FOR_COPY
            and shared >= COPY_SHARE * (feed.symbols + rival.symbols - shared)
            and distance(90) - distance(10) <= COPY_SPREAD
        )
        won, lost = (
            self._resampler.ratio(rows["turn"], rows["wins"][:, x, y], rows["races"][:, a, b])
            for x, y in ((a, b), (b, a))
        )
        offset = distance(50) if races else None
        return Race(feed, rival, races, leads, lags, won, _lead(won, lost), is_copy, offset)

    @cached_property
    def races(self) -> list[Race]:
        """Each two feeds that raced, once, with the more frequent winner first."""
        races = []
        for pair in combinations(self.feeds.listed(), 2):
            a, b = (feed.number for feed in pair)
            if self._trial.races[a, b]:
                is_behind = self._trial.leads[a, b].count < self._trial.leads[b, a].count
                races.append(self.race(*reversed(pair)) if is_behind else self.race(*pair))
        return races

    @cached_property
    def choices(self) -> list[Choice]:
        """The best one, two and three by mean wait."""
        feeds = self._to_choose_from()
        sizes = range(1, min(MOST_KEPT, len(feeds)) + 1) if len(feeds) > 1 else ()
        return [self._best(feeds, size) for size in sizes]

    def _to_choose_from(self) -> list[Feed]:
        """Repair is not a feed that one keeps."""
        return [feed for feed in self.feeds.listed() if feed.symbols and not feed.is_repair]

    def _best(self, feeds: list[Feed], size: int) -> Choice:
        rows = self._rows

        def costs(team: tuple[Feed, ...]) -> Floats:
            capped: Column = np.minimum(rows["waits"][:, self._column(*team)], self.slow)
            weighted: Floats = capped * rows["weight"].astype(float)
            return weighted

        def is_tried(team: tuple[Feed, ...]) -> bool:
            numbers: Team = tuple(sorted(feed.number for feed in team))
            return numbers in self._trial.teams

        teams = sorted(filter(is_tried, combinations(feeds, size)), key=lambda t: costs(t).sum())
        best, *rivals = teams[: 1 + _RIVALS_TRIED]
        cost, *others = (
            self._resampler.ratio(rows["turn"], costs(team), rows["weight"], self.slow)
            for team in (best, *rivals)
        )
        close = [
            (list(team), self._never(team))
            for team, other in zip(rivals, others, strict=True)
            if _lead(other, cost).sign == 0
        ]
        never = self._never(best)
        most = never + _FAR_MORE_SHORT * self.feeds.sets
        return Choice(
            list(best),
            never,
            cost if self.is_timed else Estimate(None),
            {percent: percentile_of(self.waits_with(*best), percent) for percent in PERCENTS},
            level=[team for team, short in close if short <= most],
            patchy=next(((team, short) for team, short in close if short > most), None),
        )

    def _never(self, team: tuple[Feed, ...]) -> int:
        return self.feeds.sets - int(self._trial.recovered[self._column(*team)])

    def _part(self, rows: RecordArray) -> Part:
        gains = {}
        for gain in self.gains:
            gained, _, sooner = self._added(rows, gain.feed)
            gains[gain.feed.name] = percentile_of(sooner, 50), int(gained.sum())
        return Part(int(rows["weight"].sum()), gains)

    @cached_property
    def leaders(self) -> list[Part]:
        """The one with the most sets first. With no leader known, each turn stands for one."""
        keys, rows = list(self._trial.leaders), self._rows
        if len(keys) > 1:
            parts = (
                self._part(of)._replace(leader=keys[n]) for n, of in grouped(rows, rows["leader"])
            )
            return sorted(parts, key=lambda part: (-part.sets, part.leader or b""))
        return [self._part(of)._replace(slots=slots_of(n)) for n, of in grouped(rows, rows["turn"])]

    @cached_property
    def course(self) -> Course:
        length, periods = periods_of(self._rows)
        return Course(length, [self._part(rows)._replace(start=start) for start, rows in periods])

    def sentence(self, gain: Gain) -> str:
        """What one feed adds, for someone who reads nothing else."""
        assert self.baseline
        name, alone, median = gain.feed.name, f"{self.baseline.name} alone", gain.sooner[50]
        if not gain.feed.symbols:
            return f"{name} brought no shred."
        if gain.feed.is_repair and name != "repair":
            name += " (repair)"
        sets = f"{gain.sets_gained:,} more of {counted(self.feeds.sets, 'set')}"
        recovers = f"recovers {sets}" if gain.sets_gained else "recovers no further set"
        if median.value is None:
            why = f"{alone} recovers none, so no wait compares"
            why = why if self.is_timed else "no set has a time"
            return f"{name} {recovers} beside {self.baseline.name}; {why}."
        sure = f"{TOO_LITTLE} if that lasts"
        if median.interval:
            low, high = (format_duration(round(end)) for end in median.interval)
            sure = f"95% interval {low} to {high}"
        if median.value:
            sooner = f"makes the median set decodable {format_duration(int(median.value))} sooner"
            return f"{name} {sooner} than {alone} ({sure}), and {recovers}."
        tail = next((p for p in PERCENTS if gain.sooner[p].value), None)
        some = f", {format_duration(int(gain.sooner[tail].value or 0))} at p{tail}" if tail else ""
        return f"{name} gains no time on {alone} in the median set ({sure}){some}, and {recovers}."

    def sentences(self) -> list[str]:
        """One for each gain, the greatest first, one for each two copies, and what to keep."""
        gains = sorted(self.gains, key=lambda g: (g.feed.is_repair, -(g.sooner[50].value or 0)))
        # Beside a real rival, repair is worth a sentence only if it recovered something.
        told = gains[:1] + [
            each for each in gains[1:] if each.sets_gained or not each.feed.is_repair
        ]
        found = [self.sentence(gain) for gain in told]
        for race in self.races:
            if race.is_copy:
                behind = f", {format_duration(race.offset)} behind it" if race.offset else ""
                found.append(f"{race.rival.name} is a copy of {race.feed.name}{behind}.")
        return found + self._advice()

    def _advice(self) -> list[str]:
        """Of choices that leave a feed out. Those that cannot be told apart are named together."""
        choices = self.choices[: len(self._to_choose_from()) - 1]
        if not (choices and self.is_timed):
            return []
        teams = (" or ".join(map(_joined, (c.feeds, *c.level))) for c in choices)
        sizes = ("By itself, the best feed is", "the best two are", "the best three are")
        text = "; ".join(map(" ".join, zip(sizes, teams, strict=False)))
        unsure, sets = f" ({TOO_LITTLE} if that lasts).", self.feeds.sets
        text += "." if choices[0].cost.interval else unsure
        for choice in choices:
            if choice.patchy:
                team, never = choice.patchy
                text += f" With only {_joined(team)}, {format_share(never, sets)} of the sets stay"
                text += f" short, against {format_share(choice.never, sets)}{unsure}"
        return [text]


def hold_trial(
    fec_sets: Iterable[FecSet],
    rules: Sequence[FeedRule] = (),
    baseline: str | None = None,
    *,
    or_first: bool = False,
    slow: int = DEFAULT_SLOW,
    endless: bool = False,
) -> Findings:
    """With `or_first`, the first feed stands in for a missing baseline.

    Named feeds race by transaction too, if the sets were tracked with `Settings.keep_data`.
    """
    trial, race = Trial(rules, endless=endless), None
    if rules and baseline is None and or_first:
        baseline = rules[0].name
    if rules and baseline is not None:
        check_baseline(baseline, [*(rule.name for rule in rules), OTHER])
    for fec_set in fec_sets:
        trial.add(fec_set)
        if race is None and fec_set.data and rules and baseline:
            race = TransactionRace(trial.feeds.finder, baseline)
        if race:
            race.add(fec_set)
    trial.catch_up()
    if baseline is None and or_first:
        baseline = next((feed.name for feed in trial.feeds.listed()), None)
    return Findings(trial, baseline, slow, race.finish() if race else None)


def check_baseline(baseline: str, names: Sequence[str]) -> None:
    if baseline not in names:
        choices = ", ".join(dict.fromkeys(names))
        raise InputError(f"the baseline {baseline!r} names no one feed: choose from {choices}")

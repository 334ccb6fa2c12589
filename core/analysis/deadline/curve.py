"""How long things took, with those that never happened: what a wait covers and gives up."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from itertools import pairwise
from math import ceil
from typing import Literal, NamedTuple

from fecscope.core.analysis.distribution import Distribution, PairedMean
from fecscope.core.analysis.splits import ByLeader, Periods
from fecscope.core.units import MICROSECOND, MILLISECOND

# One very early set must not stretch the axis over decades in which nothing happens.
_WIDEST_BELOW_MEDIAN = 100


def round_times() -> Iterator[int]:
    """1, 2, 5, 10, 20, ... microseconds, without end."""
    decade = MICROSECOND
    while True:
        yield from (decade, 2 * decade, 5 * decade)
        decade *= 10


class LogScale:
    """Step `n` holds the times above `edges[n - 1]`, up to and with `edges[n]`.

    The first step holds everything below it too. Edges have three digits, so they print exactly.
    """

    def __init__(self, times: Distribution, steps: int) -> None:
        median = times.percentile(50) or 0
        least = max(times.at_rank(1) or 0, median // _WIDEST_BELOW_MEDIAN)
        most = times.maximum or MILLISECOND
        self.round: list[int] = []
        for time in round_times():
            self.round = [time] if time < least else [*self.round, time]
            if time >= most and len(self.round) > 2:
                break
        low, high = self.round[0], self.round[-1]
        exact = (low * (high / low) ** (step / (steps - 1)) for step in range(steps))
        self.edges = [int(float(f"{edge:.2e}")) for edge in exact]

    def step_of(self, time: int) -> int:
        return min(len(self.edges) - 1, bisect_left(self.edges, time))

    def histogram(self, times: Distribution) -> list[int]:
        within = [0, *map(times.count_within, self.edges)]
        return [high - low for low, high in pairwise(within)]


# Past this, one period's or one leader's waits are coarsened, unless all are to be exact.
_PART_SHARE = 16

# `unseen`: it was recovered, but the capture does not show the instant asked for.
Fate = Literal["reached", "never", "unseen"]


class Timing(NamedTuple):
    """One set or slot. `opened` is None in an input without times, and `wait` is then too.

    The savings are how much sooner it was usable than by waiting for all data, or for every shred.
    """

    leader: bytes | None
    opened: int | None
    fate: Fate
    wait: int | None = None
    weight: int = 1
    saved_on_all_data: int | None = None
    saved_on_last_symbol: int | None = None


class Waits:
    """Percentiles are over those that got there. Coverage is over all that have times."""

    def __init__(self, max_exact: int) -> None:
        self.total = self.never = self.unseen = self.timed = 0
        self.times = Distribution(max_exact)

    def add(self, timing: Timing) -> None:
        self.total += timing.weight
        self.timed += 0 if timing.opened is None else timing.weight
        if timing.fate == "never":
            self.never += timing.weight
        elif timing.fate == "unseen":
            self.unseen += timing.weight
        elif timing.wait is not None:
            self.times.add(timing.wait)

    def merge(self, other: "Waits") -> None:
        self.total += other.total
        self.never += other.never
        self.unseen += other.unseen
        self.timed += other.timed
        self.times.merge(other.times)

    def coverage(self, wait: int) -> float | None:
        return self.times.count_within(wait) / self.timed if self.timed else None

    @property
    def best_coverage(self) -> float | None:
        return self.times.count / self.timed if self.timed else None

    def wait_for(self, coverage: float) -> int | None:
        """The shortest wait that covers this share, or None if no wait does."""
        needed = ceil(Fraction(str(coverage)) * self.timed)
        return self.times.at_rank(needed) if needed else 0 if self.timed else None


@dataclass(frozen=True, slots=True)
class Trade:
    """What one wait buys. The savings are means over the sets that it covers."""

    wait: int
    coverage: float | None
    covered: int
    given_up: int
    # Of those given up, how many a longer wait would have covered.
    later: int
    saved_on_all_data: int | None
    # Of those covered, how many never got all their data, so that waiting for it has no end.
    never_all_data: int
    saved_on_last_symbol: int | None


class Curve(Waits):
    """Waits as a whole, over time and by leader."""

    def __init__(self, max_exact: int) -> None:
        super().__init__(max_exact)
        self.periods = Periods(lambda: Waits(max_exact // _PART_SHARE))
        self.leaders = ByLeader(lambda: Waits(max_exact // _PART_SHARE))
        self._on_all_data = PairedMean()
        self._on_last_symbol = PairedMean()

    def add(self, timing: Timing) -> None:
        super().add(timing)
        if timing.opened is not None:
            self.periods.at(timing.opened).add(timing)
        self.leaders.of(timing.leader).add(timing)
        if timing.wait is None:
            return
        if not self.times.exact:
            self._on_all_data.coarsen()
            self._on_last_symbol.coarsen()
        if timing.saved_on_all_data is not None:
            self._on_all_data.add(timing.wait, timing.saved_on_all_data)
        if timing.saved_on_last_symbol is not None:
            self._on_last_symbol.add(timing.wait, timing.saved_on_last_symbol)

    def trade(self, wait: int) -> Trade:
        covered = self.times.count_within(wait)
        with_all_data, on_all_data = self._on_all_data.within(wait)
        with_savings, on_last_symbol = self._on_last_symbol.within(wait)
        return Trade(
            wait=wait,
            coverage=self.coverage(wait),
            covered=covered,
            given_up=self.timed - covered,
            later=self.times.count - covered,
            saved_on_all_data=on_all_data,
            never_all_data=with_savings - with_all_data,
            saved_on_last_symbol=on_last_symbol,
        )

"""How long things took, with those that never happened: what a wait covers and gives up."""

from dataclasses import dataclass
from fractions import Fraction
from math import ceil
from typing import Literal, NamedTuple

from fecscope.core.analysis.distribution import Distribution, PairedMean
from fecscope.core.analysis.splits import Leaders, Periods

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
        self.leaders = Leaders(lambda: Waits(max_exact // _PART_SHARE))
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

"""Whether losses fall independently, as the binomial model assumes, or together."""

from collections import Counter
from collections.abc import Sequence
from math import sqrt
from typing import Literal

# Fewer than these say nothing either way.
MIN_SETS, MIN_LOSSES = 10, 30
# A departure counts when chance cannot explain it (in standard deviations) and it is large enough
# to matter (as a ratio). In a long capture the first alone is met by any trifle.
SIGNIFICANT, MATERIAL = 4, 1.2

Burstiness = Literal["unknown", "independent", "bursty"]


class LossRuns:
    """Losses at neighbouring positions of a row, against the same losses shuffled in that row."""

    def __init__(self) -> None:
        self.lengths: Counter[int] = Counter()
        self._rows: Counter[int] = Counter()
        self._lost = 0
        self._expected = self._variance = 0.0

    def add(self, size: int, lost: Sequence[int]) -> None:
        """One row of `size` positions, and those lost, ascending."""
        self._rows[size] += 1
        count, start = len(lost), 0
        for place in range(1, count + 1):
            if place == count or lost[place] != lost[place - 1] + 1:
                self.lengths[place - start] += 1
                start = place
        kept = size - count
        self._lost += count
        self._expected += count * (kept + 1) / size
        if count > 1:
            self._variance += count * (count - 1) * (kept + 1) * kept / (size**2 * (size - 1))

    @property
    def mean(self) -> float | None:
        return self._lost / self.lengths.total() if self._lost else None

    @property
    def mean_if_shuffled(self) -> float | None:
        return self._lost / self._expected if self._lost else None

    def expected(self, length: int) -> float:
        """How many runs of exactly this length independent loss at the same rate would leave."""
        positions = sum(size * rows for size, rows in self._rows.items())
        lost = self._lost / positions if positions else 0
        kept = 1 - lost
        return lost**length * sum(
            rows * (1 if size == length else 2 * kept + (size - length - 1) * kept**2)
            for size, rows in self._rows.items()
            if size >= length
        )

    @property
    def clustered(self) -> bool:
        runs = self.lengths.total()
        significant = self._expected - runs > SIGNIFICANT * sqrt(self._variance)
        return self._lost >= MIN_LOSSES and significant and self._expected > MATERIAL * runs


class Spread:
    """How unevenly losses fall on sets: Pearson's statistic against the binomial."""

    def __init__(self) -> None:
        self._sets = self._sent = self._lost = 0
        self._squares = self._inverse_sizes = 0.0

    def add(self, sent: int, lost: int, sets: int = 1) -> None:
        """`sets` sets that share these shreds equally."""
        self._sets += sets
        self._sent += sent
        self._lost += lost
        self._squares += lost**2 / sent
        self._inverse_sizes += sets**2 / sent

    @property
    def enough(self) -> bool:
        return self._sets >= MIN_SETS and min(self._lost, self._sent - self._lost) >= MIN_LOSSES

    @property
    def dispersion(self) -> float | None:
        """The variance of a set's losses over the binomial's: 1 if they are independent."""
        if not self.enough:
            return None
        loss = self._lost / self._sent
        return (self._squares - loss * self._lost) / (loss * (1 - loss)) / (self._sets - 1)

    @property
    def uneven(self) -> bool:
        dispersion = self.dispersion
        if dispersion is None:
            return False
        loss = self._lost / self._sent
        variance = 2 * self._sets + self._inverse_sizes * (1 / (loss * (1 - loss)) - 6)
        excess = (dispersion - 1) * (self._sets - 1)
        return dispersion > MATERIAL and excess > SIGNIFICANT * sqrt(max(0, variance))


def burstiness_of(runs: LossRuns, spread: Spread) -> Burstiness:
    if not spread.enough:
        return "unknown"
    return "bursty" if runs.clustered or spread.uneven else "independent"

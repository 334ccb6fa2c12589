"""Steps of equal ratio between two round times, for histograms and curves."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import pairwise

from fecscope.core.analysis.distribution import Distribution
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

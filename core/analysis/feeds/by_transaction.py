"""How much sooner each named feed lets a streaming decoder see a transaction that is no vote."""

from collections.abc import Iterable
from typing import NamedTuple

from fecscope.core.analysis.feeds.contribution import NEVER
from fecscope.core.analysis.feeds.rules import OTHER, FeedFinder
from fecscope.core.analysis.resampling import Estimate, RecordArray, Resampler, TurnSample
from fecscope.core.analysis.slots.ledger import SlotLedger
from fecscope.core.analysis.slots.summary import SlotFold
from fecscope.core.analysis.transactions import ArrivalTest, earliest_with
from fecscope.core.arrays import np
from fecscope.core.track.fec_set import FecSet
from fecscope.core.turns import turn_of

MAX_BYTES = 32_000_000
PERCENTS = (50, 90, 99)


class TransactionGain(NamedTuple):
    """`sooner` is over the `samples` that the baseline alone gives; `gained` it never gives."""

    samples: int
    gained: int
    sooner: dict[int, Estimate]


class TransactionRace:
    """The sets must have been tracked with `Settings.keep_data`."""

    def __init__(self, finder: FeedFinder, baseline: str) -> None:
        named = dict.fromkeys([*(rule.name for rule in finder.rules), OTHER])
        self._names = [baseline, *(name for name in named if name != baseline)]
        self._views = [self._view(finder, {baseline, name}) for name in self._names]
        self._ledger = SlotLedger()
        self._sample = TurnSample(self._rows([]), MAX_BYTES)
        # By feed, the transactions that it and the baseline give.
        self._seen = np.zeros(len(self._names), np.int64)

    @staticmethod
    def _view(finder: FeedFinder, names: set[str]) -> ArrivalTest:
        return lambda arrival: finder.name_of(arrival[2]) in names

    def _rows(self, rows: list[tuple[int, int, list[int]]]) -> RecordArray:
        fields = [("turn", "i8"), ("count", "i8"), ("earliest", "i8", (len(self._names),))]
        return np.array(rows, fields)

    def add(self, fec_set: FecSet) -> None:
        self._count(self._ledger.add(fec_set))

    def _count(self, slots: Iterable[SlotFold]) -> None:
        for slot in slots:
            if found := list(earliest_with(slot, self._views)):
                turn = turn_of(slot.sets[0].slot)
                rows = self._rows(
                    [(turn, n, [NEVER if t is None else t for t in times]) for n, times in found]
                )
                self._seen += rows["count"] @ (rows["earliest"] < NEVER)
                self._sample.add(rows)

    def finish(self) -> dict[str, TransactionGain]:
        """By feed. Empty if no transaction could be read. Call it once."""
        self._count(self._ledger.pending())
        if not self._seen.any():
            return {}
        rows = self._sample.rows()
        rows = rows[rows["earliest"][:, 0] < NEVER]
        resampler, gains = Resampler(rows["turn"]), {}
        for place, name in enumerate(self._names[1:], 1):
            sooner = rows["earliest"][:, 0] - rows["earliest"][:, place]
            gains[name] = TransactionGain(
                int(self._seen[0]),
                int(self._seen[place] - self._seen[0]),
                {p: resampler.percentile(rows["turn"], sooner, p, rows["count"]) for p in PERCENTS},
            )
        return gains

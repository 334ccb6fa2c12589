"""What never arrived, against what was only late, and what repair made up for.

A shred is lost if no copy of it came but repair replies, so repair hides nothing. Shreds are
counted in the rows whose length is known: a gap's data too, but not its coding.
"""

from collections import Counter
from dataclasses import dataclass, fields
from typing import NamedTuple

from fecscope.core.analysis.loss.burstiness import Burstiness, LossRuns, Spread, burstiness_of
from fecscope.core.analysis.loss.model import set_odds
from fecscope.core.analysis.splits import ByLeader, Periods
from fecscope.core.track.fec_set import NEVER_RECOVERED, FecSet
from fecscope.core.track.tally import Tally
from fecscope.core.wire.shred import CODING

# Over three hours of slots. Past it the oldest slot's row goes; its counts stay in the totals.
MAX_SLOTS = 65_536
# Past it, further shapes get no row of their own.
MAX_SHAPES = 1024


@dataclass(slots=True)
class LossCounts:
    """Sets by what recovered them, and shreds by how they came. `late` is after the k-th symbol."""

    by_turbine: int = 0
    by_repair: int = 0
    never: int = 0
    sent: int = 0
    late: int = 0
    repaired: int = 0
    missing: int = 0

    def merge(self, other: "LossCounts") -> None:
        for name in _COUNTS:
            setattr(self, name, getattr(self, name) + getattr(other, name))

    @property
    def sets(self) -> int:
        return self.by_turbine + self.by_repair + self.never

    @property
    def lost(self) -> int:
        return self.repaired + self.missing

    @property
    def in_time(self) -> int:
        return self.sent - self.late - self.lost

    @property
    def loss(self) -> float | None:
        return self.lost / self.sent if self.sent else None

    @property
    def repair_share(self) -> float | None:
        return self.by_repair / self.sets if self.sets else None

    @property
    def never_share(self) -> float | None:
        return self.never / self.sets if self.sets else None


_COUNTS = [field.name for field in fields(LossCounts)]


class RowLoss:
    """The data shreds of every set that was seen, or the coding shreds."""

    def __init__(self) -> None:
        self.shreds = LossCounts()
        self.sizes: Counter[int] = Counter()
        self.lost_at: Counter[int] = Counter()

    def by_position(self) -> list[tuple[int, int]]:
        """Sent and lost at each position."""
        return [
            (sum(rows for size, rows in self.sizes.items() if size > at), self.lost_at[at])
            for at in range(max(self.sizes, default=0))
        ]


class ShapeCheck(NamedTuple):
    """The sets of one k:m that lost more than m shreds, and the binomial's share for them."""

    k: int
    m: int
    sets: int
    short: int
    predicted: float

    @property
    def observed(self) -> float:
        return self.short / self.sets

    @property
    def predicted_sets(self) -> float:
        return self.predicted * self.sets


class Loss:
    """Cut and stray sets are left out. So are the host's `own`: Turbine owes it none of them."""

    def __init__(self) -> None:
        self.total = LossCounts()
        self.data, self.coding = RowLoss(), RowLoss()
        self.gaps = LossCounts()
        # The shreds of the sets that declare their shape: all that the model can be held against.
        self.declared = LossCounts()
        self.periods = Periods(LossCounts)
        self.leaders = ByLeader(LossCounts)
        self.slots: dict[int, LossCounts] = {}
        self.slots_dropped = self.own = 0
        self.runs, self.spread = LossRuns(), Spread()
        # A repair reply is useful if it brought a new symbol while the set was still short of k.
        self.repair_replies = self.useful_replies = 0
        # Sets of which nothing came; with no k; that reached k and did not decode; in conflict.
        self.absent = self.unknown = self.undecodable = self.conflicting = 0
        self._shapes: Counter[tuple[int, int]] = Counter()
        self._short: Counter[tuple[int, int]] = Counter()

    @property
    def surplus_replies(self) -> int:
        return self.repair_replies - self.useful_replies

    @property
    def burstiness(self) -> Burstiness:
        return burstiness_of(self.runs, self.spread)

    def shapes(self) -> list[ShapeCheck]:
        """Each declared shape, the commonest first, with the prediction for their loss."""
        loss = self.declared.loss or 0
        return [
            ShapeCheck(k, m, sets, self._short[k, m], float(set_odds(k, m, loss).failure))
            for (k, m), sets in self._shapes.most_common()
        ]

    def add(self, fec_set: FecSet) -> None:
        if not fec_set.counts:
            return
        if fec_set.own:
            self.own += fec_set.weight
            return
        counts, status = fec_set.tally, fec_set.status
        found = self._shreds_of(fec_set)
        if found.sent:
            self.spread.add(found.sent, found.lost, fec_set.weight)
        short = (fec_set.margin_without_repair or 0) < 0
        if status in NEVER_RECOVERED:
            found.never = fec_set.weight
        else:
            found.by_repair, found.by_turbine = int(short), int(not short)
        self.absent += fec_set.weight if status == "absent" else 0
        self.unknown += status == "unknown"
        self.undecodable += status == "failed"
        self.conflicting += bool(fec_set.conflicts)

        if fec_set.k is not None and fec_set.m is not None:
            shape = (fec_set.k, fec_set.m)
            self.declared.merge(found)
            if shape in self._shapes or len(self._shapes) < MAX_SHAPES:
                self._shapes[shape] += 1
                self._short[shape] += short
        if counts.repair_packets:
            self.repair_replies += counts.repair_packets
            self.useful_replies += _useful_replies(fec_set)
        for part in (self.total, self._slot(fec_set.slot), self.leaders.of(fec_set.leader)):
            part.merge(found)
        if fec_set.opened is not None:
            self.periods.at(fec_set.opened).merge(found)

    def _shreds_of(self, fec_set: FecSet) -> LossCounts:
        found = LossCounts()
        if fec_set.gap_shreds is not None:
            found.sent = found.missing = fec_set.gap_shreds
            self.gaps.merge(found)
        for row, base, size in ((self.data, 0, fec_set.k), (self.coding, CODING, fec_set.m)):
            if size:
                found.merge(self._add_row(row, range(base, base + size), fec_set.tally, fec_set.k))
        return found

    def _add_row(self, row: RowLoss, symbols: range, counts: Tally, k: int | None) -> LossCounts:
        came, repaired = counts.symbols, counts.repair_only
        lost = [s - symbols.start for s in symbols if s not in came or s in repaired]
        shreds = LossCounts(sent=len(symbols), repaired=sum(s in symbols for s in repaired))
        shreds.missing = len(lost) - shreds.repaired
        if counts.recoverable is not None:
            shreds.late = sum(s in symbols and s not in repaired for s in list(came)[k:])
        row.shreds.merge(shreds)
        row.sizes[len(symbols)] += 1
        row.lost_at.update(lost)
        self.runs.add(len(symbols), lost)
        return shreds

    def _slot(self, slot: int) -> LossCounts:
        if slot not in self.slots:
            if len(self.slots) >= MAX_SLOTS:
                del self.slots[next(iter(self.slots))]
                self.slots_dropped += 1
            self.slots[slot] = LossCounts()
        return self.slots[slot]


def _useful_replies(fec_set: FecSet) -> int:
    came_by_repair: dict[int, bool] = {}
    for _, symbol, _, repair, valid in fec_set.arrivals:
        if valid:
            came_by_repair.setdefault(symbol, repair)
    return sum(list(came_by_repair.values())[: fec_set.k])

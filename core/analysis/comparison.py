"""One stretch of traffic against another: before and after a change, or two hosts."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from fecscope.core.analysis.deadline.waits import Measure, timing_of
from fecscope.core.analysis.resampling import (
    ENOUGH_TURNS,
    TOO_LITTLE,
    Estimate,
    RecordArray,
    Resampler,
    TurnSample,
    grouped,
    percentile_of,
    periods_of,
)
from fecscope.core.analysis.set_summary import summarize_set
from fecscope.core.analysis.splits import MAX_LEADERS
from fecscope.core.arrays import Column, Mask, np
from fecscope.core.batch import NO_TIME
from fecscope.core.track.fec_set import FecSet
from fecscope.core.turns import turn_of
from fecscope.core.units import counted, format_duration, format_share

# Several figures are tested at once, and at 95% one would often differ by chance.
CONFIDENCE = 0.99
# Two million sets, or nine hours of mainnet.
MAX_BYTES = 130_000_000
_AT_ONCE = 1024
_UNKNOWN_MARGIN = -(2**15)
_ROW = np.dtype(
    [
        *((name, "i8") for name in ("turn", "time", "wait", "place", "signer")),
        *((name, "i4") for name in ("weight", "never", "sent", "lost")),
        *((name, "i2") for name in ("leader", "margin")),
        ("repaired", "?"),
    ]
)

MeasureUnit = Literal["share", "ns", "symbols"]


class SetLog:
    """A row for each set that counts. Two logs that are compared share their `leaders`."""

    def __init__(self, leaders: dict[bytes | None, int] | None = None) -> None:
        self.leaders: dict[bytes | None, int] = leaders or {None: 0}
        self.sample = TurnSample(np.zeros(0, _ROW), MAX_BYTES)
        self._waiting: list[tuple[int, ...]] = []

    def add(self, fec_set: FecSet) -> None:
        if not fec_set.counts:
            return
        timing, summary = timing_of(fec_set, fec_set.tally, Measure()), summarize_set(fec_set)
        if len(self.leaders) <= MAX_LEADERS:
            self.leaders.setdefault(fec_set.leader, len(self.leaders))
        time = fec_set.opened if summary.first_arrival is None else summary.first_arrival
        margin = summary.margin_without_repair
        self._waiting.append(
            (
                turn_of(fec_set.slot),
                NO_TIME if time is None else time,
                NO_TIME if timing.wait is None else timing.wait,
                hash((fec_set.slot, fec_set.fec_set_index)),
                int.from_bytes((fec_set.signature or b"")[:7]),
                timing.weight,
                timing.weight * (timing.fate == "never"),
                summary.symbols_sent,
                summary.symbols_lost,
                self.leaders.get(fec_set.leader, 0),
                _UNKNOWN_MARGIN if margin is None else max(_UNKNOWN_MARGIN + 1, margin),
                summary.needed_repair,
            )
        )
        if len(self._waiting) >= _AT_ONCE:
            self._catch_up()

    def _catch_up(self) -> None:
        self.sample.add(np.array(self._waiting, _ROW))
        self._waiting = []

    def rows(self, one_in: int = 1) -> RecordArray:
        self._catch_up()
        self.sample.thin(max(one_in, self.sample.one_in))
        return self.sample.rows()


class Side(NamedTuple):
    name: str
    rows: RecordArray

    @property
    def waits(self) -> Column:
        waits: Column = self.rows["wait"][self.rows["wait"] != NO_TIME]
        return waits

    @property
    def sets(self) -> int:
        return int(self.rows["weight"].sum())

    @property
    def turns(self) -> int:
        return len(np.unique(self.rows["turn"]))

    def where(self, kept: Mask) -> "Side":
        return self._replace(rows=self.rows[kept])

    def course(self) -> list[tuple[int, float | None, int | None]]:
        """The middle of each period, its lost share and its median wait."""
        length, periods = periods_of(self.rows)
        parts = ((start + length // 2, self._replace(rows=rows)) for start, rows in periods)
        return [(time, part.lost_share, percentile_of(part.waits, 50)) for time, part in parts]

    @property
    def lost_share(self) -> float | None:
        sent = self.rows["sent"].sum()
        return float(self.rows["lost"].sum() / sent) if sent else None


class Difference(NamedTuple):
    """A figure on both sides. `key` names it in a record."""

    key: str
    name: str
    unit: MeasureUnit
    a: Estimate
    b: Estimate
    change: Estimate

    @property
    def result(self) -> Literal["better", "worse", "same"] | None:
        """For B. None if there is too little data to tell."""
        if not (sign := self.change.sign):
            return None if sign is None else "same"
        return "better" if (sign > 0) == (self.unit == "symbols") else "worse"

    @property
    def clause(self) -> str:
        return f"{self.name} {self.text(self.b.value)} against {self.text(self.a.value)}"

    def text(self, value: float | None) -> str:
        if value is None:
            return "?"
        if self.unit == "symbols":
            return f"{value:+.0f}" if value else "0"
        return format_share(value) if self.unit == "share" else format_duration(round(value))


class LeaderDifference(NamedTuple):
    leader: bytes | None
    # Its one turn, if two hosts are compared and no leader is known.
    turn: int | None
    sets: tuple[int, int]
    loss: Difference
    wait: Difference


def _differences(a: Side, b: Side) -> dict[str, Difference]:
    resampler = Resampler(a.rows["turn"], b.rows["turn"], confidence=CONFIDENCE)

    def share(key: str, name: str, part: str, whole: str) -> Difference:
        x, y = (resampler.ratio(s.rows["turn"], s.rows[part], s.rows[whole]) for s in (a, b))
        return Difference(key, name, "share", x, y, y - x)

    def rank(key: str, name: str, field: str, percent: int) -> Difference:
        unknown = NO_TIME if field == "wait" else _UNKNOWN_MARGIN
        known = (side.rows[side.rows[field] != unknown] for side in (a, b))
        x, y = (resampler.percentile(rows["turn"], rows[field], percent) for rows in known)
        return Difference(key, name, "ns" if field == "wait" else "symbols", x, y, y - x)

    found = (
        share("lost_share", "loss", "lost", "sent"),
        share("never_share", "sets never recovered", "never", "weight"),
        share("repair_share", "sets that needed repair", "repaired", "weight"),
        rank("margin_p50", "median margin", "margin", 50),
        rank("margin_p10", "p10 margin", "margin", 10),
        rank("p50_ns", "median wait", "wait", 50),
        rank("p90_ns", "p90 wait", "wait", 90),
        rank("p99_ns", "p99 wait", "wait", 99),
    )
    return {each.key: each for each in found}


def _same_sets(a: RecordArray, b: RecordArray) -> tuple[RecordArray, RecordArray]:
    """Those recoverable on both sides. Signatures tell rivals apart, where both sides have them."""
    a, b = (rows[rows["never"] == 0] for rows in (a, b))
    signed = np.isin(a["place"], b["place"][b["signer"] != 0]) & (a["signer"] != 0)
    keys = (
        np.where(np.isin(rows["place"], a["place"][signed]), rows["signer"], 0) ^ rows["place"]
        for rows in (a, b)
    )
    _, in_a, in_b = np.intersect1d(next(keys), next(keys), return_indices=True)
    return a[in_a], b[in_b]


class Comparison:
    """`whole` is all of each side. `a` and `b` are what `differences` are of: for two hosts, the
    leader turns that both were watching.
    """

    def __init__(self, a: Side, b: Side, log: SetLog) -> None:
        self.whole = a, b
        self.one_turn_in = log.sample.one_in
        self._leaders = list(log.leaders)
        in_a, in_b = _same_sets(a.rows, b.rows)
        self.shared_sets = len(in_a)
        fewer = min(np.count_nonzero(side.rows["never"] == 0) for side in (a, b))
        self.of_two_hosts = 0 < fewer <= 2 * self.shared_sets
        if self.of_two_hosts:
            first, last = in_a["turn"].min(), in_a["turn"].max()
            a, b = (s.where((first <= s.rows["turn"]) & (s.rows["turn"] <= last)) for s in (a, b))
        self.a, self.b = a, b
        self.differences = _differences(a, b)
        timed = (in_a["wait"] != NO_TIME) & (in_b["wait"] != NO_TIME)
        self.lags: Column = (in_b["time"] + in_b["wait"] - in_a["time"] - in_a["wait"])[timed]
        turns = in_a["turn"][timed]
        self.b_later = Resampler(turns, confidence=CONFIDENCE).percentile(turns, self.lags, 50)

    @classmethod
    def of_two(cls, a: SetLog, b: SetLog) -> "Comparison":
        for log in (a, b):
            log.rows()
        one_in = max(a.sample.one_in, b.sample.one_in)
        return cls(Side("A", a.rows(one_in)), Side("B", b.rows(one_in)), a)

    @classmethod
    def split(cls, log: SetLog, time: int) -> "Comparison":
        rows = log.rows()
        rows = rows[rows["time"] != NO_TIME]
        before = rows["time"] < time
        return cls(Side("before", rows[before]), Side("after", rows[~before]), log)

    @cached_property
    def figures(self) -> dict[str, Difference]:
        """Of the `whole` sides."""
        return _differences(*self.whole) if self.of_two_hosts else self.differences

    def leaders(self, most: int) -> list[LeaderDifference]:
        """Those on both sides that differ most. Ten points of loss weigh as a doubled wait."""
        field = "leader" if len(self._leaders) > 1 else "turn"
        if field == "turn" and not self.of_two_hosts:
            return []
        a, b = (_parts(side, field) for side in (self.a, self.b))
        usual = self.differences["p50_ns"].a.value or 1

        def distance(key: int) -> float:
            wait_a, wait_b = (percentile_of(side[key].waits, 50) for side in (a, b))
            waits = abs(wait_b - wait_a) if wait_a is not None and wait_b is not None else 0
            return 10 * abs((b[key].lost_share or 0) - (a[key].lost_share or 0)) + waits / usual

        distances = {key: distance(key) for key in a if key in b and (key or field == "turn")}
        found = []
        for key in sorted(filter(distances.get, distances), key=lambda k: -distances[k])[:most]:
            both = _differences(a[key], b[key])
            leader, turn = (self._leaders[key], None) if field == "leader" else (None, key)
            sets = a[key].sets, b[key].sets
            found.append(LeaderDifference(leader, turn, sets, both["lost_share"], both["p50_ns"]))
        return found

    def sentence(self) -> str:
        """How B stands to A, by the figures that decide it."""
        a, b = self.a.name, self.b.name.capitalize()
        if empty := [side.name for side in (self.a, self.b) if not len(side.rows)]:
            return f"There is nothing to compare: no set counts on the side {empty[0]!r}."
        chief = [self.differences[key] for key in ("lost_share", "p50_ns")]
        chief = [each for each in chief if None not in (each.a.value, each.b.value)]
        # A wait's percentiles move together, and a margin with the loss: one of each will do.
        changed: dict[object, Difference] = {}
        for each in self.differences.values():
            if each.change.sign:
                kind = {"share": each.key, "symbols": "lost_share", "ns": "wait"}[each.unit]
                changed.setdefault((kind, each.result), each)
        results = {each.result for each in changed.values()}
        clauses = [each.clause for each in changed.values()]
        if self.of_two_hosts and self.b_later.sign:
            results.add("worse" if self.b_later.sign > 0 else "better")
            clauses.insert(0, self._lag_text())
        if results:
            how = results.pop() if len(results) == 1 else "both better and worse"
            return f"{b} is {how} than {a}, beyond what traffic varies by: {_listed(clauses)}."
        clauses = [each.clause for each in chief]
        if self.of_two_hosts and self.b_later.value is not None:
            clauses.insert(0, self._lag_text())
        figures = f": {_listed(clauses)}" if clauses else ""
        if (turns := min(self.a.turns, self.b.turns)) < ENOUGH_TURNS:
            few = f"{counted(turns, 'leader turn')} on one side, of {ENOUGH_TURNS} needed"
            return f"There is {TOO_LITTLE} {self.b.name} from {a} ({few}){figures}."
        return f"{b} differs from {a} by no more than traffic varies anyway{figures}."

    def _lag_text(self) -> str:
        lag = round(self.b_later.value or 0)
        when = f"{format_duration(abs(lag))} {'later' if lag > 0 else 'sooner'}"
        return f"the same sets decodable {when if lag else 'at the same time'}"


def _listed(texts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(texts[:-1]), texts[-1])))


def _parts(side: Side, field: str) -> dict[int, Side]:
    return {key: side._replace(rows=rows) for key, rows in grouped(side.rows, side.rows[field])}

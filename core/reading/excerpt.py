"""The account of a time range, made the same way from packets and from a history.

Its sets are exact. Packets that belong to no set, and drops, are known by the second.
"""

from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from fecscope.core.analysis.distribution import Distribution
from fecscope.core.analysis.set_summary import SetSummary, summarize_set
from fecscope.core.arrays import np
from fecscope.core.engine.traffic import OUTCOMES, Traffic
from fecscope.core.host_drops import CardDrops, HostDrops, PortDrops
from fecscope.core.incidents.incident import Figure
from fecscope.core.incidents.verdict import Vitals
from fecscope.core.packets import Notice
from fecscope.core.times import MINUTE, TimeRange
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.settings import MAX_AGE
from fecscope.core.units import SECOND

# By name and detail: a reason, an interface or a port. A counter that could not be read is absent.
TrafficCounts = dict[tuple[str, str], int]
# From the first time to the last, both included.
Interval = tuple[int, int]

_OF_SETS = ("symbol", "duplicate", "rejected")
_SHREDS_OF_NO_SET = ("seen_twice", "after_close", "over_limit", "no_fec")
_EXACT_VALUES = 20_000
# A slot that lies across a seam has a set at least this near to it.
SEAM_WIDTH = SECOND // 2


def set_time(fec_set: FecSet) -> int | None:
    """What a range chooses a set by: its first arrival or, for a gap, the next set's."""
    return fec_set.opened if fec_set.tally.first is None else fec_set.tally.first


class Figures:
    """What the sets of a stretch add up to. Cut and stray sets enter `shreds` alone."""

    def __init__(self) -> None:
        self.shreds = self.sets = self.never_recoverable = self.repaired = 0
        # The symbols that were sent, and those of them that only repair or nothing brought.
        self.symbols = self.lost = 0
        self.waits, self.margins = Distribution(_EXACT_VALUES), Distribution(_EXACT_VALUES)

    def add(self, summary: SetSummary, packets: int = 0) -> None:
        self.shreds += packets
        if not summary.counts:
            return
        self.sets += summary.weight
        self.never_recoverable += summary.weight * summary.never_recovered
        self.repaired += summary.needed_repair
        self.symbols += summary.symbols_sent
        self.lost += max(0, summary.symbols_lost)
        if summary.wait is not None:
            self.waits.add(summary.wait)
        if summary.margin_without_repair is not None:
            self.margins.add(summary.margin_without_repair)

    def vitals(self, length: int, usual: Vitals) -> Vitals:
        """`length` is the time that was watched."""
        return beside(
            usual,
            self.shreds * SECOND / length if length else None,
            self.lost / self.symbols if self.symbols else None,
            self.waits.percentile(50),
            self.margins.percentile(50),
        )


def beside(usual: Vitals, *values: float | None) -> Vitals:
    """The rate, loss, wait and margin, each beside the usual value that `usual` has."""
    pairs = zip(usual, values, strict=True)
    return Vitals(*(Figure(each.name, each.unit, value, each.usual) for each, value in pairs))


class Sampler:
    """Turns an engine's running totals into what each second added."""

    def __init__(self, traffic: Callable[[], Traffic]) -> None:
        self._traffic = traffic
        self._totals: TrafficCounts = {}
        self._second: int | None = None

    def sample(self, now: int | None, *, last: bool = False) -> TrafficCounts:
        """Empty until `now` is in another second."""
        second = None if now is None else now // SECOND
        if second == self._second and not last:
            return {}
        before, self._totals, self._second = self._totals, _totals(self._traffic()), second
        added = {key: max(0, count - before.get(key, 0)) for key, count in self._totals.items()}
        return {key: count for key, count in added.items() if count or key[0] not in OUTCOMES}


def _totals(traffic: Traffic) -> TrafficCounts:
    explained = {outcome for outcome, _ in traffic.reasons}.union(_OF_SETS)
    totals: dict[tuple[str, str], int | None] = {
        (name, ""): count for name, count in traffic.outcomes.items() if name not in explained
    }
    totals |= traffic.reasons
    totals["capture_drops", ""] = traffic.drops
    for card in traffic.host.cards if traffic.host else ():
        totals["card_received", card.interface] = card.received
        totals["card_drops", card.interface] = card.missed
        totals["kernel_drops", card.interface] = card.backlog
    for port in traffic.host.ports if traffic.host else ():
        totals["socket_shreds", str(port.port)] = port.shreds
        totals["socket_drops", str(port.port)] = port.dropped
    return {key: count for key, count in totals.items() if count is not None}


def _host(counts: Mapping[tuple[str, str], int], start: int, end: int) -> HostDrops | None:
    cards = tuple(
        CardDrops(card, count, counts.get(("card_drops", card)), counts.get(("kernel_drops", card)))
        for (name, card), count in counts.items()
        if name == "card_received"
    )
    ports = tuple(
        PortDrops(int(port), count, counts.get(("socket_drops", port)))
        for (name, port), count in counts.items()
        if name == "socket_shreds" and port.isdecimal()
    )
    return HostDrops(start, end, cards, ports) if cards or ports else None


class Silences:
    """The longest time without a shred in one run, from sets that come nearly in order of time.

    Only what lies in one of the `watched` stretches is silence. Without them, all was watched.
    """

    def __init__(self, chosen: TimeRange, watched: Sequence[Interval] | None = None) -> None:
        self._start, self._end = chosen.bounds
        self._watched = [chosen.bounds] if watched is None else watched
        self._pending = array("q")
        self._due: int | None = None
        self.first: int | None = None
        self._longest = 0
        self.last: int | None = None

    def add(self, fec_set: FecSet) -> None:
        opened, last = fec_set.opened, fec_set.last_packet
        if opened is None or last is None or opened >= self._end or last < self._start:
            return
        if not (fec_set.stray or fec_set.weak):
            self._pending.fromlist([time for time in fec_set.arrivals.times if time > 0])
        if self._due is None or opened >= self._due:
            self._due = opened + MINUTE
            self._settle(opened - 2 * MAX_AGE)

    def longest(self, watched: Sequence[Interval]) -> int:
        """It takes in the edges of what was watched."""
        self._settle(self._end)
        if self.first is None or self.last is None:
            return _longest_within(watched, self._start, self._end)
        edges = (self._start, self.first), (self.last, self._end)
        return max(self._longest, *(_longest_within(watched, *edge) for edge in edges))

    def _settle(self, until: int) -> None:
        times = np.sort(np.frombuffer(self._pending, np.int64))
        since = self._start if self.last is None else self.last
        low, high = times.searchsorted([since, max(since, min(until, self._end))])
        self._pending = array("q", times[high:].tobytes())
        if low == high:
            return
        if self.last is None:
            self.first = self.last = int(times[low])
        times = np.concatenate(([self.last], times[low:high]))
        gaps, self.last = np.diff(times), int(times[-1])
        while gaps[at := int(gaps.argmax())] > self._longest:
            silence = _longest_within(self._watched, int(times[at]), int(times[at + 1]))
            self._longest, gaps[at] = max(self._longest, silence), 0


def with_silences(traffic: Traffic, runs: Sequence[tuple[Silences, Sequence[Interval]]]) -> Traffic:
    """Each run comes with what it watched of the range. To be asked after the last set."""
    lengths = [silences.longest(watched) for silences, watched in runs if watched]
    return replace(
        traffic,
        longest_silence=max(lengths, default=None),
        first_shred=min(filter(None, (each.first for each, _ in runs)), default=None),
        last_shred=max(filter(None, (each.last for each, _ in runs)), default=None),
    )


def _longest_within(stretches: Sequence[Interval], start: int, end: int) -> int:
    return max([0, *(min(end, last) - max(start, first) for first, last in stretches)])


def clipped(stretches: Sequence[Interval], chosen: TimeRange) -> list[Interval]:
    start, end = chosen.bounds
    return [(max(a, start), min(b, end)) for a, b in stretches if a < end and b >= start]


def joined(stretches: Sequence[Interval]) -> list[Interval]:
    """In order of time, with those that overlap made one."""
    result: list[Interval] = []
    for first, last in sorted(stretches):
        if result and first <= result[-1][1]:
            result[-1] = result[-1][0], max(last, result[-1][1])
        else:
            result.append((first, last))
    return result


class Excerpt:
    """Is shown every set near the range, and the counts of every second in it."""

    def __init__(self, chosen: TimeRange) -> None:
        self.range = chosen
        self.figures = Figures()
        self.counts: Counter[tuple[str, str]] = Counter()
        self._outcomes: Counter[str] = Counter()
        self.seams_at(())

    def seams_at(self, times: Iterable[int]) -> None:
        """Where watching began or ended, beside the ends of the range."""
        self._seams = sorted(time for time in (*times, *self.range) if time is not None)

    def keeps(self, fec_set: FecSet) -> bool:
        time = set_time(fec_set)
        if not self.range.holds(time):
            return False
        if time is not None and self._seams:
            after = bisect_right(self._seams, time + SEAM_WIDTH)
            fec_set.at_seam = after > 0 and self._seams[after - 1] >= time - SEAM_WIDTH
        counts, outcomes = fec_set.tally, self._outcomes
        self.figures.add(summarize_set(fec_set, cells=False), counts.packets)
        outcomes["symbol"] += len(counts.symbols)
        outcomes["duplicate"] += counts.duplicates
        outcomes["rejected"] += counts.rejected
        return True

    def inside(self, watched: Sequence[Interval]) -> list[Interval]:
        return clipped(watched, self.range)

    def vitals(self, watched: Sequence[Interval], usual: Vitals) -> Vitals:
        length = sum(last - first for first, last in self.inside(watched))
        return self.figures.vitals(length, usual)

    def traffic(self, whole: Traffic, watched: Sequence[Interval]) -> Traffic:
        """`whole` gives what no range changes. `watched` is all that the input has, joined."""
        outcomes, reasons = +self._outcomes, Counter[tuple[str, str]]()
        for (name, reason), count in self.counts.items():
            if name in OUTCOMES:
                outcomes[name] += count
            if name in OUTCOMES and reason:
                reasons[name, reason] += count
        inside = self.inside(watched)
        start, end = (inside[0][0], inside[-1][1]) if inside else (None, None)
        notices = list(whole.notices)
        if watched and not inside:
            has = TimeRange(watched[0][0], watched[-1][1])
            first, last = self.range.bounds
            is_between = watched[0][0] < first and last <= watched[-1][1]
            cause = "fecscope was not watching then" if is_between else f"it has {has}"
            notices.append(Notice("range", f"the input has nothing {_during(self.range)}: {cause}"))
        if away := [(a[1], b[0]) for a, b in pairwise(inside)]:
            longest = TimeRange(*max(away, key=lambda each: each[1] - each[0]))
            others = f", and in {len(away) - 1:,} shorter" if away[1:] else ""
            text = f"not watching from {longest}{others}: that is neither silence nor loss"
            notices.append(Notice("not watching", text, warning=False))
        return replace(
            whole,
            packets=outcomes.total(),
            shreds=sum(outcomes[name] for name in (*_OF_SETS, *_SHREDS_OF_NO_SET)),
            outcomes=outcomes,
            reasons=reasons,
            start=start,
            end=end,
            overlap=whole.overlap if inside == list(watched) else 0,
            first_shred=None,
            last_shred=None,
            longest_silence=None,
            drops=self.counts.get(("capture_drops", "")),
            host=_host(self.counts, start or 0, end or 0),
            notices=notices,
        )


def _during(chosen: TimeRange) -> str:
    return f"from {chosen}" if None not in chosen else str(chosen)

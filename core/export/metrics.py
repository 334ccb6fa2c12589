"""The Prometheus metrics. Their names and labels are a contract.

Every label value comes from a fixed list or from the user, and every series starts at zero, so no
packet can add one. A figure that is not known has no series.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, product
from threading import Lock
from time import time_ns
from typing import get_args

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
    SummaryMetricFamily,
)
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString

from fecscope.core import VERSION
from fecscope.core.analysis.feeds.contribution import Feed, Feeds
from fecscope.core.analysis.feeds.rules import OTHER, FeedRule
from fecscope.core.engine.shedding import LOAD_TOPIC
from fecscope.core.engine.traffic import OUTCOMES, Traffic
from fecscope.core.export.incident_metrics import IncidentCounts, host_metrics, vitals_metrics
from fecscope.core.export.record_stream import RecordStream
from fecscope.core.incidents.incident import Incident
from fecscope.core.incidents.verdict import Vitals
from fecscope.core.track.fec_set import CONFLICTS, STATUSES, FecSet, StrayCause, needed_repair
from fecscope.core.units import MILLISECOND, SECOND

# Both -1 and 0 are bounds, so that "short" and "no spare" can be read off exactly.
MARGIN_BOUNDS = (-16, -8, -4, -1, 0, 2, 4, 8, 12, 16, 20, 24, 28, 32)
WAIT_BOUNDS = tuple(
    milliseconds * MILLISECOND
    for milliseconds in (1, 2, 5, 10, 15, 20, 30, 50, 75, 100, 150, 250, 400, 600, 1000, 2500)
)

_FEED_COUNTS = {
    "packets": "Shred packets of the feed, in closed sets.",
    "symbols": "Distinct symbols that the feed delivered.",
    "first_symbols": "Symbols that the feed was first with.",
    "only_symbols": "Symbols that no other feed delivered.",
    "sets_recoverable_alone": "Sets that the feed alone brought to k.",
    "sets_rescued": "Sets that would not have reached k without the feed.",
}


class _Histogram:
    """It counts integers, so a value on a bound is never rounded into the next bucket."""

    def __init__(self, bounds: Sequence[int], per_unit: int = 1) -> None:
        self._bounds, self._per_unit = bounds, per_unit
        self._counts = [0] * (len(bounds) + 1)
        self._sum = 0

    def add(self, value: int | None) -> None:
        if value is not None:
            self._counts[bisect_left(self._bounds, value)] += 1
            self._sum += value

    def family(self, name: str, meaning: str) -> Metric:
        """With a negative bound there is no sum and no count, as OpenMetrics asks."""
        names = [floatToGoString(bound / self._per_unit) for bound in self._bounds]  # type: ignore[no-untyped-call]
        buckets = list(zip([*names, "+Inf"], accumulate(self._counts), strict=True))
        return HistogramMetricFamily(
            f"fecscope_{name}", meaning, buckets, self._sum / self._per_unit
        )


class _Counts:
    """Every count only grows. Counts are in sets; stray and cut ones are only counted as such."""

    def __init__(self) -> None:
        self.statuses: Counter[str] = Counter()
        self.strays: Counter[str] = Counter()
        # By kind and proof.
        self.conflicts: Counter[tuple[str, str | None]] = Counter()
        self.cut = self.suspect = self.verified = 0
        # Of the absent sets, those that only weak sets imply.
        self.unproven = 0
        # Distinct symbols; those that only repair brought; sets that reached k only through it.
        self.symbols = self.repaired_symbols = self.repaired_sets = 0

    def add(self, fec_set: FecSet) -> None:
        if fec_set.stray_cause:
            self.strays[fec_set.stray_cause] += 1
            return
        self.cut += fec_set.weight if fec_set.cut else 0
        if not fec_set.counts:
            return
        self.statuses[fec_set.status] += fec_set.weight
        self.conflicts.update((kind, fec_set.conflict_proof) for kind in fec_set.conflicts)
        self.suspect += fec_set.weight if fec_set.capture_suspect else 0
        self.verified += fec_set.signature_status == "ok"
        self.unproven += fec_set.weight if fec_set.weak and fec_set.gap_shreds is not None else 0
        self.symbols += fec_set.total_independent
        self.repaired_symbols += len(fec_set.tally.repair_only)
        self.repaired_sets += needed_repair(fec_set.margin, fec_set.margin_without_repair)


class Metrics(Collector):
    """One thread adds and sets the attributes; any thread may `collect`."""

    def __init__(self, rules: Sequence[FeedRule] = (), records: RecordStream | None = None) -> None:
        self.traffic = Traffic()
        self.vitals = Vitals()
        self.sets_not_kept: int | None = None
        self._incidents = IncidentCounts()
        self._lock = Lock()
        self._counts = _Counts()
        self._margins = _Histogram(MARGIN_BOUNDS)
        self._waits = _Histogram(WAIT_BOUNDS, SECOND)
        # Without rules a feed would be named after an address in a packet.
        self._feeds = Feeds(rules, max_exact=0) if rules else None
        self._records = records

    def add(self, fec_sets: Sequence[FecSet]) -> None:
        with self._lock:
            for fec_set in fec_sets:
                self._counts.add(fec_set)
                if fec_set.counts:
                    self._margins.add(fec_set.margin_without_repair)
                    self._waits.add(fec_set.wait)
            if self._feeds:
                self._feeds.add_all(fec_sets)

    def add_incidents(self, changes: Iterable[Incident]) -> None:
        with self._lock:
            self._incidents.add(changes)

    def collect(self) -> list[Metric]:
        """The lock is free again before a byte goes to the scraper."""
        with self._lock:
            feeds = _feed_metrics(self._feeds) if self._feeds else ()
            families = [*self._set_metrics(), *feeds, *self._incidents.families()]
        families += [*vitals_metrics(self.vitals), *_capture_metrics(self.traffic)]
        if self.traffic.host:
            families += host_metrics(self.traffic.host)
        if records := self._records:
            counts = [("written", records.written), ("dropped", records.dropped)]
            families.append(_counters("records", "Streamed records.", "outcome", counts))
        if (lost := self.sets_not_kept) is not None:
            meaning = "Sets that the history could not keep."
            families.append(CounterMetricFamily("fecscope_history_dropped_sets", meaning, lost))
        build = GaugeMetricFamily("fecscope_build_info", "The version.", labels=["version"])
        build.add_metric([VERSION], 1)
        return [build, *families]

    def _set_metrics(self) -> Iterator[Metric]:
        sets = self._counts
        statuses = [(status, sets.statuses[status]) for status in STATUSES]
        yield _counters("sets", "Closed sets, neither stray nor cut.", "status", statuses)
        strays = [(cause, sets.strays[cause]) for cause in get_args(StrayCause)]
        yield _counters("stray_sets", "Sets that anyone could have sent.", "cause", strays)
        for name, meaning, count in (
            ("cut_sets", "Sets at an edge of the capture, or old.", sets.cut),
            ("suspect_sets", "Sets that came while the capture dropped or lagged.", sets.suspect),
            ("verified_sets", "Sets that verify under their leader's key.", sets.verified),
            ("unproven_sets", "Absent sets that only weak sets imply.", sets.unproven),
            ("repaired_sets", "Sets that reached k only through repair.", sets.repaired_sets),
            ("symbols", "Distinct symbols of the counted sets.", sets.symbols),
            ("repaired_symbols", "Symbols that only repair brought.", sets.repaired_symbols),
        ):
            yield CounterMetricFamily(f"fecscope_{name}", meaning, count)
        conflicts = CounterMetricFamily(
            "fecscope_conflicts", "Sets in a conflict, each side once.", labels=["kind", "proof"]
        )
        for labels in product(CONFLICTS, ("suspected", "proven")):
            conflicts.add_metric(labels, sets.conflicts[labels])
        yield conflicts
        yield self._margins.family("margin_symbols", "Each set's margin without repair.")
        yield self._waits.family("time_to_recoverable_seconds", "From first to k-th symbol.")


def _counters(name: str, meaning: str, label: str, counts: Iterable[tuple[str, int]]) -> Metric:
    family = CounterMetricFamily(f"fecscope_{name}", meaning, labels=[label])
    for value, count in counts:
        family.add_metric([value], count)
    return family


def _feed_metrics(feeds: Feeds) -> Iterator[Metric]:
    listed = feeds.listed()
    if listed[-1].name != OTHER:
        listed.append(Feed(OTHER, len(listed), 0))
    for name, meaning in _FEED_COUNTS.items():
        counts = [(feed.name, getattr(feed, name)) for feed in listed]
        yield _counters(f"feed_{name}", meaning, "feed", counts)
    saved = SummaryMetricFamily(
        "fecscope_feed_saved_seconds",
        "How much sooner sets reach k with the feed.",
        labels=["feed"],
    )
    for feed in listed:
        saved.add_metric([feed.name], feed.saved.count, feed.saved_total / SECOND)
    yield saved


def _capture_metrics(traffic: Traffic) -> Iterator[Metric]:
    outcomes = [(outcome, traffic.outcomes[outcome]) for outcome in OUTCOMES]
    yield _counters("packets", "Packets; a set's are counted when it closes.", "outcome", outcomes)
    yield CounterMetricFamily("fecscope_shreds", "Shred packets, as they arrive.", traffic.shreds)
    shedding = any(notice.topic == LOAD_TOPIC and notice.warning for notice in traffic.notices)
    yield GaugeMetricFamily("fecscope_shedding", "1 while overload sheds checks.", int(shedding))
    if traffic.drops is not None:
        meaning = "Packets that the capture itself lost."
        yield CounterMetricFamily("fecscope_capture_dropped_packets", meaning, traffic.drops)
    if traffic.lag is not None:
        meaning = "How far behind the capture fecscope is."
        yield GaugeMetricFamily("fecscope_capture_lag_seconds", meaning, traffic.lag / SECOND)
    if traffic.last_shred is not None:
        age = max(0, time_ns() - traffic.last_shred) / SECOND
        yield GaugeMetricFamily(
            "fecscope_last_shred_age_seconds",
            "Since the last shred of a set that is neither weak nor stray.",
            age,
        )

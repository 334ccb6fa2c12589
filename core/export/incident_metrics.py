"""The Prometheus metrics of incidents, of the running figures and of the host's drops."""

from collections import Counter
from collections.abc import Iterable, Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from fecscope.core.host_drops import HostDrops
from fecscope.core.incidents.incident import PLACES_OF, Incident
from fecscope.core.incidents.news import MAX_REMEMBERED
from fecscope.core.incidents.verdict import Vitals
from fecscope.core.units import SECOND

_PAIRS = [(kind, at) for kind, places in PLACES_OF.items() for at in places]


class IncidentCounts:
    """A counter cannot fall, so an incident is counted only once its place is known, or it ends."""

    def __init__(self) -> None:
        self._lasting: dict[int, Incident] = {}
        self._counted: dict[int, None] = {}
        self._totals: Counter[tuple[str, str]] = Counter()

    def add(self, changes: Iterable[Incident]) -> None:
        for incident in changes:
            self._lasting.pop(incident.id, None)
            if incident.lasts:
                self._lasting[incident.id] = incident
            is_settled = incident.at != "unknown" or not incident.lasts
            if is_settled and incident.id not in self._counted:
                self._totals[incident.kind, incident.at] += 1
                self._counted[incident.id] = None
        while len(self._counted) > MAX_REMEMBERED + len(self._lasting):
            del self._counted[next(each for each in self._counted if each not in self._lasting)]

    def families(self) -> Iterator[Metric]:
        lasting = GaugeMetricFamily(
            "fecscope_incidents_open", "Incidents that last now.", labels=["kind", "at"]
        )
        worst = GaugeMetricFamily(
            "fecscope_incident_severity",
            "The worst of them: 0 for none, 1 info, 2 warning, 3 critical.",
            labels=["kind", "at"],
        )
        totals = CounterMetricFamily(
            "fecscope_incidents",
            "Incidents, each counted when its place is known or it ends.",
            labels=["kind", "at"],
        )
        for pair in _PAIRS:
            these = [each for each in self._lasting.values() if (each.kind, each.at) == pair]
            lasting.add_metric(pair, len(these))
            worst.add_metric(pair, max((each.rank + 1 for each in these), default=0))
            totals.add_metric(pair, self._totals[pair])
        yield from (lasting, worst, totals)


def vitals_metrics(vitals: Vitals) -> Iterator[Metric]:
    for name, meaning, figure, scale in (
        ("recent_lost_ratio", "Symbols that only repair or nothing brought", vitals.loss, 1),
        ("recent_wait_seconds", "The median set's wait", vitals.wait, SECOND),
    ):
        family = GaugeMetricFamily(
            f"fecscope_{name}", f"{meaning}: in the last 2 s, and usually.", labels=["when"]
        )
        for when, value in (("now", figure.value), ("usual", figure.usual)):
            if value is not None:
                family.add_metric([when], value / scale)
        yield family


def host_metrics(host: HostDrops) -> Iterator[Metric]:
    family = CounterMetricFamily(
        "fecscope_host_dropped_packets",
        "Packets that the card, the kernel or a shred port's socket dropped.",
        labels=["place"],
    )
    for place, count in (("card", host.card), ("kernel", host.kernel), ("socket", host.socket)):
        if count is not None:
            family.add_metric([place], count)
    yield family

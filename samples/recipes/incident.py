"""Thirty seconds with an incident: bursty loss, then an outage, then a spell on repair."""

from collections.abc import Iterator

from fecscope.core.simulate.network import Conditions, Delivery
from fecscope.core.simulate.scenario import Scenario
from fecscope.core.units import MILLISECOND, SECOND

_HEALTHY = Conditions(repair=True)
# Each lasts until the time beside it.
_PHASES = (
    (6 * SECOND, _HEALTHY),
    (10 * SECOND, Conditions(loss=0.25, burst=6, delay=25 * MILLISECOND, repair=True)),
    (13 * SECOND, Conditions(loss=0.55, burst=24, delay=60 * MILLISECOND)),
    (14 * SECOND, Conditions(loss=1)),
    (19 * SECOND, Conditions(loss=0.5, burst=8, delay=30 * MILLISECOND, repair=True)),
)


def _conditions_at(elapsed: int) -> Conditions:
    return next((conditions for until, conditions in _PHASES if elapsed < until), _HEALTHY)


def deliveries() -> Iterator[Delivery]:
    return Scenario(seed=3, duration=30 * SECOND, rate=4000, fill=0.05).deliveries(_conditions_at)

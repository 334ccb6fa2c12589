"""Four seconds of healthy traffic: 8% loss, 10% duplicates, and every set recovered."""

from collections.abc import Iterator

from fecscope.core.simulate.network import Delivery
from fecscope.core.simulate.scenario import Scenario
from fecscope.core.units import SECOND


def deliveries() -> Iterator[Delivery]:
    return Scenario(seed=2, duration=4 * SECOND, rate=1500, fill=0).deliveries()

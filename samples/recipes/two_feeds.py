"""Lossy Turbine on port 8002, and on port 20000 a feed that is 3 ms ahead and half complete."""

from collections.abc import Iterator

from fecscope.core.simulate.network import Conditions, Delivery
from fecscope.core.simulate.scenario import Scenario, SecondFeed
from fecscope.core.units import MILLISECOND, SECOND


def deliveries() -> Iterator[Delivery]:
    turbine = Conditions(loss=0.4, duplicates=0.05)
    scenario = Scenario(seed=5, duration=10 * SECOND, rate=1200, fill=0.05, conditions=turbine)
    return SecondFeed(lead=3 * MILLISECOND, share=0.5).beside(scenario)

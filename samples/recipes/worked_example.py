"""Four 32:32 sets with 29 data shreds each, and margins of +4, -1, -1 and 0."""

from collections.abc import Iterator

from fecscope.core.simulate.network import Delivery
from fecscope.core.simulate.scenario import FIRST_SLOT, Scenario, in_arrival_order
from fecscope.core.units import MILLISECOND

_DATA = "d0-2,4-8,10-16,18-31"
_SETS = (
    f"{_DATA} c0,3,8,12,18,23,30",
    f"{_DATA} c5,21",
    f"{_DATA} c5 c21x2",
    f"{_DATA} c2,11,27",
)


def deliveries() -> Iterator[Delivery]:
    scenario = Scenario(seed=29, fill=0.02)
    network = scenario.network()
    sets = scenario.leader().slot(FIRST_SLOT, [(32, 32)] * len(_SETS))
    times = range(scenario.start, scenario.start + 400 * MILLISECOND, 50 * MILLISECOND)
    return in_arrival_order(
        (time, network.carry_exactly(sent, time, symbols))
        for time, sent, symbols in zip(times, sets, _SETS, strict=False)
    )

"""Sets from 1:17 to 67:67, in a slot of each family: legacy, Merkle, chained and resigned."""

from collections.abc import Iterator

from fecscope.core.simulate.network import Conditions, Delivery
from fecscope.core.simulate.scenario import FIRST_SLOT, Scenario, Sending, in_arrival_order
from fecscope.core.units import MILLISECOND
from fecscope.core.wire.layout import FAMILIES

_SHAPES = ((1, 17), (4, 19), (15, 26), (32, 32), (48, 48), (67, 67))


def _sendings() -> Iterator[Sending]:
    scenario = Scenario(seed=4, fill=0)
    leader, network = scenario.leader(), scenario.network()
    time, root = scenario.start, bytes(32)
    for slot, family in enumerate(FAMILIES, FIRST_SLOT):
        leader.family = family
        for sent in leader.slot(slot, _SHAPES, chained_root=root):
            time, root = time + 60 * MILLISECOND, sent.shreds.root or root
            yield time, network.carry(sent, time, Conditions(loss=0.25))


def deliveries() -> Iterator[Delivery]:
    return in_arrival_order(_sendings())

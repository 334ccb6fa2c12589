"""A small Turbine cluster in which node-3 is dead and node-6 is slow. It brings its node list."""

from collections.abc import Iterator

from fecscope.core.analysis.turbine.tree import Turbine
from fecscope.core.simulate.network import Conditions, Delivery
from fecscope.core.simulate.routing import RoutedScenario, synthetic_cluster
from fecscope.core.simulate.scenario import Scenario
from fecscope.core.units import MILLISECOND, SECOND

_SEED = 7


def routed() -> RoutedScenario:
    nodes, host = synthetic_cluster(48, _SEED)
    named = {name: key for key, name in nodes.names.items()}
    hop = Conditions(loss=0.02, delay=8 * MILLISECOND, duplicates=0)
    return RoutedScenario(
        Scenario(seed=_SEED, duration=5 * SECOND, rate=600, fill=0, conditions=hop),
        Turbine(nodes, fanout=8),
        host,
        dead=frozenset({named["node-3"]}),
        slow={named["node-6"]: 120 * MILLISECOND},
    )


def deliveries() -> Iterator[Delivery]:
    return routed().deliveries()

"""Seven leaders, two forks and a skipped window; one leader's shreds come badly."""

from collections.abc import Iterator
from random import Random

from fecscope.core.simulate.network import Conditions, Delivery, Network
from fecscope.core.simulate.scenario import in_arrival_order
from fecscope.samples.chain import chain, in_a_row
from fecscope.samples.leaders import rotating_leader

leader_of = rotating_leader

# The third leader misses slots 6 and 7, the fourth makes no block, and the seventh drops its first.
_PARENTS = {s: p for s, p in (in_a_row(32) | {8: 5, 16: 11, 25: 23}).items() if not 12 <= s < 16}
_POOR_SLOTS = range(20, 24)
_POOR = Conditions(loss=0.5, burst=8, repair=True)


def deliveries() -> Iterator[Delivery]:
    network = Network(Random("fork"))
    return in_arrival_order(
        (time, network.carry(sent, time, _POOR if slot in _POOR_SLOTS else Conditions()))
        for slot, _, time, sent, _ in chain(_PARENTS, seed=1)
    )

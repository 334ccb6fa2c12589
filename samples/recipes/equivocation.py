"""A leader signs two versions of a set, sends data past a slot's end, and breaks its chain."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from fecscope.core.simulate.network import Conditions, Delivery, Network
from fecscope.core.simulate.scenario import Sending, in_arrival_order
from fecscope.core.wire.layout import ENDS_SLOT
from fecscope.samples.chain import chain, in_a_row
from fecscope.samples.leaders import rotating_leader

leader_of = rotating_leader

# Each is a slot and a set's place in it.
_TWO_VERSIONS, _EARLY_END, _BROKEN_CHAIN = (4, 2), (5, 3), (7, 4)


def _sendings() -> Iterator[Sending]:
    network = Network(Random("equivocation"))
    for slot, place, time, sent, leader in chain(in_a_row(12), seed=2):
        arrivals = network.carry(sent, time, Conditions())
        if (slot, place) == _TWO_VERSIONS:
            arrivals += network.carry(leader.other_version(sent), time, Conditions(loss=0.6))
        elif (slot, place) == _EARLY_END:
            ending = replace(sent.plan, flags=(*sent.plan.flags[:-1], ENDS_SLOT)).shred()
            arrivals += network.carry(ending, time, Conditions(loss=0.3))
        elif (slot, place) == _BROKEN_CHAIN:
            unchained = replace(sent.plan, chained_root=bytes(range(32))).shred()
            arrivals = network.carry(unchained, time, Conditions())
        yield time, arrivals


def deliveries() -> Iterator[Delivery]:
    return in_arrival_order(_sendings())

"""A forger races the leaders with whole sets and a false fork; their signatures give it away."""

from collections.abc import Iterator
from dataclasses import replace
from random import Random

from fecscope.core.simulate.leader import signer_for
from fecscope.core.simulate.network import Conditions, Delivery, Network
from fecscope.core.simulate.scenario import Sending, in_arrival_order
from fecscope.core.units import MILLISECOND
from fecscope.samples.chain import chain, in_a_row
from fecscope.samples.leaders import rotating_leader

leader_of = rotating_leader

_ADDRESS = bytes((203, 0, 113, 66))
_RACED_SLOT, _FORKED_SLOT = 4, 7
# The forger's shreds come first, whole and twice over.
_EAGER = Conditions(loss=0, duplicates=1, delay=MILLISECOND)


def _sendings() -> Iterator[Sending]:
    network, forger = Network(Random("forger")), signer_for(1, "forger")
    for slot, place, time, sent, leader in chain(in_a_row(12), seed=3):
        arrivals = network.carry(sent, time, Conditions())
        plan = None
        if slot == _RACED_SLOT and place % 2 == 0:
            plan = leader.other_version(sent).plan
        elif slot == _FORKED_SLOT and place < 2:
            ahead = replace(sent.plan.header, slot=sent.plan.header.slot + 20)
            plan = replace(sent.plan, header=ahead, parent_offset=24)
        if plan:
            forged = network.carry(replace(plan, signer=forger).shred(), time, _EAGER)
            arrivals += [delivery._replace(source=_ADDRESS) for delivery in forged]
        yield time, arrivals


def deliveries() -> Iterator[Delivery]:
    return in_arrival_order(_sendings())

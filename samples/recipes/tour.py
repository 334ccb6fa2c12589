"""A minute of slow traffic that shows every state in its first five seconds."""

from collections.abc import Iterator
from dataclasses import replace

from fecscope.core.simulate.leader import signer_for
from fecscope.core.simulate.network import Conditions, Delivery, damaged
from fecscope.core.simulate.scenario import Scenario, Sending, in_arrival_order
from fecscope.core.units import MILLISECOND, SECOND

# Sets are numbered within a round, and leave at about fifteen a second.
_ROUND = 300
_FAILED, _EQUIVOCATED, _DAMAGED, _FORGED = 44, 52, 38, 62
_EXACTLY = {
    8: "d0-31 c0-31",
    14: "d0-2,4-8,10-16,18-31 c5 c21x2",
    21: "",
    33: "d0-11,14-19",
    _EQUIVOCATED: "d0-15 c0-19",
}
_CONDITIONS = {
    27: Conditions(loss=0.65, repair=True),
    _DAMAGED: Conditions(damage=0.05),
    57: Conditions(delay=500 * MILLISECOND),
}


def _sendings() -> Iterator[Sending]:
    failed = frozenset(range(_FAILED, 4 * _ROUND, _ROUND))
    scenario = Scenario(seed=5, duration=60 * SECOND, rate=1000, fill=0.05, wrong_parity=failed)
    leader, network = scenario.leader(), scenario.network()
    for count, (time, sent) in enumerate(scenario.sets()):
        number = count % _ROUND
        if number in _EXACTLY:
            arrivals = network.carry_exactly(sent, time, _EXACTLY[number])
        else:
            swell = abs(count % 120 - 60) / 60
            usual = Conditions(loss=0.3 - 0.25 * swell, delay=int((26 - 16 * swell) * MILLISECOND))
            arrivals = network.carry(sent, time, _CONDITIONS.get(number, usual))
        if number == _EQUIVOCATED:
            arrivals += network.carry_exactly(leader.other_version(sent), time, "d16-31 c28-31")
        elif number == _DAMAGED:
            arrivals.append(Delivery(time, damaged(sent.shreds.data[5]), network.relay()))
        elif number == _FORGED:
            header = replace(sent.plan.header, slot=sent.plan.header.slot + 77_000_000)
            forged = replace(sent.plan, header=header, signer=signer_for(5, "forger")).shred()
            arrivals += network.carry_exactly(forged, time, "c4")
        yield time, arrivals


def deliveries() -> Iterator[Delivery]:
    return in_arrival_order(_sendings())

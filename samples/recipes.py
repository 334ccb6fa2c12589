"""How each sample is made, the same every time."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice

from fecscope import samples
from fecscope.core.analysis.turbine.tree import Turbine
from fecscope.core.batch import Batch, Stream
from fecscope.core.simulate.leader import signer_for
from fecscope.core.simulate.network import Conditions, Delivery, damaged, path_from
from fecscope.core.simulate.routing import RoutedScenario, synthetic_cluster
from fecscope.core.simulate.scenario import (
    FIRST_SLOT,
    Scenario,
    SecondFeed,
    Sending,
    in_arrival_order,
)
from fecscope.core.sources.files.forms import FileOptions
from fecscope.core.sources.files.reading import read_files
from fecscope.core.units import MICROSECOND, MILLISECOND, SECOND
from fecscope.core.wire.layout import FAMILIES
from fecscope.samples.leaders import equivocation, forger, fork

# Few enough packets that the screen has some at once.
_BATCH = 1000

_WORKED_DATA = "d0-2,4-8,10-16,18-31"
_WORKED_SETS = (
    f"{_WORKED_DATA} c0,3,8,12,18,23,30",
    f"{_WORKED_DATA} c5,21",
    f"{_WORKED_DATA} c5 c21x2",
    f"{_WORKED_DATA} c2,11,27",
)

_SHAPES = ((1, 17), (4, 19), (15, 26), (32, 32), (48, 48), (67, 67))

_CLUSTER_SEED = 7

_HEALTHY = Conditions(repair=True)
# Each lasts until the time beside it.
_PHASES = (
    (6 * SECOND, _HEALTHY),
    (10 * SECOND, Conditions(loss=0.25, burst=6, delay=25 * MILLISECOND, repair=True)),
    (13 * SECOND, Conditions(loss=0.55, burst=24, delay=60 * MILLISECOND)),
    (14 * SECOND, Conditions(loss=1)),
    (19 * SECOND, Conditions(loss=0.5, burst=8, delay=30 * MILLISECOND, repair=True)),
)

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


def _worked_example() -> Iterator[Delivery]:
    scenario = Scenario(seed=29, fill=0.02)
    network = scenario.network()
    sets = scenario.leader().slot(FIRST_SLOT, [(32, 32)] * len(_WORKED_SETS))
    times = range(scenario.start, scenario.start + 400 * MILLISECOND, 50 * MILLISECOND)
    return in_arrival_order(
        (time, network.carry_exactly(sent, time, symbols))
        for time, sent, symbols in zip(times, sets, _WORKED_SETS, strict=False)
    )


def _shapes() -> Iterator[Sending]:
    scenario = Scenario(seed=4, fill=0)
    leader, network = scenario.leader(), scenario.network()
    time, root = scenario.start, bytes(32)
    for slot, family in enumerate(FAMILIES, FIRST_SLOT):
        leader.family = family
        for sent in leader.slot(slot, _SHAPES, chained_root=root):
            time, root = time + 60 * MILLISECOND, sent.shreds.root or root
            yield time, network.carry(sent, time, Conditions(loss=0.25))


def _healthy() -> Iterator[Delivery]:
    return Scenario(seed=2, duration=4 * SECOND, rate=1500, fill=0).deliveries()


def _two_feeds() -> Iterator[Delivery]:
    turbine = Conditions(loss=0.4, duplicates=0.05)
    scenario = Scenario(seed=5, duration=10 * SECOND, rate=1200, fill=0.05, conditions=turbine)
    return SecondFeed(lead=3 * MILLISECOND, share=0.5).beside(scenario)


def routed() -> RoutedScenario:
    nodes, host = synthetic_cluster(48, _CLUSTER_SEED)
    named = {name: key for key, name in nodes.names.items()}
    hop = Conditions(loss=0.02, delay=8 * MILLISECOND, duplicates=0)
    return RoutedScenario(
        Scenario(seed=_CLUSTER_SEED, duration=5 * SECOND, rate=600, fill=0, conditions=hop),
        Turbine(nodes, fanout=8),
        host,
        dead=frozenset({named["node-3"]}),
        slow={named["node-6"]: 120 * MILLISECOND},
    )


def _conditions_at(elapsed: int) -> Conditions:
    return next((conditions for until, conditions in _PHASES if elapsed < until), _HEALTHY)


def _incident() -> Iterator[Delivery]:
    return Scenario(seed=3, duration=30 * SECOND, rate=4000, fill=0.05).deliveries(_conditions_at)


def _tour() -> Iterator[Sending]:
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


RECIPES: dict[str, Callable[[], Iterator[Delivery]]] = {
    "equivocation": lambda: in_arrival_order(equivocation()),
    "forger": lambda: in_arrival_order(forger()),
    "fork": fork,
    "healthy": _healthy,
    "incident": _incident,
    "relays": lambda: routed().deliveries(),
    "shapes": lambda: in_arrival_order(_shapes()),
    "tour": lambda: in_arrival_order(_tour()),
    "two-feeds": _two_feeds,
    "worked-example": _worked_example,
}


def read(name: str) -> Stream:
    if samples.stored_path(name).exists():
        yield from read_files([str(samples.stored_path(name))], FileOptions())
        return
    path = cache(lambda source, port: path_from(source, port)._replace(file=name))
    deliveries = samples.deliveries(name)
    while some := list(islice(deliveries, _BATCH)):
        yield Batch.of(
            (time - time % MICROSECOND, path(source, port), payload, len(payload))
            for time, payload, source, port in some
        )

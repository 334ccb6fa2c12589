"""Traffic that reaches the host through each shred's own Turbine tree, past relays that fail."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from math import exp
from random import Random

from fecscope.core.analysis.tree import Route, ShredId, Turbine
from fecscope.core.errors import InputError
from fecscope.core.simulate.leader import SentSet
from fecscope.core.simulate.network import REPAIR_AFTER, Conditions, Delivery, Network
from fecscope.core.simulate.scenario import Scenario, in_arrival_order
from fecscope.core.wire.shred import CODING

# The header that all shreds share, after the signature. It tells a set's shreds apart.
_COMMON_HEADER = slice(64, 83)
_UNLISTED_SENDER = bytes((203, 0, 113, 254))


@dataclass(frozen=True, slots=True)
class RoutedScenario:
    """The scenario's loss and delay apply to every hop. A relay forwards only what reached it.

    The host is the node `identity`. `dead` relays forward nothing, and `slow` ones hold each shred
    for so many nanoseconds.
    """

    scenario: Scenario
    turbine: Turbine
    identity: bytes
    dead: frozenset[bytes] = frozenset()
    slow: Mapping[bytes, int] = field(default_factory=dict)

    @property
    def leader(self) -> bytes:
        return self.scenario.leader().signer.key

    def deliveries(self) -> Iterator[Delivery]:
        network, leader = self.scenario.network(), self.leader
        return in_arrival_order(
            (time, self._carry(sent, time, leader, network)) for time, sent in self.scenario.sets()
        )

    def _carry(self, sent: SentSet, start: int, leader: bytes, network: Network) -> list[Delivery]:
        conditions, header = self.scenario.conditions, sent.plan.header
        ways: dict[bytes, tuple[int, bytes]] = {}
        for symbol, shred in sent.by_symbol().items():
            is_data = symbol < CODING
            first = header.fec_set_index if is_data else header.first_coding_index - CODING
            route = self.turbine.route(
                ShredId(header.slot, first + symbol, is_data), leader, self.identity
            )
            if route is None:
                raise InputError(f"the host is in no tree of slot {header.slot}")
            if (delay := self._upstream_delay(route, network.random)) is not None:
                ways[shred[_COMMON_HEADER]] = delay, self._address(route.parent)

        deliveries = []
        for last_hop in network.carry(sent, start, replace(conditions, repair=False)):
            if way := ways.get(last_hop.payload[_COMMON_HEADER]):
                deliveries.append(last_hop._replace(time=last_hop.time + way[0], source=way[1]))
        if conditions.repair:
            deliveries += _repairs(sent, start, deliveries, network)
        return deliveries

    def _upstream_delay(self, route: Route, random: Random) -> int | None:
        """Until the parent sends a shred on, or None if it never does."""
        conditions, delay = self.scenario.conditions, 0
        for relay in route.ancestors:
            if relay in self.dead or random.random() < conditions.loss:
                return None
            delay += int(conditions.delay * exp(random.gauss(0, conditions.jitter)))
            delay += self.slow.get(relay, 0)
        return delay

    def _address(self, key: bytes) -> bytes:
        """The synthetic host speaks only IPv4."""
        addresses = self.turbine.nodes.addresses.get(key, ())
        return next((each for each in addresses if len(each) == 4), _UNLISTED_SENDER)


def _repairs(sent: SentSet, start: int, came: list[Delivery], network: Network) -> list[Delivery]:
    """The replies for a set that is still short: those of a set wholly lost, less what came."""
    first = min((each.time for each in came), default=start)
    whole = set(sent.by_symbol().values())
    in_time = {each.payload for each in came if each.time <= first + REPAIR_AFTER} & whole
    if len(in_time) >= sent.plan.header.k:
        return []
    had = {payload[_COMMON_HEADER] for payload in in_time}
    replies = network.carry(sent, first, Conditions(loss=1, repair=True))
    return [reply for reply in replies if reply.payload[_COMMON_HEADER] not in had]

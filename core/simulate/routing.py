"""Traffic that reaches the host through each shred's own Turbine tree, past relays that fail."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from ipaddress import IPv4Address
from math import exp
from random import Random

from fecscope.core.analysis.turbine.tree import Route, ShredId, Turbine
from fecscope.core.cluster.nodes import NodeList, summed_stakes
from fecscope.core.errors import InputError
from fecscope.core.simulate.leader import SentSet, signer_for
from fecscope.core.simulate.network import HOST, REPAIR_AFTER, Conditions, Delivery, Network
from fecscope.core.simulate.scenario import Scenario, in_arrival_order
from fecscope.core.wire.keys import KEY_BYTES
from fecscope.core.wire.shred import CODING

# Set aside for benchmarks (RFC 2544), so that it names nobody.
_FIRST_ADDRESS = IPv4Address("198.18.0.0")
_TOTAL_LAMPORTS = 400_000_000 * 10**9
_HEAD = 8  # the larger, the more evenly the first ranks share their stake


def synthetic_cluster(size: int, seed: int) -> tuple[NodeList, bytes]:
    """At least 3 nodes, and the key of the host among them.

    `node-1` has the most stake. The leader of this seed is the last, and the host is at a third.
    """
    random = Random(f"cluster {seed}")
    weights = [(rank + _HEAD) ** -1.5 for rank in range(size)]
    scale = _TOTAL_LAMPORTS / sum(weights)
    keys = [random.randbytes(KEY_BYTES) for _ in range(size - 1)] + [signer_for(seed).key]
    host = keys[size // 3]
    nodes = NodeList(listening=set(keys))
    for rank, key in enumerate(keys, 1):
        nodes.add_address(key, HOST if key == host else (_FIRST_ADDRESS + rank).packed)
        nodes.add_name(key, f"node-{rank}")
    lamports = [int(weight * scale) + random.getrandbits(20) for weight in weights]
    nodes.add_stakes(summed_stakes(zip(keys, lamports, strict=True), "a synthetic cluster"))
    return nodes, host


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

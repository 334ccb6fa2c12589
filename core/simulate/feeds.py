"""A second feed beside Turbine, with a known lead and a known share of the shreds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from random import Random

from fecscope.core.simulate.network import Delivery
from fecscope.core.simulate.scenario import Scenario, Sending, in_arrival_order

# Addresses set aside for documentation (RFC 5737).
FEED_SENDERS = (bytes((203, 0, 113, 10)), bytes((203, 0, 113, 11)))
FEED_PORT = 20_000


@dataclass(frozen=True, slots=True)
class SecondFeed:
    """It carries `share` of the shreds, each `lead` before Turbine does or would have."""

    lead: int
    share: float

    def beside(self, scenario: Scenario) -> Iterator[Delivery]:
        """The deliveries of both. Turbine loses shreds independently, and there is no repair."""
        return in_arrival_order(self._sendings(scenario))

    def _sendings(self, scenario: Scenario) -> Iterator[Sending]:
        network, random = scenario.network(), Random(f"second feed {scenario.seed}")
        lossless = replace(scenario.conditions, loss=0, repair=False)
        for leaves, sent in scenario.sets():
            copies: dict[bytes, list[Delivery]] = {}
            for delivery in network.carry(sent, leaves, lossless):
                copies.setdefault(delivery.payload, []).append(delivery)
            deliveries = []
            for payload, by_turbine in copies.items():
                if random.random() >= scenario.conditions.loss:
                    deliveries += by_turbine
                if random.random() < self.share:
                    time = by_turbine[0].time - self.lead
                    sender = random.choice(FEED_SENDERS)
                    deliveries.append(Delivery(time, payload, sender, FEED_PORT))
            yield leaves - max(0, self.lead), deliveries

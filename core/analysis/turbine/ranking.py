"""Each parent's record, and which of them stand out by more than chance would explain."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from math import log, sqrt
from typing import Literal

from fecscope.core.analysis.distribution import Distribution
from fecscope.core.analysis.turbine.provenance import Copy, Sighting
from fecscope.core.analysis.turbine.tree import Route
from fecscope.core.cluster.nodes import NodeList

Finding = Literal["silent", "lossy", "slow"]
_WORST_FIRST = ("silent", "lossy", "slow", None)

# A bound on the chance of each kind of finding among relays that are all alike.
_FALSE_ALARM = 0.01
_LOSSY_BY, _SLOW_FACTOR = 0.1, 2
_OWN_ADDRESS_SHARE = 0.9
_Z = 1.96


@dataclass(slots=True)
class Account:
    """`from_others` were not delivered, and yet came from a sender other than the leader."""

    owed: int = 0
    delivered: int = 0
    late: int = 0
    from_others: int = 0
    delays: Distribution = field(default_factory=Distribution)

    @property
    def lost(self) -> int:
        return self.owed - self.delivered

    def add(self, sighting: Sighting, delivery: Copy | None) -> None:
        self.owed += 1
        if delivery is None:
            self.from_others += bool(sighting.relayed)
            return
        self.delivered += 1
        self.late += delivery.late
        if delivery.delay is not None:
            self.delays.add(delivery.delay)


@dataclass(slots=True)
class Relay:
    """`layers` splits its account by the layer that we were in."""

    key: bytes
    total: Account = field(default_factory=Account)
    layers: dict[int, Account] = field(default_factory=lambda: defaultdict(Account))
    finding: Finding | None = None


def rank_relays(
    traced: list[tuple[Sighting, Route]], nodes: NodeList
) -> tuple[list[Relay], dict[int, Account]]:
    """The parents, worst first, and the account of each of our layers."""
    owners = _unlisted_owners(traced, nodes)
    relays: dict[bytes, Relay] = {}
    layers: dict[int, Account] = defaultdict(Account)
    for sighting, route in traced:
        parent, listed = route.parent, nodes.addresses.get(route.parent, ())
        own = (c for c in sighting.copies if c.source in listed or owners.get(c.source) == parent)
        delivery = next(own, None)
        relay = relays.get(parent) or relays.setdefault(parent, Relay(parent))
        for account in (relay.total, relay.layers[route.layer], layers[route.layer]):
            account.add(sighting, delivery)
    for relay in relays.values():
        relay.finding = _finding(relay, layers, log(len(relays) / _FALSE_ALARM))
    ranked = sorted(
        relays.values(),
        key=lambda r: (_WORST_FIRST.index(r.finding), -_surely_bad_share(r.total), r.key),
    )
    return ranked, dict(sorted(layers.items()))


def _unlisted_owners(traced: list[tuple[Sighting, Route]], nodes: NodeList) -> dict[bytes, bytes]:
    """A node may send from another address than it advertises, and must not look silent for it.

    Such an address brings the shreds of one parent alone, where a feed brings everyone's.
    """
    parents: dict[bytes, Counter[bytes]] = defaultdict(Counter)
    for sighting, route in traced:
        for copy in sighting.copies:
            if copy.source and not nodes.keys_at(copy.source):
                parents[copy.source][route.parent] += 1
    return {
        source: parent
        for source, counts in parents.items()
        for parent, count in counts.most_common(1)
        if count >= _OWN_ADDRESS_SHARE * counts.total()
    }


def _finding(relay: Relay, layers: dict[int, Account], needed: float) -> Finding | None:
    """Compares a relay with the others in the same layers, as each hop adds loss and delay."""
    total = relay.total
    lagging, usual_lost, usual_lagging = 0, 0.0, 0.0
    for layer, own in relay.layers.items():
        everyone = layers[layer]
        usual_lost += own.owed * _rate(everyone.lost - own.lost, everyone.owed - own.owed)
        # Not `late`: beside a faster feed, nearly all that Turbine brings is late.
        limit = _SLOW_FACTOR * (everyone.delays.percentile(50) or 0)
        own_over, all_over = (
            d.count - d.count_within(limit) for d in (own.delays, everyone.delays)
        )
        others = everyone.delays.count - own.delays.count
        lagging += own_over
        usual_lagging += own.delays.count * _rate(all_over - own_over, others)
    loses = total.lost - usual_lost >= _LOSSY_BY * total.owed
    if loses and _surprise(total.lost, usual_lost, total.owed) >= needed:
        return "lossy" if total.delivered else "silent"
    timed = total.delays.count
    if 2 * lagging > timed and _surprise(lagging, usual_lagging, timed) >= needed:
        return "slow"
    return None


def _rate(count: int, tries: int) -> float:
    """Never 0 or 1, and a half with nothing to go by."""
    return (count + 1) / (tries + 2)


def _surprise(count: int, expected: float, tries: int) -> float:
    """Chernoff's bound: so high a count has a chance of at most e to the minus this."""
    if count <= expected:
        return 0
    rest = tries - count
    return count * log(count / expected) + (rest * log(rest / (tries - expected)) if rest else 0)


def _surely_bad_share(account: Account) -> float:
    """Wilson's lower bound on the share lost or late, so that 1 of 1 does not top 90 of 100."""
    n = account.owed
    share = (account.lost + account.late) / n
    spread = _Z * sqrt(share * (1 - share) / n + _Z**2 / (4 * n * n))
    return (share + _Z**2 / (2 * n) - spread) / (1 + _Z**2 / n)

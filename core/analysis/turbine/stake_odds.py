"""What rough stakes still tell: how often a node is in each layer, and the loss that follows."""

from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise
from math import expm1
from random import Random

from fecscope.core.analysis.loss.model import set_odds
from fecscope.core.analysis.turbine.tree import Turbine, layer_starts

_RACES = 200
_BISECTIONS = 50


@dataclass(frozen=True, slots=True)
class Outlook:
    """The loss model's answer for one shape and one loss on each hop."""

    k: int
    m: int
    hop_loss: float
    shred_loss: float
    set_failure: Decimal


@dataclass(frozen=True, slots=True)
class Depths:
    """`layers` holds the share of all shreds for which the node is in each, from the root down."""

    stake: int
    stake_share: float
    layers: tuple[float, ...]

    def shred_loss(self, hop_loss: float) -> float:
        """A node in layer n is n + 1 hops from the leader."""
        kept = sum(share * (1 - hop_loss) ** hops for hops, share in enumerate(self.layers, 1))
        return min(1.0, max(0.0, 1 - kept)) if hop_loss else 0.0

    def outlook(self, k: int, m: int, hop_loss: float) -> Outlook:
        """Each shred has its own tree, so the depths mix within a set, and not between sets."""
        loss = self.shred_loss(hop_loss)
        return Outlook(k, m, hop_loss, loss, set_odds(k, m, loss).failure)

    def hop_loss(self, shred_loss: float) -> float:
        """The loss on each hop that would explain a loss from end to end."""
        low, high = 0.0, 1.0
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            low, high = (middle, high) if self.shred_loss(middle) < shred_loss else (low, middle)
        return low


def depths_of(
    turbine: Turbine, identity: bytes, leader: bytes | None = None, slot: int | None = None
) -> Depths:
    """With no leader given, none is taken out of the tree: one node's stake changes little."""
    stakes = turbine.nodes.stakes_at(slot)
    members = turbine.nodes.members(stakes) if stakes else []
    own = stakes.lamports.get(identity, 0) if stakes else 0
    others = [stake for stake, key in members if key not in (identity, leader)]
    staked = [stake for stake in others if stake]
    bounds = layer_starts(turbine.fanout, len(others) + 1)[1:]
    if own:
        before = _chances_before(own, staked, bounds)
    else:
        places = len(others) - len(staked) + 1
        before = [min(1, max(0, bound - len(staked)) / places) for bound in bounds]
    layers = tuple(max(0.0, high - low) for low, high in pairwise([0.0, *before, 1.0]))
    return Depths(own, own / max(1, sum(stake for stake, _ in members)), layers)


def _chances_before(own: int, others: list[int], bounds: list[int]) -> list[float]:
    """The chance of a position below each bound.

    A weighted shuffle is a race in which each node finishes at a rate equal to its stake. Only the
    others are raced, and our chance of beating the n-th of them is exact, so few races suffice.
    """
    random = Random(0)
    sums = [0.0] * len(bounds)
    for _ in range(_RACES):
        finishes = sorted(map(random.expovariate, others))
        for at, bound in enumerate(bounds):
            sums[at] += -expm1(-own * finishes[bound - 1]) if bound <= len(others) else 1
    as_root = own / (own + sum(others))
    return [as_root, *(max(as_root, each / _RACES) for each in sums[1:])][: len(bounds)]

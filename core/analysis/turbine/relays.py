"""Traces a sample of shreds through their trees, and ranks the parents if the stakes fit."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random
from typing import Literal

from fecscope.core.analysis.turbine.provenance import (
    Fit,
    Sighting,
    direct_senders,
    sent_symbols,
    sightings,
)
from fecscope.core.analysis.turbine.ranking import Account, Relay, rank_relays
from fecscope.core.analysis.turbine.stake_odds import Depths, Outlook, depths_of
from fecscope.core.analysis.turbine.tree import Route, Turbine
from fecscope.core.track.fec_set import FecSet

LeftOut = Literal[
    "stray", "cut", "suspect", "absent", "unknown", "conflict", "fanout", "no_leader", "own"
]


class ShredSample:
    """`size` shreds out of `shreds`, the same on every run. `left_out` counts sets by cause."""

    def __init__(
        self, size: int, leader_of: Callable[[int], bytes | None], identity: bytes, turbine: Turbine
    ) -> None:
        self.size = size
        self.shreds = self.sets = 0
        self.left_out: Counter[LeftOut] = Counter()
        self.shapes: Counter[tuple[int, int]] = Counter()
        self._leader_of, self._identity, self._turbine = leader_of, identity, turbine
        self._kept: dict[int, tuple[Sighting, bytes]] = {}
        self._random = Random(0)

    def add(self, fec_set: FecSet) -> None:
        cause = _why_unusable(fec_set, self._turbine)
        leader = None if cause else self._leader_of(fec_set.slot)
        if leader is None or leader == self._identity:
            self.left_out[cause or ("own" if leader else "no_leader")] += fec_set.weight
            return
        self.sets += 1
        if fec_set.k and fec_set.m:
            self.shapes[fec_set.k, fec_set.m] += 1
        chosen: dict[int, int] = {}
        for symbol in sent_symbols(fec_set):
            place = self.shreds
            self.shreds += 1
            if place >= self.size:
                place = int(self._random.random() * self.shreds)
            if place < self.size:
                chosen[place] = symbol
        if chosen:
            nodes = self._turbine.nodes
            direct = direct_senders(fec_set.slot, self._leader_of, self._identity, nodes)
            found = sightings(fec_set, list(chosen.values()), direct)
            for place, seen in zip(chosen, found, strict=True):
                self._kept[place] = seen, leader

    def shuffled(self) -> list[tuple[Sighting, bytes]]:
        """Each with its leader. Any first part of the list is an even sample too."""
        kept = list(self._kept.values())
        Random(0).shuffle(kept)
        return kept


def _why_unusable(fec_set: FecSet, turbine: Turbine) -> LeftOut | None:
    """Loss that is not a relay's, or that cannot be counted, must not be laid at its door."""
    causes: dict[LeftOut, object] = {
        "stray": fec_set.stray,
        "cut": fec_set.cut,
        "suspect": fec_set.capture_suspect,
        "absent": fec_set.gap_shreds is not None,
        "unknown": fec_set.k is None,
        "conflict": fec_set.conflicts,
        "fanout": turbine.may_be_experiment(fec_set.slot),
    }
    return next((cause for cause, applies in causes.items() if applies), None)


# After this many tested shreds, a share as low as this cannot come right, so the work stops.
_SETTLED_AFTER, _HOPELESS_SHARE = 500, 0.7
_PROBE = 100


@dataclass(slots=True)
class RelayReport:
    """`relays` and `layers` stay empty unless the stakes fit.

    `loss` is the share of the sample that no relay brought, which needs no tree. `fitting_rounds`
    names the other ChaCha variant, if the stakes fit with that.
    """

    turbine: Turbine
    identity: bytes
    sample: ShredSample
    fit: Fit
    depths: Depths
    loss: float | None
    traced: int = 0
    no_tree: int = 0
    fitting_rounds: int | None = None
    relays: list[Relay] = field(default_factory=list)
    layers: dict[int, Account] = field(default_factory=dict)

    @property
    def outlooks(self) -> list[Outlook]:
        """The loss model for the commonest shape, at the loss on each hop that explains `loss`."""
        hop_loss = self.depths.hop_loss(self.loss or 0)
        return [
            self.depths.outlook(*shape, hop_loss) for shape, _ in self.sample.shapes.most_common(1)
        ]


def report_relays(
    turbine: Turbine, identity: bytes, sample: ShredSample, advance: Callable[[int], object]
) -> RelayReport:
    """`advance` is told of each step done, out of as many as the sample holds."""
    shreds = sample.shuffled()
    fit = Fit(turbine.nodes)
    loss = sum(not sighting.relayed for sighting, _ in shreds) / len(shreds) if shreds else None
    report = RelayReport(turbine, identity, sample, fit, depths_of(turbine, identity), loss)
    if not any(turbine.nodes.keys_at(c.source) for each, _ in shreds for c in each.copies):
        sources = [[copy.source for copy in each.copies] for each, _ in shreds if each.copies]
        fit.origins.update("unlisted" if any(each) else "no_sender" for each in sources)
        return report  # no tree could be tested, so none is worth making

    traced: list[tuple[Sighting, Route]] = []
    for sighting, leader in shreds:
        advance(1)
        if route := turbine.route(sighting.shred, leader, identity):
            fit.add(sighting, route)
            traced.append((sighting, route))
        else:
            report.no_tree += 1
        if fit.tested >= _SETTLED_AFTER and fit.matched < _HOPELESS_SHARE * fit.tested:
            break
    report.traced = len(traced)
    if fit.verdict == "fit":
        report.relays, report.layers = rank_relays(traced, turbine.nodes)
    elif fit.verdict == "do_not_fit":
        report.fitting_rounds = _other_rounds_if_fitting(turbine, identity, shreds[:_PROBE])
    return report


def _other_rounds_if_fitting(
    turbine: Turbine, identity: bytes, shreds: list[tuple[Sighting, bytes]]
) -> int | None:
    other = Turbine(turbine.nodes, turbine.fanout, 20 if turbine.rounds == 8 else 8)
    fit = Fit(turbine.nodes)
    for sighting, leader in shreds:
        if route := other.route(sighting.shred, leader, identity):
            fit.add(sighting, route)
    return other.rounds if fit.verdict == "fit" else None

"""One set's symbols, each beside the parent that owed it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from fecscope.core.analysis.turbine.provenance import (
    Fit,
    Sighting,
    direct_senders,
    sent_symbols,
    sightings,
)
from fecscope.core.analysis.turbine.stake_odds import Depths, depths_of
from fecscope.core.analysis.turbine.tree import Route, Turbine, stake_caveats
from fecscope.core.errors import InputError
from fecscope.core.track.fec_set import FecSet

# A set that lost most of its shreds cannot test the stakes alone, so sets near it help.
_ENOUGH_TESTED = 48
# A gap may be a whole slot long.
MOST_SYMBOLS = 256


@dataclass(frozen=True, slots=True)
class SetTrace:
    """`routes` lie beside `sightings` if the stakes fit; if not, there are only `depths`."""

    sightings: list[Sighting]
    routes: list[Route] | None
    depths: Depths | None
    fit: Fit
    caveats: list[str]


def trace_set(
    fec_set: FecSet,
    nearby: Iterable[FecSet],
    turbine: Turbine,
    identity: bytes,
    leader_of: Callable[[int], bytes | None],
) -> SetTrace:
    """Takes a tree for each symbol, and so far too long for a screen's own thread."""
    leader, stakes = leader_of(fec_set.slot), turbine.nodes.stakes_at(fec_set.slot)
    if leader is None:
        raise InputError(
            f"the leader of slot {fec_set.slot} is not known, and its trees depend on it"
        )
    if leader == identity:
        raise InputError(f"slot {fec_set.slot} is our own, so nobody owed us its shreds")

    symbols = sorted({*sent_symbols(fec_set), *fec_set.tally.symbols})
    direct = direct_senders(fec_set.slot, leader_of, identity, turbine.nodes)
    seen = sightings(fec_set, symbols[:MOST_SYMBOLS], direct)
    if not seen:
        raise InputError("nothing tells which shreds this set has")
    fit, routes = Fit(turbine.nodes), []
    for sighting in seen:
        route = turbine.route(sighting.shred, leader, identity)
        if route is None:
            raise InputError(f"the stakes do not place this node in slot {fec_set.slot}")
        fit.add(sighting, route)
        routes.append(route)
    for other in nearby:
        if fit.tested >= _ENOUGH_TESTED:
            break
        other_leader = leader_of(other.slot)
        if other_leader and turbine.nodes.stakes_at(other.slot) is stakes:
            direct = direct_senders(other.slot, leader_of, identity, turbine.nodes)
            for sighting in sightings(other, list(other.tally.symbols), direct):
                if route := turbine.route(sighting.shred, other_leader, identity):
                    fit.add(sighting, route)

    caveats = stake_caveats(turbine, identity, fec_set.slot)
    if len(symbols) > MOST_SYMBOLS:
        caveats.append(f"only the first {MOST_SYMBOLS} of {len(symbols):,} symbols are traced")
    if fec_set.gap_shreds is not None:
        caveats.append("a whole set is absent, which points at its leader or at this host")
    if fec_set.cut or fec_set.capture_suspect or fec_set.conflicts:
        caveats.append(
            "the set is in conflict, so its other version may hold what this one lacks"
            if fec_set.conflicts
            else "the capture itself may have missed what never came"
        )
    if fit.verdict == "fit":
        return SetTrace(seen, routes, None, fit, caveats)
    return SetTrace(seen, None, depths_of(turbine, identity, leader, fec_set.slot), fit, caveats)

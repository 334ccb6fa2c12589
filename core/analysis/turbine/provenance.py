"""Where a set's shreds should have come from, where they did, and whether the two agree."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Literal, NamedTuple

from fecscope.core.analysis.turbine.tree import Route, ShredId
from fecscope.core.cluster.nodes import NodeList, Stakes
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.tally import tally
from fecscope.core.turns import TURN_SLOTS
from fecscope.core.wire.shred import CODING

# With stakes that are slightly off, about half of all roots still come out right, and next to no
# parent below them. So the whole must fit well, and no layer or epoch may fit badly.
FITTING_SHARE, _FITTING_SHARE_OF_PART = 0.9, 0.75
FEWEST_TESTED = 20

FitResult = Literal["fit", "do_not_fit", "untested"]
SenderKind = Literal["parent", "leader", "other_node", "unlisted", "no_sender", "repair", "nothing"]


class Copy(NamedTuple):
    """`delay` counts from the set's first symbol. `late` is after its k-th.

    A `direct` copy came straight from the leader. It sets neither instant, or every relay would
    look slow beside it.
    """

    source: bytes
    delay: int | None
    late: bool
    direct: bool = False


@dataclass(frozen=True, slots=True)
class Sighting:
    """All that came of one shred. `copies` are the first from each sender, repair aside."""

    shred: ShredId
    symbol: int
    copies: tuple[Copy, ...]
    repaired: bool

    @property
    def relayed(self) -> list[Copy]:
        return [copy for copy in self.copies if not copy.direct]


def sent_symbols(fec_set: FecSet) -> list[int]:
    """The symbols that the leader sent, in the rows whose length is known."""
    coding = fec_set.m if fec_set.first_coding_index is not None else None
    return [*range(fec_set.gap_shreds or fec_set.k or 0), *range(CODING, CODING + (coding or 0))]


def direct_senders(
    slot: int, leader_of: Callable[[int], bytes | None], identity: bytes, nodes: NodeList
) -> Collection[bytes]:
    """A leader also sends each shred straight to the next leader: its addresses, if that may be us.

    One key for all slots says nothing of who is next.
    """
    leader = leader_of(slot)
    may_be_next = leader_of(slot + TURN_SLOTS) in (identity, leader, None)
    return nodes.addresses.get(leader, ()) if leader and may_be_next else ()


def sightings(
    fec_set: FecSet, symbols: list[int], direct: Collection[bytes] = ()
) -> list[Sighting]:
    copies: dict[int, dict[bytes, Copy]] = {symbol: {} for symbol in symbols}
    repaired = set()
    relayed = fec_set.tally
    if direct:
        is_relayed = [path.source not in direct for path in fec_set.arrivals.paths]
        relayed = tally(fec_set.arrivals.where(is_relayed), fec_set.k)
    first, threshold = relayed.first, relayed.recoverable
    for time, symbol, path, repair, valid in fec_set.arrivals:
        if valid and repair:
            repaired.add(symbol)
        elif valid and symbol in copies:
            late = time is not None and threshold is not None and time > threshold
            delay = None if time is None else max(0, time - (time if first is None else first))
            copy = Copy(path.source, delay, late, path.source in direct)
            copies[symbol].setdefault(path.source, copy)
    first_data, first_coding = fec_set.fec_set_index, (fec_set.first_coding_index or 0) - CODING
    return [
        Sighting(
            ShredId(
                fec_set.slot,
                symbol + (first_data if symbol < CODING else first_coding),
                symbol < CODING,
            ),
            symbol,
            tuple(copies[symbol].values()),
            symbol in repaired,
        )
        for symbol in symbols
    ]


def origin_of(sighting: Sighting, route: Route, nodes: NodeList) -> SenderKind:
    """`unlisted` is a sender that the node list cannot tell from the parent, such as a feed.

    `leader` is a shred that came only straight from it, which tests no tree.
    """
    sources = [copy.source for copy in sighting.copies]
    expected = nodes.addresses.get(route.parent, ())
    if not sources:
        return "repair" if sighting.repaired else "nothing"
    if any(source in expected for source in sources):
        return "parent"
    if not (sources := [copy.source for copy in sighting.relayed]):
        return "leader"
    if expected and any(map(nodes.keys_at, sources)):
        return "other_node"
    return "unlisted" if any(sources) else "no_sender"


class Fit:
    """The test of the stakes: of shreds that came from listed nodes, how many from the parent."""

    def __init__(self, nodes: NodeList) -> None:
        self.nodes = nodes
        self.origins: Counter[SenderKind] = Counter()
        self._parts: dict[tuple[Stakes | None, int], Counter[SenderKind]] = {}

    def add(self, sighting: Sighting, route: Route) -> None:
        origin = origin_of(sighting, route, self.nodes)
        self.origins[origin] += 1
        part = self.nodes.stakes_at(sighting.shred.slot), route.layer
        self._parts.setdefault(part, Counter())[origin] += 1

    @property
    def matched(self) -> int:
        return self.origins["parent"]

    @property
    def tested(self) -> int:
        return _tested(self.origins)

    @property
    def share(self) -> float | None:
        return self.matched / self.tested if self.tested else None

    @property
    def verdict(self) -> FitResult:
        if self.tested < FEWEST_TESTED:
            return "untested"
        a_part_fails = any(
            _tested(part) >= FEWEST_TESTED
            and part["parent"] < _FITTING_SHARE_OF_PART * _tested(part)
            for part in self._parts.values()
        )
        whole_fails = self.matched < FITTING_SHARE * self.tested
        return "do_not_fit" if a_part_fails or whole_fails else "fit"


def _tested(origins: Counter[SenderKind]) -> int:
    return origins["parent"] + origins["other_node"]

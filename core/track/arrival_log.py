"""The bounded log of an open set's packets."""

from itertools import compress

from fecscope.core.packets import NO_PATH, Path
from fecscope.core.track.arrivals import Arrival, Arrivals
from fecscope.core.track.claims import Claim
from fecscope.core.units import MICROSECOND, MILLISECOND
from fecscope.core.wire.shred import CODING

# Up to here every packet is logged; then only a symbol's first copy on a path; then only its first.
EVERY_COPY = 512
EVERY_PATH = 2048
MAX_COUNTED_PATHS = 2048

# How far apart one packet may be captured at two interfaces. Where a capture does not name them,
# only so short a time tells it from a real duplicate.
TWICE_WITHIN = 2 * MILLISECOND
TWICE_WITHIN_UNNAMED = 10 * MICROSECOND
_TWICE_LOOKBACK = 128
_NO_ARRIVALS = Arrivals()


class ArrivalLog:
    """`arrivals` are all marked valid until their claims are judged.

    `in_order` holds only if their times are sure never to fall.
    """

    __slots__ = ("_claims", "_is_lent", "_paths", "_runs", "arrivals", "in_order", "unlogged")

    def __init__(self) -> None:
        self.arrivals, self.in_order, self._is_lent = _NO_ARRIVALS, True, True
        # The claims of the first arrivals. Of the rest, by run: where it ends, and the claims of
        # its data and its coding. Only a disputed set needs them spelled out.
        self._claims: list[Claim] = []
        self._runs: list[tuple[int, Claim, Claim]] = []
        # By symbol, whether it is a repair reply, claim and path.
        self.unlogged: dict[tuple[int, bool, Claim, Path], int] = {}
        self._paths: dict[tuple[int, bool, Claim], set[Path]] = {}

    @property
    def claims(self) -> list[Claim]:
        """That of each of `arrivals`."""
        for stop, data, coding in self._runs:
            symbols = self.arrivals.symbols[len(self._claims) : stop]
            self._claims += [data if symbol < CODING else coding for symbol in symbols]
        self._runs.clear()
        return self._claims

    @property
    def packets(self) -> int:
        return len(self.arrivals.symbols) + sum(self.unlogged.values())

    @property
    def entries(self) -> int:
        return len(self.arrivals.symbols) + len(self.unlogged)

    def lend(self) -> Arrivals:
        """The arrivals as they are now. The log copies them before it next changes."""
        self._is_lent = True
        return self.arrivals

    def _own(self) -> Arrivals:
        if self._is_lent:
            self.arrivals, self._is_lent = self.arrivals[:], False
        return self.arrivals

    def extend(self, arrivals: Arrivals, data: Claim, coding: Claim, *, in_order: bool) -> None:
        """It may keep the very object."""
        if times := self.arrivals.times:
            in_order &= times[-1] <= arrivals.times[0]
            self._own().extend(arrivals)
        else:
            self.arrivals, self._is_lent = arrivals, False
        self.in_order &= in_order
        self._runs.append((len(self.arrivals.symbols), data, coding))

    def append(self, arrival: Arrival, claim: Claim) -> None:
        self.claims.append(claim)
        self._own().append(arrival)
        self.in_order = False

    def add_copy(self, arrival: Arrival, claim: Claim) -> None:
        """Logs a repeated symbol, or only counts it."""
        if len(self.claims) >= EVERY_COPY:
            _, symbol, path, repair, _ = arrival
            key = (symbol, repair, claim)
            paths = self._paths.get(key)
            if paths is None:
                logged = zip(self.arrivals, self.claims, strict=True)
                paths = self._paths[key] = {a[2] for a, c in logged if (a[1], a[3], c) == key}
            if path in paths or (paths and len(self.claims) >= EVERY_PATH):
                self._count(key, path)
                return
            paths.add(path)
        self.append(arrival, claim)

    def _count(self, key: tuple[int, bool, Claim], path: Path) -> None:
        """A flood of senders loses first their addresses, and then the rest of their paths."""
        unlogged = self.unlogged
        if (*key, path) not in unlogged and len(unlogged) >= MAX_COUNTED_PATHS:
            path = path._replace(source=b"", source_port=None)
            if (*key, path) not in unlogged and len(unlogged) >= 2 * MAX_COUNTED_PATHS:
                path = NO_PATH
        unlogged[*key, path] = unlogged.get((*key, path), 0) + 1

    def captured_already(self, arrival: Arrival, claim: Claim) -> bool:
        """Whether this very packet was just logged at another interface or in another wrapping."""
        time, symbol, path, repair, _ = arrival
        if time is None:
            return False
        logged, claims, since = self.arrivals, self.claims, max(0, time - TWICE_WITHIN)
        for place in reversed(range(len(claims))[-_TWICE_LOOKBACK:]):
            if (earlier := logged.times[place]) < since:
                break
            if logged.symbols[place] != symbol or claims[place] is not claim:
                continue
            _, _, other, other_repair, _ = logged[place]
            if other_repair != repair or other[:4] != path[:4] or other.file != path.file:
                continue
            if other.tap != path.tap or other.direction != path.direction:
                return True
            return path.tap is None and time - earlier <= TWICE_WITHIN_UNNAMED
        return False

    def forget(self, claims: set[Claim]) -> int:
        """Drops every packet of some claims, and returns how many there were."""
        before = self.packets
        kept = [claim not in claims for claim in self.claims]
        self.arrivals = self.arrivals.where(kept)
        self._claims = list(compress(self._claims, kept))
        self.unlogged = {key: n for key, n in self.unlogged.items() if key[2] not in claims}
        self._paths = {}
        return before - self.packets

    def absorb(self, other: "ArrivalLog") -> None:
        """Takes in another log's packets, in order of time if they have one."""
        logged = [
            *zip(self.arrivals, self.claims, strict=True),
            *zip(other.arrivals, other.claims, strict=True),
        ]
        logged.sort(key=lambda entry: entry[0][0] or 0)
        self.arrivals, self.in_order = Arrivals.of(arrival for arrival, _ in logged), False
        self._claims = [claim for _, claim in logged]
        self.unlogged |= other.unlogged

    def move(self, claim: Claim, symbol: int) -> None:
        """Gives every packet of a one-symbol claim another symbol."""
        logged = zip(self.arrivals.symbols, self.claims, strict=True)
        self._own().symbols = [symbol if owner is claim else old for old, owner in logged]
        self.unlogged = {
            (symbol if key[2] is claim else key[0], *key[1:]): n for key, n in self.unlogged.items()
        }
        self._paths = {}

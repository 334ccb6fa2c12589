"""The bounded log of an open group's packets."""

from itertools import islice

from fecscope.core.observation import Path
from fecscope.core.track.claims import Claim
from fecscope.core.units import MICROSECOND, MILLISECOND

# Up to here every packet is logged; then only a symbol's first copy on a path; then only its first.
EVERY_COPY = 512
EVERY_PATH = 2048

# How far apart one packet may be captured at two interfaces. Where a capture does not name them,
# only so short a time tells it from a real duplicate.
TWICE_WITHIN = 2 * MILLISECOND
TWICE_WITHIN_UNNAMED = 10 * MICROSECOND
_TWICE_LOOKBACK = 128

Entry = tuple[int | None, int, Path, bool, Claim]  # time, symbol, path, repair reply, claim


class ArrivalLog:
    """A symbol's first copy goes straight into `entries`; further ones go through `add_copy`."""

    __slots__ = ("_paths", "entries", "unlogged")

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self.unlogged: dict[tuple[int, bool, Claim], int] = {}
        self._paths: dict[tuple[int, bool, Claim], set[Path]] = {}

    def add_copy(self, entry: Entry) -> bool:
        """Logs a repeated symbol and returns True, or only counts it."""
        if len(self.entries) >= EVERY_COPY:
            _, symbol, path, repair, claim = entry
            key = (symbol, repair, claim)
            paths = self._paths.get(key)
            if paths is None:
                paths = {e[2] for e in self.entries if e[1] == symbol and e[3:] == entry[3:]}
                self._paths[key] = paths
            if path in paths or (paths and len(self.entries) >= EVERY_PATH):
                self.unlogged[key] = self.unlogged.get(key, 0) + 1
                return False
            paths.add(path)
        self.entries.append(entry)
        return True

    def captured_already(self, entry: Entry) -> bool:
        """Whether this very packet was just logged at another interface or in another wrapping."""
        time, symbol, path, repair, claim = entry
        if time is None:
            return False
        for earlier, other_symbol, other, other_repair, other_claim in islice(
            reversed(self.entries), _TWICE_LOOKBACK
        ):
            if earlier is None or time - earlier > TWICE_WITHIN:
                break
            if other_symbol != symbol or other_claim is not claim or other_repair != repair:
                continue
            if other[:4] != path[:4] or other.file != path.file:
                continue
            if other.tap != path.tap or other.direction != path.direction:
                return True
            return path.tap is None and time - earlier <= TWICE_WITHIN_UNNAMED
        return False

    def forget(self, claims: set[Claim]) -> int:
        """Drops every packet of some claims, and returns how many there were."""
        before = len(self.entries) + sum(self.unlogged.values())
        self.entries = [entry for entry in self.entries if entry[4] not in claims]
        self.unlogged = {key: n for key, n in self.unlogged.items() if key[2] not in claims}
        self._paths = {}
        return before - len(self.entries) - sum(self.unlogged.values())

    def move(self, claim: Claim, symbol: int) -> None:
        """Gives every packet of a one-symbol claim another symbol."""
        self.entries = [
            (e[0], symbol, e[2], e[3], claim) if e[4] is claim else e for e in self.entries
        ]
        self.unlogged = {
            (symbol if key[2] is claim else key[0], *key[1:]): n for key, n in self.unlogged.items()
        }
        self._paths = {}

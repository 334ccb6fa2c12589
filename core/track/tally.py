"""The pure function from a set's arrivals to its counts and instants.

Stepping through time passes the first few arrivals, and a question about one feed passes that
feed's. A k that is learned late needs no special case.
"""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from fecscope.core.packets import Path
from fecscope.core.track.arrivals import INVALID, REPAIR, Arrival, Arrivals
from fecscope.core.wire.shred import CODING

# Copies past the log's bound: symbol, repair, valid, their path, and how many.
Unlogged = tuple[int, bool, bool, Path, int]

Outcome = Literal["symbol", "duplicate", "rejected"]


class Tally(Struct):
    """Instants are absolute, and None when the input has no times or they never came."""

    # The time of each symbol's first valid copy, in order of arrival.
    symbols: dict[int, int | None] = {}
    data: list[int] = []
    coding: list[int] = []
    # The extra copies of each symbol, and its rejected packets.
    copies: dict[int, int] = {}
    rejections: dict[int, int] = {}
    repair_packets: int = 0
    repair_only: set[int] = set()
    # How long after the k-th symbol each late data position came.
    late: dict[int, int] = {}
    needed_decoding: bool = False
    first: int | None = None
    first_data: int | None = None
    recoverable: int | None = None
    all_data: int | None = None
    last_symbol: int | None = None

    @property
    def duplicates(self) -> int:
        return sum(self.copies.values())

    @property
    def rejected(self) -> int:
        return sum(self.rejections.values())

    @property
    def packets(self) -> int:
        return len(self.symbols) + self.duplicates + self.rejected


def tally(arrivals: Arrivals, k: int | None, unlogged: Iterable[Unlogged] = ()) -> Tally:
    """Counts arrivals, given in order of time, against a threshold that may be unknown."""
    result = Tally()
    symbols, copies, rejections = result.symbols, result.copies, result.rejections
    if arrivals.marks.count(0) < len(arrivals.marks):
        arrivals = _count_marked(arrivals, result)
    for time, symbol in zip(arrivals.known_times(), arrivals.symbols, strict=True):
        if symbol in symbols:
            copies[symbol] = copies.get(symbol, 0) + 1
        else:
            symbols[symbol] = time
    for symbol, repair, valid, _, count in unlogged:
        counts = copies if valid else rejections
        counts[symbol] = counts.get(symbol, 0) + count
        result.repair_packets += count if repair and valid else 0
    if symbols:
        _add_instants(result, k)
    return result


def _count_marked(arrivals: Arrivals, result: Tally) -> Arrivals:
    """Counts the rejected packets and the repair replies, and returns the valid arrivals."""
    marked = list(zip(arrivals.symbols, arrivals.marks, strict=True))
    result.rejections.update(Counter(symbol for symbol, mark in marked if mark & INVALID))
    result.repair_packets = arrivals.marks.count(REPAIR)
    result.repair_only = {symbol for symbol, mark in marked if mark == REPAIR}
    result.repair_only -= {symbol for symbol, mark in marked if not mark}
    return (
        arrivals.where([not m & INVALID for m in arrivals.marks]) if result.rejections else arrivals
    )


def _add_instants(result: Tally, k: int | None) -> None:
    times = result.symbols
    order = list(times)
    ordered = sorted(order)
    data = bisect_left(ordered, CODING)
    result.data, result.coding = ordered[:data], [symbol - CODING for symbol in ordered[data:]]
    result.first, result.last_symbol = times[order[0]], times[order[-1]]
    for symbol in order:
        if symbol < CODING:
            result.first_data = times[symbol]
            break
    if k is None or len(order) < k:
        return
    late = [symbol for symbol in order[k:] if symbol < CODING]
    result.needed_decoding = data - len(late) < k
    result.recoverable = threshold = times[order[k - 1]]
    if data == k:
        result.all_data = times[late[-1]] if late else threshold
    if threshold is not None:
        late.sort()
        result.late = {s: time - threshold for s in late if (time := times[s]) is not None}


def outcomes(arrivals: Iterable[Arrival]) -> list[Outcome]:
    """The outcome of each arrival."""
    seen: set[int] = set()
    result: list[Outcome] = []
    for _, symbol, _, _, valid in arrivals:
        result.append("rejected" if not valid else "duplicate" if symbol in seen else "symbol")
        if valid:
            seen.add(symbol)
    return result

"""A set's packets in columns, which read as a sequence of rows.

A tuple for each packet would be made, kept for seconds and freed, at a tenth of all our time.
"""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress
from typing import overload

from msgspec import Struct, field

from fecscope.core.batch import NO_TIME
from fecscope.core.packets import Path

# Time, symbol, path, whether it is a repair reply, whether it is valid.
Arrival = tuple[int | None, int, Path, bool, bool]

# A history stores these numbers.
REPAIR, INVALID = 1, 2
_NO_TIME_BYTES = array("q", [NO_TIME]).tobytes()
_IS_REPAIR, _IS_VALID = (False, True, False, True), (True, True, False, False)


class Arrivals(Struct):
    """An unknown time is `NO_TIME`. A mark is the sum of `REPAIR` and `INVALID`, as they apply."""

    times: "array[int]" = field(default_factory=lambda: array("q"))
    symbols: list[int] = []
    paths: list[Path] = []
    marks: bytearray = bytearray()

    @classmethod
    def of(cls, rows: Iterable[Arrival]) -> "Arrivals":
        arrivals = cls()
        for row in rows:
            arrivals.append(row)
        return arrivals

    def append(self, row: Arrival) -> None:
        time, symbol, path, repair, valid = row
        self.times.append(NO_TIME if time is None else time)
        self.symbols.append(symbol)
        self.paths.append(path)
        self.marks.append(repair if valid else repair + INVALID)

    def extend(self, other: "Arrivals") -> None:
        self.times += other.times
        self.symbols += other.symbols
        self.paths += other.paths
        self.marks += other.marks

    def time_at(self, place: int) -> int | None:
        return None if (time := self.times[place]) == NO_TIME else time

    def known_times(self) -> Sequence[int | None]:
        """With None for an unknown one."""
        if _NO_TIME_BYTES in self.times.tobytes():  # far quicker than comparing each
            return [None if time == NO_TIME else time for time in self.times]
        return self.times

    def by_time(self) -> "Arrivals":
        """If any has no time, none moves."""
        times = self.times.tolist()
        if (ordered := sorted(times)) == times or ordered[0] == NO_TIME:
            return self
        return Arrivals.of(sorted(self, key=lambda row: row[0] or 0))

    def without_repair(self) -> "Arrivals":
        return self.where([not mark & REPAIR for mark in self.marks])

    def where(self, kept: Sequence[bool]) -> "Arrivals":
        return Arrivals(
            array("q", compress(self.times, kept)),
            list(compress(self.symbols, kept)),
            list(compress(self.paths, kept)),
            bytearray(compress(self.marks, kept)),
        )

    def __len__(self) -> int:
        return len(self.symbols)

    def __iter__(self) -> Iterator[Arrival]:
        repairs = [_IS_REPAIR[mark] for mark in self.marks]
        valids = [_IS_VALID[mark] for mark in self.marks]
        return zip(self.known_times(), self.symbols, self.paths, repairs, valids, strict=True)

    @overload
    def __getitem__(self, at: int) -> Arrival: ...

    @overload
    def __getitem__(self, at: slice) -> "Arrivals": ...

    def __getitem__(self, at: int | slice) -> "Arrival | Arrivals":
        if isinstance(at, slice):
            return Arrivals(self.times[at], self.symbols[at], self.paths[at], self.marks[at])
        mark = self.marks[at]
        return self.time_at(at), self.symbols[at], self.paths[at], _IS_REPAIR[mark], _IS_VALID[mark]

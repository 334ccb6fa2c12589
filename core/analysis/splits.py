"""One kind of count, kept apart for each stretch of time or for each leader, in bounded memory."""

from collections.abc import Callable
from typing import Generic, Protocol, Self, TypeVar

from fecscope.core.units import MILLISECOND

MAX_PERIODS = 64
_SHORTEST_PERIOD = 500 * MILLISECOND
MAX_LEADERS = 4096


class Mergeable(Protocol):
    def merge(self, other: Self) -> None: ...


Measured = TypeVar("Measured", bound=Mergeable)


class Periods(Generic[Measured]):
    """Stretches of one `length`, which doubles until `MAX_PERIODS` of them cover the input."""

    def __init__(self, new: Callable[[], Measured]) -> None:
        self.length = _SHORTEST_PERIOD
        self._new = new
        self._parts: dict[int, Measured] = {}

    def at(self, time: int) -> Measured:
        while (number := time // self.length) not in self._parts:
            numbers = [number, *self._parts]
            if max(numbers) - min(numbers) < MAX_PERIODS:
                self._parts[number] = self._new()
            else:
                self._double()
        return self._parts[number]

    def in_order(self) -> list[tuple[int, Measured]]:
        """Each period's start and counts. One in which nothing came is there too, empty."""
        numbers = range(min(self._parts, default=0), max(self._parts, default=-1) + 1)
        return [(n * self.length, self._parts.get(n) or self._new()) for n in numbers]

    def _double(self) -> None:
        halves, self._parts = self._parts, {}
        self.length *= 2
        for number, part in halves.items():
            if (whole := self._parts.setdefault(number // 2, part)) is not part:
                whole.merge(part)


class ByLeader(Generic[Measured]):
    """None stands for slots whose leader is unknown, and for leaders past `MAX_LEADERS`."""

    def __init__(self, new: Callable[[], Measured]) -> None:
        self._new = new
        self._parts: dict[bytes | None, Measured] = {}

    def of(self, leader: bytes | None) -> Measured:
        if leader not in self._parts and len(self._parts) >= MAX_LEADERS:
            leader = None
        if leader not in self._parts:
            self._parts[leader] = self._new()
        return self._parts[leader]

    def listed(self) -> list[tuple[bytes | None, Measured]]:
        """In order of appearance. Empty if no leader is known at all."""
        return list(self._parts.items()) if any(self._parts) else []

"""What is usual for this input, learnt from its recent leaders. It is never shown an incident."""

from collections import deque
from typing import NamedTuple

from fecscope.core.incidents.readings import Receipt, SlotReading, middle

# About seven minutes of leaders, and five of beats.
REMEMBERED_TURNS, REMEMBERED_BEATS = 256, 600
# With fewer, nothing is usual yet and the rules' absolute levels hold.
LEAST_TURNS, LEAST_BEATS = 3, 4
_LEAST_SETS = 4


class Norm(NamedTuple):
    """The median leader's value, and the one that nine leaders in ten stay within.

    `doubt` is a factor that falls towards 1 as more leaders are seen.
    """

    typical: float
    high: float
    doubt: float


class _Series:
    def __init__(self, length: int, least: int) -> None:
        self._values: deque[float] = deque(maxlen=length)
        self._least = least
        self._norm: Norm | None = None

    def add(self, value: float | None) -> None:
        if value is not None:
            self._values.append(value)
            self._norm = None

    @property
    def norm(self) -> Norm | None:
        count = len(self._values)
        if self._norm is None and count >= self._least:
            ranked = sorted(self._values)
            self._norm = Norm(ranked[count // 2], ranked[(count - 1) * 9 // 10], 1 + 2 / count)
        return self._norm

    @property
    def typical(self) -> float | None:
        return self.norm.typical if self.norm else None


class Usual:
    """One value for each leader's turn, since the sets of one leader are much alike."""

    def __init__(self) -> None:
        self.loss = _Series(REMEMBERED_TURNS, LEAST_TURNS)
        self.wait = _Series(REMEMBERED_TURNS, LEAST_TURNS)
        self.margin = _Series(REMEMBERED_TURNS, LEAST_TURNS)
        self.repair = _Series(REMEMBERED_TURNS, LEAST_TURNS)
        self.short = _Series(REMEMBERED_TURNS, LEAST_TURNS)
        # Shreds a second, by beat.
        self.rate = _Series(REMEMBERED_BEATS, LEAST_BEATS)
        self._turn: list[SlotReading] = []

    def learn(self, slot: SlotReading) -> None:
        if self._turn and (slot.turn != self._turn[0].turn or len(self._turn) >= 16):
            self._learn_turn()
        self._turn.append(slot)

    def _learn_turn(self) -> None:
        slots, self._turn = self._turn, []
        total = Receipt()
        for slot in slots:
            total.add(slot.receipt)
        if total.sets >= _LEAST_SETS:
            self.loss.add(total.loss)
            self.repair.add(total.repair_share)
            self.short.add(total.short / total.sets)
            self.wait.add(middle([wait for slot in slots for wait in slot.waits]))
            self.margin.add(middle([margin for slot in slots for margin in slot.margins]))

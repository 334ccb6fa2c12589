"""What the four faults of delivery have in common: they show slot by slot, for a stretch."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from fecscope.core.incidents.incident import Figure, Kind, Severity
from fecscope.core.incidents.readings import Receipt, SlotReading, middle
from fecscope.core.incidents.situation import Situation
from fecscope.core.incidents.usual import Usual
from fecscope.core.incidents.wording import lasting


class Grade(IntEnum):
    """`RAISED` keeps an incident going, but begins one only if it lasts for many leaders."""

    USUAL = 0
    RAISED = 1
    BAD = 2


@dataclass(slots=True)
class Stretch:
    """The sum of some slots. Its wait is the median of the latest."""

    start: int
    end: int
    first_slot: int
    last_slot: int
    receipt: Receipt = field(default_factory=Receipt)
    turns: int = 1
    _waits: deque[int] = field(default_factory=lambda: deque(maxlen=128))
    _turn: int | None = None

    @classmethod
    def of(cls, slots: list[SlotReading]) -> "Stretch":
        stretch = cls(slots[0].first, slots[0].last, slots[0].slot, slots[0].slot)
        for slot in slots:
            stretch.add(slot)
        return stretch

    def add(self, slot: SlotReading) -> None:
        self.start, self.end = min(self.start, slot.first), max(self.end, slot.last)
        self.first_slot = min(self.first_slot, slot.slot)
        self.last_slot = max(self.last_slot, slot.slot)
        self.receipt.add(slot.receipt)
        self.turns += self._turn not in (None, slot.turn)
        self._turn = slot.turn
        if (wait := middle(slot.waits)) is not None:
            self._waits.append(wait)

    @property
    def wait(self) -> int | None:
        return middle(list(self._waits))

    @property
    def lasted(self) -> str:
        return lasting(self.end - self.start)

    def figures(self, usual: Usual) -> tuple[Figure, ...]:
        receipt = self.receipt
        short = receipt.short / receipt.sets if receipt.sets else None
        return (
            Figure("loss", "share", receipt.loss, usual.loss.typical),
            Figure("wait", "ns", self.wait, usual.wait.typical),
            Figure("repair", "share", receipt.repair_share, usual.repair.typical),
            Figure("short without repair", "share", short, usual.short.typical),
            Figure("sets never recovered", "count", receipt.never),
            Figure("sets", "count", receipt.sets),
            Figure("leader turns", "count", self.turns),
        )


class Complaint(NamedTuple):
    """`what` is a sentence without its full stop: whose fault it is gets added."""

    severity: Severity
    what: str
    advice: str
    evidence: tuple[Figure, ...]


class Symptom(NamedTuple):
    kind: Kind
    grade: Callable[[SlotReading, Situation], Grade]
    describe: Callable[[Stretch, Usual], Complaint]

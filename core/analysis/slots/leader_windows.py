"""Is it me or the leader? Trouble that follows leaders, against trouble that ignores them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from fecscope.core.analysis.slots.block import WINDOW_SLOTS
from fecscope.core.analysis.slots.summary import SlotSummary

# Fewer windows than this cannot be compared. This many troubled in a row are not the leaders'.
ENOUGH_WINDOWS = 3
_FEW = 0.34

Blame = Literal["nobody", "unknown", "leaders", "host"]


def window_of(slot: int) -> int:
    """Leaders change only here, so slots set by leader even where no key is known."""
    return slot // WINDOW_SLOTS


@dataclass(slots=True)
class Window:
    first_slot: int
    leader: bytes | None
    troubled: bool = False


@dataclass(slots=True)
class Comparison:
    """`longest_run` counts the different leaders in one unbroken spell of trouble."""

    windows: int = 0
    troubled: list[Window] = field(default_factory=list)
    longest_run: int = 0
    one_leader_for_all: bool = False

    @property
    def blame(self) -> Blame:
        if not self.troubled:
            return "nobody" if self.windows else "unknown"
        if self.windows < ENOUGH_WINDOWS or self.one_leader_for_all:
            return "unknown"
        leaders = {window.leader or window.first_slot for window in self.troubled}
        if self.longest_run >= ENOUGH_WINDOWS or (
            len(leaders) >= ENOUGH_WINDOWS and len(self.troubled) > _FEW * self.windows
        ):
            return "host"
        few = len(self.troubled) <= _FEW * self.windows
        return "leaders" if few or len(leaders) == 1 else "unknown"


def compare_windows(slots: Iterable[SlotSummary]) -> Comparison:
    """A parent that was never seen is trouble for its own window, unless the host led it."""
    windows: dict[tuple[int, int], Window] = {}
    slots = [slot for slot in slots if not slot.own]
    seen = {(slot.version, slot.slot) for slot in slots}
    lowest = min((slot.slot for slot in slots), default=0)

    def window(version: int | None, slot: int) -> Window:
        number = window_of(slot)
        return windows.setdefault((version or 0, number), Window(number * WINDOW_SLOTS, None))

    for slot in slots:
        if slot.troubled or not (slot.cut or slot.arriving):
            its = window(slot.version, slot.slot)
            its.leader = its.leader or slot.leader
            its.troubled |= slot.troubled
        for parent in slot.parents[:1]:
            if (
                parent > lowest
                and (slot.version, parent) not in seen
                and parent not in slot.own_slots
            ):
                window(slot.version, parent).troubled = True

    leaders = {each.leader for each in windows.values()}
    result = Comparison(len(windows), one_leader_for_all=len(leaders) == 1 and None not in leaders)
    run: set[bytes | int] = set()
    for _, each in sorted(windows.items()):
        if each.troubled:
            result.troubled.append(each)
            run.add(each.leader or each.first_slot)
            result.longest_run = max(result.longest_run, len(run))
        else:
            run = set()
    return result

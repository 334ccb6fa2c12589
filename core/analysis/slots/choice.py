"""The slots that the user asks about, and what the others tell if nothing came of those."""

from fecscope.core.packets import Notice
from fecscope.core.track.fec_set import FecSet


def _named(first: int, last: int) -> str:
    return f"slot {first}" if first == last else f"slots {first}-{last}"


class SlotChoice:
    def __init__(self, slots: range) -> None:
        self.slots = slots
        self.name = _named(slots[0], slots[-1])
        self._found = False
        self._span: tuple[int, int] | None = None
        self._own = self._built_on = self._passed_over = ""

    def keeps(self, fec_set: FecSet) -> bool:
        """Ask it of every set, so that `notices` knows what else there was."""
        if fec_set.slot in self.slots:
            self._found = True
            return True
        if not (self._found or fec_set.stray):
            self._learn(fec_set)
        return False

    def notices(self) -> list[Notice]:
        if self._found or self._span is None:
            return []
        lowest, highest = self._span
        cause = f"the input has {_named(lowest, highest)}"
        if lowest < self.slots[0] and self.slots[-1] < highest:
            cause = self._own or self._built_on or self._passed_over or "skipped, or lost whole"
        return [Notice("slot choice", f"nothing came of {self.name}: {cause}")]

    def _learn(self, fec_set: FecSet) -> None:
        slot, parent = fec_set.slot, fec_set.parent_slot
        lowest, highest = self._span or (slot, slot)
        self._span = min(lowest, slot), max(highest, slot)
        if any(own in self.slots for own in fec_set.own_slots):
            self._own = "this host was the leader, and receives nothing of its own slots"
        elif parent is not None and parent in self.slots:
            self._built_on = f"lost whole, since slot {slot} builds on {parent}"
        elif parent is not None and parent < self.slots[0] and self.slots[-1] < slot:
            self._passed_over = f"skipped, since slot {slot} builds on {parent}"

"""The slots that the user asks about, and what to tell them if the input has none of those."""

from fecscope.core.observation import Notice
from fecscope.core.track.group import Group


def _named(first: int, last: int) -> str:
    return f"slot {first}" if first == last else f"slots {first}-{last}"


class SlotChoice:
    def __init__(self, slots: range) -> None:
        self.slots = slots
        self.name = _named(slots[0], slots[-1])
        self._found = False
        self._span: tuple[int, int] | None = None

    def keeps(self, group: Group) -> bool:
        """Ask it of every group, so that `notices` knows what else there was."""
        if not group.stray:
            lowest, highest = self._span or (group.slot, group.slot)
            self._span = min(lowest, group.slot), max(highest, group.slot)
        self._found |= group.slot in self.slots
        return group.slot in self.slots

    def notices(self) -> list[Notice]:
        if self._found or self._span is None:
            return []
        lowest, highest = self._span
        if lowest < self.slots[0] and self.slots[-1] < highest:
            cause = "skipped, lost whole, or led by this host"
        else:
            cause = f"the input has {_named(lowest, highest)}"
        return [Notice("slot choice", f"nothing came of {self.name}: {cause}")]

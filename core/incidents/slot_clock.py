"""Where the cluster is: its newest slot, and how long a slot takes."""

from collections import deque
from collections.abc import Callable

from fecscope.core.incidents.readings import SlotChange, SlotReading, middle
from fecscope.core.units import MILLISECOND, SECOND

# No cluster is faster. It bounds how far the slot number can have moved in a given time.
SHORTEST_SLOT = 100 * MILLISECOND
# A slot that is first seen this long after its time says nothing of how shreds arrive now.
STALE_AFTER = 3 * SECOND
_LEEWAY_SLOTS = 64
# This many strange slots in a row, with no ordinary one between, are the cluster's new course.
_STRANGE_RUN = 4


class SlotClock:
    """Anyone can send a slot number, so no single slot can move it far."""

    def __init__(
        self, leader_of: Callable[[int], bytes | None] | None, identity: bytes | None
    ) -> None:
        self.tip: SlotReading | None = None
        # When the newest set of a current slot began.
        self.heard: int | None = None
        self.slot_time: int | None = None
        # Slots that a silence or our start cut into. What they lack is no new fault.
        self.aftermath = range(0)
        self._leader_of, self._identity = leader_of, identity
        self._spacings: deque[int] = deque(maxlen=33)
        self._strange: list[SlotReading] = []
        self._leaders: set[bytes | None] = set()

    @property
    def has_one_leader(self) -> bool:
        """Whether every slot so far had the same known leader, as on a test cluster."""
        return len(self._leaders) == 1 and None not in self._leaders

    def leader(self, slot: int) -> bytes | None:
        return self._leader_of(slot) if self._leader_of else None

    def is_own(self, slot: int) -> bool | None:
        """None where the identity or the slot's leader is not known."""
        leader = self.leader(slot) if self._identity else None
        return None if leader is None else leader == self._identity

    def due(self, slot: int) -> int | None:
        """When a slot began or should begin. With no slot time yet, never too early."""
        if self.tip is None:
            return None
        return self.tip.first + (slot - self.tip.slot) * (self.slot_time or SHORTEST_SLOT)

    def highest_slot(self, time: int) -> int | None:
        """The highest that the cluster can have reached."""
        if self.tip is None:
            return None
        return self.tip.slot + max(0, time - self.tip.first) // SHORTEST_SLOT + _LEEWAY_SLOTS

    def place(self, slot: SlotReading) -> tuple[bool, SlotChange | None]:
        """Whether the slot is current, and the step that it makes if it is the newest."""
        tip = self.tip
        if tip is None:
            return True, self._advance(slot, jump=True)
        too_far = slot.slot > (self.highest_slot(slot.first) or 0)
        if too_far and tip.by_repair and not slot.by_repair:
            return True, self._advance(slot, jump=True)  # what came before was back-fill
        if too_far or slot.version != tip.version:
            return self._place_strange(slot)
        if slot.slot > tip.slot:
            return True, self._advance(slot, jump=False)
        if slot.first - (self.due(slot.slot) or 0) < STALE_AFTER:
            self.heard = max(slot.last, self.heard or 0)
            return True, None
        if slot.by_repair or slot.slot in self.aftermath:
            return False, None
        return self._place_strange(slot)

    def forget_time(self) -> None:
        """The clock was set: the next slot begins anew."""
        self.tip = self.heard = None
        self._strange.clear()

    def _place_strange(self, slot: SlotReading) -> tuple[bool, SlotChange | None]:
        run = self._strange
        if run and not (run[-1].version == slot.version and 0 < slot.slot - run[-1].slot < 16):
            run.clear()
        run.append(slot)
        if len(run) < _STRANGE_RUN:
            return False, None
        step = SlotChange(self.tip, run[0], jump=True)
        self._advance(slot, jump=True)
        return True, step

    def _advance(self, slot: SlotReading, *, jump: bool) -> SlotChange:
        previous, self.tip = self.tip, slot
        self.heard = max(slot.last, self.heard or 0)
        self._strange.clear()
        if len(self._leaders) < 2:
            self._leaders.add(slot.leader)
        if jump:
            self.aftermath = range(slot.slot - _STRANGE_RUN, slot.slot + 1)
        elif previous and _show_slot_time(previous, slot):
            self._spacings.append(slot.first - previous.first)
            self.slot_time = max(SHORTEST_SLOT, middle(list(self._spacings)) or 0)
        return SlotChange(previous, slot, jump)


def _show_slot_time(previous: SlotReading, slot: SlotReading) -> bool:
    """Two slots of one leader, both from their start: another leader is at another distance."""
    follows = slot.slot == previous.slot + 1 and slot.turn == previous.turn
    return follows and all(each.has_start and not each.by_repair for each in (previous, slot))

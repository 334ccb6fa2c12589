"""What the engine knows of leaders: it asks for their keys, and marks the host's own slots."""

from collections import deque
from collections.abc import Iterable

from fecscope.core.packets import Notice
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.settings import Identifying, Server, Settings
from fecscope.core.units import counted

MAX_OWN_SLOTS_BACK = 32
MAX_CHECKS_KEPT = 8192
_NEARLY_ALL = 0.9


class Leaders:
    """`server` is set if the keys come from one, so that a missing key may yet come."""

    def __init__(self, settings: Settings) -> None:
        self._leader_of, self._identity = settings.leader_of, settings.identity
        self._failed: deque[bool] = deque(maxlen=MAX_CHECKS_KEPT)
        # Whether any set had a leader; until then, the slot of the last that had none.
        self._has_named = False
        self._unnamed: int | None = None
        self.server = self._leader_of if isinstance(self._leader_of, Server) else None
        self._identifying = self.server if isinstance(self.server, Identifying) else None
        if self.server:
            self.server.begin()

    def of(self, slots: Iterable[int]) -> dict[int, bytes | None]:
        leader_of = self._leader_of
        return {slot: leader_of(slot) for slot in dict.fromkeys(slots)} if leader_of else {}

    def mark_own(self, fec_set: FecSet) -> None:
        """A host receives nothing of its own slots, so the next slot must tell of them."""
        identity = self._identifying.identity if self._identifying else self._identity
        if identity is None or self._leader_of is None or fec_set.stray:
            return
        fec_set.own = fec_set.leader == identity
        if fec_set.gap_shreds is not None:
            return
        parent = fec_set.slot if fec_set.parent_slot is None else fec_set.parent_slot
        own = []
        for slot in range(fec_set.slot - 1, max(-1, fec_set.slot - 1 - MAX_OWN_SLOTS_BACK), -1):
            if self._leader_of(slot) == identity:
                own.append(slot)
            elif slot <= parent:
                break
        fec_set.own_slots = tuple(reversed(own))

    def closed(self, fec_set: FecSet) -> None:
        if fec_set.leader and fec_set.signature_status != "unchecked":
            self._failed.append(fec_set.signature_status == "failed")
        self._has_named |= fec_set.leader is not None
        if not (self._has_named or fec_set.stray or fec_set.described):
            self._unnamed = fec_set.slot

    def notices(self) -> list[Notice]:
        """When nearly every checked set fails, the wrong keys are likelier than a forger."""
        notices = list(self.server.notices) if self.server else []
        failed, checked = self._failed.count(True), len(self._failed)
        if failed and failed >= _NEARLY_ALL * checked:
            text = (
                f"{failed:,} of {counted(checked, 'set')} failed the signature check: is the "
                "schedule or key for another cluster or epoch, or of vote accounts and not "
                "identities?"
            )
            notices.append(Notice("signatures", text))
        if self._leader_of and not (self.server or self._has_named or self._unnamed is None):
            text = f"the schedule has none of these slots, such as {self._unnamed}"
            notices.append(Notice("schedule", f"{text}: is it another epoch's?"))
        return notices

"""What the ingest process tells the screen's process."""

import pickle
import zlib
from copy import copy
from dataclasses import dataclass, field
from time import monotonic
from typing import NamedTuple

from fecscope.core.engine.engine import Closed, Engine
from fecscope.core.engine.traffic import Traffic
from fecscope.core.track.group import Group
from fecscope.core.view.row import Row, row_of

# The share of a core that views of open groups may take. What does not fit waits for the next.
_PREVIEW_SECONDS = 0.02


class Packed(NamedTuple):
    """`data` is the group's entry bytes, apart because they are ten times the rest."""

    row: Row
    group: bytes
    data: bytes | None


class Change(NamedTuple):
    """Replaces all that was said of one open group's serial."""

    serial: int
    groups: list[Packed]
    closed: bool


@dataclass(slots=True)
class Update:
    """Every group that opened before `settled_until` has been sent, if that is known."""

    changes: list[Change] = field(default_factory=list)
    traffic: Traffic | None = None
    settled_until: int | None = None
    ended: bool = False
    failure: str | None = None


def pack(group: Group, row: Row, *, with_data: bool) -> Packed:
    data = pickle.dumps(group.data) if group.data and with_data else None
    bare = copy(group)
    bare.data = {}
    return Packed(row, zlib.compress(pickle.dumps(bare), 1), data)


def unpack(packed: bytes, data: bytes | None = None) -> Group:
    """Only ever given what our own ingest process packed."""
    group: Group = pickle.loads(zlib.decompress(packed))
    if data:
        group.data = pickle.loads(data)
    return group


class Publisher:
    """Turns an engine's groups into changes, and repeats no view of an open group."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._logged: dict[int, int] = {}
        self._shown: dict[int, object] = {}

    def closed(self, closed: Closed) -> Change:
        serial, groups = closed
        self._logged.pop(serial, None)
        self._shown.pop(serial, None)
        slow = self._engine.settings.slow
        return Change(serial, [pack(g, row_of(g, slow), with_data=True) for g in groups], True)

    def previews(self, seconds: float = _PREVIEW_SECONDS) -> list[Change]:
        """The open groups that changed, and those that a change in their slot has changed."""
        sources = list(self._engine.tracker.open_groups())
        sizes = {s.serial: len(s.log.entries) + sum(s.log.unlogged.values()) for s in sources}
        changed = [s for s in sources if sizes[s.serial] != self._logged.get(s.serial)]
        slots = {source.slot for source in changed}
        beside = [
            s for s in sources if s.slot in slots and sizes[s.serial] == self._logged.get(s.serial)
        ]

        changes = []
        deadline = monotonic() + seconds
        for source in changed + beside:
            self._logged[source.serial] = sizes[source.serial]
            groups = self._engine.preview(source.serial)
            facts = [sizes[source.serial], *map(_judgements, groups)]
            if facts != self._shown.get(source.serial):
                self._shown[source.serial] = facts
                slow = self._engine.settings.slow
                packed = [pack(g, row_of(g, slow), with_data=False) for g in groups]
                changes.append(Change(source.serial, packed, closed=False))
            if monotonic() > deadline:
                break
        return changes

    def settled_until(self) -> int | None:
        opened = (
            source.log.entries[0][0]
            for source in self._engine.tracker.open_groups()
            if source.log.entries
        )
        return min(filter(None, opened), default=self._engine.span.end)


def _judgements(group: Group) -> object:
    """What can change in a group without a packet of its own."""
    return (
        group.k, group.gap_shreds, group.entry_ready, group.conflicts, group.stray_cause,
        group.signature_status, group.capture_suspect,
    )  # fmt: skip

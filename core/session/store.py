"""The sets that a screen can show, by slot and id. Live, a ring that keeps problems longest."""

import os
import tempfile
from bisect import bisect_left, insort
from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import IO

from fecscope.core.analysis.set_summary import SetSummary, SlotKey
from fecscope.core.session.updates import Change, Packed, unpack
from fecscope.core.track.fec_set import FecSet, SetId

MAX_MEMORY_BYTES = 48_000_000
# Entry bytes are half of a capture's size, and only the slot on screen needs them.
MAX_OPTIONAL_DISK_BYTES = 1_000_000_000

Handle = bytes | tuple[int, int]


class _Spill:
    """Keeps packed items in memory up to a budget, and the rest in a temporary file."""

    def __init__(self) -> None:
        self._memory = self._disk = 0
        self._file: IO[bytes] | None = None
        self._disk_failed = False

    def put(self, item: bytes, *, optional: bool = False) -> Handle | None:
        """None, if an optional item has no room. Others stay in memory if the disk fails."""
        if self._memory + len(item) <= MAX_MEMORY_BYTES:
            self._memory += len(item)
            return item
        if not self._disk_failed and not (optional and self._disk > MAX_OPTIONAL_DISK_BYTES):
            try:
                self._file = self._file or tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                self._disk_failed = os.pwrite(self._file.fileno(), item, self._disk) < len(item)
            except OSError:
                self._disk_failed = True
            if not self._disk_failed:
                self._disk += len(item)
                return self._disk - len(item), len(item)
        return None if optional else item

    def get(self, handle: Handle) -> bytes:
        if isinstance(handle, bytes):
            return handle
        assert self._file is not None
        return os.pread(self._file.fileno(), handle[1], handle[0])

    def close(self) -> None:
        if self._file:
            self._file.close()


# A set costs about 4 kB. Live, that is over a minute of mainnet; problems may take half of it.
MAX_LIVE_BYTES = 20_000_000
MAX_LIVE_DATA_BYTES = 10_000_000
MAX_LIVE_STRAYS = 2000
# Forged packets that name a real slot are not stray, so a slot keeps only its newest weak sets.
MAX_LIVE_WEAK_PER_SLOT = 128
# Nearly four hours of mainnet. Only rows stay in memory; the rest of a long replay is on disk.
MAX_REPLAY_SETS = 1_000_000
MAX_REPLAY_STRAYS = 100_000
_ROW_BYTES = 1500

STRAYS: SlotKey = (None, -1)


@dataclass(slots=True, eq=False)
class SlotEntry:
    """`serial` is its first set's, so slots are in order of first arrival, never of number."""

    key: SlotKey
    serial: int
    opened: int | None = None
    last_packet: int | None = None
    rows: dict[SetId, SetSummary] = field(default_factory=dict)
    weak: dict[SetId, None] = field(default_factory=dict)
    revision: int = 0
    size: int = 0


@dataclass(slots=True)
class _Kept:
    row: SetSummary
    slot: SlotEntry
    fec_set: Handle
    size: int


class SetStore:
    """Stray sets share one entry and one cap, so they never push a real set out."""

    def __init__(self, *, endless: bool) -> None:
        self.endless = endless
        self.slots: list[SlotEntry] = []
        self.strays = SlotEntry(STRAYS, 0)
        self.revision = 0
        self.evicted = self.evicted_strays = 0
        # Whether a file's entry bytes have all found room.
        self.has_all_data = not endless
        # What the user is looking at, which is never evicted.
        self.pinned: SetSummary | None = None
        self._by_key: dict[SlotKey, SlotEntry] = {}
        self._kept: dict[SetId, _Kept] = {}
        self._parts: dict[int, list[int]] = {}
        self._stray_order: OrderedDict[SetId, None] = OrderedDict()
        self._crowded: set[SlotEntry] = set()
        self._spill = _Spill()
        self._size = self._data_size = 0
        self._data: OrderedDict[SetId, Handle] = OrderedDict()
        self._closed: list[SetId] = []
        self._closed_before, self._newest_evicted = 0, -1

    def __len__(self) -> int:
        return len(self._kept)

    def apply(self, changes: list[Change]) -> None:
        for serial, fec_sets, data, closed in changes:
            if fec_sets is not None:
                for part in tuple(self._parts.get(serial, ())):
                    self._remove(SetId(serial, part))
                for packed in fec_sets:
                    self._add(packed)
            for part in self._parts.get(serial, ()):
                kept = self._kept[SetId(serial, part)]
                if part in data:
                    self._keep_data(kept, data[part])
                if closed:
                    self._close(kept)
        if changes:
            self.revision += 1
            self._evict()

    def row(self, set_id: SetId) -> SetSummary | None:
        kept = self._kept.get(set_id)
        return kept.row if kept else None

    def slot(self, key: SlotKey) -> SlotEntry | None:
        return self.strays if key == STRAYS else self._by_key.get(key)

    def fec_set(self, set_id: SetId, *, with_data: bool = False) -> FecSet | None:
        """None once evicted. Entry bytes are there while their budget lasts."""
        kept = self._kept.get(set_id)
        if kept is None:
            return None
        data = self._data.get(set_id) if with_data else None
        return unpack(self._spill.get(kept.fec_set), self._spill.get(data) if data else None)

    def closed_since(self, position: int) -> Iterator[tuple[int, SetSummary]]:
        """Closed sets in the order they closed, each with the position that follows it.

        Start at 0 and pass the last position back to meet every set once. Take what you need
        before the next `apply`; those evicted meanwhile are skipped.
        """
        start = max(position, self._closed_before)
        for place in range(start - self._closed_before, len(self._closed)):
            if row := self.row(self._closed[place]):
                yield self._closed_before + place + 1, row

    def unbiased_position(self) -> int:
        """Where `closed_since` starts to have every set. Before it, problems outlive the rest."""
        position = self._closed_before + len(self._closed)
        for set_id in reversed(self._closed):
            if set_id.serial <= self._newest_evicted:
                break
            position -= 1
        return position

    def is_whole_from(self, slot: SlotEntry) -> bool:
        """Whether no set that came after this slot's first has been let go."""
        return slot.serial > self._newest_evicted

    def close(self) -> None:
        self._spill.close()

    def _add(self, packed: Packed) -> None:
        row = packed.row
        slot = self.strays if row.stray else self._by_key.get(row.slot_key)
        if slot is None:
            slot = self._by_key[row.slot_key] = SlotEntry(row.slot_key, row.id.serial)
            insort(self.slots, slot, key=attrgetter("serial"))
        elif not row.stray and row.id.serial < slot.serial:
            self._unlist(slot)
            slot.serial = row.id.serial
            insort(self.slots, slot, key=attrgetter("serial"))
        if row.opened is not None:
            slot.opened = row.opened if slot.opened is None else min(row.opened, slot.opened)
            slot.last_packet = max(row.last_packet or 0, slot.last_packet or 0)

        kept = _Kept(row, slot, packed.fec_set, len(packed.fec_set) + _ROW_BYTES)
        self._kept[row.id] = kept
        self._parts.setdefault(row.id.serial, []).append(row.id.part)
        slot.rows[row.id] = row
        slot.revision += 1
        slot.size += kept.size
        if row.stray:
            self._stray_order[row.id] = None
        else:
            self._size += kept.size
            if self.endless and not row.solid:
                slot.weak[row.id] = None
                self._crowded.add(slot)

    def _keep_data(self, kept: _Kept, data: bytes) -> None:
        kept.slot.revision += 1
        if not self.endless:
            if handle := self._spill.put(data, optional=True):
                self._data[kept.row.id] = handle
            else:
                self.has_all_data = False
        elif not kept.row.stray:
            self._data_size += len(data) - len(self._data.get(kept.row.id, b""))
            self._data[kept.row.id] = data

    def _close(self, kept: _Kept) -> None:
        self._closed.append(kept.row.id)
        if not self.endless and isinstance(kept.fec_set, bytes):
            kept.fec_set = self._spill.put(kept.fec_set) or kept.fec_set

    def _remove(self, set_id: SetId) -> None:
        kept = self._kept.pop(set_id)
        parts = self._parts[set_id.serial]
        parts.remove(set_id.part)
        if not parts:
            del self._parts[set_id.serial]
        slot = kept.slot
        del slot.rows[set_id]
        slot.weak.pop(set_id, None)
        slot.revision += 1
        slot.size -= kept.size
        if slot is self.strays:
            del self._stray_order[set_id]
            return
        self._size -= kept.size
        if not slot.rows:
            self._unlist(slot)
            del self._by_key[slot.key]

    def _unlist(self, slot: SlotEntry) -> None:
        place = bisect_left(self.slots, slot.serial, key=attrgetter("serial"))
        del self.slots[self.slots.index(slot, place)]

    def _evict(self) -> None:
        pinned = self.pinned
        while len(self._stray_order) > (MAX_LIVE_STRAYS if self.endless else MAX_REPLAY_STRAYS):
            self._remove(next(i for i in self._stray_order if not pinned or i != pinned.id))
            self.evicted_strays += 1
        while self._crowded:
            for set_id in list(self._crowded.pop().weak)[:-MAX_LIVE_WEAK_PER_SLOT]:
                if not pinned or set_id != pinned.id:
                    self._remove(set_id)
                    self.evicted += 1
        while self._data_size > MAX_LIVE_DATA_BYTES:
            self._data_size -= len(self._data.popitem(last=False)[1])
        if self._size > MAX_LIVE_BYTES if self.endless else len(self._kept) > MAX_REPLAY_SETS:
            self._evict_slots()
        if len(self._closed) > 2 * len(self._kept) + MAX_LIVE_STRAYS:
            surplus = len(self._closed) - len(self._kept)
            del self._closed[:surplus]
            self._closed_before += surplus

    def _evict_slots(self) -> None:
        """Frees a twentieth: the oldest slots, but those with a problem only past their half."""
        target = self._size * 19 // 20
        troubled = {s for s in self.slots if any(r.is_problem(None) for r in s.rows.values())}
        surplus = sum(slot.size for slot in troubled) - target // 2
        for slot in list(self.slots):
            if self._size <= target:
                break
            if slot in troubled:
                if surplus <= 0:
                    continue
                surplus -= slot.size
            for set_id in list(slot.rows):
                if (
                    self.pinned is None
                    or self.pinned.slot_key != slot.key
                    or self._is_surplus(set_id)
                ):
                    self._remove(set_id)
                    self.evicted += 1
                    self._newest_evicted = max(self._newest_evicted, set_id.serial)

    def _is_surplus(self, set_id: SetId) -> bool:
        """Whether a set of the pinned slot must go too: one forged slot can be of any size."""
        too_large = self._kept[set_id].slot.size > MAX_LIVE_BYTES // 8
        return too_large and self.pinned is not None and set_id != self.pinned.id

"""The open sets by key, the capped tables that they sit in, and the keys of closed ones."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from fecscope.core.track.open_set import (
    CLAIM_BYTES,
    ENTRY_BYTES,
    PAYLOAD_BYTES,
    Context,
    Key,
    OpenSet,
)
from fecscope.core.track.settings import (
    MAX_CLOSED_KEYS,
    MAX_FORGED_BYTES,
    MAX_FORGED_SETS,
    MAX_SMALL_BYTES,
    MAX_SMALL_SETS,
    MAX_SOLID_BYTES,
    MAX_SOLID_SETS,
    SOLID_SYMBOLS,
)
from fecscope.core.track.tables import Table

MAX_SIGNATURES_PER_SET = 256
_SHRED_BYTES = ENTRY_BYTES + PAYLOAD_BYTES


class Registry:
    """A set opens in `small`.

    A table evicts only at its checkpoints, a fixed count of shreds apart, and then makes room for
    as many more. Fast traffic keeps the solid one full, so its are far apart: each cuts a batch.
    """

    def __init__(self, context: Context) -> None:
        self.by_key: dict[Key, OpenSet] = {}
        self.small: Table[int, OpenSet] = Table(MAX_SMALL_SETS, MAX_SMALL_BYTES)
        self.solid: Table[int, OpenSet] = Table(MAX_SOLID_SETS, MAX_SOLID_BYTES)
        self.forged: Table[int, OpenSet] = Table(MAX_FORGED_SETS, MAX_FORGED_BYTES)
        self._open = (self.solid, self.small, self.forged)
        self._closed_small: Table[int, None] = Table(MAX_SMALL_SETS)
        self._closed_solid: Table[int, None] = Table(MAX_CLOSED_KEYS)
        self._context = context
        # Of the set that opened last.
        self.serial = 0
        self._shreds = 0
        self._checkpoints = {
            table: max(1, table.max_items // (2 if table is self.solid else 8))
            for table in self._open
        }

    def __iter__(self) -> Iterator[OpenSet]:
        """The solid sets first, and each kind newest first."""
        return chain.from_iterable(reversed(table.items.values()) for table in self._open)

    def get(self, serial: int) -> OpenSet | None:
        for table in self._open:
            if fec_set := table.items.get(serial):
                return fec_set
        return None

    def oldest(self, count: int) -> list[OpenSet]:
        """The sets that have been longest in each table."""
        return [fec_set for table in self._open for fec_set in islice(table.items.values(), count)]

    def before_eviction(self, shreds: int, statements: int) -> int:
        """How many of some shreds, that make so many statements, come before a table may evict."""
        # Sets only move from the forged table through the small one to the solid one, or open.
        moving = 0
        for table in reversed(self._open):
            checkpoint = self._checkpoints[table]
            claims = statements + checkpoint
            weight = moving + (shreds + checkpoint) * _SHRED_BYTES + claims * CLAIM_BYTES
            if not table.has_room(claims, weight):
                shreds = min(shreds, checkpoint - self._shreds % checkpoint)
            moving += table.weight
        return shreds

    def surplus(self, shreds: int) -> Iterator[OpenSet]:
        """Counts more shreds, and gives the oldest sets of each table that is now too full.

        Each must be closed before the next.
        """
        self._shreds += shreds
        for table, checkpoint in self._checkpoints.items():
            if self._shreds % checkpoint:
                continue
            sets = checkpoint
            if table is self.solid:  # any other needs several shreds to get there
                waiting = len(self.small.items) + len(self.forged.items)
                sets = min(sets, waiting + checkpoint // SOLID_SYMBOLS)
            room = sets, checkpoint * (_SHRED_BYTES + CLAIM_BYTES)
            for serial in () if table.has_room(*room) else sorted(table.items):
                table.evicted += 1
                yield table.items[serial]
                if table.has_room(*room):
                    break

    def was_closed(self, key: Key) -> bool:
        digest = hash(key)
        return digest in self._closed_solid.items or digest in self._closed_small.items

    def join(self, key: Key, root: bytes | None) -> OpenSet | None:
        """Files a new signature under the set of its site that has its root, if there is one."""
        fec_set = self._context.by_root.get(root)
        if fec_set is None or fec_set.keys[0][:3] != key[:3]:
            return None
        self._file(key, fec_set)
        return fec_set

    def unite(self, fec_set: OpenSet, twin: OpenSet) -> tuple[OpenSet, OpenSet] | None:
        """Of two sets that share a root, gives the one that now has all, and the other.

        That happens when a set's first shreds are one with a bad signature and one with a bad root.
        """
        if fec_set.keys[0][:3] != twin.keys[0][:3]:
            return None
        emptied, kept = sorted(
            (fec_set, twin), key=lambda g: (g.table is not self.forged, g.symbols)
        )
        if not kept.absorb(emptied):
            return None
        while emptied.keys:
            self._file(emptied.keys.pop(), kept)
        return kept, emptied

    def _file(self, key: Key, fec_set: OpenSet) -> None:
        fec_set.keys.append(key)
        if len(fec_set.keys) > MAX_SIGNATURES_PER_SET:
            del self.by_key[fec_set.keys.pop(1)]
        self.by_key[key] = fec_set

    def open(self, key: Key, clock: int, leader: bytes | None) -> OpenSet:
        serial = self.serial = self.serial + 1
        fec_set = OpenSet(serial, key, clock, leader, self._context, self.small)
        self.by_key[key] = self.small.items[serial] = fec_set
        return fec_set

    def close(self, fec_set: OpenSet, *, early: bool) -> None:
        del fec_set.table.items[fec_set.serial]
        fec_set.table.weight -= fec_set.weight
        for claim in fec_set.claims.values():
            fec_set.unlist_root(claim.root)
        keys, fec_set.keys = fec_set.keys, []
        for key in keys:
            del self.by_key[key]
            if fec_set.table is self.solid:
                self._closed_solid.remember(hash(key), None)
            elif not early:  # a flood must not lock out a real set by evicting its first shred
                self._closed_small.remember(hash(key), None)

    def tables(self) -> dict[str, Table[Any, Any]]:
        return {
            "open_sets": self.solid,
            "open_small_sets": self.small,
            "open_forged_sets": self.forged,
            "closed_keys": self._closed_solid,
            "closed_small_keys": self._closed_small,
        }

"""The open sets by key, the capped tables that they sit in, and the keys of closed ones."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from fecscope.core.track.open_set import Context, Key, OpenSet
from fecscope.core.track.settings import (
    MAX_CLOSED_KEYS,
    MAX_FORGED_BYTES,
    MAX_FORGED_SETS,
    MAX_SMALL_BYTES,
    MAX_SMALL_SETS,
    MAX_SOLID_BYTES,
    MAX_SOLID_SETS,
)
from fecscope.core.track.tables import Table
from fecscope.core.wire.merkle import RootFinder

MAX_SIGNATURES_PER_SET = 256


class Registry:
    """A set opens in `small`. Whoever moves it to another table evicts from that one."""

    def __init__(self, context: Context) -> None:
        self.by_key: dict[Key, OpenSet] = {}
        self.small: Table[int, OpenSet] = Table(MAX_SMALL_SETS, MAX_SMALL_BYTES)
        self.solid: Table[int, OpenSet] = Table(MAX_SOLID_SETS, MAX_SOLID_BYTES)
        self.forged: Table[int, OpenSet] = Table(MAX_FORGED_SETS, MAX_FORGED_BYTES)
        self._open = (self.solid, self.small, self.forged)
        self._closed_small: Table[int, None] = Table(MAX_SMALL_SETS)
        self._closed_solid: Table[int, None] = Table(MAX_CLOSED_KEYS)
        self._context = context
        self._serial = 0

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

    def was_closed(self, key: Key) -> bool:
        digest = hash(key)
        return digest in self._closed_solid.items or digest in self._closed_small.items

    def join(self, key: Key, root: bytes | None) -> OpenSet | None:
        """Files a new signature under the set of its set that has its root, if there is one."""
        if fec_set := self._with_root(key, root):
            self._file(key, fec_set)
        return fec_set

    def unite(self, fec_set: OpenSet) -> tuple[OpenSet, OpenSet] | None:
        """If a set's newest root is another's too, gives the one that now has all, and the other.

        That happens when a set's first shreds are one with a bad signature and one with a bad root.
        """
        twin = self._with_root(fec_set.keys[0], next(reversed(fec_set.claims.values())).root)
        if twin is None or twin is fec_set:
            return None
        emptied, kept = sorted(
            (fec_set, twin), key=lambda g: (g.table is not self.forged, g.symbols)
        )
        if not kept.absorb(emptied):
            return None
        while emptied.keys:
            self._file(emptied.keys.pop(), kept)
        return kept, emptied

    def _with_root(self, key: Key, root: bytes | None) -> OpenSet | None:
        fec_set = self._context.by_root.get(root or b"")
        return fec_set if fec_set and fec_set.keys[0][:3] == key[:3] else None

    def _file(self, key: Key, fec_set: OpenSet) -> None:
        fec_set.keys.append(key)
        if len(fec_set.keys) > MAX_SIGNATURES_PER_SET:
            del self.by_key[fec_set.keys.pop(1)]
        self.by_key[key] = fec_set

    def open(self, key: Key, clock: int, finder: RootFinder) -> OpenSet:
        serial = self._serial = self._serial + 1
        fec_set = OpenSet(serial, key, clock, self._context, self.small, finder)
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
            "open_groups": self.solid,
            "open_small_groups": self.small,
            "open_forged_groups": self.forged,
            "closed_keys": self._closed_solid,
            "closed_small_keys": self._closed_small,
        }

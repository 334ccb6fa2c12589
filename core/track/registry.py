"""The open groups by key, the capped tables that they sit in, and the keys of closed ones."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

from fecscope.core.track.open_group import Context, Key, OpenGroup
from fecscope.core.track.settings import (
    MAX_CLOSED_KEYS,
    MAX_FORGED_BYTES,
    MAX_FORGED_GROUPS,
    MAX_SMALL_BYTES,
    MAX_SMALL_GROUPS,
    MAX_SOLID_BYTES,
    MAX_SOLID_GROUPS,
)
from fecscope.core.track.tables import Table
from fecscope.core.wire.merkle import RootFinder

MAX_SIGNATURES_PER_GROUP = 256


class Registry:
    """A group opens in `small`. Whoever moves it to another table evicts from that one."""

    def __init__(self, context: Context) -> None:
        self.by_key: dict[Key, OpenGroup] = {}
        self.small: Table[int, OpenGroup] = Table(MAX_SMALL_GROUPS, MAX_SMALL_BYTES)
        self.solid: Table[int, OpenGroup] = Table(MAX_SOLID_GROUPS, MAX_SOLID_BYTES)
        self.forged: Table[int, OpenGroup] = Table(MAX_FORGED_GROUPS, MAX_FORGED_BYTES)
        self._open = (self.solid, self.small, self.forged)
        self._closed_small: Table[int, None] = Table(MAX_SMALL_GROUPS)
        self._closed_solid: Table[int, None] = Table(MAX_CLOSED_KEYS)
        self._context = context
        self._serial = 0

    def __iter__(self) -> Iterator[OpenGroup]:
        """The solid groups first, and each kind newest first."""
        return chain.from_iterable(reversed(table.items.values()) for table in self._open)

    def get(self, serial: int) -> OpenGroup | None:
        for table in self._open:
            if group := table.items.get(serial):
                return group
        return None

    def oldest(self, count: int) -> list[OpenGroup]:
        """The groups that have been longest in each table."""
        return [group for table in self._open for group in islice(table.items.values(), count)]

    def was_closed(self, key: Key) -> bool:
        digest = hash(key)
        return digest in self._closed_solid.items or digest in self._closed_small.items

    def join(self, key: Key, root: bytes | None) -> OpenGroup | None:
        """Files a new signature under the group of its set that has its root, if there is one."""
        if group := self._with_root(key, root):
            self._file(key, group)
        return group

    def unite(self, group: OpenGroup) -> tuple[OpenGroup, OpenGroup] | None:
        """If a group's newest root is another's too, gives the one that now has all, and the other.

        That happens when a set's first shreds are one with a bad signature and one with a bad root.
        """
        twin = self._with_root(group.keys[0], next(reversed(group.claims.values())).root)
        if twin is None or twin is group:
            return None
        emptied, kept = sorted((group, twin), key=lambda g: (g.table is not self.forged, g.symbols))
        if not kept.absorb(emptied):
            return None
        while emptied.keys:
            self._file(emptied.keys.pop(), kept)
        return kept, emptied

    def _with_root(self, key: Key, root: bytes | None) -> OpenGroup | None:
        group = self._context.by_root.get(root or b"")
        return group if group and group.keys[0][:3] == key[:3] else None

    def _file(self, key: Key, group: OpenGroup) -> None:
        group.keys.append(key)
        if len(group.keys) > MAX_SIGNATURES_PER_GROUP:
            del self.by_key[group.keys.pop(1)]
        self.by_key[key] = group

    def open(self, key: Key, clock: int, finder: RootFinder) -> OpenGroup:
        serial = self._serial = self._serial + 1
        group = OpenGroup(serial, key, clock, self._context, self.small, finder)
        self.by_key[key] = self.small.items[serial] = group
        return group

    def close(self, group: OpenGroup, *, early: bool) -> None:
        del group.table.items[group.serial]
        group.table.weight -= group.weight
        for claim in group.claims.values():
            group.unlist_root(claim.root)
        keys, group.keys = group.keys, []
        for key in keys:
            del self.by_key[key]
            if group.table is self.solid:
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

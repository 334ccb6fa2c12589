"""A header row for each received shred, with all that is needed to read back the same counts."""

from collections import OrderedDict
from functools import lru_cache

from fecscope.core.engine.engine import Engine
from fecscope.core.errors import InputError
from fecscope.core.export.arrivals import path_fields
from fecscope.core.export.record import Record
from fecscope.core.packets import Path
from fecscope.core.sources.rows.headers import HeaderShred
from fecscope.core.track.legacy import LegacyPayloads
from fecscope.core.wire.keys import to_base58, verifies
from fecscope.core.wire.layout import SIGNATURE_BYTES, UNKNOWN_FORM, layout_of
from fecscope.core.wire.merkle import RootFinder, first_layout_root
from fecscope.core.wire.shred import CODING, Heading, Supplied

MAX_SETS_REMEMBERED = 1024

_base58 = lru_cache(maxsize=1024)(to_base58)
_verifies = lru_cache(maxsize=1024)(verifies)


class HeaderRows:
    """Listens to an engine. A packet that was captured at two interfaces gives one row."""

    def __init__(self, engine: Engine) -> None:
        self._settings, self._outcomes = engine.settings, engine.tracker.outcomes
        self._sets: OrderedDict[object, tuple[RootFinder, LegacyPayloads]] = OrderedDict()
        self._rows: list[Record] = []
        self._seen_twice = 0
        self._engine, engine.on_shred = engine, self._add

    def take(self) -> list[Record]:
        if self._engine.described:
            raise InputError("a description has no slot, so no headers: fecscope set exports it")
        self._drop_if_seen_twice()
        rows, self._rows = self._rows, []
        return rows

    def _drop_if_seen_twice(self) -> None:
        if self._outcomes["seen_twice"] != self._seen_twice:
            self._seen_twice += 1
            self._rows.pop()

    def _add(
        self, shred: Heading, symbol: int, payload: bytes | None, time: int | None, path: Path
    ) -> None:
        self._drop_if_seen_twice()
        is_data, position = symbol < CODING, symbol % CODING
        k, m, first = shred.shape if shred.shape and not is_data else (None, None, None)
        if isinstance(shred, HeaderShred):
            index = shred.index
        else:
            index = position + (shred.fec_set_index if first is None else first)
        signature = payload[:SIGNATURE_BYTES] if payload else shred.signature
        layout = None if shred.form == UNKNOWN_FORM else layout_of(shred.form, is_data)
        root, status, integrity = self._findings(shred, symbol, payload)
        self._rows.append(
            {
                "timestamp_ns": time,
                "slot": shred.slot,
                "index": index,
                "fec_set_index": shred.fec_set_index,
                "type": "data" if is_data else "coding",
                "variant": layout and f"0x{layout.variant:02x}",
                "version": shred.version,
                "num_data_shreds": k,
                "num_coding_shreds": m,
                "position": None if first is None else position,
                "flags": shred.flags,
                "parent_offset": shred.parent_offset,
                "size": shred.size,
                "repair": shred.repair,
                "signature": signature and _base58(signature),
                "merkle_root": root and root.hex(),
                "signature_status": status,
                "integrity": integrity,
                **path_fields(path),
            }
        )

    def _findings(self, shred: Heading, symbol: int, payload: bytes | None) -> Supplied:
        settings, layout = self._settings, shred.layout
        if layout is None or payload is None:
            return shred.supplied or Supplied()
        leader = settings.leader_of(shred.slot) if settings.leader_of and settings.verify else None
        finder, legacy = self._set_of(shred)
        if layout.is_legacy:
            found, is_second = legacy.judge((symbol, shred.shape), payload, leader, ())
            return found._replace(integrity="failed") if is_second else found
        shard = shred.shard(symbol)
        if (
            not settings.verify
            or shard >= layout.max_shards
            or first_layout_root(payload, layout, shard)
        ):
            return Supplied()
        root = finder.root(payload, layout, shard)
        if leader is None:
            return Supplied(root)
        return Supplied(
            root, "ok" if _verifies(leader, payload[:SIGNATURE_BYTES], root) else "failed"
        )

    def _set_of(self, shred: Heading) -> tuple[RootFinder, LegacyPayloads]:
        key = (shred.slot, shred.fec_set_index, shred.version, shred.signature)
        if key not in self._sets:
            self._sets[key] = RootFinder(), LegacyPayloads()
            if len(self._sets) > MAX_SETS_REMEMBERED:
                self._sets.popitem(last=False)
        return self._sets[key]

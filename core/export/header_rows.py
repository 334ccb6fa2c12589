"""A header row for each received shred, with all that is needed to read back the same counts."""

from collections import OrderedDict
from functools import lru_cache

from fecscope.core.batch import Batch
from fecscope.core.engine.engine import Engine
from fecscope.core.errors import InputError
from fecscope.core.export.arrivals import path_fields
from fecscope.core.export.record import Record
from fecscope.core.packets import Path
from fecscope.core.sources.rows.headers import HeaderShred
from fecscope.core.track.legacy import LegacyPayloads
from fecscope.core.track.runs import Statement
from fecscope.core.wire.keys import to_base58
from fecscope.core.wire.layout import SIGNATURE_BYTES, UNKNOWN_FORM, layout_of
from fecscope.core.wire.shred import CODING, Shred, Supplied, parse_shred
from fecscope.core.wire.signing import verifies

MAX_SETS_REMEMBERED = 1024

_base58 = lru_cache(maxsize=1024)(to_base58)
_verifies = lru_cache(maxsize=1024)(verifies)


class HeaderRows:
    """Listens to an engine. A packet that was captured at two interfaces gives one row."""

    def __init__(self, engine: Engine) -> None:
        self._settings = engine.settings
        self._legacy_sets: OrderedDict[object, LegacyPayloads] = OrderedDict()
        self._rows: list[Record] = []
        self._engine, engine.on_shreds = engine, self._add_all

    def take(self) -> list[Record]:
        if self._engine.described:
            raise InputError("a description has no slot, so no headers: fecscope set exports it")
        rows, self._rows = self._rows, []
        return rows

    def _add_all(self, batch: Batch, statements: list[Statement]) -> None:
        for (time, path, content, length), statement in zip(batch, statements, strict=True):
            shred = parse_shred(content, length) if isinstance(content, bytes) else content
            assert isinstance(shred, Shred)
            self._add(shred, statement.roots.root, time, path)

    def _add(self, shred: Shred, root: bytes | None, time: int | None, path: Path) -> None:
        symbol, payload = shred.symbol, shred.payload
        is_data, position = symbol < CODING, symbol % CODING
        k, m, first = shred.shape if shred.shape and not is_data else (None, None, None)
        if isinstance(shred, HeaderShred):
            index = shred.index
        else:
            index = position + (shred.fec_set_index if first is None else first)
        signature = payload[:SIGNATURE_BYTES] if payload else shred.signature
        layout = None if shred.form == UNKNOWN_FORM else layout_of(shred.form, is_data)
        root, status, integrity = self._findings(shred, root)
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

    def _findings(self, shred: Shred, root: bytes | None) -> Supplied:
        settings, layout, payload = self._settings, shred.layout, shred.payload
        if layout is None or payload is None:
            return shred.supplied or Supplied()
        leader = settings.leader_of(shred.slot) if settings.leader_of and settings.verify else None
        if layout.is_legacy:
            place = shred.symbol, shred.shape
            found, is_second = self._legacy_set(shred).vet(place, payload, leader, ())
            return found._replace(integrity="failed") if is_second else found
        if leader is None or root is None:
            return Supplied(root)
        return Supplied(root, "ok" if _verifies(leader, shred.signature, root) else "failed")

    def _legacy_set(self, shred: Shred) -> LegacyPayloads:
        sets, key = self._legacy_sets, (shred.slot, shred.fec_set_index, shred.version)
        if key not in sets:
            sets[key] = LegacyPayloads()
            if len(sets) > MAX_SETS_REMEMBERED:
                sets.popitem(last=False)
        return sets[key]

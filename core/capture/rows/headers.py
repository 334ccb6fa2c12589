"""One row of named cells to one packet: a shred known by its header, or a whole payload."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from fecscope.core.capture.rows import cells as read
from fecscope.core.capture.rows.cells import Numbers, RowError, quoted
from fecscope.core.capture.rows.header_values import flags_of, kind_of
from fecscope.core.observation import Direction, Path
from fecscope.core.units import printable
from fecscope.core.wire.layout import (
    DATA_HEADER,
    DATA_HEADER_BYTES,
    MAX_INDEX,
    MAX_SHARDS,
    ROOT_BYTES,
    SIGNATURE_BYTES,
    UNKNOWN_FORM,
    Layout,
)
from fecscope.core.wire.shred import CODING, Shred, Supplied, coding_fault, parse_shred

MAX_PATHS = 4096

_NO_SIGNATURE = bytes(SIGNATURE_BYTES)
# What a row with no FEC information is passed on as, so that it is counted as its packet would be.
WITHOUT_FEC = _NO_SIGNATURE + DATA_HEADER.pack(0xA5, 0, 0, 0, 0, 0, 0, DATA_HEADER_BYTES)
_PATH_FIELDS = ("source", "source_port", "destination", "port", "interface", "direction")
_DIRECTIONS: dict[str, Direction] = {
    **dict.fromkeys(("in", "inbound", "incoming", "ingress", "rx", "recv", "received"), "in"),
    **dict.fromkeys(("out", "outbound", "outgoing", "egress", "tx", "send", "sent"), "out"),
}

Cells = Mapping[str, str]
Value = TypeVar("Value")


@dataclass(slots=True, eq=False)
class HeaderShred(Shred):
    """Keeps its index, which does not follow from its symbol where the row had no position."""

    index: int = 0


def _field(cells: Cells, name: str, reader: Callable[..., Value], *more: Any) -> Value | None:
    cell = cells.get(name)
    try:
        return reader(cell, *more) if cell else None
    except RowError as error:
        raise RowError(f"{name} {error}") from None


class RowReader:
    """Reads the rows of one file, given as their cells by field. Raises `RowError`."""

    def __init__(self, label: str, numbers: Numbers) -> None:
        self._label = label
        self._numbers = numbers
        self._paths: dict[tuple[str | None, ...], Path] = {}
        # Whether other coding rows have a position, so that one without is damaged.
        self.expects_positions = False
        self.placed_by_index = 0

    def content(self, cells: Cells, has_header: bool) -> bytes | Shred | str:
        if not has_header:
            return _field(cells, "payload", read.payload) or "no_payload"
        if "payload" in cells:
            with suppress(RowError):
                whole = read.payload(cells["payload"])
                if isinstance(parse_shred(whole, len(whole)), Shred):
                    return whole
        if not cells.keys() & ("slot", "index", "fec_set_index", "type", "variant"):
            return "no_payload"  # as tshark lists a packet of another protocol
        return self._shred(cells)

    def path(self, cells: Cells) -> Path:
        key = tuple(map(cells.get, _PATH_FIELDS))
        if path := self._paths.get(key):
            return path
        direction = _DIRECTIONS.get(cells.get("direction", "").lower())
        if "direction" in cells and direction is None:
            raise RowError(f"direction {quoted(cells['direction'])} is neither in nor out")
        ends = (
            *self._end(cells, "source", "source_port"),
            *self._end(cells, "destination", "port"),
        )
        path = Path(*ends, printable(cells.get("interface", "")[:64]), self._label, direction)
        if len(self._paths) >= MAX_PATHS:
            self._paths.clear()
        if sum(len(cell or "") for cell in key) < 512:
            self._paths[key] = path
        return path

    def _end(self, cells: Cells, address: str, port: str) -> tuple[bytes, int | None]:
        """A column such as `source` may hold no address: the shred counts all the same."""
        packed, number = b"", None
        with suppress(ValueError):
            packed, number = read.endpoint(cells.get(address, "")[:256])
        with suppress(RowError):
            number = self._integer(cells, port, 2**16) if port in cells else number
        return packed, number

    def _integer(self, cells: Cells, name: str, bound: int) -> int | None:
        cell = cells.get(name)
        if cell is None:
            return None
        is_plain = cell.isdecimal() and len(cell) < 21
        number = int(cell) if is_plain else _field(cells, name, self._numbers.integer) or 0
        if number >= bound:
            raise RowError(f"{name} {quoted(cell)} is above the highest, {bound - 1}")
        return number

    def _shred(self, cells: Cells) -> Shred | bytes:
        integer = self._integer
        slot, index = integer(cells, "slot", 2**64), integer(cells, "index", MAX_INDEX)
        set_index = integer(cells, "fec_set_index", MAX_INDEX)
        if slot is None or index is None or set_index is None:
            absent = next(name for name in ("slot", "index", "fec_set_index") if name not in cells)
            raise RowError(f"it has no {absent}")
        is_data, layout = kind_of(cells)
        version = integer(cells, "version", 2**16)
        signature, supplied = self._seal(cells)
        is_blank = signature == _NO_SIGNATURE and not (version or set_index)
        if is_blank and is_data and (layout is None or layout.is_legacy):
            return WITHOUT_FEC
        if layout and layout.is_legacy:
            signature = None
        form = layout.form if layout else UNKNOWN_FORM
        shred = HeaderShred(slot, set_index, version, signature, form, symbol=index - set_index)
        shred.index, shred.layout, shred.supplied = index, layout, supplied
        shred.repair = bool(_field(cells, "repair", read.boolean))
        if is_data:
            self._add_data(shred, cells)
        else:
            self._add_coding(shred, cells, layout)
        return shred

    def _seal(self, cells: Cells) -> tuple[bytes | None, Supplied | None]:
        signature, status = None, _field(cells, "signature_status", read.check)
        if read.is_check(cells.get("signature", "")):
            status = status or read.check(cells["signature"])
        else:
            signature = _field(cells, "signature", read.sized_bytes, SIGNATURE_BYTES)
        root = _field(cells, "merkle_root", read.sized_bytes, ROOT_BYTES)
        integrity = _field(cells, "integrity", read.check)
        if not (root or status or integrity):
            return signature, None
        return signature, Supplied(root, status or "unchecked", integrity or "unchecked")

    def _add_data(self, shred: HeaderShred, cells: Cells) -> None:
        if shred.symbol < 0:
            raise RowError(f"data index {shred.index} is below its set's, {shred.fec_set_index}")
        shred.flags = flags_of(cells, self._numbers)
        shred.size = self._integer(cells, "size", 2**16)
        shred.parent_offset = self._integer(cells, "parent_offset", min(2**16, shred.slot + 1))
        parent = self._integer(cells, "parent_slot", shred.slot + 1)
        if parent is not None and shred.parent_offset is None and shred.slot - parent < 2**16:
            shred.parent_offset = shred.slot - parent

    def _add_coding(self, shred: HeaderShred, cells: Cells, layout: Layout | None) -> None:
        k = self._integer(cells, "num_data_shreds", 2**16)
        m: Any = self._integer(cells, "num_coding_shreds", 2**16)  # a row may give k alone
        position = self._integer(cells, "position", MAX_SHARDS)
        index, set_index = shred.index, shred.fec_set_index
        if k is not None and not (k and m != 0 and k + (m or 0) <= MAX_SHARDS):
            raise RowError(f"{k}:{'?' if m is None else m} is no shape that a set can have")
        if position is None and self.expects_positions:
            raise RowError("it is a coding shred with no position, though others have one")
        if position is None:
            # True where coding and data indexes run together. Elsewhere it turns the row round,
            # and still gives each index a place of its own.
            first, position = None, (index - set_index) % (m or MAX_SHARDS)
            self.placed_by_index += 1
        elif coding_fault(index, set_index, k or 1, m or position + 1, position):
            raise RowError(f"position {position} does not fit its index and shape")
        else:
            first = index - position
        shred.symbol = CODING + position
        shred.shape = None if k is None else (k, m, first)
        # Without k and a true position there is no place in the Merkle tree to check.
        shred.layout = layout if k and (m or first is not None) else None

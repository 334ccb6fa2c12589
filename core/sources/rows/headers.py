"""One row of named cells to one packet: a shred known by its header, or a whole payload."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

from fecscope.core.packets import Direction, Path
from fecscope.core.sources.rows import cells as read
from fecscope.core.sources.rows.cells import Numbers, RowError, boolean
from fecscope.core.units import printable, quoted
from fecscope.core.wire.layout import (
    DATA_HEADER,
    DATA_HEADER_BYTES,
    ENDS_BATCH,
    ENDS_SLOT,
    LAYOUT_OF_VARIANT,
    MAX_INDEX,
    MAX_SHARDS,
    ROOT_BYTES,
    SIGNATURE_BYTES,
    UNKNOWN_FORM,
    Family,
    Form,
    Layout,
    layout_of,
)
from fecscope.core.wire.shred import CODING, Shred, Supplied, coding_fault, parse_shred

_TYPES = {
    **dict.fromkeys(("data", "d", "datashred", "165", "0xa5"), True),
    **dict.fromkeys(("coding", "code", "c", "parity", "codingshred", "90", "0x5a"), False),
}  # fmt: skip
# From 1:17 to 128:128.
_REAL_PROOFS = (None, 5, 6, 7, 8)
_FLAG_NAMES = {
    "LAST_SHRED_IN_SLOT": ENDS_SLOT,
    "DATA_COMPLETE_SHRED": ENDS_BATCH,
    "SHRED_TICK_REFERENCE_MASK": 0x3F,
}

_TypeAndLayout = tuple[bool, Layout | None]


def kind_of(cells: Mapping[str, str]) -> _TypeAndLayout:
    """Whether a row is a data shred, and its layout if the row tells it."""
    get = cells.get
    return _kind(
        get("type", "")[:99],
        get("variant", "")[:99],
        get("is_data", "")[:9],
        get("is_coding", "")[:9],
    )


@lru_cache(maxsize=256)
def _kind(type_name: str, variant: str, is_data: str, is_coding: str) -> _TypeAndLayout:
    said = {boolean(is_data)} if is_data else set()
    said |= {not boolean(is_coding)} if is_coding else set()
    word = re.sub(r"[\W_]", "", type_name.lower().removesuffix(".0"))
    if word in ("0", "1") and not (said or variant):
        raise RowError(
            f"type {quoted(type_name)} may mean data or coding: "
            "name its column with --column is_data=NAME or --column is_coding=NAME"
        )
    layout = None
    if word in _TYPES:
        said.add(_TYPES[word])
    for text in filter(None, ("" if word in (*_TYPES, "0", "1") else type_name, variant)):
        found, layout = _named_variant(text) or _variant_byte(text.removesuffix(".0"))
        said.add(found)
    if len(said) != 1:
        raise RowError("its type and its variant disagree" if said else "it has no type")
    return said.pop(), layout


def _named_variant(text: str) -> _TypeAndLayout | None:
    """`MerkleData { proof_size: 6, chained: true, resigned: false }`, and shorter spellings."""
    text = text.lower()
    kind = re.search(r"data|cod(?:e|ing)", text)
    if kind is None:
        return None
    is_data = kind[0] == "data"
    if "legacy" in text:
        return is_data, layout_of(Form("legacy", None), is_data)
    proof = re.search(r"\b(1[0-5]|[0-9])\b", text)
    if proof is None:
        return is_data, None
    marks = dict(re.findall(r"(chained|resigned)\W*(true|false)", text))
    # Versions that print only `resigned` have no unchained shreds.
    family: Family = "chained" if marks and marks.get("chained") != "false" else "merkle"
    if marks.get("resigned") == "true":
        family = "resigned"
    return is_data, layout_of(Form(family, int(proof[1])), is_data)


def _variant_byte(text: str) -> _TypeAndLayout:
    """Two bare digits can be decimal or hex, and only one reading has a proof of a real length."""
    readings = [int(text)] if re.fullmatch(r"[0-9]{2,3}", text) else []
    if digits := re.fullmatch(r"(?:0x0*)?([0-9a-f]{2})", text.lower()):
        readings.append(int(digits[1], 16))
    layouts = [LAYOUT_OF_VARIANT[value] for value in readings if value in LAYOUT_OF_VARIANT]
    if len(layouts) > 1:
        layouts = [layout for layout in layouts if layout.form.proof_length in _REAL_PROOFS]
    if len(layouts) != 1:
        raise RowError(f"{quoted(text)} is not data, coding or a variant byte such as 0x96")
    return layouts[0].is_data, layouts[0]


def flags_of(cells: Mapping[str, str], numbers: Numbers) -> int | None:
    """A data shred's flags, unless the row leaves open whether it ends a batch."""
    if cell := cells.get("flags"):
        flags = 0
        for part in cell.removeprefix("ShredFlags").strip("()").split("|"):
            flags |= _FLAG_NAMES.get(part.strip()) or numbers.integer(part.strip() or "0")
        if flags > 0xFF:
            raise RowError(f"flags {quoted(cell)} are more than a byte")
        return flags
    if (cell := cells.get("last_in_slot")) and boolean(cell):
        return ENDS_SLOT
    return ENDS_BATCH * boolean(cell) if (cell := cells.get("data_complete")) else None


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


def _is_repair(cells: Cells) -> bool:
    if "repair" in cells:
        return bool(_field(cells, "repair", boolean))
    return _field(cells, "is_turbine", boolean) is False


class RowReader:
    """Reads the rows of one file, given as their cells by field. Raises `RowError`."""

    def __init__(self, label: str, numbers: Numbers) -> None:
        self._label = label
        self._numbers = numbers
        self._paths: dict[tuple[str | None, ...], Path] = {}
        # Whether other coding rows have a position, so that one without is damaged.
        self.expects_positions = False
        self.declares_shape = False
        self.coding_rows = self.placed_by_index = 0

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
        if "is_turbine" in cells:
            # Firedancer's shred_data.csv has the wire's bytes, read as little-endian numbers.
            with suppress(RowError):
                packed = (self._integer(cells, address, 2**32) or 0).to_bytes(4, "little")
                swapped = (self._integer(cells, port, 2**16) or 0).to_bytes(2, "little")
                return packed if any(packed) else b"", int.from_bytes(swapped) or None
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
        shred.repair = _is_repair(cells)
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
        if shred.slot and not shred.parent_offset:  # no slot is its own parent: 0 is a blank
            shred.parent_offset = None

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
        self.coding_rows += 1
        self.declares_shape |= k is not None
        shred.symbol = CODING + position
        shred.shape = None if k is None else (k, m, first)
        # Without k and a true position there is no place in the Merkle tree to check.
        shred.layout = layout if k and (m or first is not None) else None

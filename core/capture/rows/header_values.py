"""The cells that say what kind of shred a row is: its type, variant and flags."""

import re
from collections.abc import Mapping
from functools import lru_cache

from fecscope.core.capture.rows.cells import Numbers, RowError, boolean, quoted
from fecscope.core.wire.layout import (
    ENDS_BATCH,
    ENDS_SLOT,
    LAYOUT_OF_VARIANT,
    Family,
    Form,
    Layout,
    layout_of,
)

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

Kind = tuple[bool, Layout | None]


def kind_of(cells: Mapping[str, str]) -> Kind:
    """Whether a row is a data shred, and its layout if the row tells it."""
    get = cells.get
    return _kind(
        get("type", "")[:99],
        get("variant", "")[:99],
        get("is_data", "")[:9],
        get("is_coding", "")[:9],
    )


@lru_cache(maxsize=256)
def _kind(type_name: str, variant: str, is_data: str, is_coding: str) -> Kind:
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


def _named_variant(text: str) -> Kind | None:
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


def _variant_byte(text: str) -> Kind:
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

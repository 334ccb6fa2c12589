"""Many datagrams to the columns of their shreds, with `parse_shred`'s answer for each.

The data or the coding shreds of one set differ in little but their index. So the rules are checked
on all headers at once, and an object is made only for each heading.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from operator import or_
from typing import Any

from fecscope.core.arrays import Column, Mask, Rows, chosen, column, distinct_rows, np
from fecscope.core.wire.datagrams import Datagrams
from fecscope.core.wire.layout import (
    CODING_HEADER_BYTES,
    DATA_HEADER_BYTES,
    FULL_BYTES,
    LAYOUT_OF_VARIANT,
    NONCE_BYTES,
    SIGNATURE_BYTES,
)
from fecscope.core.wire.shred import CODING, Heading, coding_faults, data_faults, parse_shred
from fecscope.core.wire.shred_rows import MARGINS

NO_FLAGS = NO_ROW = -1

_FIELDS = {
    "variant": ("u1", 64), "slot": ("<u8", 65), "index": ("<u4", 73), "set_index": ("<u4", 79),
    "parent_offset": ("<u2", 83), "flags": ("u1", 85), "size": ("<u2", 86),
    "k": ("<u2", 83), "m": ("<u2", 85), "position": ("<u2", 87), "version": ("<u2", 77),
    "signature": (f"V{SIGNATURE_BYTES}", 0), "last_word": ("<u8", 88),
}  # fmt: skip
_HEADER_WORDS = -(-CODING_HEADER_BYTES // 8)
_HEADER = np.dtype(
    {
        "names": list(_FIELDS),
        "formats": [form for form, _ in _FIELDS.values()],
        "offsets": [offset for _, offset in _FIELDS.values()],
        "itemsize": 8 * _HEADER_WORDS,
    }
)
# By variant byte: whether it is data, the shred's length and where its shard ends. The length is 0
# where `parse_shred` must look: at no shred, and at a legacy one, which is padded and signed alone.
_MERKLE = {variant: each for variant, each in LAYOUT_OF_VARIANT.items() if not each.is_legacy}
_BY_VARIANT = column(
    [
        (each.is_data, each.length, each.shard_end) if (each := _MERKLE.get(variant)) else (0, 0, 0)
        for variant in range(256)
    ]
).T


@dataclass(frozen=True)
class Shreds:
    """`places` says which datagram each is, and `heading_numbers` which of `headings` it has.

    Its payload and its variant mean something only if it `is_whole`.
    """

    headings: list[Heading]
    places: Column
    heading_numbers: Column
    symbols: Column
    flags: Column
    repairs: Mask
    is_whole: Mask
    variants: Column
    payloads: Datagrams

    def __len__(self) -> int:
        return len(self.places)

    def payload(self, number: int) -> bytes | None:
        payload = self.payloads.at(number) if self.is_whole[number] else None
        return payload if isinstance(payload, bytes) else None

    @cached_property
    def table(self) -> Rows:
        """The whole ones, laid out as in `ShredRows`."""
        whole = slice(None) if self.is_whole.all() else self.is_whole
        return self.payloads[whole].rows(FULL_BYTES, MARGINS[self.variants[whole]])

    @cached_property
    def table_places(self) -> Column:
        """Each one's row there, or `NO_ROW`."""
        return np.where(self.is_whole, self.is_whole.cumsum() - 1, NO_ROW)


def parse_shreds(contents: Datagrams, lengths: Column) -> tuple[Shreds, dict[int, str]]:
    """The shreds, and by place why the others are none. What is parsed already is passed on."""
    captured, headers = contents.sizes, contents.rows(_HEADER.itemsize).view(_HEADER)[:, 0]
    variants = headers["variant"].astype(np.int64)
    is_data, whole, shard_end = _BY_VARIANT.take(variants, axis=1)
    index, set_index, flags, size, k, m, position = (
        headers[name].astype(np.int64)
        for name in ("index", "set_index", "flags", "size", "k", "m", "position")
    )
    faults = data_faults(headers["slot"], index, set_index, headers["parent_offset"], flags)
    bad_data = reduce(or_, faults) | (size < DATA_HEADER_BYTES) | (size > shard_end)
    bad_coding = reduce(or_, coding_faults(index, set_index, k, m, position))
    is_shred = (whole > 0) & (lengths >= whole) & (captured >= CODING_HEADER_BYTES)
    is_shred &= np.where(is_data, ~bad_data, ~bad_coding)

    # With all that differs within a set taken out, a header is the key of its heading.
    headers["index"] = np.where(is_data, 0, index - position)
    headers["m"], headers["position"], headers["last_word"] = np.where(is_data, 0, m), 0, 0
    (plain,) = is_shred.nonzero()
    rows = chosen(headers.view(np.uint64).reshape(-1, _HEADER_WORDS), plain)
    samples, plain_numbers = distinct_rows(rows)
    numbers = np.zeros(len(contents), np.int64)
    numbers[plain] = plain_numbers
    headings = _headings(rows[samples].view(_HEADER)[:, 0])

    symbols = np.where(is_data, index - set_index, CODING + position)
    flags = np.where(is_data, flags, NO_FLAGS)
    repairs = lengths == whole + NONCE_BYTES
    is_whole = is_shred & (captured >= whole)
    payloads = contents if len(plain) == len(contents) else contents.copy()
    reasons: dict[int, str] = {}
    others: dict[Heading, int] = {}
    (unread,) = (~is_shred).nonzero()
    for place, content in zip(unread.tolist(), contents[unread], strict=True):
        shred = parse_shred(content, lengths.item(place)) if isinstance(content, bytes) else content
        if isinstance(shred, str):
            reasons[place] = shred
            continue
        numbers[place] = others.setdefault(shred.heading, len(headings) + len(others))
        is_shred[place], symbols[place], repairs[place] = True, shred.symbol, shred.repair
        flags[place] = NO_FLAGS if shred.flags is None else shred.flags
        if shred.payload is not None:
            is_whole[place], variants[place] = True, shred.payload[SIGNATURE_BYTES]
            payloads.put(place, shred.payload)
    (places,) = is_shred.nonzero()
    columns: Any = numbers, symbols, flags, repairs, is_whole, variants, payloads
    return Shreds([*headings, *others], places, *(chosen(c, places) for c in columns)), reasons


def _headings(keys: Any) -> list[Heading]:
    """In a coding shred's key, `index` is that of its set's first coding shred."""
    names = ("variant", "slot", "set_index", "version", "signature", "k", "m", "index")
    headings = []
    for variant, slot, set_index, version, signature, k, m, index in zip(
        *(keys[name].tolist() for name in names), strict=True
    ):
        layout = _MERKLE[variant]
        # A data shred has its parent offset where a coding shred has k.
        shape, parent = (None, k) if layout.is_data else ((k, m, index), None)
        said = slot, set_index, version, signature, layout.form, shape, parent, layout, None
        headings.append(Heading._make(said))
    return headings

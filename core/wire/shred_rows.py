"""Whole shreds as the rows of a table.

A Merkle data shred is shorter than a coding one, and ends where its row ends. So both have their
shard, their chained root and their proof in the same columns.
"""

from collections.abc import Iterable

from msgspec import Struct

from fecscope.core.arrays import Rows, column, np
from fecscope.core.wire.layout import (
    FULL_BYTES,
    LAYOUT_OF_VARIANT,
    UNKNOWN_FORM,
    Form,
    layout_of,
)
from fecscope.core.wire.shred import CODING

# By variant: how far into its row a shred starts.
MARGINS = column(
    [FULL_BYTES - each.length if (each := LAYOUT_OF_VARIANT.get(v)) else 0 for v in range(256)]
)


class ShredRows(Struct, eq=False):
    """Shreds of one form. `places` has each symbol's row in `table`, which may hold others too."""

    form: Form
    table: Rows
    places: dict[int, int]

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, symbol: int) -> bytes:
        length = layout_of(self.form, symbol < CODING).length
        return self.table[self.places[symbol], -length:].tobytes()

    def __or__(self, other: "ShredRows") -> "ShredRows":
        """Where both have a symbol, the other's counts."""
        if not (self.places and other.places):
            return self if self.places else other
        if self.table is other.table:
            return ShredRows(self.form, self.table, self.places | other.places)
        places = _numbered([*self.places, *other.places])
        return ShredRows(self.form, np.concatenate((self.rows(), other.rows())), places)

    def rows(self) -> Rows:
        """A copy, in the order of `places`."""
        return self.table.take(list(self.places.values()), 0)

    def data(self) -> dict[int, bytes]:
        """Its data shreds, by position."""
        places = {symbol: place for symbol, place in self.places.items() if symbol < CODING}
        if not places:
            return {}
        length = layout_of(self.form, is_data=True).length
        shreds = self.table[:, -length:].view(f"V{length}")[list(places.values()), 0]
        return dict(zip(places, shreds.tolist(), strict=True))

    def only(self, symbols: Iterable[int]) -> "ShredRows":
        return ShredRows(self.form, self.table, {each: self.places[each] for each in symbols})

    def packed(self) -> "ShredRows":
        """In a table of their own."""
        if len(self.table) == len(self.places):
            return self
        return ShredRows(self.form, self.rows(), _numbered(self.places))


def _numbered(symbols: Iterable[int]) -> dict[int, int]:
    return {symbol: place for place, symbol in enumerate(symbols)}


NO_ROWS = ShredRows(UNKNOWN_FORM, np.empty((0, FULL_BYTES), np.uint8), {})

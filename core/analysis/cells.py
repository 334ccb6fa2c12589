"""The state of each cell of a set's grid."""

from bisect import bisect_left
from typing import Literal

from fecscope.core.track.fec_set import FecSet
from fecscope.core.wire.layout import MAX_SHARDS
from fecscope.core.wire.shred import CODING

# One letter a cell, so that a row is a short string.
RECEIVED, LATE, REBUILT, MISSING, REJECTED = "r", "l", "b", "m", "x"

Row = Literal["data", "coding"]


def row_cells(fec_set: FecSet, row: Row) -> str:
    """A row of unknown length ends at its highest position seen.

    A rejected packet shows only where no good copy came; a cell that was then rebuilt shows it too.
    """
    counts = fec_set.tally
    base, length, got = (
        (0, fec_set.k, counts.data) if row == "data" else (CODING, fec_set.m, counts.coding)
    )
    if length is None:
        length = min(MAX_SHARDS, got[-1] + 1) if got else 0
    rebuilt = row == "data" and fec_set.status == "recovered"
    cells = [REBUILT if rebuilt else MISSING] * length
    for symbol in counts.rejections:
        if 0 <= symbol - base < length:
            cells[symbol - base] = REJECTED
    for position in got[: bisect_left(got, length)]:
        cells[position] = RECEIVED
    for position in counts.late if row == "data" else ():
        cells[position] = LATE
    return "".join(cells)

"""What the list's line for a slot says of its sets."""

from collections.abc import Sequence
from dataclasses import dataclass

from fecscope.core.view.row import Row


@dataclass(frozen=True, slots=True)
class SlotRow:
    """Sets that are cut or still arriving enter none of the figures."""

    rows: Sequence[Row]
    now: int | None
    margin: int | None
    wait: int | None
    duplicates: int
    problems: int
    ended: bool

    @property
    def worst(self) -> Row:
        """The set to show for the slot: a problem before any other, and one with a grid."""
        return max(
            self.rows,
            key=lambda row: (
                row.gap_shreds is None,
                row.is_problem(self.now),
                not row.is_arriving(self.now),
                -(row.margin or 0),
            ),
        )


def slot_row_of(rows: Sequence[Row], now: int | None) -> SlotRow:
    settled = [row for row in rows if not row.cut and not row.is_arriving(now)]
    return SlotRow(
        rows=rows,
        now=now,
        margin=min((row.margin for row in settled if row.margin is not None), default=None),
        wait=max((row.wait for row in settled if row.wait is not None), default=None),
        duplicates=sum(row.duplicates for row in rows),
        problems=sum(row.weight for row in rows if row.is_problem(now)),
        ended=any(row.last_index is not None for row in rows),
    )

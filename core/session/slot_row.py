"""What the list's line for a slot says of its sets."""

from collections.abc import Sequence
from dataclasses import dataclass

from fecscope.core.session.row import Row


@dataclass(frozen=True, slots=True)
class SlotRow:
    """Sets that are cut or still arriving are no problems. `SlotBoard` has the other figures."""

    rows: Sequence[Row]
    now: int | None
    duplicates: int
    problems: int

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
    return SlotRow(
        rows=rows,
        now=now,
        duplicates=sum(row.duplicates for row in rows),
        problems=sum(row.weight for row in rows if row.is_problem(now)),
    )

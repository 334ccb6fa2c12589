"""The columns of the list. A wider terminal gets more of them, not the same ones stretched."""

from dataclasses import dataclass

from fecscope.tui.draw.line import Line, Role, padded

_NAME, _SHAPE, _MARGIN, _WAIT, _DUPLICATES, _TIME = 13, 7, 5, 9, 5, 14
_USUAL_CELLS = 32
_SHORTEST_NOTE, _FULL_NOTE = 9, 22


@dataclass(frozen=True, slots=True)
class Columns:
    """`cells` is the width of the data symbols and, with `coding`, of the coding ones too."""

    width: int
    cells: int
    coding: bool
    time: bool

    @classmethod
    def fitting(cls, width: int) -> "Columns":
        room = width - (_NAME + _SHAPE + _MARGIN + _WAIT + _DUPLICATES)
        if room >= 2 * _USUAL_CELLS + 2 + _SHORTEST_NOTE + 2:
            spare = room - 2 * _USUAL_CELLS - 2 - _FULL_NOTE
            return cls(width, _USUAL_CELLS, coding=True, time=spare >= _TIME)
        cells = max(8, min(_USUAL_CELLS, room - _SHORTEST_NOTE))
        return cls(width, cells, coding=False, time=room - cells - _FULL_NOTE >= _TIME - 8)

    @property
    def grid(self) -> int:
        return 2 * self.cells + 2 if self.coding else self.cells

    @property
    def note(self) -> int:
        fixed = _NAME + _SHAPE + _MARGIN + _WAIT + _DUPLICATES + (_TIME if self.time else 0)
        return max(0, self.width - fixed - self.grid - 1)

    def line(
        self,
        name: str,
        grid: Line,
        role: Role,
        *,
        time: str = "",
        shape: str = "",
        margin: str = "",
        wait: str = "",
        duplicates: str = "",
        note: str = "",
    ) -> Line:
        """One list line. Its first span is the cursor's column. All but `grid` is in one role."""
        if len(name) > _NAME - 1:
            name = f"{name[:2]}…{name[4 - _NAME :]}"
        left = name.ljust(_NAME - 1) + (time.center(_TIME) if self.time else "")
        right = f"{margin:>{_MARGIN}}{wait:>{_WAIT}}{duplicates:>{_DUPLICATES}} {note}"
        return [
            (" ", role),
            (f"{left}{shape[:_SHAPE]:^{_SHAPE}}", role),
            *padded(grid, self.grid - max(0, len(margin) - _MARGIN)),
            (right.rstrip(), role),
        ]

    def heading(self) -> Line:
        grid = "sets, or data symbols".ljust(self.cells + 2) + ("coding symbols" * self.coding)
        return self.line(
            "  slot / set",
            [(grid.rstrip(), "dim")],
            "dim",
            time="time (UTC)",
            shape="k:m",
            margin="margin",
            wait="wait",
            duplicates="dup",
        )


def badge(duplicates: int) -> str:
    """At most four characters."""
    if duplicates < 1000:
        return f"×{duplicates}" if duplicates else ""
    return f"×{duplicates // 1000}k" if duplicates < 100_000 else "×99k"

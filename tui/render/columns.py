"""The columns of the list. A wider terminal gets more of them, not the same ones stretched."""

from dataclasses import dataclass

from fecscope.tui.render.line import Line, Role, padded

_NAME, _SHAPE, _MARGIN, _WAIT, _DUPLICATES, _STATUS = 13, 7, 5, 9, 5, 9
_FEWEST_CELLS, _USUAL_CELLS = 8, 32
# What more room buys, the most wanted first. What is left goes to the status.
_EXTRAS = {
    "coding": _USUAL_CELLS + 2,
    "status": 10,
    "leader": 11,
    "time": 14,
    "repair": 8,
    "rebuilt": 9,
    "name": 4,
}
_HEADINGS = {"time": "time (UTC)", "shape": "k:m", "duplicates": "dup"} | {
    name: name for name in ("leader", "margin", "wait", "rebuilt", "repair", "status")
}


@dataclass(frozen=True, slots=True)
class Columns:
    """`cells` is the width of a row of symbols, and `status` that of the last column's text."""

    cells: int
    status: int
    extras: frozenset[str]

    @property
    def grid(self) -> int:
        return self.cells + _EXTRAS["coding"] * ("coding" in self.extras)

    def line(self, name: str, grid: Line, role: Role, **texts: str) -> Line:
        """One list line: the cursor's column, the names, `grid`, and the figures as one span."""
        extras = self.extras

        def extra(column: str) -> str:
            return texts.get(column, "").rjust(_EXTRAS[column]) if column in extras else ""

        room = _NAME - 1 + _EXTRAS["name"] * ("name" in extras)
        if len(name) > room:
            name = f"{name[:2]}…{name[3 - room :]}"
        shape, margin = texts.get("shape", "")[:_SHAPE], texts.get("margin", "")
        left = f"{name:{room}}{extra('leader')}{extra('time')}{shape:^{_SHAPE}}"
        right = (
            f"{margin:>{_MARGIN}}{texts.get('wait', ''):>{_WAIT}}"
            f"{texts.get('duplicates', ''):>{_DUPLICATES}}"
            f"{extra('rebuilt')}{extra('repair')}"
            f"{'  ' if 'status' in extras else ' '}{texts.get('status', '')}"
        )
        return [
            (" ", role),
            (left, role),
            *padded(grid, self.grid - max(0, len(margin) - _MARGIN)),
            (right.rstrip(), role),
        ]

    def heading(self) -> Line:
        grid = "sets / data shreds".ljust(self.cells + 2)
        grid += "state / coding shreds" * ("coding" in self.extras)
        return self.line("  slot / set", [(grid.rstrip(), "dim")], "dim", **_HEADINGS)

    def fitting_status(self, notes: list[str]) -> str:
        """As many notes as there is room for, and at least the first."""
        kept = len(notes)
        while kept > 1 and len(", ".join(notes[:kept])) > self.status:
            kept -= 1
        return ", ".join(notes[:kept])


def columns_for(width: int, *, leaders: bool) -> Columns:
    room = width - (_NAME + _SHAPE + _MARGIN + _WAIT + _DUPLICATES + _STATUS)
    cells = max(_FEWEST_CELLS, min(_USUAL_CELLS, room))
    spare, extras = room - cells, set()
    for name, cost in _EXTRAS.items():
        if cost <= spare and (leaders or name != "leader"):
            extras.add(name)
            spare -= cost
    status = _STATUS - 1 + spare + (_EXTRAS["status"] - 1) * ("status" in extras)
    return Columns(cells, status, frozenset(extras))


def badge(duplicates: int) -> str:
    """At most four characters."""
    if duplicates < 1000:
        return f"×{duplicates}" if duplicates else ""
    return f"×{duplicates // 1000}k" if duplicates < 100_000 else "×99k"

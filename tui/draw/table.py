"""Figures in aligned columns."""

from collections.abc import Sequence

from fecscope.tui.draw.line import Line, Span, cropped

Cell = str | Span
_GAP = "  "


def table(
    heading: Sequence[str], rows: Sequence[Sequence[Cell]], width: int, names: int = 1
) -> list[Line]:
    """The first `names` columns are set left and the rest right. A heading may have two lines.

    Columns that do not fit are dropped from the right, so put the least important last.
    """
    parts = [title.split("\n") for title in heading]
    depth = max(map(len, parts))
    tops = zip(*([""] * (depth - len(part)) + part for part in parts), strict=True)
    cells: list[list[Span]] = [[(text, "dim") for text in top] for top in tops]
    cells += [[(cell, "plain") if isinstance(cell, str) else cell for cell in row] for row in rows]
    sizes = [max(len(text) for text, _ in column) for column in zip(*cells, strict=True)]
    while len(sizes) > names + 1 and sum(sizes) + len(_GAP) * (len(sizes) - 1) > width:
        sizes.pop()

    def laid_out(row: list[Span]) -> Line:
        return [
            ((_GAP if n else "") + (text.ljust(size) if n < names else text.rjust(size)), role)
            for n, ((text, role), size) in enumerate(zip(row, sizes, strict=False))
        ]

    return [cropped(laid_out(row), width) for row in cells]


def alarm(text: str, count: float) -> Cell:
    """A figure that is a problem unless it is zero."""
    return (text, "problem") if count else text

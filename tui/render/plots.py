"""Text plots. Anything above zero is visible, and only the whole fills a plot to its top."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from fecscope.tui.render.line import BARS, Line, Role, runs, spread

LABEL = 8


def _eighths(share: float, height: int) -> int:
    return 0 if share <= 0 else max(1, int(min(1, share) * height * len(BARS)))


def _stack(eighths: int, height: int) -> str:
    """One column's cells, from the top down."""
    whole, part = divmod(eighths, len(BARS))
    return ((BARS[part - 1] if part else "") + BARS[-1] * whole).rjust(height)


def _margin(label: str) -> Line:
    return [(f"{label:>{LABEL - 2}} │", "dim")]


def columns(
    shares: Sequence[float],
    roles: Sequence[Role],
    height: int,
    labels: tuple[str, str],
    cursor: int | None = None,
) -> list[Line]:
    """A column for each share of the height, with labels for the top and the bottom row."""
    stacks = [_stack(_eighths(share, height), height) for share in shares]
    roles = list(roles)
    if cursor is not None:
        stacks[cursor], roles[cursor] = stacks[cursor].replace(" ", "│"), "key"
    starts = [at for at, role in enumerate(roles) if not at or role != roles[at - 1]]
    lines = []
    for row, cells in enumerate(map("".join, zip(*stacks, strict=True))):
        label = labels[0] if row == 0 else labels[1] if row == height - 1 else ""
        spans = [(cells[start:end], roles[start]) for start, end in pairwise([*starts, len(cells)])]
        lines.append(_margin(label) + spans)
    return lines


def axis(ticks: Mapping[int, str], width: int, cursor: int | None = None) -> list[Line]:
    """A rule with ticks, and under it the labels that fit, the first given first."""
    rule: list[tuple[str, Role]] = [("─", "dim")] * width
    under = [" "] * (width + 1)
    for column, text in ticks.items():
        start = max(0, min(width - len(text), column - len(text) // 2))
        if not "".join(under[max(0, start - 1) : start + len(text) + 1]).strip():
            under[start : start + len(text)] = text
            rule[column] = ("┼", "dim")
    if cursor is not None:
        rule[cursor] = ("▲", "key")
    return [
        [("└".rjust(LABEL), "dim"), *runs(rule)],
        [(" " * LABEL + "".join(under).rstrip(), "dim")],
    ]


def fitted(values: Sequence[float | None], width: int) -> list[float | None]:
    """Each value repeated to fill the width; or, if there are too many, the worst of each few."""
    if len(values) <= width:
        return [value for value in values for _ in range(width // len(values))]
    step = -(-len(values) // width)
    chunks = (values[at : at + step] for at in range(0, len(values), step))
    return [max((v for v in chunk if v is not None), default=None) for chunk in chunks]


def sparkline(
    label: str, values: Sequence[float | None], top: str, width: int, role: Role = "calm"
) -> Line:
    """One row from zero to the largest value, which `top` names. A dot is nothing to measure."""
    cells = fitted(values, _spark_room(width))
    most = max((value for value in cells if value), default=1)
    drawn = runs(
        ("·", "dim") if v is None else (_stack(_eighths(v / most, 1), 1), role) for v in cells
    )
    return [*_margin(label), *drawn, (f"│ {top}", "dim")]


def _spark_room(width: int) -> int:
    return max(8, width - LABEL - len("│ 1000 ms"))


def spark_axis(first: str, last: str, count: int, width: int) -> Line:
    """Labels for the two ends of sparklines of `count` values."""
    used = len(fitted([0] * count, _spark_room(width)))
    return [(" " * LABEL, "dim"), *spread([(first, "dim")], [(last, "dim")], used)]


def filled_cells(share: float, width: int) -> int:
    return 0 if share <= 0 else max(1, int(share * width))


def meter(share: float, width: int, role: Role = "calm") -> Line:
    filled = filled_cells(share, width)
    return [("■" * filled, role), ("·" * (width - filled), "dim")]

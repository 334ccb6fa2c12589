"""A slot as a strip, with a cell for each of its sets."""

from functools import lru_cache
from itertools import pairwise

from fecscope.core.analysis.slot_digest import SetMark
from fecscope.tui.render.line import BARS, Line, Span, flowed, runs

# Worst first.
_MARKS: dict[str, Span] = {
    "conflict": ("✗", "problem"),
    "failed": ("F", "problem"),
    "absent": ("·", "problem"),
    "short": ("!", "problem"),
    "unknown": ("?", "problem"),
    "repaired": ("r", "warning"),
    "slow or rejected": ("s", "warning"),
    "arriving or cut": ("…", "dim"),
}
_RANKS = {glyph: rank for rank, glyph in enumerate([*(g for g, _ in _MARKS.values()), *BARS])}
_STRIPS_KEPT = 256  # more than a screen shows
_THIN = 0  # under a seventh of m to spare


def _cell(mark: SetMark) -> Span:
    if mark.conflict:
        return _MARKS["conflict"]
    if mark.status in _MARKS:
        return _MARKS["arriving or cut" if mark.excused else mark.status]
    if mark.repaired:
        return _MARKS["repaired"]
    if mark.slow_or_rejected:
        return _MARKS["slow or rejected"]
    if mark.spare is None:
        return BARS[0], "calm"
    return BARS[mark.spare], "warning" if mark.spare <= _THIN and not mark.excused else "calm"


@lru_cache(maxsize=_STRIPS_KEPT)
def strip(marks: tuple[SetMark, ...], width: int) -> Line:
    """With more sets than columns, a cell shows the worst of its share. The line is shared."""
    cells = list(map(_cell, marks))
    if len(cells) > width:
        edges = [len(cells) * column // width for column in range(width + 1)]
        shares = (cells[low:high] for low, high in pairwise(edges))
        cells = [min(share, key=lambda c: (c[1] == "dim", _RANKS[c[0]])) for share in shares]
    return runs(cells)


def strip_legend(width: int) -> list[Line]:
    bars: Line = [(BARS[0] + BARS[3] + BARS[6], "calm"), (" margin", "dim")]
    marks: list[Line] = [[span, (f" {name}", "dim")] for name, span in _MARKS.items()]
    return flowed([bars, *marks], width, "  ")

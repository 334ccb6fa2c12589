"""A set's life on a time axis: how its symbols added up, and the instants that matter."""

from bisect import bisect_right
from itertools import accumulate

from fecscope.core.track.fec_set import FecSet
from fecscope.core.units import format_duration
from fecscope.core.wire.shred import CODING
from fecscope.tui.render.grid import CELLS, INDENT, symbol_state
from fecscope.tui.render.line import BARS, Line, Span, flowed, inset, labelled, runs

_MAX_COLUMNS = 200


class ArrivalTimeline:
    """For a set with times. With a `step`, only that many of its arrivals have come yet."""

    def __init__(self, fec_set: FecSet, width: int, step: int | None = None) -> None:
        self._set, self._width = fec_set, width
        self._shown = (fec_set if step is None else fec_set.after(step)).tally
        self._instants = _instants(fec_set)
        self._first = fec_set.tally.first or 0
        self._span = max([1, *(time - self._first for _, _, time in self._instants)])
        self._columns = max(10, min(_MAX_COLUMNS, width - INDENT - 1))
        kth, now = fec_set.tally.recoverable, fec_set.arrivals[step - 1][0] if step else None
        self._threshold = self._columns if kth is None else self._column(kth)
        self._cursor = None if now is None else self._column(now)

    def _column(self, time: int) -> int:
        return max(0, min(self._columns - 1, (time - self._first) * self._columns // self._span))

    def climb(self, height: int) -> list[Line]:
        """The count of symbols, which fills the height at k."""
        k, symbols = self._set.k, self._shown.symbols
        arrived = list(accumulate((self._column(time or 0) for time in symbols.values()), max))
        top = k or len(self._set.tally.symbols)
        end = self._columns if self._cursor is None else self._cursor + 1
        counts = [min(top, bisect_right(arrived, at)) for at in range(end)]
        levels = [max(bool(count), count * height * len(BARS) // top) for count in counts]
        lines = []
        for row in reversed(range(height)):
            is_top = row == height - 1
            low, empty = row * len(BARS), "┄" if is_top and k else " "
            glyphs = empty * (low + 1) + BARS + BARS[-1] * (height * len(BARS))
            cells = "".join(map(glyphs.__getitem__, levels))
            plot: Line = [
                (cells[: self._threshold], "faint"),
                (cells[self._threshold :], "area"),
                (empty * (self._columns - end), "faint"),
            ]
            name = (f" k = {k}" if k else f" {top}") if is_top else " symbols" * (row == 0)
            lines += labelled(name, [plot], INDENT)
        return lines

    def symbols(self) -> list[Line]:
        """Each symbol at its time. Of several in one column, the last shows."""
        blank: Span = (" ", "calm")
        data, coding = [blank] * self._columns, [blank] * self._columns
        for symbol, time in self._shown.symbols.items():
            row = data if symbol < CODING else coding
            row[self._column(time or 0)] = CELLS[symbol_state(self._shown, symbol)]
        return labelled(" data", [runs(data)], INDENT) + labelled(" coding", [runs(coding)], INDENT)

    def axis(self) -> list[Line]:
        fec_set, cursor = self._set, self._cursor
        axis: list[Span] = [("─", "dim")] * self._columns
        for letter, _, time in reversed(self._instants):
            axis[self._column(time)] = (letter, "key")
        if fec_set.k is not None:
            _caption(axis, 0, self._threshold, ("too early to decode", "too early"))
            if fec_set.status != "failed":
                _caption(axis, self._threshold, self._columns, ("waiting gains nothing", "no gain"))
        if cursor is not None:
            axis[cursor] = (axis[cursor][0], "selected")
        return labelled(" time", [runs(axis)], INDENT)

    def instants(self, *, brief: bool = False) -> list[Line]:
        """If `brief`, one line of those that matter most, by their short names."""

        def note(letter: str, name: str, time: int) -> Line:
            name = name.split(",")[0].split(" (")[0] if brief else name
            after = format_duration(time - self._first)
            return [(letter, "key"), (f" {name} ", "dim"), (after, "plain")]

        instants = self._instants if brief else sorted(self._instants, key=lambda each: each[2])
        lines = inset(flowed((note(*each) for each in instants), self._width - 1, "  "))
        return lines[:1] if brief else lines


def _instants(fec_set: FecSet) -> list[tuple[str, str, int]]:
    """The letter, name and time of each instant that came. Where two collide the first shows."""
    counts = fec_set.tally
    kth = "k-th symbol" if fec_set.recovery_start is None else "k-th symbol, recovery start"
    measured = "" if fec_set.given_decode_time is not None else " (measured)"
    named = (
        ("K", kth, counts.recoverable),
        ("R", f"recovered{measured}", fec_set.recovered),
        ("E", "entry-ready", fec_set.entry_ready),
        ("D", "first data", counts.first_data),
        ("A", "all data", counts.all_data),
        ("L", "last symbol", counts.last_symbol),
    )
    return [(letter, name, time) for letter, name, time in named if time is not None]


def _caption(axis: list[Span], start: int, end: int, captions: tuple[str, ...]) -> None:
    """Writes the longest caption that fits the longest free stretch between two columns."""
    free = "".join(glyph if glyph == "─" else " " for glyph, _ in axis[start:end])
    stretch = max(free.split(), key=len, default="")
    text = next((f" {c} " for c in captions if len(c) + 2 <= len(stretch)), "")
    at = start + free.find(stretch) + (len(stretch) - len(text)) // 2
    axis[at : at + len(text)] = [(char, "dim") for char in text]


def timeline_lines(fec_set: FecSet, width: int) -> list[Line]:
    """The count, the axis and the instants; or one line that says why not."""
    if fec_set.tally.first is None:
        unknown: Line = [("no arrival times in this input", "dim")]
        return labelled(" time", [unknown], INDENT) if fec_set.tally.symbols else []
    timeline = ArrivalTimeline(fec_set, width)
    return timeline.climb(1) + timeline.axis() + timeline.instants()

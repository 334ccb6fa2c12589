"""The rate, loss, wait and margin over time, each beside its value now and its usual one."""

from itertools import groupby

from textual import events
from textual.message import Message

from fecscope.core.incidents.incident import Figure
from fecscope.core.session.overview import Overview
from fecscope.core.session.trend import TrendPoint, is_unusual
from fecscope.core.times import HOUR, MINUTE, format_time
from fecscope.tui.render import words
from fecscope.tui.render.line import BARS, Line, Role, runs
from fecscope.tui.widgets.header import seconds_text, time_text
from fecscope.tui.widgets.panel import Panel

_NAMES = ("shreds/s", "lost", "wait", "margin")
_LABEL, _FIGURE = 9, 9
# By an incident's rank: info is no trouble.
_ROLES: tuple[Role, ...] = ("area", "warning", "problem")
# How far above its usual value each row reaches at least, so that healthy traffic looks level.
_HEADROOM = (1.15, 4, 2.5, 1.15)
_TICK_EVERY = 24


def span_text(span: int) -> str:
    if span < 2 * MINUTE:
        return "minute" if span == MINUTE else seconds_text(span)
    if span < 2 * HOUR:
        return "hour" if span == HOUR else f"{span / MINUTE:.0f} minutes"
    return f"{span / HOUR:.0f} hours" if span <= 48 * HOUR else f"{span / HOUR / 24:.0f} days"


def _text(figure: Figure, value: float | None) -> str:
    if value is not None and figure.name == "margin":
        return words.signed(round(value))
    return figure._replace(value=value).value_text.removesuffix("/s")


def _note(which: str, mark: int | None, width: int) -> Line:
    """Stands in for the axis, on the lower edge: the instant's mark, and the figures' heads."""
    heads = f" {which} · usual"
    if mark is None:
        return [(heads[1:], "dim")]
    return [
        ("▲ ", "title"),
        ("─" * (width - _LABEL - mark - len(heads) - 2), "faint"),
        (heads, "dim"),
    ]


class Trends(Panel, can_focus=False):
    ABOUT = "Each column is the mean of its stretch of time, and is coloured during an incident."
    TERMS = (
        ("lost", "the share of symbols that only repair or nothing brought."),
        ("wait", "from a set's first symbol to its k-th, when it can be rebuilt; the median."),
        ("margin", "symbols to spare without repair; the median. Below 0, a set needs repair."),
        ("usual", "learnt from this input. An incident does not become usual by lasting."),
    )

    class Clicked(Message):
        def __init__(self, time: int) -> None:
            super().__init__()
            self.instant = time

    def __init__(self, overview: Overview) -> None:
        super().__init__()
        self._overview = overview
        self._columns: list[TrendPoint] = []

    def draw(self, width: int, height: int) -> None:
        overview, session = self._overview, self._overview.session
        count = max(1, width - _LABEL - 2 * _FIGURE)
        columns = self._columns = overview.columns(count)
        rows = max(1, height // len(_NAMES))
        has_axis = height > rows * len(_NAMES)
        at = overview.at if overview.at is not None else session.now
        played = sum(session.now is None or each.start <= session.now for each in columns)
        mark = None if session.is_live and overview.at is None else self._place_of(at)
        role = _ROLES[overview.rank_at(at) or 0]
        lines: list[Line] = []
        # Where not all fit, the unusual ones stay.
        figures = sorted(
            enumerate(session.vitals(overview.at)), key=lambda it: not is_unusual(it[1])
        )
        for number, figure in sorted(figures[:height]):
            plot = self._plot(number, figure, rows, played)
            now_role: Role = role if role != "area" and is_unusual(figure) else "title"
            lines += [[(" " * _LABEL, "dim"), *line] for line in plot[:-1]]
            lines.append(
                [
                    (_NAMES[number].ljust(_LABEL), "dim"),
                    *plot[-1],
                    (_text(figure, figure.value).rjust(_FIGURE), now_role),
                    (_text(figure, figure.usual).rjust(_FIGURE), "dim"),
                ]
            )
        which = "all" if at is None else "now" if overview.at is None else "then"
        heads = which.rjust(_FIGURE) + "usual".rjust(_FIGURE)
        if has_axis:
            lines.append([(" " * _LABEL, "dim"), *self._axis(count, mark), (heads, "dim")])
        self.label(self._title(), [] if has_axis else _note(which, mark, width))
        self.show(lines)

    def _title(self) -> Line:
        overview, window = self._overview, self._overview.window
        if window is None:
            return [("Last minute", "title")]
        start, end = window
        if overview.at is None and overview.session.is_live:
            return [(f"Last {span_text(end - start)}", "title")]
        title = f"{time_text(start)} to {time_text(end)}"
        if end - start > 12 * HOUR:
            title = f"{format_time(start)[:-3]} to {format_time(end)[:-3]}"
        at = "" if overview.at is None else f"  at {time_text(overview.at)}"
        return [(title, "title"), (at, "warning")]

    def _place_of(self, time: int | None) -> int | None:
        begun = sum(time is not None and each.start <= time for each in self._columns)
        return begun - 1 if begun else None

    def _plot(self, number: int, figure: Figure, rows: int, played: int) -> list[Line]:
        """From zero. What a replay has not reached yet is faint, unless it is trouble."""
        values = [column.values[number] for column in self._columns]
        top = max([(figure.usual or 0) * _HEADROOM[number], *filter(None, values)]) or 1
        # A little is left free, so that the plots stay apart.
        most = rows * len(BARS) - min(4, 2 * rows - 1)
        levels = [0 if v is None else max(1, round(v / top * most)) for v in values]
        roles = [
            _ROLES[column.rank] if column.rank else "area" if place < played else "faint"
            for place, column in enumerate(self._columns)
        ]
        stretches = [(role, len(list(run))) for role, run in groupby(roles)]
        lines = []
        for row in reversed(range(rows)):
            by_level = " " * (row * len(BARS) + 1) + BARS + BARS[-1] * most
            cells, line, start = "".join([by_level[level] for level in levels]), [], 0
            for role, length in stretches:
                line.append((cells[start : start + length], role))
                start += length
            lines.append(line)
        return lines

    def _axis(self, count: int, mark: int | None) -> Line:
        columns, text = self._columns, ""
        if self._overview.window:
            is_long = columns[-1].start - columns[0].start > 12 * HOUR
            for place in range(0, count - len("00-00 00:00"), _TICK_EVERY):
                time = columns[place].start
                tick = format_time(time)[5:-3] if is_long else time_text(time)
                is_under_mark = mark is not None and -1 <= mark - place <= len(tick)
                text += ("" if is_under_mark else tick).ljust(_TICK_EVERY)
        cells: Line = [(char, "dim") for char in text.ljust(count)[:count]]
        if mark is not None:
            cells[mark] = ("▲", "title")
        return runs(cells)

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at is not None and self._overview.window and 0 <= at.x - _LABEL < len(self._columns):
            self.post_message(self.Clicked(self._columns[at.x - _LABEL].start))

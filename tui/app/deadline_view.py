"""The deadline curve, with a wait that the arrow keys move along it."""

from bisect import bisect_left, bisect_right

from fecscope.core.analysis.deadline.curve import Curve
from fecscope.core.analysis.deadline.waits import Measure, Until
from fecscope.core.analysis.totals import BlindSpots
from fecscope.core.errors import InputError
from fecscope.core.session.running_deadlines import RunningDeadlines
from fecscope.core.track.fec_set import FecSet
from fecscope.core.units import counted, parse_duration, parse_share
from fecscope.tui.app import glossary
from fecscope.tui.app.memo import Memo
from fecscope.tui.app.scrolling import Scroll
from fecscope.tui.app.set_reader import SetReader
from fecscope.tui.app.view import Key, View, twin
from fecscope.tui.app.workspace import Workspace
from fecscope.tui.render import deadline as draw
from fecscope.tui.render.analysis_frame import section, unseen_lines
from fecscope.tui.render.line import Line, inset, joined, paragraph, rule, side_by_side

_TARGETS = (0.9, 0.99)
_FAR = 8
_NEXT: dict[Until, Until] = {
    "recoverable": "entry-ready",
    "entry-ready": "slot",
    "slot": "recoverable",
}
# The rows of the two plots together: what they need before anything else is added, and at most.
_LEAST_PLOT, _ROOMY_PLOT, _MOST_PLOT = 2, 8, 30
_PLOT_FRAME = 3
_SIDE_BY_SIDE, _TABLES_WIDTH = 170, 88
_NO_LEADERS = "unknown: give --rpc or --schedule"


class DeadlineView(View):
    """Until the user moves it, the wait follows the 90th percentile."""

    name = "deadline"
    terms = glossary.DEADLINE

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.deadlines = RunningDeadlines(workspace.session.history)
        self.measure = Measure()
        self._blind_spots = BlindSpots()
        self._reader = SetReader(workspace.session, self._take)
        self._chosen: int | None = None
        self._targets = set(_TARGETS)
        self._steps: list[int] = []
        # Set while the tables stand in place of the curve.
        self._scroll: Scroll | None = None
        self._tables: Memo[list[list[Line]]] = Memo()
        self._over_time: Memo[list[Line]] = Memo()

    @property
    def curve(self) -> Curve:
        return self.deadlines.curves[self.measure]

    @property
    def wait(self) -> int:
        return (self.curve.times.percentile(90) or 0) if self._chosen is None else self._chosen

    def tick(self) -> None:
        self._reader.keep_up()

    def draw(self, width: int, height: int) -> list[Line]:
        self._reader.catch_up()
        curve, noun = self.curve, draw.noun_of(self.measure)
        if not curve.times.count:
            why = (not curve.total and self._reader.why_empty) or draw.why_no_plot(curve, noun)
            return self._head(width) + paragraph(why, width)
        if self._scroll:
            head, (leaders, *others) = self._head(width), self._sections(width - 1)
            leaders = leaders or section("By leader", [[(_NO_LEADERS, "dim")]], width - 1)
            sections = [leaders, self._over_time_section(width - 1), *others]
            lines = inset(line for part in sections for line in part)
            return head + self._scroll.shown(lines, height - len(head))
        if width < _SIDE_BY_SIDE:
            return self._curve_lines(width, height, with_tables=True)
        column = width - _TABLES_WIDTH
        tables = inset(line for part in self._sections(_TABLES_WIDTH - 1) for line in part)
        left = self._curve_lines(column - 2, height, with_tables=False)
        return side_by_side(left, tables[1 : height + 1], column)

    def keys(self) -> list[Key]:
        until = "wait until recoverable, until entry-ready, or for a complete slot"
        repair = "count without repair replies, or with them"
        tables = "the waits by leader, over time and for each measure; or the curve"
        moving = [
            Key(
                ("left", "h"), "←→ h l", "a shorter or longer wait", lambda: self._move(-1), "wait"
            ),
            twin(("right", "l"), lambda: self._move(1)),
            Key(("down", "j"), "↓↑ j k", "the same, in long steps", lambda: self._move(-_FAR)),
            twin(("up", "k"), lambda: self._move(_FAR)),
        ]
        return [
            *(self._scroll.keys() if self._scroll else moving),
            Key(("v",), "v", tables, self._switch_page, "curve" if self._scroll else "tables"),
            Key(("u",), "u", until, self._switch_instant, _NEXT[self.measure.until]),
            Key(
                ("p",),
                "p",
                repair,
                self._switch_repair,
                "no repair" if self.measure.repair else "repair",
            ),
            Key(
                ("enter",), "Enter", "type a wait, or a coverage to reach", self._ask, "type a wait"
            ),
        ]

    def _head(self, width: int) -> list[Line]:
        curve, noun, state = self.curve, draw.noun_of(self.measure), self._reader.state
        note = joined(
            [[(state, "warning")] if state else [], [(counted(curve.total, noun), "dim")]]
        )
        figures = draw.percentile_lines(curve, noun, width - 2) if curve.total else []
        return [rule([(draw.title_of(self.measure), "title")], width, note), *inset(figures)]

    def _curve_lines(self, width: int, height: int, *, with_tables: bool) -> list[Line]:
        """The plots get the room that the figures leave, and then more sections may follow."""
        curve, noun, head = self.curve, draw.noun_of(self.measure), self._head(width)
        silence = self._workspace.session.traffic.longest_silence
        foot = draw.trade_lines(curve.trade(self.wait), noun)
        foot += draw.target_lines(curve, list(self._targets), width - 2)
        foot += unseen_lines(self._blind_spots, silence, width - 2)
        room = height - len(head) - len(foot) - _PLOT_FRAME
        if room > 2 * _ROOMY_PLOT:
            tables = self._sections(width - 1) if with_tables else []
            for part in (self._over_time_section(width - 1), *tables):
                if room - len(part) >= _ROOMY_PLOT:
                    foot += part
                    room -= len(part)
        room = max(_LEAST_PLOT, min(_MOST_PLOT, room))
        scale, histogram = draw.scale_for(curve, width), max(1, room * 2 // 5)
        self._steps = scale.edges
        plots = draw.plot_lines(curve, scale, noun, (histogram, room - histogram), self.wait)
        return head + plots + inset(foot)

    def _sections(self, width: int) -> list[list[Line]]:
        """The leaders first."""

        def make() -> list[list[Line]]:
            return [
                draw.leader_section(self.curve, width),
                draw.measure_section(self.deadlines, width),
                draw.trade_section(self.curve, (), draw.noun_of(self.measure), width),
            ]

        reader = self._reader
        return self._tables.get((self.measure, width, reader.behind), make, reader.taken)

    def _over_time_section(self, width: int) -> list[Line]:
        reader = self._reader
        stamp = (self.measure, width, reader.behind)
        return self._over_time.get(
            stamp, lambda: draw.over_time_section(self.curve, width), reader.taken
        )

    def _take(self, fec_set: FecSet) -> None:
        self.deadlines.add(fec_set)
        self._blind_spots.add(fec_set)

    def _move(self, by: int) -> None:
        steps, wait = self._steps, self.wait
        if steps:
            here = bisect_right(steps, wait) - 1 if by > 0 else bisect_left(steps, wait)
            self._chosen = steps[max(0, min(len(steps) - 1, here + by))]

    def _ask(self) -> None:
        self._workspace.ask("wait or coverage", self._answer, example="20ms, or 99.5%")

    def _answer(self, text: str) -> None:
        self._scroll = None
        if not text.strip():
            self._chosen = None
        elif "%" not in text:
            self._chosen = parse_duration(text)
        else:
            target = parse_share(text)
            if (wait := self.curve.wait_for(target)) is None:
                raise InputError(draw.unreached_text(self.curve, target))
            self._chosen, self._targets = wait, {*_TARGETS, target}

    def _switch_page(self) -> None:
        self._scroll = None if self._scroll else Scroll()

    def _switch_instant(self) -> None:
        before, self.measure = self.measure, self.measure._replace(until=_NEXT[self.measure.until])
        if draw.noun_of(before) != draw.noun_of(self.measure):
            self._chosen = None  # a slot takes many times as long as a set

    def _switch_repair(self) -> None:
        self.measure = self.measure._replace(repair=not self.measure.repair)

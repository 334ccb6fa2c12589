"""The deadline curve, with a wait that the arrow keys move along it."""

from bisect import bisect_left, bisect_right

from fecscope.core.analysis.blind_spots import BlindSpots
from fecscope.core.analysis.curve import Curve
from fecscope.core.analysis.deadline import Deadlines, Measure
from fecscope.core.analysis.distribution import exact_limit
from fecscope.core.errors import InputError
from fecscope.core.track.group import Group
from fecscope.core.units import counted, parse_duration, parse_share
from fecscope.tui.app.group_reader import GroupReader
from fecscope.tui.app.view import Key, View
from fecscope.tui.app.workspace import Workspace
from fecscope.tui.draw import deadline as draw
from fecscope.tui.draw.analysis_frame import period_note, section, unseen_lines
from fecscope.tui.draw.line import Line, inset, joined, rule, wrapped

_TARGETS = (0.9, 0.99)
_FAR = 8
# The rows of the two plots together: what they need before anything else is added, and at most.
_LEAST_PLOT, _ROOMY_PLOT, _MOST_PLOT = 2, 8, 24
_PLOT_FRAME = 3


class DeadlineView(View):
    """Until the user moves it, the wait follows the 90th percentile."""

    name = "deadline"

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.deadlines = Deadlines(exact_limit(endless=workspace.session.job.endless))
        self.measure = Measure()
        self._blind_spots = BlindSpots()
        self._reader = GroupReader(workspace.session, self._take)
        self._chosen: int | None = None
        self._targets = set(_TARGETS)
        self._shows_extras = False
        self._steps: list[int] = []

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
        curve, inner = self.curve, width - 2
        state = self._reader.state
        note = joined(
            [[(state, "warning")] if state else [], [(counted(curve.total, "set"), "dim")]]
        )
        title = rule([(draw.title_of(self.measure), "title")], width, note)
        head = draw.percentile_lines(curve, "set", inner) if curve.total else []
        if not curve.times.count:
            why = (not curve.total and self._reader.why_empty) or draw.why_no_plot(curve, "set")
            return [title, *inset(head + wrapped(why, inner))]

        if self._shows_extras:
            return [title, *inset(head), *(line for extra in self._extras(width) for line in extra)]
        foot = draw.trade_lines(curve.trade(self.wait))
        foot += draw.target_lines(curve, list(self._targets), inner)
        room = height - 1 - len(head) - len(foot) - _PLOT_FRAME
        below: list[Line] = []
        for extra in self._extras(width):
            if room - len(extra) >= _ROOMY_PLOT:
                below += extra
                room -= len(extra)
        room = max(_LEAST_PLOT, min(_MOST_PLOT, room))
        scale = draw.scale_for(curve, width)
        self._steps = scale.edges
        heights = (max(1, room * 2 // 5), room - max(1, room * 2 // 5))
        plot = draw.plot_lines(curve, scale, "set", heights, self.wait)
        return [title, *inset(head), *plot, *inset(foot), *below]

    def keys(self) -> list[Key]:
        entry_ready, repair = self.measure.until == "entry-ready", self.measure.repair
        return [
            Key(
                ("left", "h"), "←→ h l", "a shorter or longer wait", lambda: self._move(-1), "wait"
            ),
            Key(("right", "l"), "", "", lambda: self._move(1)),
            Key(("down", "j"), "↓↑ j k", "the same, in long steps", lambda: self._move(-_FAR)),
            Key(("up", "k"), "", "", lambda: self._move(_FAR)),
            Key(("enter",), "Enter", "type a wait, or a coverage to reach", self._ask),
            Key(
                ("u",),
                "u",
                "wait until recoverable, or until entry-ready",
                self._switch_instant,
                "recoverable" if entry_ready else "entry-ready",
            ),
            Key(
                ("p",),
                "p",
                "count without repair replies, or with them",
                self._switch_repair,
                "no repair" if repair else "with repair",
            ),
            Key(
                ("v",),
                "v",
                "the waits over time and for each measure, or the curve",
                self._switch_page,
                "curve" if self._shows_extras else "over time",
            ),
        ]

    def _extras(self, width: int) -> list[list[Line]]:
        """What is shown below the curve if there is room, the most wanted first."""
        curve, silence = self.curve, self._workspace.session.traffic.longest_silence
        over_time = draw.over_time_lines(curve, width)
        return [
            inset(unseen_lines(self._blind_spots, silence, width - 2)),
            section("Over time", over_time, width, period_note(curve.periods))[1:],
            section("Each measure", inset(draw.measure_lines(self.deadlines, width - 2)), width),
        ]

    def _take(self, group: Group) -> None:
        self.deadlines.add(group)
        self._blind_spots.add(group)

    def _move(self, by: int) -> None:
        steps, wait = self._steps, self.wait
        self._shows_extras = False
        if steps:
            here = bisect_right(steps, wait) - 1 if by > 0 else bisect_left(steps, wait)
            self._chosen = steps[max(0, min(len(steps) - 1, here + by))]

    def _ask(self) -> None:
        self._workspace.ask("wait or coverage", self._answer, example="20ms, or 99.5%")

    def _answer(self, text: str) -> None:
        self._shows_extras = False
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
        self._shows_extras = not self._shows_extras

    def _switch_instant(self) -> None:
        is_first = self.measure.until == "recoverable"
        self.measure = self.measure._replace(until="entry-ready" if is_first else "recoverable")

    def _switch_repair(self) -> None:
        self.measure = self.measure._replace(repair=not self.measure.repair)

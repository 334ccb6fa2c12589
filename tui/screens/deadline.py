"""The Deadline view: the curve, with a wait that the arrow keys move along it, and its tables."""

from bisect import bisect_left, bisect_right
from typing import ClassVar

from textual import events
from textual.app import ComposeResult

from fecscope.core.analysis.deadline.waits import Until
from fecscope.core.errors import InputError
from fecscope.core.session.analyses import DeadlineChoice
from fecscope.core.session.selection import Selection
from fecscope.core.units import counted, parse_duration, parse_share
from fecscope.tui.render import deadline as draw
from fecscope.tui.render import plots
from fecscope.tui.render.analysis_frame import section, unseen_lines
from fecscope.tui.render.line import Line, joined, wrapped
from fecscope.tui.screens.frame import ask
from fecscope.tui.screens.setup import Setup
from fecscope.tui.screens.view import CountingView
from fecscope.tui.widgets.footer import Question
from fecscope.tui.widgets.panel import Keys, Panel, key

_FAR = 8
_NEXT: dict[Until, Until] = {
    "recoverable": "entry-ready",
    "entry-ready": "slot",
    "slot": "recoverable",
}
# The least rows of the two plots together, and those of the gap and the axis.
_LEAST_PLOT, _PLOT_FRAME = 2, 3
_NO_LEADERS = "unknown: give --rpc or --schedule"


class CurvePanel(Panel, inherit_bindings=False):
    ABOUT = "How many got there at each time, and under it the share that had by then."
    TERMS = (
        ("covers", "the share of all, even the lost, that is ready within a wait."),
        ("saves", "the mean time that decoding at the k-th symbol gains."),
        ("entry-ready", "when the first entry batch that a set has a part in was in hand."),
        ("not seen", "recovered, but the capture does not show the instant asked for."),
    )
    BINDINGS: ClassVar[Keys] = [
        key("left,h", "shift(-1)", "a shorter or longer wait; also h l", "wait", "←→"),
        key("right,l", "shift(1)"),
        key("down,j", f"shift(-{_FAR})", "the same, in long steps; also j k", shown="↓↑"),
        key("up,k", f"shift({_FAR})"),
    ]

    def __init__(self, choice: DeadlineChoice) -> None:
        super().__init__(classes="turn")
        self._choice = choice
        self._steps: list[int] = []

    def draw(self, width: int, height: int) -> None:
        choice, reader = self._choice, self._choice.reader
        curve, noun = choice.curve, draw.noun_of(choice.measure)
        state: Line = [(reader.state, "warning")] if reader.state else []
        self.label(
            draw.title_of(choice.measure), joined([state, [(counted(curve.total, noun), "dim")]])
        )
        head = draw.percentile_lines(curve, noun, width) if curve.total else []
        if not curve.times.count:
            why = (not curve.total and reader.why_empty) or draw.why_no_plot(curve, noun)
            return self.show(head + wrapped(why, width))
        foot = draw.trade_lines(curve.trade(choice.wait), noun)
        foot += draw.target_lines(curve, list(choice.targets), width)
        foot += unseen_lines(choice.blind_spots, choice.session.traffic.longest_silence, width)
        room = height - len(head) - len(foot) - _PLOT_FRAME
        room = max(_LEAST_PLOT, room)
        scale, histogram = draw.scale_for(curve, width), max(1, room * 2 // 5)
        self._steps = scale.edges
        heights = histogram, room - histogram
        return self.show(head + draw.plot_lines(curve, scale, noun, heights, choice.wait) + foot)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return bool(self._steps)

    def action_shift(self, by: int) -> None:
        steps, wait = self._steps, self._choice.wait
        here = bisect_right(steps, wait) - 1 if by > 0 else bisect_left(steps, wait)
        self._choice.chosen = steps[max(0, min(len(steps) - 1, here + by))]

    def on_click(self, event: events.Click) -> None:
        at = event.get_content_offset(self)
        if at is not None and 0 <= at.x - plots.LABEL < len(self._steps):
            self._choice.chosen = self._steps[at.x - plots.LABEL]
            self.redraw()


class WaitTables(Panel):
    ABOUT = "The same waits by leader, for each measure, and what each round wait would buy."
    TERMS = CurvePanel.TERMS

    def __init__(self, choice: DeadlineChoice) -> None:
        super().__init__(classes="turn")
        self._choice = choice
        self._drawn: object = None

    def draw(self, width: int, height: int) -> None:
        choice, reader = self._choice, self._choice.reader
        self.label("Tables", [(reader.state, "warning")] * bool(reader.state))
        if reader.behind or self._drawn == (stamp := (choice.measure, width, reader.stamp)):
            return
        self._drawn, curve = stamp, choice.curve
        if not curve.times.count:
            self.show([])
            return
        leaders = draw.leader_section(curve, width)
        lines = draw.trade_section(curve, (), draw.noun_of(choice.measure), width)
        lines += leaders or section("By leader", [[(_NO_LEADERS, "dim")]], width)
        lines += draw.measure_section(choice.deadlines, width)
        self.show((lines + draw.over_time_section(curve, width))[1:])


class DeadlineView(CountingView):
    NAME = "Deadline"
    BINDINGS: ClassVar[Keys] = [
        key("enter", "ask", "type a wait, or a coverage to reach", "type a wait"),
        key("v", "next_panel", "go to the tables, or back to the curve", "tables"),
        key("u", "switch_instant", "wait until recoverable, entry-ready, or a whole slot", "until"),
        key("p", "switch_repair", "count without repair replies, or with them", "repair"),
    ]

    def __init__(self, selection: Selection, setup: Setup) -> None:
        super().__init__(selection, setup)
        self.choice = DeadlineChoice(self.session)
        self.reader = self.choice.reader

    def compose(self) -> ComposeResult:
        yield CurvePanel(self.choice)
        yield WaitTables(self.choice)

    async def action_ask(self) -> None:
        await ask(self, Question("wait or coverage", self._answer, example="20ms, or 99.5%"))

    def _answer(self, text: str) -> None:
        choice = self.choice
        if "%" not in text:
            choice.chosen = parse_duration(text) if text.strip() else None
        elif not choice.cover(target := parse_share(text)):
            raise InputError(draw.unreached_text(choice.curve, target))

    def action_switch_instant(self) -> None:
        choice, before = self.choice, self.choice.measure
        choice.measure = before._replace(until=_NEXT[before.until])
        if draw.noun_of(before) != draw.noun_of(choice.measure):
            choice.chosen = None  # a slot takes many times as long as a set

    def action_switch_repair(self) -> None:
        self.choice.measure = self.choice.measure._replace(repair=not self.choice.measure.repair)

"""The page of one set's Turbine trees."""

from collections.abc import Callable
from typing import ClassVar

from fecscope.core.analysis.turbine.set_trace import SetTrace
from fecscope.core.track.fec_set import FecSet
from fecscope.core.units import counted
from fecscope.tui.render.line import Line
from fecscope.tui.render.set_trace import trace_head, trace_table
from fecscope.tui.widgets.background import BackgroundPanel
from fecscope.tui.widgets.panel import Keys, key


class TreePanel(BackgroundPanel[SetTrace]):
    ABOUT = "Each symbol travels down a tree of its own, which the stakes and the leader decide."
    TERMS = (
        ("stakes", "whether arrivals come from the parents that the node list predicts."),
        ("layer", "our depth in that symbol's tree; the root is 0."),
        ("lost via", "the parents that owed the most symbols that never came."),
    )
    BINDINGS: ClassVar[Keys] = [
        key(
            "m",
            "only_odd",
            "only the symbols that did not come from their parent, or all",
            "missed",
        )
    ]

    def __init__(self, fec_set: FecSet, trace: Callable[[], SetTrace], arriving: bool) -> None:
        super().__init__()
        self._title = f"slot {fec_set.slot} · set {fec_set.fec_set_index} · Turbine"
        self._trace, self._arriving, self._only_odd = trace, arriving, False
        self._drawn: object = None

    def on_mount(self) -> None:
        self.start(self._trace)

    def draw(self, width: int, height: int) -> None:
        trace = self.result
        if not isinstance(trace, SetTrace):
            self.label(self._title)
            self.show(self.progress("making a tree for each symbol…", width))
        elif self._drawn != (stamp := (width, height, self._only_odd)):
            self._drawn = stamp
            heading, *rows = trace_table(trace, width, only_odd=self._only_odd)
            note = counted(len(rows), "symbol") + " not from their parent" * self._only_odd
            warning: Line = [("traced while still arriving", "warning")]
            self.label(self._title, warning if self._arriving else [(note, "dim")])
            self.show(rows, [*trace_head(trace, width)[: max(1, height - 5)], heading])

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "only_odd":
            return isinstance(self.result, SetTrace) and bool(self.result.routes)
        return super().check_action(action, parameters)

    def action_only_odd(self) -> None:
        self._only_odd = not self._only_odd
        self.scroll_to(y=0, animate=False)

"""The Feeds view: the trial against a baseline, the senders, and the Turbine parents."""

from collections.abc import Callable
from functools import partial
from typing import ClassVar, NamedTuple

from textual.app import ComposeResult

from fecscope.core.analysis.feeds.findings import Findings
from fecscope.core.analysis.feeds.senders import NameOf
from fecscope.core.analysis.turbine.relays import RelayReport
from fecscope.core.session.analyses import RunningTrial
from fecscope.core.session.selection import Selection, whole_sets_near
from fecscope.core.session.session import Session
from fecscope.core.units import printable
from fecscope.tui.render import feeds, plots, trial
from fecscope.tui.render.analysis_frame import notes, sheet_lines
from fecscope.tui.render.line import BARS, Line, wrapped
from fecscope.tui.render.relays import relays_lines
from fecscope.tui.screens.setup import Setup, Trees
from fecscope.tui.screens.view import CountingView
from fecscope.tui.widgets.background import BackgroundPanel
from fecscope.tui.widgets.panel import Keys, Panel, key

_LISTED = 100
_LONGEST_BAR = 60
_TRACED_SETS = 120
_NO_TREES = (
    "To rank the Turbine parents that owed us shreds, give the cluster's nodes (--rpc or --nodes) "
    "and --identity."
)


class _Verdict(NamedTuple):
    baseline: str
    has_rivals: bool
    lines: list[Line]


class TrialPanel(BackgroundPanel[_Verdict]):
    ABOUT = "What each feed adds to the baseline alone, and which feeds to keep."
    TERMS = (
        ("feed", "an address and port, unless --feed NAME=MATCH names it."),
        ("sets", "those at the capture's edges too, so more than the other views count."),
        ("sooner", "how much earlier a set reaches k with this feed beside the baseline."),
        ("gained", "sets that reach k with both, and not with the baseline alone."),
        ("rescued", "sets that reach k with all feeds, and not without this one."),
        ("coverage", "the share of all symbols that it had."),
        ("lead, lag", "by how much it was first, or was not."),
    )

    def __init__(self, running: RunningTrial) -> None:
        super().__init__("turn")
        self._trial = running
        self._asked: object = None

    def draw(self, width: int, height: int) -> None:
        running, reader = self._trial, self._trial.reader
        if not self.is_working:
            stamp = (running.baseline, width, reader.stamp, running.why_no_race, running.is_racing)
            if reader.taken and not reader.behind and stamp != self._asked:
                self._asked, reader.is_held = stamp, True
                self.start(partial(self._judge, running.judging(), running.why_no_race, width))
        verdict = self.result if isinstance(self.result, _Verdict) else None
        title: Line = [("Feeds", "title")]
        if verdict and verdict.baseline and verdict.has_rivals:
            title += [("  on trial against ", "dim"), (feeds.shortened(verdict.baseline), "key")]
        state = reader.state or "racing by transaction…" * running.is_racing
        self.label(title, [(state, "warning")] * bool(state))
        why = "weighing the feeds…" if reader.taken else reader.why_empty or "There are no shreds."
        self.show(verdict.lines if verdict else wrapped(why, width, "dim"))

    def _judge(self, findings: Callable[[], Findings], remark: str, width: int) -> _Verdict:
        """Intervals take many resamplings, so this runs beside the screen while no set is added."""
        try:
            found = findings()
            doubts = feeds.doubts(found.feeds)
            if found.baseline is None and (wanted := self._trial.baseline):
                doubts.insert(0, f"the baseline {printable(wanted)} names no one feed: b picks one")
            lines = notes(doubts, width) + _trial_lines(found, remark, width)
        finally:
            self._trial.reader.is_held = False
        baseline = found.baseline.name if found.baseline else ""
        return _Verdict(baseline, _has_rivals(found), lines[not lines[0] :])


def _has_rivals(found: Findings) -> bool:
    """Repair alone is no feed to put on trial."""
    return any(not gain.feed.is_repair for gain in found.gains) or (
        found.baseline is None and len(found.feeds.listed()) > 1
    )


def _trial_lines(found: Findings, remark: str, width: int) -> list[Line]:
    lines = feeds.comparison_lines(found.feeds, width) + feeds.remark_lines(found.feeds, width)
    if not _has_rivals(found):
        return lines
    leaders = sheet_lines(trial.leader_sheet(found, _LISTED, width), width)
    answers = [line for each in found.sentences() for line in wrapped(printable(each), width)]
    answers += wrapped(remark, width, "dim")
    tables = trial.trial_lines(found, width, with_sentences=False)
    return [*_gain_bars(found, width), [], *answers, *tables, *lines, *leaders]


def _gain_bars(found: Findings, width: int) -> list[Line]:
    """How much sooner each feed makes the median set decodable."""
    names = [feeds.shortened(gain.feed.name) for gain in found.gains]
    medians = [gain.sooner[50].value for gain in found.gains]
    indent = max(map(len, names), default=0) + 2
    room, most = (
        max(1, min(_LONGEST_BAR, width - indent - 38)),
        max(filter(None, medians), default=1),
    )
    return [
        [
            (name.ljust(indent), "title"),
            ((BARS[-2] * plots.filled_cells((median or 0) / most, room)).ljust(room), "area"),
            (("" if median is None else trial.duration_text(median)).rjust(9), "key"),
            (" " * 7 if median is None else " sooner", "dim"),
            (f"{gain.sets_gained:>+8,}", "key"),
            (" set" if gain.sets_gained == 1 else " sets", "dim"),
        ]
        for name, median, gain in zip(names, medians, found.gains, strict=True)
    ]


class SenderPanel(Panel):
    ABOUT = "Each address that shreds came from."
    TERMS = (("redundant", "a sender's packets that brought nothing new."),)

    def __init__(self, running: RunningTrial, name_of: NameOf | None) -> None:
        super().__init__(classes="turn")
        self._trial, self._name_of = running, name_of
        self._drawn: object = None

    def draw(self, width: int, height: int) -> None:
        reader = self._trial.reader
        self.label("Senders", [(reader.state, "warning")] * bool(reader.state))
        if not (reader.behind or reader.is_held) and self._drawn != (
            stamp := (width, reader.stamp)
        ):
            self._drawn = stamp
            self.show(feeds.sender_section(self._trial.feeds, _LISTED, self._name_of, width)[2:])


class RelayPanel(BackgroundPanel[tuple[RelayReport, list[str]]]):
    ABOUT = (
        f"The parents that owed us the shreds of the newest {_TRACED_SETS} sets, if the stakes fit "
        "the senders. 'fecscope relays' traces a whole input."
    )
    BINDINGS: ClassVar[Keys] = [key("enter", "trace", "trace the newest sets again", "trace again")]

    def __init__(self, session: Session, trees: Trees | None) -> None:
        super().__init__("turn")
        self._session, self._trees = session, trees
        self._drawn: object = None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "trace":
            return bool(self._trees and self._session.slots()) and not self.is_working
        return super().check_action(action, parameters)

    def action_trace(self) -> None:
        assert self._trees
        fec_sets = whole_sets_near(self._session, None, _TRACED_SETS, lacking_too=True)
        self.result = None
        self.start(partial(self._trees.relays, self._session.source, fec_sets))

    def draw(self, width: int, height: int) -> None:
        self.label("Relays")
        if self.worker is None and self.check_action("trace", ()):
            self.action_trace()
        result = self.result
        if not isinstance(result, tuple):
            self._drawn = None
            waiting = self.progress("tracing shreds…" if self.worker else "", width)
            self.show(waiting if self._trees else wrapped(_NO_TREES, width, "dim"))
        elif self._drawn != (stamp := (id(result), width)):
            self._drawn = stamp
            self.show(relays_lines("", *result, width, _LISTED)[2:])


class FeedsView(CountingView):
    NAME = "Feeds"
    BINDINGS: ClassVar[Keys] = [
        key("b", "next_baseline", "take the next feed as the baseline", "baseline"),
        key("v", "next_panel", "go to the senders, the relays or the trial", "senders, relays"),
    ]

    def __init__(self, selection: Selection, setup: Setup) -> None:
        super().__init__(selection, setup)
        self.running = RunningTrial(self.session, setup.baseline)
        self.reader = self.running.reader
        self._trial = TrialPanel(self.running)
        self.set_class(setup.trees is not None, "-relays")

    def compose(self) -> ComposeResult:
        yield self._trial
        yield SenderPanel(self.running, self.setup.name_of)
        yield RelayPanel(self.session, self.setup.trees)

    @property
    def is_behind(self) -> bool:
        return super().is_behind or (self.display and self.running.is_racing)

    def catch_up(self) -> None:
        if self.reader.behind:
            self.reader.catch_up()
        else:
            self.running.race_on()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "next_baseline" or len(self.running.names) > 1

    def action_next_baseline(self) -> None:
        verdict = self._trial.result
        shown = verdict.baseline if isinstance(verdict, _Verdict) else None
        chosen = self.running.baseline
        self.running.next_baseline(chosen if chosen in self.running.names else shown)

"""The result of `fecscope check`: a state against the user's limits, and the figures behind it."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Literal, NamedTuple

from fecscope.core.analysis.distribution import Distribution
from fecscope.core.analysis.health import HANDFUL, Health, with_thinness
from fecscope.core.engine.span import SHORTEST_WITH_EDGES
from fecscope.core.engine.traffic import Traffic
from fecscope.core.sources.live.diagnosis import SILENCE_TOPIC
from fecscope.core.track.fec_set import NEVER_RECOVERED, FecSet
from fecscope.core.units import counted, format_duration, format_share


class State(IntEnum):
    """The exit statuses of a monitoring plugin."""

    OK = 0
    WARNING = 1
    CRITICAL = 2
    UNKNOWN = 3


class Limit(NamedTuple):
    """A figure is in a state when it is above that state's level. `inf` is off."""

    warning: float
    critical: float

    def state_of(self, value: float | None) -> State:
        if value is None or value <= min(self):
            return State.OK
        return State.CRITICAL if value > self.critical else State.WARNING


class Limits(NamedTuple):
    """Shares from 0 to 1, and times in nanoseconds."""

    failed: Limit
    wait: Limit
    repair: Limit
    silence: Limit


class Figure(NamedTuple):
    """`value` is a share from 0 to 1 or a time in nanoseconds, and None if it is not known."""

    name: str
    unit: Literal["share", "time"]
    value: float | None
    limit: Limit
    text: str

    @property
    def state(self) -> State:
        return self.limit.state_of(self.value)

    def explained(self) -> str:
        if self.state is State.OK:
            return self.text
        level = self.limit.critical if self.state is State.CRITICAL else self.limit.warning
        shown = f"{100 * level:g}%" if self.unit == "share" else format_duration(int(level))
        return f"{self.text} is over {shown}"


class Verdict(NamedTuple):
    state: State
    reason: str
    figures: Sequence[Figure] = ()


class Check:
    """`add` every batch of sets, then ask for the `verdict`, once.

    The troubled sets that a handful of forged packets could have made are excused, cheapest first.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._health = Health()
        self._waits = Distribution()
        self._excused: list[FecSet] = []
        self._first_shred: int | None = None

    def add(self, fec_sets: Sequence[FecSet]) -> None:
        for fec_set, thin in with_thinness(fec_sets):
            if fec_set.opened is not None:
                self._first_shred = min(fec_set.opened, self._first_shred or fec_set.opened)
            if (
                thin
                and fec_set.counts
                and fec_set.gap_shreds is None
                and self._is_troubled(fec_set)
            ):
                self._excuse(fec_set)
            else:
                self._count(fec_set, thin=thin)

    def verdict(self, traffic: Traffic, *, live: bool) -> Verdict:
        """`live` is an interface or a socket, where no shreds is a finding and not a bad input."""
        if doubt := self._doubt(traffic):
            return Verdict(State.UNKNOWN, doubt)
        figures = self._figures(traffic)
        counts = self._health.proven_sets > 0
        if live and traffic.shreds <= HANDFUL:
            heard = f"only {counted(traffic.shreds, 'shred')}" if traffic.shreds else "no shreds"
            reason = f"silent: {heard} in {format_duration(traffic.duration)}"
            cause = _notice(traffic, SILENCE_TOPIC, "link")
            return Verdict(State.CRITICAL, f"{reason}; {cause}" if cause else reason, figures)
        state = max(figure.state for figure in figures)
        if not counts and not (live and state is State.CRITICAL):
            return Verdict(State.UNKNOWN, self._nothing_to_count(traffic))
        worst_first = sorted(figures, key=lambda figure: -figure.state)
        reason = ", ".join(figure.explained() for figure in worst_first)
        if left_out := len(self._excused) + self._health.unproven:
            reason += f"; left out, as anyone could have forged them: {counted(left_out, 'set')}"
        return Verdict(state, reason, figures)

    def _is_troubled(self, fec_set: FecSet) -> bool:
        slow = self._limits.wait.state_of(fec_set.wait) is not State.OK
        return slow or fec_set.status in NEVER_RECOVERED or bool(fec_set.tally.repair_only)

    def _excuse(self, fec_set: FecSet) -> None:
        excused = self._excused
        excused.append(fec_set)
        excused.sort(key=_cost)
        while sum(map(_cost, excused)) > HANDFUL:
            self._count(excused.pop(), thin=True)

    def _count(self, fec_set: FecSet, *, thin: bool) -> None:
        self._health.add(fec_set, thin=thin)
        if fec_set.counts and (wait := fec_set.wait) is not None:
            self._waits.add(wait)

    def _doubt(self, traffic: Traffic) -> str | None:
        """Why nothing that this capture shows can be trusted."""
        if traffic.drops:
            dropped = counted(traffic.drops, "packet")
            return f"the capture dropped {dropped}, so its loss may not be the network's"
        if self._health.suspect:
            return f"the capture lagged while {counted(self._health.suspect, 'set')} arrived"
        if traffic.packets > HANDFUL and (unreadable := _notice(traffic, "variant", "snap length")):
            return unreadable
        if traffic.too_short:
            look, least = format_duration(traffic.duration), format_duration(SHORTEST_WITH_EDGES)
            return f"too short a look: {look}, and it takes {least} to tell loss from the edges"
        return None

    def _nothing_to_count(self, traffic: Traffic) -> str:
        if not traffic.shreds:
            return f"nothing to count: no shreds among {counted(traffic.packets, 'packet')}"
        if forged := self._health.strays["signature"]:
            return f"nothing to count: {counted(forged, 'set')} not signed by the given leader"
        return f"nothing to count: {counted(traffic.shreds, 'shred')}, all stray or at the edges"

    def _figures(self, traffic: Traffic) -> list[Figure]:
        health, limits = self._health, self._limits
        failed, sets = health.proven_failures, health.proven_sets
        repaired, symbols = health.repaired_symbols, health.symbols
        wait, silence = self._waits.percentile(99), self._silence(traffic)
        never = f"{format_share(failed, sets)} ({failed:,} of {counted(sets, 'set')})"
        failures = f"never recovered {never}"
        repairs = f"repair {format_share(repaired, symbols)}"
        return [
            Figure("failed", "share", failed / sets if sets else None, limits.failed, failures),
            Figure("wait_p99", "time", wait, limits.wait, f"p99 wait {format_duration(wait)}"),
            Figure(
                "repair", "share", repaired / symbols if symbols else None, limits.repair, repairs
            ),
            Figure(
                "silence", "time", silence, limits.silence, f"silence {format_duration(silence)}"
            ),
        ]

    def _silence(self, traffic: Traffic) -> int | None:
        """The longest time without a shred, that before the first included."""
        if self._first_shred is None or traffic.start is None:
            return traffic.duration
        return max(traffic.longest_silence or 0, self._first_shred - traffic.start)


def _cost(fec_set: FecSet) -> int:
    """The fewest packets that could have made it."""
    return max(1, fec_set.total_independent)


def _notice(traffic: Traffic, *topics: str) -> str:
    return "; ".join(notice.text for notice in traffic.notices if notice.topic in topics)

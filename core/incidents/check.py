"""The result of `fecscope check`: a state by the incidents and the user's limits, and why."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Literal, NamedTuple

from fecscope.core.analysis.distribution import Distribution
from fecscope.core.engine.span import SHORTEST_WITH_EDGES
from fecscope.core.engine.traffic import Traffic
from fecscope.core.incidents.incident import Incident, Kind
from fecscope.core.incidents.verdict import worst_first
from fecscope.core.sources.live.diagnosis import SILENCE_TOPIC
from fecscope.core.track.fec_set import NEVER_RECOVERED, FecSet
from fecscope.core.track.settings import WEAK_SYMBOLS
from fecscope.core.units import counted, format_duration, format_share

# A limit that the user has set judges this kind of incident alone.
KIND_OF_LIMIT: dict[str, Kind] = {
    "failed": "loss",
    "wait": "slow",
    "repair": "repair_only",
    "silence": "silence",
}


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


class Datum(NamedTuple):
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


class CheckResult(NamedTuple):
    state: State
    reason: str
    data: Sequence[Datum] = ()


@dataclass(slots=True)
class _Sums:
    sets: int = 0
    failed: int = 0
    symbols: int = 0
    repaired: int = 0
    waits: Distribution = field(default_factory=Distribution)

    def add(self, fec_set: FecSet) -> None:
        self.sets += fec_set.weight
        self.failed += fec_set.weight * (fec_set.status in NEVER_RECOVERED)
        self.symbols += fec_set.total_independent
        self.repaired += len(fec_set.tally.repair_only)
        if (wait := fec_set.wait) is not None:
            self.waits.add(wait)


class Checker:
    """`add` every batch of sets, then ask for the `result`.

    Its performance data count the sets that every command counts. Weak sets raise a state only
    if together they hold more symbols than one of them may.
    """

    def __init__(self, limits: Limits, *, left_to_limits: Collection[Kind] = ()) -> None:
        self._limits, self._left_to_limits = limits, left_to_limits
        self._all, self._firm = _Sums(), _Sums()
        self._suspect = self._forged = 0

    def add(self, fec_sets: Sequence[FecSet]) -> None:
        for fec_set in fec_sets:
            self._forged += fec_set.stray_cause == "signature"
            if fec_set.counts:
                self._suspect += fec_set.weight * fec_set.capture_suspect
                self._all.add(fec_set)
                if not fec_set.weak:
                    self._firm.add(fec_set)

    def result(
        self, traffic: Traffic, incidents: Sequence[Incident] | None, *, live: bool
    ) -> CheckResult:
        """`live` is an interface or a socket, where no shreds is a finding and not a bad input.

        With None for `incidents`, only the limits judge.
        """
        told = worst_first(
            each for each in incidents or () if each.kind not in self._left_to_limits
        )
        ours = [each for each in told if each.rank and each.at in ("host", "path")]
        if doubt := self._doubt(traffic):
            # The host's counters do not rest on the capture.
            if counters := [each for each in ours if each.kind in ("socket_drops", "card_drops")]:
                return CheckResult(State(counters[0].rank), counters[0].summary)
            return CheckResult(State.UNKNOWN, doubt)

        data = self._data(self._all, traffic)
        may_be_forged = self._all.symbols - self._firm.symbols <= WEAK_SYMBOLS
        judged = self._data(self._firm, traffic) if may_be_forged else data
        state = max(datum.state for datum in judged)
        if not (self._firm if may_be_forged else self._all).sets:
            if not (live or traffic.shreds) and ours:  # a range that lies within an outage
                return CheckResult(State(ours[0].rank), ours[0].summary)
            if not live or (self._forged and traffic.shreds > WEAK_SYMBOLS):
                return CheckResult(State.UNKNOWN, self._nothing_to_count(traffic))
            if traffic.first_shred is None:
                return CheckResult(State.CRITICAL, _silent(traffic), data)
            if not ours and state is not State.CRITICAL:
                return CheckResult(State.UNKNOWN, self._nothing_to_count(traffic))

        reason = ", ".join(each.explained() for each in sorted(judged, key=lambda d: -d.state))
        if may_be_forged and (weak := self._all.sets - self._firm.sets):
            reason += f"; left out, as anyone could have forged them: {counted(weak, 'set')}"
        lead = next(iter(ours or told), None)
        if lead and (lead.rank or state is State.OK):
            reason = f"{lead.summary} Figures: {reason}"
        elif incidents == [] and state is State.OK and traffic.start is not None:
            reason = f"{'No incident' if self._all.failed else 'All is well'}: {reason}"
        return CheckResult(max(state, State(ours[0].rank if ours else 0)), reason, data)

    def _doubt(self, traffic: Traffic) -> str | None:
        """Why nothing that this capture shows can be trusted."""
        if traffic.drops:
            dropped = counted(traffic.drops, "packet")
            return f"the capture dropped {dropped}, so its loss may not be the network's"
        if self._suspect:
            return f"the capture lagged while {counted(self._suspect, 'set')} arrived"
        if traffic.repeats_itself:
            return _notice(traffic, "clock")
        unreadable = _notice(traffic, "variant", "snap length")
        if unreadable and traffic.packets > WEAK_SYMBOLS:
            return unreadable
        if traffic.outcomes["no_fec"] > max(traffic.shreds, WEAK_SYMBOLS):
            return _notice(traffic, "no fec")
        if traffic.too_short:
            look, least = format_duration(traffic.duration), format_duration(SHORTEST_WITH_EDGES)
            return f"too short a look: {look}, and it takes {least} to tell loss from the edges"
        return None

    def _nothing_to_count(self, traffic: Traffic) -> str:
        if not traffic.shreds:
            return f"nothing to count: no shreds among {counted(traffic.packets, 'packet')}"
        if self._forged:
            return (
                f"nothing to count: {counted(self._forged, 'set')} not signed by the given leader"
            )
        shreds = counted(traffic.shreds, "shred")
        return f"nothing to count: {shreds}, all stray, at the edges or in sets of unknown size"

    def _data(self, sums: _Sums, traffic: Traffic) -> list[Datum]:
        limits, wait, silence = self._limits, sums.waits.percentile(99), _silence(traffic)
        of_all = f"{sums.failed:,} of {counted(sums.sets, 'set')}"
        never = f"{format_share(sums.failed, sums.sets)} ({of_all})"
        failed = sums.failed / sums.sets if sums.sets else None
        repaired = sums.repaired / sums.symbols if sums.symbols else None
        repairs = f"repair {format_share(sums.repaired, sums.symbols)}"
        return [
            Datum("failed", "share", failed, limits.failed, f"never recovered {never}"),
            Datum("wait_p99", "time", wait, limits.wait, f"p99 wait {format_duration(wait)}"),
            Datum("repair", "share", repaired, limits.repair, repairs),
            Datum(
                "silence", "time", silence, limits.silence, f"silence {format_duration(silence)}"
            ),
        ]


def _silence(traffic: Traffic) -> int | None:
    """The longest time with nothing but what anyone could have sent, that before the first too."""
    if traffic.first_shred is None or traffic.start is None:
        return traffic.duration
    if traffic.overlap:  # the clock was set back, perhaps to before the first
        return traffic.longest_silence
    return max(traffic.longest_silence or 0, traffic.first_shred - traffic.start)


def _silent(traffic: Traffic) -> str:
    heard = f"only {counted(traffic.shreds, 'stray shred')}" if traffic.shreds else "no shreds"
    reason = f"silent: {heard} in {format_duration(traffic.duration)}"
    cause = _notice(traffic, SILENCE_TOPIC, "link")
    return f"{reason}; {cause}" if cause else reason


def _notice(traffic: Traffic, *topics: str) -> str:
    return "; ".join(notice.text for notice in traffic.notices if notice.topic in topics)

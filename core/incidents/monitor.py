"""Watches an engine, and keeps the incidents, the running figures and the verdict."""

from collections import deque
from collections.abc import Sequence

from fecscope.core.analysis.feeds.rules import FeedRule
from fecscope.core.engine.engine import Engine
from fecscope.core.engine.observer import Received
from fecscope.core.engine.timeline import BEAT
from fecscope.core.host_drops import HostDrops
from fecscope.core.incidents.gauges import Gauges
from fecscope.core.incidents.incident import Incident
from fecscope.core.incidents.packet_counts import PacketCounts
from fecscope.core.incidents.readings import Beat, Excess
from fecscope.core.incidents.rules.backfill import Backfill
from fecscope.core.incidents.rules.bad_blocks import BadBlocks
from fecscope.core.incidents.rules.capture import Capture
from fecscope.core.incidents.rules.feed_down import FeedDown
from fecscope.core.incidents.rules.flood import Flood
from fecscope.core.incidents.rules.gaps import Gaps
from fecscope.core.incidents.rules.host_drops import DropCounters
from fecscope.core.incidents.rules.lagging_sender import LaggingSender
from fecscope.core.incidents.rules.spells import Spells
from fecscope.core.incidents.rules.unread import Unread
from fecscope.core.incidents.set_reader import SetReader
from fecscope.core.incidents.situation import Rule, Situation
from fecscope.core.incidents.slot_clock import SlotClock
from fecscope.core.incidents.verdict import Verdict, Vitals, verdict_of
from fecscope.core.packets import Away, ClockStep, Drops, Event, Lag
from fecscope.core.track.fec_set import FecSet
from fecscope.core.units import SECOND

# Half an hour of beats, for a reader of `readings` that falls behind or never comes.
MAX_UNREAD_READINGS = 3600
# In this order: a silence or a missing feed explains what the slots around it show.
_RULES = (Gaps, FeedDown, Spells, Unread, Backfill, Flood, LaggingSender)


class Monitor:
    """Make it before the engine runs. It needs no other call: read it between the engine's steps.

    `live` says that the input is still being made. `feeds` names the feeds.
    """

    def __init__(
        self, engine: Engine, *, live: bool = False, feeds: Sequence[FeedRule] = ()
    ) -> None:
        # The capture time up to which the rules have run.
        self.now: int | None = None
        # Of the last two seconds that were judged.
        self.vitals = Vitals()

        settings = engine.settings
        self._engine, self._live = engine, live
        self._clock = SlotClock(settings.leader_of, settings.identity)
        self._situation = situation = Situation(self._clock, settings.slow, live)
        self._logbook = situation.logbook
        self._sets = SetReader(engine)
        self._packets = PacketCounts(self._clock, feeds)
        self._gauges = Gauges(situation.usual, endless=live)
        self._readings: deque[tuple[int, Vitals]] = deque(maxlen=MAX_UNREAD_READINGS)
        self._bad_blocks = BadBlocks(situation)
        self._capture, self._counters = Capture(situation), DropCounters(situation)
        self._rules = self._new_rules()
        engine.observer = self

    @property
    def overall(self) -> Vitals:
        """Of all that was judged."""
        overall = self._gauges.overall()
        return Vitals(overall.rate) if self._engine.span.too_short else overall

    def incidents(self) -> list[Incident]:
        """Those that last and the latest that ended, in order of start."""
        return sorted(self._logbook, key=lambda each: (each.start, each.id))

    def changes(self) -> list[Incident]:
        """The newest state of each incident that began, changed or ended since the last call."""
        return self._logbook.changes()

    def readings(self) -> list[tuple[int, Vitals]]:
        """The running figures at each beat since the last call."""
        readings = list(self._readings)
        self._readings.clear()
        return readings

    def verdict(self) -> Verdict:
        """Of what lasts, while a live input runs; else of all that occurred."""
        if self._live and not self._engine.ended:
            return verdict_of(self._logbook.lasting.values(), self.vitals)
        return verdict_of(self._logbook, self.overall)

    # The engine calls the rest.

    def packets(self, received: Received) -> None:
        if received and received.times.item(-1) >= 0:
            self._packets.add(received)

    def beat(self, time: int) -> None:
        self._judge(time, final=False)
        self._logbook.release(time)

    def closed(self, fec_sets: list[FecSet]) -> None:
        self._sets.closed(fec_sets)
        if self._engine.ended and self._sets.faulty and self.now is not None:
            self._bad_blocks.judge(
                Beat(self.now, self.now, self.now, faulty=self._sets.take_faulty())
            )
            self._logbook.release(None)

    def event(self, event: Event | ClockStep) -> None:
        match event:
            case HostDrops():
                self._counters.take(event)
            case Drops() | Lag():
                self._capture.fell_behind(event)
            case Away():
                self._capture.went_away(event)
            case ClockStep(before, after):
                self._start_anew(before)
                self._capture.clock_stepped(before, after)

    def end(self, time: int | None) -> None:
        if time is not None:
            self._judge(time, final=True)
            for rule in self._rules:
                rule.finish(time)
            self._capture.tell_untimed_drops(time)
        self._logbook.release(None)

    def _new_rules(self) -> list[Rule]:
        rules: list[Rule] = [rule(self._situation) for rule in _RULES]
        return [*rules, self._bad_blocks, self._counters, self._capture]

    def _judge(self, time: int, *, final: bool) -> None:
        beat = self._read(time, final=final)
        if final and self._engine.span.too_short:
            beat.slots = []  # its loss cannot be told from its edges
        for rule in self._rules:
            rule.judge(beat)
        worst = max((each.rank for each in self._logbook.lasting.values()), default=0)
        if beat.shreds and not worst and beat.end - beat.start == BEAT:
            self._situation.usual.rate.add(beat.shreds * SECOND / BEAT)
        self._gauges.add(beat, is_silent=worst > 0 and self._logbook.has("silence"))
        self.now, self.vitals = time, self._gauges.now()
        self._readings.append((time, self.vitals))

    def _read(self, time: int, *, final: bool) -> Beat:
        start = self.now
        if start is None:
            start = min(time, max(self._engine.span.start or time, time - BEAT))
        self._sets.note_opened()
        slots, steps = [], []
        for slot in self._sets.ripe(time, self._clock.tip, final=final):
            is_current, step = self._clock.place(slot)
            slots += [slot] * is_current
            steps += [step] if step else []

        beat, asked_about = self._packets.take(start, time)
        beat.slots, beat.steps, beat.horizon = slots, steps, self._sets.horizon(time)
        beat.faulty = self._sets.take_faulty()
        self._situation.is_alpenglow = self._sets.is_alpenglow
        beat.reasked = list(filter(None, (self._sets.reasked(site, start) for site in asked_about)))
        for address, forged in self._sets.take_forged():
            known = beat.excess.get(address, Excess(0, 0, 0))
            if (more := forged - known.copies - known.junk) > 0:
                beat.add_excess(address, Excess(max(0, forged - known.packets), 0, more))
        return beat

    def _start_anew(self, before: int) -> None:
        """Times from before a step of the clock cannot be compared with those after it."""
        for rule in self._rules:
            rule.finish(before)
        self._logbook.release(None)
        for number in list(self._logbook.lasting):
            self._logbook.end(number, before)
        self._sets.forget()
        self._packets.take(before, before)
        self._clock.forget_time()
        self._capture.forget_time()
        self._counters = DropCounters(self._situation)
        self._situation.forget_time()
        self._rules, self.now = self._new_rules(), None

"""The input's time as the engine follows it: beats, steps of the clock, silences and old sets."""

from collections.abc import Iterator

from fecscope.core.arrays import Column, np
from fecscope.core.batch import NO_TIME
from fecscope.core.clock_steps import SORT_WINDOW, StepFinder
from fecscope.core.engine.silence import Silence
from fecscope.core.engine.span import Span
from fecscope.core.engine.tip import Tip
from fecscope.core.engine.traffic import Traffic
from fecscope.core.packets import ClockStep, Notice
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.settings import ARRIVING
from fecscope.core.track.tracker import Tracker
from fecscope.core.units import MILLISECOND, SECOND, counted, format_duration
from fecscope.core.wire.headers import Shreds

BEAT = 500 * MILLISECOND
# Of a silence longer than this, only the first and the last beat are given.
LONGEST_BEATEN = 60 * SECOND
# Small steps, again and again, are interfaces that were written in turn, and no clock. The sets
# put such packets in order themselves.
_SMALL_STEP, _MOST_SMALL_STEPS = SECOND, 3
_SHREDS_JUDGED = 256


class Timeline:
    def __init__(self, tracker: Tracker) -> None:
        self.span = Span()
        self.steps = StepFinder()
        self._tracker = tracker
        # Since the last step of the clock and before it: the tip, and how far the clock was behind.
        self._tip, self._earlier_tip = Tip(), Tip()
        self._earlier_offset = 0
        self._silence = Silence()
        self._beat_number: int | None = None
        self._last_tick = 0
        # The last serial at each of the last two beats: the sets between have had time to arrive.
        self._serials = (0, 0)
        # The longest silence as it seemed at the time, before its sets closed.
        self._seeming_silence = 0
        self._step_count = self._small_steps = self._serial_at_step = 0
        # Of the first shreds after a step: how many are still to come, and were of passed slots.
        self._unjudged = self._passed = 0
        self._repeats_itself = False
        self._first_step = ""

    def beats(self, newest: Column) -> Iterator[tuple[int, int]]:
        """Each beat among some packets, with the place of the first packet after it."""
        numbers = newest // BEAT
        for place in np.diff(numbers, prepend=-1).nonzero()[0].tolist():
            last, number = self._beat_number, numbers.item(place)
            if not newest.item(place):
                continue
            self._beat_number = number if last is None else max(last, number)
            due = range(number + 1 if last is None else last + 1, number + 1)
            for each in due if len(due) * BEAT <= LONGEST_BEATEN else (due[0], due[-1]):
                yield place, each * BEAT

    def saw(self, times: Column, newest: Column) -> None:
        """A packet that is out of order lengthens no era: it may be the first of the next."""
        if (is_timed := times != NO_TIME).any():
            self.span.include(newest.item(is_timed.argmax()), newest.item(-1))
            self.span.start = int(times[is_timed].min(initial=self.span.start or 0))

    def saw_shreds(self, shreds: Shreds) -> None:
        """Slots that come again, right after the time went back, are another capture of them."""
        if self._unjudged:
            first = shreds.heading_numbers[: self._unjudged].tolist()
            headings = [shreds.headings[number] for number in first]
            self._passed += sum(
                self._earlier_tip.has_passed(each.version, each.slot) for each in headings
            )
            self._unjudged -= len(first)
            self._repeats_itself |= self._passed > _SHREDS_JUDGED // 2

    def ticked(self, time: int) -> ClockStep | None:
        """A live source's own clock may be set back while no packet comes."""
        before, self._last_tick = self._last_tick, time
        if time >= min(before, self.span.now or 0) - SORT_WINDOW - _SMALL_STEP:
            return None
        self.steps.restart(time)
        return ClockStep(before, time)

    def beat(self) -> None:
        earlier, later = self._serials
        self._serials = later, self._tracker.open_sets.serial
        self._tip.note(self._tracker.from_turbine(range(earlier + 1, later + 1)))
        if (last := self._tracker.last_firm) is not None:
            self._seeming_silence = max(self._seeming_silence, (self.span.now or 0) - last)

    def step_back(self, step: ClockStep, packet: int) -> bool:
        """Returns whether it is taken for a step of the clock."""
        size = step.before - step.after
        self._small_steps += size < _SMALL_STEP
        if size < _SMALL_STEP and self._small_steps > _MOST_SMALL_STEPS:
            return False
        self._step_count += 1
        place = f"near packet {packet:,}"
        self._first_step = self._first_step or f"by {format_duration(size)} {place}"
        self._earlier_tip, self._tip = self._tip, Tip()
        self._earlier_offset, now = self._tracker.clock.offset, self._tracker.clock.now
        if self._tracker.last_firm is not None and step.before - self._tracker.last_firm < ARRIVING:
            self._silence.cover(now - 2 * ARRIVING, now + 2 * ARRIVING)
        self._tracker.step_back(step.after)
        self.span.step_back(step.after, self._tracker.open_sets.serial)
        self._beat_number, self._last_tick = None, 0
        self._serial_at_step = self._tracker.open_sets.serial
        self._unjudged, self._passed = _SHREDS_JUDGED, 0
        self._serials = (self._serial_at_step,) * 2
        return True

    def end(self) -> None:
        self.beat()
        self.beat()

    def mark_old(self, fec_set: FecSet) -> None:
        if fec_set.cut_cause is None and self.span.start is not None and not fec_set.stray:
            is_earlier = fec_set.id.serial <= self._serial_at_step
            if not is_earlier and self._earlier_tip.has_passed(fec_set.version, fec_set.slot):
                fec_set.cut_cause = "clock"
            elif (self._earlier_tip if is_earlier else self._tip).is_old(fec_set, self.span.start):
                fec_set.cut_cause = "old"

    def closed(self, fec_sets: list[FecSet]) -> None:
        for fec_set in fec_sets:
            self.mark_old(fec_set)
            is_earlier = fec_set.id.serial <= self._serial_at_step
            offset = self._earlier_offset if is_earlier else self._tracker.clock.offset
            self._silence.add(fec_set, offset)

    def tidy(self) -> None:
        if self._silence.is_due:
            self._silence.fold(self._tracker.open_since() - SORT_WINDOW)

    def fill(self, traffic: Traffic, *, ended: bool) -> None:
        span, silence = self.span, self._silence
        traffic.start, traffic.end, traffic.wholly_suspect = (
            span.start,
            span.end,
            span.wholly_suspect,
        )
        traffic.overlap = (span.duration or 0) - (span.end or 0) + (span.start or 0)
        traffic.repeats_itself = self._repeats_itself
        is_final = ended and not self._tracker.open_sets.by_key
        if is_final:
            silence.fold(None)
        first, last = self._tracker.first_firm, self._tracker.last_firm
        if is_final and not self._tracker.clock.offset:
            first, last = silence.first, silence.last
        traffic.first_shred, traffic.last_shred = first, last
        if last is not None and self._repeats_itself:
            traffic.longest_silence = silence.longest
        elif last is not None:
            seeming = 0 if is_final else self._seeming_silence
            traffic.longest_silence = max(silence.longest, seeming, (span.now or 0) - last)
        elif traffic.shreds:
            traffic.longest_silence = span.duration

    def notices(self) -> Iterator[Notice]:
        if not self._step_count:
            return
        more = f", and {counted(self._step_count - 1, 'time')} more" if self._step_count > 1 else ""
        text = f"the input's time steps back {self._first_step}{more}: "
        if self._repeats_itself:
            text += (
                "captures seem joined end to end. What repeats is left out, so sets may lack "
                "shreds that came; give the captures as separate files"
            )
        else:
            text += "a clock was set. The sets that were arriving then are cut"
        yield Notice("clock", text)

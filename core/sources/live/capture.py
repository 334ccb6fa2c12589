"""A live capture as a stream.

Reading comes before tracking, so a backlog waits with us and not in the kernel, which would drop
it. Once it is long, packets wait as their headers: counting needs no more, and far more fit.
"""

from collections.abc import Iterator
from contextlib import closing
from time import monotonic_ns, thread_time_ns, time_ns

from fecscope.core.batch import FULL_BATCH, Batch, Stream
from fecscope.core.cluster.counters import HostCounters
from fecscope.core.errors import InputError
from fecscope.core.packets import Away, Backlog, Drops, Edge, Event, Lag, Notice, Tick
from fecscope.core.sources.live.access import open_taps
from fecscope.core.sources.live.backlog import PACKET_BYTES, Headroom, Pace, Read, Waiting
from fecscope.core.sources.live.diagnosis import Diagnosis
from fecscope.core.sources.live.intake import Intake
from fecscope.core.sources.live.options import LiveOptions
from fecscope.core.sources.live.recorder import Mark
from fecscope.core.sources.live.taps import Taps
from fecscope.core.tuning import return_idle_memory
from fecscope.core.units import MILLISECOND, SECOND, format_duration, printable

SUSPECT_LAG = SECOND
# Later than the engine sheds its checks, which are what payloads are for.
HEADERS_ONLY_LAG = 450 * MILLISECOND
_READS_A_STEP = 8
# Nothing is read while a step's packets are tracked, so a slow host takes fewer at a time.
_STEP_TIME, _LEAST_STEP_PACKETS = 100 * MILLISECOND, 500
_NAP, _LOOK_EVERY = 5 * MILLISECOND, SECOND
_ANNOUNCE_FOR = 10 * SECOND

_FORWARDED = "a forwarded copy: loss and times are the forwarder's, not the validator's"

Items = Iterator[Batch | Event]


class LiveCapture:
    """`stop` and `save_recent` only set a flag, so a signal handler or a thread may call them."""

    def __init__(self, options: LiveOptions) -> None:
        self.options = options
        self.stop_requested = self.save_requested = False

    def stop(self) -> None:
        self.stop_requested = True

    def save_recent(self) -> None:
        self.save_requested = True

    def open(self) -> Stream:
        taps = open_taps(self.options)
        try:
            run = _Run(self, taps)
        except InputError:
            taps.close()
            raise
        try:
            yield from run.items()
        except InputError:
            yield from run.wind_down()
            raise
        else:
            yield from run.wind_down()
        finally:
            # If we are being killed, nobody takes the items, but the recording still gets them.
            for _ in run.wind_down():
                pass


class _Run:
    def __init__(self, control: LiveCapture, taps: Taps) -> None:
        options, now = control.options, time_ns()
        self._control, self._taps = control, taps
        self._started = self._polled = self._looked = self._reached = self._began = now
        self._deadline = None if options.duration is None else monotonic_ns() + options.duration
        self._end: int | None = None
        self._is_read = self._is_closed = self._cuts_payloads = False
        self._pace = Pace(now, thread_time_ns())
        self._waiting, self._step_packets = Waiting(), _LEAST_STEP_PACKETS
        self._headroom = Headroom(taps.silent_buffer, now) if taps.silent_buffer else None
        self._crowded: list[Lag] = []
        self._diagnosis = Diagnosis(options, now)
        self._counters = HostCounters(now, {endpoint.port for endpoint in options.listen})
        self._intake = Intake(options, taps.disorder, self._diagnosis, self._counters)
        # By topic: what is as loud as a warning for a while and then only listed, and since when.
        self._announced: dict[str, tuple[int, str]] = {}
        self._absences: dict[str, Notice] = {}

    def items(self) -> Items:
        taps = self._taps
        yield Notice("reader", f"captured by {taps.name}", warning=False, quiet=True)
        if self._control.options.listen:
            yield Notice("forwarded", _FORWARDED, warning=False)
        yield from (Notice(f"reader {number}", text) for number, text in enumerate(taps.warnings))
        yield self._kept(Edge(self._started))
        if taps.new_drops() is not None:
            yield self._kept(Drops(0))

        while not self._is_read:
            self._read_ahead()
            now = time_ns()
            yield from self._health(now)
            yield from self._step()
            yield from self._news(now)
        yield self._counters.sample(time_ns())
        yield from self._diagnosis.notices(time_ns(), patience=0)
        yield from self._absences.values()

    def wind_down(self) -> Items:
        """Closes everything, once. The taps go first, or they would count drops past the end."""
        if self._is_closed:
            return
        self._is_closed = True
        with closing(self._intake):
            packets = self._intake.take(None, None, time_ns())
            marks = [self._kept(Edge(self._reached))]
            if (total := self._taps.close()) is not None:
                marks.append(self._kept(Drops(total)))
        while self._waiting:
            yield from self._step()
        yield from (packets, *self._intake.new_notices(), *marks)

    def _read_ahead(self) -> None:
        for _ in range(_READS_A_STEP):
            if self._is_read or self._waiting.is_full:
                return
            self._waiting.put(self._read())
            if self._taps.behind_at is None:
                return

    def _read(self) -> Read:
        taps, began = self._taps, time_ns()
        rest = 0 if self._waiting or taps.behind_at else self._rest(began)
        was_due = self._end is not None and began > self._end + taps.delay
        is_last = was_due and not taps.may_owe(self._end or 0)
        frames = taps.read(rest)
        now, count = time_ns(), len(frames or ())
        self._pace.note(count, now, thread_time_ns())
        if self._headroom:
            size, newest = (
                (int(frames.lengths.sum()), int(frames.times[-1])) if frames else (0, None)
            )
            if crowded := self._headroom.note(size, newest, now):
                self._crowded.append(crowded)
        # We may have been paused since the taps were read, so `now` says nothing of them.
        sure = taps.behind_at or min(now, began + int(rest * SECOND))
        reached, since = sure - taps.delay, min(now, (taps.behind_at or now) + taps.delay)
        if (end := self._ending()) is not None:
            frames = frames and frames.where(frames.times <= end)
            reached, self._is_read = min(reached, end), is_last and reached >= end
        self._reached = reached if began < self._began else max(self._reached, reached)
        self._began = began  # it goes back only when the clock is set

        is_late = max(self._waiting.lag(now), now - since) > HEADERS_ONLY_LAG
        headers_only = is_late or not self._waiting.has_room_for_payloads
        self._cuts_payloads |= headers_only
        packets = self._intake.take(frames, reached, now, headers_only=headers_only)
        size = (1 + len(packets)) * PACKET_BYTES + int(packets.contents.sizes.sum())
        return Read(packets, self._reached, since, size)

    def _rest(self, now: int) -> float:
        """In seconds, and no longer than the capture has to go."""
        rest = self._pace.rest(now)
        if self._end is not None:
            rest = min(rest, max(_NAP, self._end + self._taps.delay + MILLISECOND - now) / SECOND)
        elif self._deadline is not None:
            rest = min(rest, (self._deadline + MILLISECOND - monotonic_ns()) / SECOND)
        return max(0, rest)

    def _ending(self) -> int | None:
        """The time at which the capture ends, once that has come."""
        overdue = -1 if self._deadline is None else monotonic_ns() - self._deadline
        if self._end is None and (overdue >= 0 or self._control.stop_requested):
            # The wall clock is read last, so that a run is never shorter than was asked.
            self._end = time_ns() - max(0, overdue)
            self._counters.stop(self._end)
        return self._end

    def _health(self, now: int) -> Items:
        dropped, lag = self._taps.new_drops(), self._waiting.lag(now)
        for away in self._taps.absences(now):
            yield from (self._kept(away), self._told_of(away, now))
        if dropped:
            yield self._kept(Drops(dropped, self._polled, now))
        yield from map(self._kept, self._crowded)
        self._polled, self._crowded = now, []
        if lag > SUSPECT_LAG or self._waiting.is_full:
            yield self._kept(Lag(now - lag, now))
        yield Backlog(lag, self._pace.load, self._cuts_payloads)
        self._cuts_payloads = False

    def _step(self) -> Items:
        packets, reached = self._waiting.take(self._step_packets)
        if packets:
            began = monotonic_ns()
            yield packets
            fitting = len(packets) * _STEP_TIME // max(1, monotonic_ns() - began)
            self._step_packets = max(_LEAST_STEP_PACKETS, min(fitting, FULL_BATCH))
        yield Tick(reached)

    def _kept(self, mark: Mark) -> Mark:
        self._intake.keep(mark, time_ns())
        return mark

    def _told_of(self, away: Away, now: int) -> Notice:
        name, topic = printable(away.interface), f"away {away.interface}"
        if away.is_back:
            text = f"{name} was away for {format_duration(away.end - away.start)}, and was reopened"
            self._announced[topic] = now, text
        else:
            text = f"{name} has gone away: it will be reopened when it is back"
            self._announced.pop(topic, None)
        self._absences[topic] = Notice(topic, text)
        return self._absences[topic]

    def _news(self, now: int) -> Items:
        yield from self._intake.new_notices()
        if abs(now - self._looked) >= _LOOK_EVERY and self._end is None:
            self._looked = now
            return_idle_memory()
            yield self._counters.sample(time_ns())
            yield from self._diagnosis.notices(now)
        for topic, (since, text) in list(self._announced.items()):
            if now - since > _ANNOUNCE_FOR:
                del self._announced[topic]
                yield Notice(topic, text, warning=False, quiet=True)
        if self._control.save_requested:
            self._control.save_requested = False
            self._announced["saved"] = now, (text := self._intake.save_recent())
            yield Notice("saved", text)

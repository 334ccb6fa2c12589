"""A live tap as a stream.

Reading comes before tracking, so a backlog waits with us and not in the kernel, which would drop
it. Once it is long, packets wait as their headers: counting needs no more, and far more fit.
"""

from collections.abc import Iterator
from contextlib import closing
from time import monotonic_ns, sleep, thread_time_ns, time_ns

from fecscope.core.batch import Batch, Stream, time_list
from fecscope.core.errors import InputError
from fecscope.core.packets import Backlog, Drops, Edge, Event, Lag, Notice, Tick
from fecscope.core.sources.live.access import open_tap
from fecscope.core.sources.live.backlog import PACKET_BYTES, Headroom, Pace, Read, Waiting
from fecscope.core.sources.live.diagnosis import Diagnosis
from fecscope.core.sources.live.intake import Intake
from fecscope.core.sources.live.options import LiveOptions
from fecscope.core.sources.live.recorder import Mark
from fecscope.core.sources.live.tap import Tap
from fecscope.core.units import MILLISECOND, SECOND
from fecscope.core.wire.layout import CODING_HEADER_BYTES

SUSPECT_LAG = SECOND
# Later than the engine sheds its checks, which are what payloads are for.
HEADERS_ONLY_LAG = 450 * MILLISECOND
_READ_SECONDS = 0.1
_READS_A_STEP, _PACKETS_A_STEP = 16, 600
_DIAGNOSE_EVERY = SECOND
_ANNOUNCE_FOR = 10 * SECOND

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
        tap = open_tap(self.options)
        try:
            run = _Run(self, tap)
        except InputError:
            tap.close()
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
    def __init__(self, control: LiveCapture, tap: Tap) -> None:
        options, now = control.options, time_ns()
        self._control, self._tap = control, tap
        self._started = self._polled = self._diagnosed = self._reached = now
        self._deadline = None if options.duration is None else monotonic_ns() + options.duration
        self._end: int | None = None
        self._is_read = self._is_closed = self._cuts_payloads = False
        self._pace = Pace(tap.delay, now, thread_time_ns())
        self._waiting = Waiting()
        self._headroom = Headroom(tap.silent_buffer, now) if tap.silent_buffer else None
        self._crowded: list[Lag] = []
        self._diagnosis = Diagnosis(options, now)
        self._intake = Intake(options, tap.disorder, self._diagnosis)
        self._saved: tuple[int, Notice] | None = None

    def items(self) -> Items:
        tap, waiting = self._tap, self._waiting
        yield Notice("reader", f"captured by {tap.name}", warning=False, quiet=True)
        for number, remark in enumerate(tap.remarks):
            yield Notice(f"reader {number}", remark, warning=number > 0)
        yield self._kept(Edge(self._started))
        if tap.new_drops() is not None:
            yield self._kept(Drops(0))

        while not self._is_read:
            if tap.is_roomy and not (tap.has_more or waiting):
                sleep(self._pace.rest)
            self._read_ahead()
            now = time_ns()
            yield from self._health(now)
            yield from self._step()
            yield from self._news(now)
        yield from self._diagnosis.notices(time_ns(), patience=0)

    def wind_down(self) -> Items:
        """Closes everything, once. The tap goes first, or it would count drops past the end."""
        if self._is_closed:
            return
        self._is_closed = True
        with closing(self._intake):
            packets = self._intake.take([], None, time_ns())
            marks = [self._kept(Edge(self._reached))]
            if (total := self._tap.close()) is not None:
                marks.append(self._kept(Drops(total)))
        while self._waiting:
            yield from self._step()
        yield from (packets, *self._intake.new_notices(), *marks)

    def _read_ahead(self) -> None:
        for _ in range(_READS_A_STEP):
            if self._is_read or self._waiting.is_full:
                return
            self._waiting.put(self._read())
            if not self._tap.has_more:
                return

    def _read(self) -> Read:
        batches = self._tap.read(0 if self._waiting else _READ_SECONDS)
        now, newest = time_ns(), time_list(batches[-1].times[-1:])[0] if batches else None
        count = sum(map(len, batches))
        self._pace.note(count, newest, now, thread_time_ns())
        if self._headroom:
            frame_bytes = sum(int(batch.lengths.sum()) for batch in batches)
            if crowded := self._headroom.note(frame_bytes, newest, now):
                self._crowded.append(crowded)
        # With frames in hand more may be waiting, so only their time is sure.
        reached = (newest or now) - self._tap.delay
        if (end := self._ending()) is not None:
            batches = [each.where(each.times <= end) for each in batches]
            reached, self._is_read = min(reached, end), reached >= end
        self._reached = max(self._reached, reached)

        size, most = (1 + count) * PACKET_BYTES, None
        if max(self._waiting.lag(now), self._pace.backlog) > HEADERS_ONLY_LAG:
            self._cuts_payloads, most = True, CODING_HEADER_BYTES
        else:
            size += sum(len(batch.buffer) for batch in batches)
        packets = self._intake.take(batches, reached, now, most)
        return Read(packets, self._reached, now - self._pace.backlog, size)

    def _ending(self) -> int | None:
        """The time at which the capture ends, once that has come."""
        overdue = -1 if self._deadline is None else monotonic_ns() - self._deadline
        if self._end is None and (overdue >= 0 or self._control.stop_requested):
            # The wall clock is read last, so that a run is never shorter than was asked.
            self._end = time_ns() - max(0, overdue)
        return self._end

    def _health(self, now: int) -> Items:
        dropped, lag = self._tap.new_drops(), self._waiting.lag(now)
        if dropped:
            yield self._kept(Drops(dropped, self._polled, now))
        yield from map(self._kept, self._crowded)
        self._polled, self._crowded = now, []
        if lag > SUSPECT_LAG or self._waiting.is_full:
            yield self._kept(Lag(now - lag, now))
        yield Backlog(lag, self._pace.load, self._cuts_payloads)
        self._cuts_payloads = False

    def _step(self) -> Items:
        packets, reached = self._waiting.take(_PACKETS_A_STEP)
        if packets:
            yield packets
        yield Tick(reached)

    def _kept(self, mark: Mark) -> Mark:
        self._intake.keep(mark, time_ns())
        return mark

    def _news(self, now: int) -> Items:
        """A save is announced as loudly as a warning for a while, and then only listed."""
        yield from self._intake.new_notices()
        if now - self._diagnosed >= _DIAGNOSE_EVERY:
            self._diagnosed = now
            yield from self._diagnosis.notices(now)
        if self._saved and now - self._saved[0] > _ANNOUNCE_FOR:
            yield Notice("saved", self._saved[1].text, warning=False, quiet=True)
            self._saved = None
        if self._control.save_requested:
            self._control.save_requested = False
            self._saved = now, Notice("saved", self._intake.save_recent())
            yield self._saved[1]

"""A live tap as a stream: frames are decoded, and both they and their packets are put in order.

The engine gets exactly what the recording gets, so a replay gives the same report.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from importlib import import_module
from itertools import compress
from operator import not_
from time import monotonic_ns, sleep, thread_time_ns, time_ns

from fecscope.core.capture.batch import FrameBatch
from fecscope.core.capture.decoder import FrameDecoder
from fecscope.core.capture.frames import Frame
from fecscope.core.capture.order import Sorter
from fecscope.core.errors import InputError
from fecscope.core.live.access import open_tap
from fecscope.core.live.diagnosis import Diagnosis
from fecscope.core.live.options import LiveOptions
from fecscope.core.live.pace import Pace
from fecscope.core.live.recorder import Mark, RecentPackets, Recorder, RecordingError
from fecscope.core.live.tap import Tap
from fecscope.core.observation import Backlog, Drops, Edge, Event, Lag, Notice, Packet, Stream, Tick
from fecscope.core.units import SECOND, counted

SUSPECT_LAG = SECOND
_READ_SECONDS = 0.1
_DIAGNOSE_EVERY = SECOND
_ANNOUNCE_FOR = 10 * SECOND

Items = Iterator[list[Packet] | Event]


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
        # Loaded now, or the first decode would stall the capture for as long as numpy takes.
        import_module("fecscope.core.wire.rebuild")
        run = _Run(self, open_tap(self.options))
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
        self._control, self._options = control, control.options
        self._tap: Tap | None = tap
        self._started = self._polled = self._delivered = time_ns()
        self._packet_order, self._frame_order = Sorter(tap.disorder), Sorter(tap.disorder)
        self._decoder = FrameDecoder()
        self._diagnosis = Diagnosis(self._options, self._started)
        self._recent = RecentPackets(tap.disorder) if self._options.keep_recent else None
        self._recorder: Recorder | None = None
        self._saved: tuple[int, Notice] | None = None

    def items(self) -> Items:
        tap, options = self._tap, self._options
        assert tap is not None
        if options.recording:
            self._recorder = Recorder(options.recording)
        deadline = None if options.duration is None else monotonic_ns() + options.duration
        yield Notice("reader", f"captured by {tap.name}", warning=False, quiet=True)
        for number, remark in enumerate(tap.remarks):
            yield Notice(f"reader {number}", remark, warning=number > 0)
        yield from self._mark(Edge(self._started))
        if tap.new_drops() is not None:
            yield from self._mark(Drops(0))

        end, diagnosed, pace = None, self._started, Pace(tap.delay, self._started, thread_time_ns())
        while True:
            sleep(pace.rest if tap.can_wait else 0)
            batches = tap.read(_READ_SECONDS)
            now, newest = time_ns(), batches[-1].times[-1] if batches else None
            pace.note(sum(map(len, batches)), newest, now, thread_time_ns())
            overdue = -1 if deadline is None else monotonic_ns() - deadline
            if end is None and (overdue >= 0 or self._control.stop_requested):
                end = now - max(0, overdue)
            # With frames in hand more may be waiting, so only their time is sure.
            reached = (newest or now) - tap.delay
            yield from self._health(tap, now, pace)
            if end is not None:
                batches = [b.where([(time or 0) <= end for time in b.times]) for b in batches]
                reached = min(reached, end)
            yield from self._deliver(batches, reached, now)
            self._delivered = max(self._delivered, reached)
            yield Tick(self._delivered)
            if reached == end:
                yield from self._diagnosis.notices(now, patience=0)
                return
            if now - diagnosed >= _DIAGNOSE_EVERY:
                diagnosed = now
                yield from self._diagnosis.notices(now)
            yield from self._serve_save(now)

    def wind_down(self) -> Items:
        """Closes everything, the first time that it is called."""
        tap, self._tap = self._tap, None
        if tap is None:
            return
        with ExitStack() as stack:
            if self._recorder:
                stack.callback(self._recorder.close)
            now = time_ns()
            items = list(self._deliver([], None, now))
            items += self._mark(Edge(self._delivered))
            if (total := tap.close()) is not None:
                items += self._mark(Drops(total))
        yield from items

    def _health(self, tap: Tap, now: int, pace: Pace) -> Items:
        if dropped := tap.new_drops():
            yield from self._mark(Drops(dropped, self._polled, now))
        self._polled = now
        if pace.backlog > SUSPECT_LAG or tap.is_overflowing:
            yield from self._mark(Lag(now - pace.backlog, now))
        yield Backlog(pace.backlog, pace.load)

    def _deliver(self, batches: list[FrameBatch], up_to: int | None, now: int) -> Items:
        """Takes new frames, and passes on all that is held up to a time, or all of it."""
        packets: list[Packet] = []
        frames: list[Frame] = []
        for batch, decoded in map(self._decode, batches):
            self._diagnosis.saw(decoded, now)
            packets += self._packet_order.add(decoded)
            if self._recent and decoded:
                self._recent.write(batch, now)
            if self._recorder:
                frames += self._frame_order.add(list(batch))
        yield from self._record(frames + self._frame_order.release(up_to), now)
        if packets := packets + self._packet_order.release(up_to):
            yield packets
        yield from self._decoder.notices
        self._decoder.notices.clear()

    def _decode(self, batch: FrameBatch) -> tuple[FrameBatch, list[Packet]]:
        """The frames that `--port` lets through, and their packets."""
        packets, ports = self._decoder.decode(batch), self._options.ports
        if not ports:
            return batch, packets
        wanted = [path.port in ports or path.port is None for _, path, _, _ in packets]
        self._diagnosis.passed_over(compress(packets, map(not_, wanted)))
        return batch.where(wanted), list(compress(packets, wanted))

    def _mark(self, mark: Mark) -> Items:
        now = time_ns()
        if self._recent and not isinstance(mark, Edge):
            self._recent.write(mark, now)
        yield from self._record(mark, now)
        yield mark

    def _record(self, item: list[Frame] | Mark, now: int) -> Items:
        try:
            if self._recorder:
                self._recorder.write(item, now)
        except RecordingError as error:
            self._recorder = None
            yield Notice("recording", f"{error}; what it holds is readable, and watching goes on")

    def _serve_save(self, now: int) -> Items:
        """A save is announced as loudly as a warning for a while, and then only listed."""
        if self._saved and now - self._saved[0] > _ANNOUNCE_FOR:
            yield Notice("saved", self._saved[1].text, warning=False, quiet=True)
            self._saved = None
        if not (self._control.save_requested and self._recent):
            return
        self._control.save_requested = False
        try:
            name, count = self._recent.save()
            text = f"saved the last {counted(count, 'packet')} to {name}"
        except (InputError, RecordingError) as error:
            text = f"not saved: {error}"
        self._saved = now, Notice("saved", text)
        yield self._saved[1]

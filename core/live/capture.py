"""A live tap as a stream: frames are put in order, recorded, and decoded.

The engine gets exactly what the recording gets, so a replay gives the same report.
"""

from collections.abc import Iterator
from contextlib import ExitStack
from importlib import import_module
from itertools import compress
from time import monotonic_ns, sleep, thread_time_ns, time_ns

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
        self._sorter = Sorter(tap.disorder)
        self._decoder = FrameDecoder()
        self._diagnosis = Diagnosis(self._options, self._started)
        self._recent = RecentPackets() if self._options.keep_recent else None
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
            frames = tap.read(_READ_SECONDS)
            now = time_ns()
            pace.note(len(frames), frames[-1][0] if frames else None, now, thread_time_ns())
            overdue = -1 if deadline is None else monotonic_ns() - deadline
            if end is None and (overdue >= 0 or self._control.stop_requested):
                end = now - max(0, overdue)
            # With frames in hand more may be waiting, so only their time is sure.
            reached = ((frames[-1][0] or now) if frames else now) - tap.delay
            yield from self._health(tap, now, pace)
            if end is not None:
                frames = [frame for frame in frames if (frame[0] or 0) <= end]
                reached = min(reached, end)
            yield from self._deliver(self._sorter.add(frames) + self._sorter.release(reached), now)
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
            items = list(self._deliver(self._sorter.release(None), now))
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

    def _deliver(self, frames: list[Frame], now: int) -> Items:
        packets = self._decoder.decode(frames)
        if ports := self._options.ports:
            wanted = [packet[1].port in ports or packet[1].port is None for packet in packets]
            self._diagnosis.passed_over(
                p for p, keep in zip(packets, wanted, strict=True) if not keep
            )
            frames, packets = list(compress(frames, wanted)), list(compress(packets, wanted))
        if packets:
            self._diagnosis.saw(packets, now)
            yield from self._keep(frames, now)
            yield packets
        yield from self._decoder.notices
        self._decoder.notices.clear()

    def _mark(self, mark: Mark) -> Items:
        yield from self._keep(mark, time_ns())
        yield mark

    def _keep(self, item: list[Frame] | Mark, now: int) -> Items:
        if self._recent and not isinstance(item, Edge):
            self._recent.write(item, now)
        try:
            if self._recorder:
                self._recorder.write(item, now)
        except RecordingError as error:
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

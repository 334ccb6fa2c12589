"""A live capture whose engine is too slow, on a clock that only work and rest advance."""

from bisect import bisect_right
from contextlib import closing
from functools import cache
from types import SimpleNamespace

import pytest

from fecscope.core.batch import Batch
from fecscope.core.cluster.counters import HostCounters
from fecscope.core.engine.engine import Engine
from fecscope.core.errors import InputError
from fecscope.core.packets import Tick
from fecscope.core.simulate.scenario import START, Scenario, frame_batches
from fecscope.core.sources.files.forms import FileOptions
from fecscope.core.sources.files.reading import read_files
from fecscope.core.sources.files.writer import ip_packet
from fecscope.core.sources.frames import RAW_IP, FrameBatch, Interface
from fecscope.core.sources.live import backlog, capture, taps
from fecscope.core.sources.live.diagnosis import Diagnosis
from fecscope.core.sources.live.intake import Intake
from fecscope.core.sources.live.options import LiveOptions, Recording
from fecscope.core.sources.live.tap import Tap
from fecscope.core.track.settings import Settings
from fecscope.core.units import MICROSECOND, SECOND
from tests.support import MS, WAY, make_sets


@cache
def sent():
    """Made at first need: every worker imports this module."""
    scenario = Scenario(duration=2 * SECOND, rate=5000, fill=0.02)
    return [(*frame[:4], "in") for each in frame_batches(scenario.deliveries()) for frame in each]


@cache
def sent_times():
    return [frame[0] for frame in sent()]


KERNEL_FRAMES, READ_FRAMES = 4000, 500


class Kernel(Tap):
    """It holds under a second of the traffic, and drops the oldest past that."""

    name, delay = "kernel", 50 * MS

    def __init__(self, dies_at=None):
        self.now, self.taken, self.dropped, self.dies_at = START, 0, 0, dies_at
        self._told = 0

    def pass_time(self, nanoseconds):
        self.now += int(nanoseconds)

    def read(self):
        if self.dies_at and self.taken >= self.dies_at:
            raise InputError("it died")
        frames = sent()[self.taken : min(self._arrived(), self.taken + READ_FRAMES)]
        self.taken += len(frames)
        self.has_more = self._arrived() > self.taken
        return [FrameBatch.of(frames)] if frames else []

    def new_drops(self):
        self._arrived()
        new, self._told = self.dropped - self._told, self.dropped
        return new

    def close(self):
        return None

    def _arrived(self):
        arrived = bisect_right(sent_times(), self.now)
        lost = max(0, arrived - KERNEL_FRAMES - self.taken)
        self.taken, self.dropped = self.taken + lost, self.dropped + lost
        return arrived


class SilentKernel(Kernel):
    """As dumpcap's. It holds 0.4 s, drops the newest past that, and stalls once."""

    ROOM = 2000

    def __init__(self, stall):
        super().__init__()
        self._stall, self._held = stall, []
        self.silent_buffer = sum(frame[3] for frame in sent()[: self.ROOM])

    def read(self):
        if self.taken > 3000:
            self.pass_time(self._stall)
            self._stall = 0
        arrived = bisect_right(sent_times(), self.now)
        held, self.taken = self._held + sent()[self.taken : arrived], arrived
        self.dropped += len(held[self.ROOM :])
        frames, self._held = held[:READ_FRAMES], held[READ_FRAMES : self.ROOM]
        self.has_more = bool(self._held)
        return [FrameBatch.of(frames)] if frames else []

    def new_drops(self):
        return None


def install(monkeypatch, kernel):
    clocks = SimpleNamespace(
        time_ns=lambda: kernel.now,
        monotonic=lambda: (kernel.now - START) / SECOND,
        sleep=lambda seconds: kernel.pass_time(seconds * SECOND),
    )
    monkeypatch.setattr(taps, "time", clocks)
    monkeypatch.setattr(capture, "open_taps", lambda _: taps.Taps([taps.Way(lambda: kernel)]))
    for clock in ("time_ns", "monotonic_ns", "thread_time_ns"):
        monkeypatch.setattr(capture, clock, lambda: kernel.now)


@pytest.fixture
def watch(monkeypatch):
    def run(engine, kernel, cost=600 * MICROSECOND, **options):
        """Each packet costs the engine `cost`: by default, three times what it can afford."""
        install(monkeypatch, kernel)

        def stream():
            for item in capture.LiveCapture(
                LiveOptions(**{"duration": 3 * SECOND} | options)
            ).open():
                yield item
                kernel.pass_time(cost * len(item) if isinstance(item, Batch) else 0)

        return list(engine.run(stream()))

    return run


def counts(fec_sets):
    return [(g.slot, g.fec_set_index, g.k, g.m, g.tally, g.conflicts) for g in fec_sets]


def load_note(engine):
    return next((note.text for note in engine.traffic().notices if note.topic == "load"), None)


@pytest.mark.parametrize(
    ("verify", "shed"), [(True, "hashing and rebuilding"), (False, "payloads")]
)
def test_a_long_backlog_waits_as_headers_and_every_count_is_right(
    watch, monkeypatch, tmp_path, verify, shed
):
    monkeypatch.setattr(backlog, "MAX_WAITING_BYTES", 5_500_000)  # 4,000 whole packets
    engine, path = Engine(Settings(verify=verify)), str(tmp_path / "whole.pcapng")
    fec_sets = watch(engine, Kernel(), recording=Recording(path))
    traffic = engine.traffic()
    assert (traffic.packets, traffic.drops) == (len(sent()), 0)
    assert load_note(engine) == f"overloaded: {shed} shed, and sets may show late"
    assert fec_sets[-1].capture_suspect

    replayed = list(Engine(Settings()).run(read_files([path], FileOptions())))
    assert counts(fec_sets) == counts(replayed)
    assert {fec_set.integrity for fec_set in replayed} == {"ok"}


def test_an_engine_that_keeps_up_gets_whole_packets(watch):
    engine = Engine(Settings())
    fec_sets = watch(engine, Kernel(), cost=20 * MICROSECOND)
    assert {(fec_set.integrity, fec_set.capture_suspect) for fec_set in fec_sets} == {("ok", False)}
    assert load_note(engine) is None


def test_a_full_backlog_takes_no_more_and_the_kernels_drops_are_told(watch, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_WAITING_BYTES", 100_000)
    engine, kernel = Engine(Settings()), Kernel()
    fec_sets = watch(engine, kernel)
    traffic = engine.traffic()
    assert traffic.drops == kernel.dropped == len(sent()) - traffic.packets > 500
    assert all(
        fec_set.capture_suspect for fec_set in fec_sets if fec_set.status in ("short", "absent")
    )


@pytest.mark.parametrize(("stall", "overflows"), [(0, False), (500 * MS, True)])
def test_a_silent_buffer_that_fills_within_a_second_makes_sets_suspect(
    watch, tmp_path, stall, overflows
):
    engine, kernel, path = Engine(Settings()), SilentKernel(stall), str(tmp_path / "a.pcapng")
    fec_sets = watch(engine, kernel, cost=0, recording=Recording(path))
    lost = [
        fec_set.capture_suspect for fec_set in fec_sets if fec_set.status in ("short", "absent")
    ]
    assert (
        bool(kernel.dropped) == bool(lost) == any(g.capture_suspect for g in fec_sets) == overflows
    )
    assert all(lost)
    assert not fec_sets[0].capture_suspect
    assert not fec_sets[-1].capture_suspect
    replayed = Engine(Settings()).run(read_files([path], FileOptions()))
    assert [g.capture_suspect for g in replayed] == [g.capture_suspect for g in fec_sets]


def test_what_comes_after_the_end_is_no_drop_however_long_the_backlog_takes(watch):
    engine = Engine(Settings())
    watch(engine, Kernel(), duration=SECOND)
    traffic = engine.traffic()
    assert (traffic.packets, traffic.drops) == (bisect_right(sent_times(), START + SECOND), 0)


def test_a_tap_that_dies_loses_nothing_that_was_read(watch):
    engine, kernel = Engine(Settings()), Kernel(dies_at=6000)
    with pytest.raises(InputError, match="it died"):
        watch(engine, kernel)
    assert engine.traffic().packets == kernel.taken >= 6000


def test_ticks_follow_a_clock_that_is_set_back(monkeypatch):
    kernel = Kernel()
    monkeypatch.setattr(kernel, "read", list)
    install(monkeypatch, kernel)
    with closing(capture.LiveCapture(LiveOptions()).open()) as stream:
        ticks = (item.time for item in stream if isinstance(item, Tick))
        assert next(ticks) > START
        kernel.pass_time(-60 * SECOND)
        assert next(ticks) < START - 59 * SECOND


def test_a_joined_datagram_that_waits_as_headers_keeps_every_shred():
    shreds = make_sets()[0].shreds.coding
    packet = ip_packet(WAY.source, 8012, WAY.destination, 8002, b"".join(shreds))
    frames = FrameBatch.of([(START, Interface(RAW_IP), packet, len(packet), "in")])
    options = LiveOptions()
    intake = Intake(options, 0, Diagnosis(options, START), HostCounters(START))
    assert list(intake.take(frames, None, START, headers_only=True).contents) == [
        s[:89] for s in shreds
    ]


@pytest.mark.parametrize(("room", "is_cut"), [(backlog.MAX_WHOLE_BYTES, False), (100_000, True)])
def test_a_short_backlog_is_cut_to_headers_if_it_is_large(watch, monkeypatch, room, is_cut):
    monkeypatch.setattr(backlog, "MAX_WHOLE_BYTES", room)
    engine = Engine(Settings())
    watch(engine, Kernel(), cost=100 * MICROSECOND)
    assert engine.traffic().packets == len(sent())
    assert bool(load_note(engine)) == is_cut

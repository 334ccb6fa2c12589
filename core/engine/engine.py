"""Gives every packet one outcome, and hands out each set once, when nothing can change it."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from time import perf_counter_ns
from typing import Literal

from fecscope.core.arrays import Column, Mask, column
from fecscope.core.batch import Batch, Stream
from fecscope.core.engine.admission import Admission, Admitted
from fecscope.core.engine.leaders import Leaders
from fecscope.core.engine.observer import Observer, Received
from fecscope.core.engine.shedding import CAUGHT_UP, Shedder
from fecscope.core.engine.timeline import Timeline
from fecscope.core.engine.traffic import Traffic, findings
from fecscope.core.errors import InputError
from fecscope.core.host_drops import HostDrops
from fecscope.core.packets import (
    Away,
    Backlog,
    ClockStep,
    Described,
    Drops,
    Edge,
    Event,
    Lag,
    Notice,
    Progress,
    RootedSlot,
    StatedK,
    Tick,
)
from fecscope.core.sources.offload import divided
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.runs import Statement
from fecscope.core.track.settings import Settings
from fecscope.core.track.tracker import Closed, Tracker

MAX_NOTICES = 64
MAX_UNSETTLED = 8192
_CLOSED_A_STEP = 64


class Engine:
    """Set `observer` and `on_shreds` before it runs.

    `on_shreds` gets the received shreds that were not seen twice, with what each states.
    """

    def __init__(self, settings: Settings, local_ips: Iterable[bytes] = ()) -> None:
        self.settings = settings
        self.tracker = Tracker(settings, perf_counter_ns)
        self.observer: Observer | None = None
        self.on_shreds: Callable[[Batch, list[Statement]], None] | None = None
        self.ended = False
        self.described: Literal["symbols", "counts"] | None = None
        self._traffic = Traffic()
        self._admission = Admission(self._traffic, local_ips)
        self._timeline = Timeline(self.tracker)
        self.span = self._timeline.span
        self._leaders = Leaders(settings)
        self._shedder = Shedder(settings, self.tracker.effort)
        self._unsettled: deque[Closed] = deque()
        self._settled: list[Closed] = []
        self._notices: dict[str, Notice] = {}

    @property
    def is_behind(self) -> bool:
        """Whether a live capture is getting ahead of us."""
        return (self._traffic.lag or 0) > CAUGHT_UP

    @property
    def is_shedding(self) -> bool:
        return self._shedder.is_shedding

    def run(self, stream: Stream) -> Iterator[FecSet]:
        """Every set of a stream. A fault in the input is raised after what was read before it."""
        for batch in self.batches(stream):
            for _, fec_sets in batch:
                yield from fec_sets

    def batches(self, stream: Stream) -> Generator[list[Closed], None, None]:
        """Like `run`, but yields after every step of the input, even if nothing closed."""
        try:
            with closing(stream):
                for item in stream:
                    self.take(item)
                    yield self._hand_out()
        except InputError:
            yield from self._finish()
            raise
        yield from self._finish()

    def take(self, item: Batch | Event) -> None:
        direction = self._admission.direction
        if isinstance(item, Batch):
            self._count(direction.admit(divided(item)))
        elif isinstance(item, Tick):
            self._count(direction.admit_until(item.time))
            if direction.is_holding:
                self.span.extend(item.time)
            else:
                self._tick(item.time)
        else:
            self._note(item)
            if self.observer:
                self.observer.event(item)

    def preview(self, serial: int) -> list[FecSet]:
        """What an open set would give if it closed now."""
        fec_sets = self.tracker.preview(serial)
        for fec_set in fec_sets:
            self._timeline.mark_old(fec_set)
            self._mark(fec_set)
        return fec_sets

    def traffic(self) -> Traffic:
        kept, tracker, direction = self._traffic, self.tracker, self._admission.direction
        server = self._leaders.server
        roots = (self.settings.root, kept.rooted_slot, server.root if server else None)
        traffic = replace(
            kept,
            outcomes=kept.outcomes + tracker.outcomes,
            reasons=kept.reasons.copy(),
            endpoints=list(self._admission.endpoints),
            too_short=self.span.too_short and not self.described,
            direction_basis=direction.basis,
            direction=direction.describe(),
            rooted_slot=next((root for root in roots if root is not None), None),
            tables=tracker.tables(),
        )
        self._timeline.fill(traffic, ended=self.ended)
        traffic.notices = [
            *self._notices.values(),
            *self._leaders.notices(),
            *findings(traffic, self._admission.commonest_variant, tracker.first_layout_sets),
            *self._timeline.notices(),
            *direction.notices(),
        ]
        return traffic

    def _note(self, event: Event) -> None:
        traffic = self._traffic
        match event:
            case Edge(time):
                self.span.include(time, time)
            case Drops(count, start, end):
                traffic.drops = (traffic.drops or 0) + count
                if start is not None and end is not None:
                    self.span.suspect(start, end)
                elif count:
                    self.span.wholly_suspect = True
            case Lag(start, end) | Away(_, start, end):
                self.span.suspect(start, end)
            case HostDrops():
                traffic.host = traffic.host + event if traffic.host else event
            case Backlog(behind):
                traffic.lag = behind
                if notice := self._shedder.adjust(event, self.tracker.clock.now):
                    self.take(notice)
            case Notice(topic, text):
                if not text:
                    self._notices.pop(topic, None)
                elif topic in self._notices or len(self._notices) < MAX_NOTICES:
                    self._notices[topic] = event
            case Described(kind):
                self.described = kind
            case Progress(share):
                traffic.progress = share
            case StatedK(slot, fec_set_index, k):
                self.tracker.state_k(slot, fec_set_index, k)
            case RootedSlot(slot):
                traffic.rooted_slot = max(slot, traffic.rooted_slot or 0)

    def _count(self, batches: Iterable[Batch]) -> None:
        for batch in batches:
            rest = batch
            while rest:
                newest, step = self._timeline.steps.follow(rest.times)
                if len(newest):
                    self._track(self._admission.admit(rest[: len(newest)]), newest)
                if step:
                    self._step_back(step)
                rest = rest[len(newest) :]

    def _track(self, admitted: Admitted, newest: Column) -> None:
        """Gives the tracker packets whose clock never steps back, and pauses at each beat."""
        batch, shreds = admitted.batch, admitted.shreds
        self._timeline.saw_shreds(shreds)
        leaders = self._leaders.of(heading.slot for heading in shreds.headings)
        taking = self.tracker.take(batch, shreds, leaders, taps=self._admission.has_taps)
        received = self.observer and Received.of(batch, admitted.paths, admitted.ways, shreds)
        is_kept, start = admitted.is_received, 0
        for stop, beat in (*self._timeline.beats(newest), (len(batch), None)):
            is_kept[taking.until(stop)] = False
            if stop > start:
                self._timeline.saw(batch.times[start:stop], newest[start:stop])
                if self.observer and received:
                    self.observer.packets(received[is_kept[start:stop].nonzero()[0] + start])
            start = stop
            if beat is not None:
                self._beat(beat)
        self._collect()
        if self.on_shreds:
            once: Mask = is_kept[shreds.places]
            self.on_shreds(batch[shreds.places[once]], taking.statements[once].tolist())

    def _tick(self, time: int) -> None:
        if step := self._timeline.ticked(time):
            self._step_back(step)
        if self.span.now is not None:
            for _, beat in self._timeline.beats(column([time])):
                self._beat(beat)
        self.span.extend(time)
        self.tracker.advance(time)
        self._collect()

    def _beat(self, time: int) -> None:
        self._name_late_leaders()
        self.span.extend(time)
        self.tracker.advance(time)
        self._collect()
        self._timeline.beat()
        if self.observer:
            self.observer.beat(time)

    def _step_back(self, step: ClockStep) -> None:
        if self._timeline.step_back(step, self._traffic.packets) and self.observer:
            self.observer.event(step)

    def _name_late_leaders(self) -> None:
        if self._leaders.server:
            self.tracker.name_leaders(self._leaders.of(self.tracker.leaderless_slots()))

    def _collect(self) -> None:
        """Closed sets wait here until the capture has run long enough to tell if they are cut."""
        waiting, closed = self._unsettled, self.tracker.closed
        for _, fec_sets in closed:
            self._timeline.closed(fec_sets)
        waiting += closed
        closed.clear()
        self._timeline.tidy()
        while waiting and (
            self.ended
            or len(waiting) > MAX_UNSETTLED
            or all(map(self.span.is_settled, waiting[0][1]))
        ):
            self._settled.append(waiting.popleft())
            fec_sets = self._settled[-1][1]
            for fec_set in fec_sets:
                self._mark(fec_set)
                self._leaders.closed(fec_set)
            if self.observer:
                self.observer.closed(fec_sets)

    def _hand_out(self) -> list[Closed]:
        settled, self._settled = self._settled, []
        return settled

    def _mark(self, fec_set: FecSet) -> None:
        self.span.mark(fec_set, ended=self.ended)
        self._leaders.mark_own(fec_set)
        if self.described:
            fec_set.described, fec_set.stray_cause, fec_set.cut_cause = self.described, None, None

    def _finish(self) -> Iterator[list[Closed]]:
        self._count(self._admission.direction.admit_until(None))
        if self._leaders.server:
            self._leaders.server.end()
            self._name_late_leaders()
        self.ended = True
        self._timeline.end()
        if self.observer:
            self.observer.end(self.span.now)
        closings = self.tracker.finish()
        while True:
            is_done = len(list(islice(closings, _CLOSED_A_STEP))) < _CLOSED_A_STEP
            self._collect()
            yield self._hand_out()
            if is_done:
                return

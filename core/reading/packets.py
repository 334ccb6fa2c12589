"""A reading of packets: the engine, the monitor beside it, and the choice of a time range."""

import pickle
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from tempfile import TemporaryFile, gettempdir
from typing import IO, TYPE_CHECKING

from fecscope.core.batch import Stream
from fecscope.core.disk import is_nearly_full
from fecscope.core.engine.engine import Engine
from fecscope.core.engine.traffic import Traffic
from fecscope.core.errors import InputError, os_cause
from fecscope.core.incidents.incident import Incident
from fecscope.core.incidents.verdict import Verdict, Vitals
from fecscope.core.reading.excerpt import (
    Excerpt,
    Interval,
    Sampler,
    Silences,
    TrafficCounts,
    with_silences,
)
from fecscope.core.reading.reading import Reading, Steps, untimed_error
from fecscope.core.times import TimeChoice
from fecscope.core.track.settings import MAX_AGE
from fecscope.core.track.tracker import Closed

if TYPE_CHECKING:
    from fecscope.core.incidents.monitor import Monitor

_SPOOL_FILE_BYTES = 2**26

# The input's time, the sets that closed, and what else was counted since the last step.
_Step = tuple[int | None, list[Closed], TrafficCounts]


@dataclass(slots=True)
class _SpoolFile:
    file: IO[bytes]
    steps: int = 0
    until: int = 0


class _Spool:
    """Holds the steps of an input in unnamed files, until its end tells which are chosen.

    A pipe cannot be read twice. What can no longer be chosen is let go.
    """

    def __init__(self, times: TimeChoice) -> None:
        self._times = times
        self._files: deque[_SpoolFile] = deque()

    def put(self, step: _Step) -> None:
        files, now = self._files, step[0] or 0
        try:
            if not files or files[-1].file.tell() > _SPOOL_FILE_BYTES:
                while files and files[0].until < self._times.earliest(now) - MAX_AGE:
                    files.popleft().file.close()
                if files and is_nearly_full(gettempdir()):
                    raise OSError("the disk is nearly full")
                files.append(_SpoolFile(TemporaryFile(buffering=0)))  # noqa: SIM115
            data = memoryview(pickle.dumps(step, pickle.HIGHEST_PROTOCOL))
            while data:
                data = data[files[-1].file.write(data) :]
        except OSError as error:
            self.close()
            place = f"cannot hold the sets in {gettempdir()} until the input ends"
            raise InputError(f"{place}: {os_cause(error)}; give times with their date") from error
        files[-1].steps += 1
        files[-1].until = max(now, files[-1].until)

    def __iter__(self) -> Iterator[_Step]:
        for each in self._files:
            each.file.seek(0)
            for _ in range(each.steps):
                yield pickle.load(each.file)

    def close(self) -> None:
        while self._files:
            self._files.pop().file.close()


class PacketReading(Reading):
    """Without a `monitor` it has no incidents. The whole input is tracked, so no set is cut."""

    engine: Engine

    def __init__(
        self,
        label: str,
        open_stream: Callable[[], Stream],
        engine: Engine,
        monitor: "Monitor | None",
        times: TimeChoice,
    ) -> None:
        self.label, self.engine, self.monitor = label, engine, monitor
        self._open, self._times = open_stream, times
        self._excerpt: Excerpt | None = None
        self._silences: Silences | None = None
        self._is_read = False
        if times and not times.needs_span:
            self.range = times.resolve()

    def batches(self) -> Steps:
        return self._chosen() if self._times else self.engine.batches(self._open())

    def traffic(self) -> Traffic:
        whole = self.engine.traffic()
        if not (self._excerpt and self._silences and self._is_read):
            return whole
        watched = self._watched()
        # Where no set ever was more than weak, nothing tells a silence.
        runs = [(self._silences, self._excerpt.inside(watched))] if whole.last_shred else []
        return with_silences(self._excerpt.traffic(whole, watched), runs)

    def incidents(self) -> list[Incident]:
        return self._overlapping(self.monitor.incidents()) if self.monitor else []

    def changes(self) -> list[Incident]:
        is_known = self._excerpt or not self._times.needs_span
        return self._overlapping(self.monitor.changes()) if self.monitor and is_known else []

    def vitals(self) -> Vitals:
        overall = self.monitor.overall if self.monitor else Vitals()
        return self._excerpt.vitals(self._watched(), overall) if self._excerpt else overall

    def verdict(self) -> Verdict:
        return self.monitor.verdict() if self.monitor and not self._times else super().verdict()

    def _overlapping(self, incidents: list[Incident]) -> list[Incident]:
        """One that lasts when the input ends is not known to reach a range after that."""
        start, end = self.range.start, self.engine.span.end
        if start is not None and end is not None and start > end:
            return []
        return [each for each in incidents if each.overlaps(*self.range)]

    def _watched(self) -> list[Interval]:
        start, end = self.engine.span.start, self.engine.span.end
        return [] if start is None or end is None else [(start, end)]

    def _steps(self) -> Iterator[_Step]:
        span, sampler = self.engine.span, Sampler(self.engine.traffic)
        with closing(self.engine.batches(self._open())) as batches:
            for closed in batches:
                yield span.now, closed, sampler.sample(span.now)
        yield span.now, [], sampler.sample(span.now, last=True)

    def _chosen(self) -> Steps:
        fault = None
        with closing(_Spool(self._times)) as spool:
            try:
                for step in self._steps():
                    if not self._times.needs_span:
                        yield self._choose(*step)
                        continue
                    if step[1] or step[2]:
                        spool.put(step)
                    yield []
            except InputError as error:
                fault = error
            if watched := self._watched():
                self.range = self._times.resolve(*watched[0])
                yield from (self._choose(*step) for step in spool)
        self._choose(None, [], {})
        self._is_read = True
        if fault:
            raise fault
        if not watched and self.engine.traffic().packets:
            raise untimed_error(self.label)

    def _choose(self, now: int | None, batch: list[Closed], counts: TrafficCounts) -> list[Closed]:
        if not (self._excerpt and self._silences):
            self._excerpt, self._silences = Excerpt(self.range), Silences(self.range)
        if self.range.holds(now):
            self._excerpt.counts.update(counts)
        chosen = []
        for serial, fec_sets in batch:
            for fec_set in fec_sets:
                self._silences.add(fec_set)
            if kept := list(filter(self._excerpt.keeps, fec_sets)):
                chosen.append((serial, kept))
        return chosen

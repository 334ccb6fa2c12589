"""Runs a source, and turns what its engine and its monitor find into updates."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from time import monotonic, thread_time

from fecscope.core.batch import Batch, Stream
from fecscope.core.engine.engine import Engine
from fecscope.core.errors import InputError, os_cause
from fecscope.core.history.folder import is_history
from fecscope.core.host_drops import HostDrops
from fecscope.core.incidents.set_reader import RIPE_AFTER
from fecscope.core.incidents.verdict import Vitals
from fecscope.core.session.past import Seconds, folder_of, opening_of
from fecscope.core.session.updates import Change, Packed, Update, pack, pack_data
from fecscope.core.source import Source
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.open_set import OpenSet
from fecscope.core.track.settings import SOLID_SYMBOLS
from fecscope.core.track.tracker import Closed
from fecscope.core.units import SECOND

# The least time between views. Live, each costs the watched host a frame as well.
_FILE_VIEW_SECONDS, _LIVE_VIEW_SECONDS = 0.3, 0.45
# Where a view brings this many changes, nobody follows them one by one, and one a second will do.
_BUSY_CHANGES, _BUSY_VIEW_SECONDS = 24, 0.85
# Closed sets are sent once so many wait, or else with the next view.
_CLOSED_WAITING = 64
_HOST_DROPS_KEPT = 60
# A reading is of the two seconds before it, so on a time axis it belongs in their middle.
_HALF_A_READING = SECOND
# The CPU time that one view of the open sets may take. What does not fit waits for the next.
_PREVIEW_SECONDS, _SHEDDING_PREVIEW_SECONDS = 0.12, 0.02
_SMALL_SETS_A_VIEW = 16
# A table is in order of entry, so the set that opened first is among its first few.
_OLDEST_FEW = 32


def updates_of(
    source: Source,
    has_room: Callable[[], bool] = lambda: False,
    wants_data: Callable[[], bool] = lambda: True,
) -> Generator[Update, None, None]:
    """The last one has `ended`. A view of the open sets is made only when the reader `has_room`.

    Entry bytes are nine tenths of what there is to send, and are kept only while it `wants_data`.
    """
    run, failure = None, None
    try:
        run = _Run(source, wants_data)
        yield from run.updates(has_room)
    except InputError as error:
        failure = str(error)
    except OSError as error:
        failure = f"{error.filename or 'reading stopped'}: {os_cause(error)}"
    yield replace(run.view(ended=True) if run else Update(), ended=True, failure=failure)


class _Run:
    def __init__(self, source: Source, wants_data: Callable[[], bool]) -> None:
        self._first = Update()
        folder = folder_of(source)
        if folder and (source.history or is_history(folder)):
            source, self._first = opening_of(source, folder)
        self._source, self._wants_data = source, wants_data
        self._reading = reading = replace(source, open=self._stream).read(watch=True)
        self._publisher = Publisher(reading.engine) if reading.engine else None
        self._seconds = Seconds(self._first.overall or Vitals())
        self._changes: list[Change] = []
        self._host_drops: deque[HostDrops] = deque(maxlen=_HOST_DROPS_KEPT)
        self._next_view = self._last_packets = 0.0

    def _stream(self) -> Stream:
        with closing(self._source.open()) as items:
            for item in items:
                if (engine := self._reading.engine) and engine.settings.keep_data:
                    engine.tracker.effort.keeping_data = self._wants_data()
                if isinstance(item, HostDrops):
                    self._host_drops.append(item)
                elif isinstance(item, Batch) and item:
                    if monotonic() - self._last_packets > _LIVE_VIEW_SECONDS:
                        self._next_view = 0.0  # what ends a quiet time is shown at once
                    self._last_packets = monotonic()
                yield item

    def updates(self, has_room: Callable[[], bool]) -> Iterator[Update]:
        yield self._first
        with closing(self._reading.batches()) as batches:
            for batch in batches:
                for closed in batch:
                    self._changes.append(self._change(closed))
                    if len(self._changes) >= _CLOSED_WAITING:
                        changes, self._changes = self._changes, []
                        yield Update(changes)
                if monotonic() >= self._next_view and has_room():
                    yield (view := self.view(ended=False))
                    self._next_view = monotonic() + self._pause_after(view)

    def _pause_after(self, view: Update) -> float:
        if not self._source.endless:
            return _FILE_VIEW_SECONDS
        is_whole = self._publisher is None or self._publisher.has_sent_all
        is_busy = len(view.changes) >= _BUSY_CHANGES
        return _BUSY_VIEW_SECONDS if is_busy and is_whole else _LIVE_VIEW_SECONDS

    def _change(self, closed: Closed) -> Change:
        if self._publisher:
            return self._publisher.closed(closed)
        packed = [pack(fec_set, self._source.settings.slow) for fec_set in closed[1]]
        for fec_set, (summary, _) in zip(closed[1], packed, strict=True):
            self._seconds.add(fec_set, summary)
        return Change(closed[0], packed, {}, closed=True)

    def view(self, *, ended: bool) -> Update:
        reading, publisher, source = self._reading, self._publisher, self._source
        update, self._changes = Update(self._changes, reading.traffic()), []
        update.incidents, update.host_drops = reading.changes(), list(self._host_drops)
        self._host_drops.clear()
        if not (publisher and reading.engine and reading.monitor):
            update.readings = self._seconds.readings(ended=ended)
            update.settled_until = update.traffic.last_shred if update.traffic else None
            return update
        readings = ((time - _HALF_A_READING, each) for time, each in reading.monitor.readings())
        update.readings = [each for each in readings if reading.range.holds(each[0])]
        update.overall = reading.vitals()
        if not ended:
            # Counting comes first, and a file's sets close soon enough once its first ones have.
            is_free = not (reading.engine.ended or reading.engine.is_behind or source.times)
            previewed = is_free and (source.endless or not reading.engine.tracker.outcomes)
            seconds = _SHEDDING_PREVIEW_SECONDS if reading.engine.is_shedding else _PREVIEW_SECONDS
            update.changes += publisher.previews(seconds) if previewed else []
            update.settled_until = publisher.settled_until(previewed=previewed)
        return update


class Publisher:
    """Turns an engine's sets into changes, and sends nothing twice."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._revisions: dict[int, int] = {}
        self._shown: dict[int, list[FecSet]] = {}
        self._unsent_since: int | None = None

    @property
    def has_sent_all(self) -> bool:
        """Whether the last previews had time for every solid set that had changed."""
        return self._unsent_since is None

    def closed(self, closed: Closed) -> Change:
        serial, fec_sets = closed
        self._revisions.pop(serial, None)
        is_news = fec_sets != self._shown.pop(serial, None)
        return Change(
            serial, self._packed(fec_sets) if is_news else None, self._data(fec_sets), closed=True
        )

    def previews(self, seconds: float = _PREVIEW_SECONDS) -> list[Change]:
        """The open sets that had packets, and those whose verdict these may have changed."""
        sources, seen = list(self._engine.tracker.open_sets), self._revisions.get
        changed = [source for source in sources if source.revision != seen(source.serial)]
        # The oldest first, so that what is shown is whole up to some time. A flood gets a sample.
        solid = [source for source in reversed(changed) if source.symbols >= SOLID_SYMBOLS]
        small = [s for s in changed if s.symbols < SOLID_SYMBOLS][:_SMALL_SETS_A_VIEW]

        changes = []
        deadline = thread_time() + seconds
        for source in (*solid, *small, *self._beside(solid + small, sources)):
            if change := self._preview(source):
                changes.append(change)
            if thread_time() > deadline:
                break
        unsent = (source for source in solid if source.revision != seen(source.serial))
        self._unsent_since = _first_time(islice(unsent, _OLDEST_FEW))
        return changes

    def _beside(self, changed: list[OpenSet], sources: list[OpenSet]) -> list[OpenSet]:
        """The unchanged sets that are rivals of changed ones, or wait for news of their slot."""
        slots, sets = {s.slot for s in changed}, {(s.slot, s.fec_set_index) for s in changed}
        return [
            source
            for source in sources
            if source.slot in slots
            and source.revision == self._revisions.get(source.serial)
            and ((source.slot, source.fec_set_index) in sets or self._awaits_neighbours(source))
        ]

    def _preview(self, source: OpenSet) -> Change | None:
        serial = source.serial
        self._revisions[serial] = source.revision
        fec_sets = self._engine.preview(serial)
        if self._engine.tracker.clock.now - source.last_symbol > RIPE_AFTER:
            self._engine.tracker.rest(serial)
        if fec_sets == self._shown.get(serial):
            return None
        self._shown[serial] = [each.uncounted() for each in fec_sets]
        has_all_data = all(len(each.data) == (each.k or 0) for each in fec_sets)
        data = self._data(fec_sets) if has_all_data else {}
        change = Change(serial, self._packed(fec_sets), data, closed=False)
        if has_all_data and any(each.data for each in fec_sets):
            self._engine.tracker.forget_data(serial)
        return change

    def _awaits_neighbours(self, source: OpenSet) -> bool:
        shown = self._shown.get(source.serial, ())
        return any(fec_set.entry_ready is None or fec_set.stray for fec_set in shown)

    def _packed(self, fec_sets: list[FecSet]) -> list[Packed]:
        return [pack(fec_set, self._engine.settings.slow) for fec_set in fec_sets]

    def _data(self, fec_sets: list[FecSet]) -> dict[int, bytes]:
        return {fec_set.id.part: pack_data(fec_set) for fec_set in fec_sets if fec_set.data}

    def settled_until(self, *, previewed: bool) -> int | None:
        """Up to when every set has been sent: as it stands if `previewed`, else closed."""
        oldest = self._engine.tracker.open_sets.oldest(_OLDEST_FEW)
        unsent = self._unsent_since if previewed else _first_time(oldest)
        return unsent or self._engine.span.end


def _first_time(sources: Iterable[OpenSet]) -> int | None:
    times = (source.log.arrivals[0][0] for source in sources if source.log.arrivals)
    return min(filter(None, times), default=None)

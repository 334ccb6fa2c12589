"""Turns what an engine and its monitor give into a history's rows, about once a second."""

import os
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from time import monotonic

from msgspec import json

from fecscope.core import VERSION
from fecscope.core.analysis.set_summary import SetSummary, summarize_set
from fecscope.core.batch import NOTHING, Batch, Stream
from fecscope.core.engine.engine import Engine
from fecscope.core.engine.traffic import Traffic
from fecscope.core.errors import InputError
from fecscope.core.history import columns
from fecscope.core.history.clips import Clips
from fecscope.core.history.folder import Keeping
from fecscope.core.history.schema import (
    BlockRow,
    IncidentRow,
    MinuteRow,
    RunRow,
    SlotRow,
    figures_text,
    incident_row,
    judging,
    traffic_bytes,
)
from fecscope.core.history.store import PACKETS_SHARE, DetailRows, NotOursError
from fecscope.core.history.writer import Writer
from fecscope.core.incidents.incident import Incident
from fecscope.core.incidents.monitor import Monitor
from fecscope.core.incidents.verdict import Vitals
from fecscope.core.packets import Notice
from fecscope.core.reading.excerpt import Figures, Sampler, TrafficCounts, set_time
from fecscope.core.reading.packets import PacketReading
from fecscope.core.reading.reading import Steps
from fecscope.core.times import LATEST, MINUTE, TimeChoice
from fecscope.core.track.fec_set import FecSet
from fecscope.core.units import SECOND, counted, printable
from fecscope.core.wire.keys import to_base58

# A kill loses no closed set that is much older than this.
FLUSH_SECONDS = 1.0
# A block holds about this many packets at most, and fewer under a small cap.
BLOCK_PACKETS = 30_000
# A set closes within a minute of its beginning, so older minutes are final.
OPEN_MINUTES, MAX_MINUTES = 4, 100
MAX_UNREAD_CHANGES = 4096
_DROPS = ("capture_drops", "card_drops", "kernel_drops", "socket_drops")


@dataclass(slots=True)
class _Minute:
    figures: Figures = field(default_factory=Figures)
    drops: Counter[str] = field(default_factory=Counter)
    usual: Vitals = field(default_factory=Vitals)

    def row(self, start: int, watched: int) -> MinuteRow:
        figures, usual = self.figures, [each.usual and float(each.usual) for each in self.usual]
        return MinuteRow(
            start_ns=start,
            watched_ns=max(0, watched),
            shreds=figures.shreds,
            sets=figures.sets,
            never_recoverable=figures.never_recoverable,
            repaired=figures.repaired,
            symbols=figures.symbols,
            lost=figures.lost,
            wait_p50_ns=figures.waits.percentile(50),
            wait_p99_ns=figures.waits.percentile(99),
            margin_p50=figures.margins.percentile(50),
            least_margin=figures.margins.at_rank(1),
            usual_rate=usual[0],
            usual_loss=usual[1],
            usual_wait_ns=usual[2],
            usual_margin=usual[3],
            **self.drops,
        )


class Keeper:
    """Raises `InputError` if the folder cannot be used. With `live`, it never waits for the disk.

    Let it `hear` the packets, call `step` after each of the engine's, and `close` at the end.
    """

    def __init__(
        self, keeping: Keeping, label: str, engine: Engine, monitor: Monitor, *, live: bool
    ) -> None:
        self._folder, self._label, self._live = keeping.folder, label, live
        self._engine, self._monitor = engine, monitor
        self._writer = Writer(keeping.folder, keeping.size, may_drop=live)
        self._clips = Clips(int(self._writer.size * PACKETS_SHARE / 2))
        self._block_packets = min(BLOCK_PACKETS, self._writer.size // 200)
        self._sampler = Sampler(engine.traffic)
        self._sets: list[FecSet] = []
        self._packets = 0
        self._counts: list[tuple[int, TrafficCounts]] = []
        self._incidents: dict[int, IncidentRow] = {}
        self._minutes: dict[int, _Minute] = {}
        self._touched: set[int] = set()
        self._final_before = 0
        self._newest: int | None = None
        self._due: float | None = None

    @property
    def lost(self) -> int:
        """How many sets could not be kept."""
        return self._writer.lost

    @property
    def has_failed(self) -> bool:
        return bool(self._writer.lost or self._writer.trouble)

    def hear(self, batch: Batch) -> None:
        self._clips.hear(batch)

    def named(self, incident: Incident) -> Incident:
        """Keeps a new state of an incident, and returns it with the path of its packets."""
        incident = self._clips.named(incident, self._engine.span.now or incident.start)
        self._incidents[incident.id] = incident_row(incident)
        name = incident.packets_file
        return replace(incident, packets_file=name and os.path.join(self._folder, name))

    def step(self, fec_sets: Iterable[FecSet]) -> None:
        for fec_set in fec_sets:
            self._sets.append(fec_set)
            self._packets += len(fec_set.arrivals) + 4
            if self._packets >= self._block_packets or len(self._sets) >= columns.MAX_SETS:
                self._flush()
        self._note_time()
        if self._clips.pieces:
            ports = {port for _, port in self._engine.traffic().endpoints}
            for clip, batch in self._clips.pieces:
                self._writer.put_packets(clip, batch, ports)
            self._clips.pieces.clear()
        if self._due is None:
            self._due = monotonic() + FLUSH_SECONDS
        elif monotonic() >= self._due:
            self._flush()

    def close(self) -> None:
        self._note_time(last=True)
        if self._due is not None and (self._engine.span.end or self._engine.traffic().packets):
            self._flush(finished=self._engine.ended)
        self._writer.close()

    def notices(self) -> list[Notice]:
        writer, place = self._writer, f"the history in {printable(self._folder)}"
        lost = f"{counted(writer.lost, 'set')} not kept"
        notices = []
        if writer.trouble:
            notices.append(Notice("history", f"cannot write {place}: {writer.trouble}; {lost}"))
        elif writer.lost:
            text = f"{place} is being written again; {lost}: {writer.last_trouble}"
            notices.append(Notice("history resumed", text, warning=self._engine.ended))
        if writer.is_cramped and not writer.trouble:
            text = f"the disk is nearly full: {place} grows no more, and keeps no packets"
            notices.append(Notice("history cramped", text))
        if writer.began_anew:
            text = f"{place} was removed, in whole or in part, and has been begun anew"
            notices.append(Notice("history removed", text, warning=False))
        if writer.overlaps:
            text = f"{place} had some of this time already: sets that both runs saw count twice"
            notices.append(Notice("history overlap", text))
        return notices

    def _note_time(self, *, last: bool = False) -> None:
        now = self._engine.span.now
        if counts := self._sampler.sample(now, last=last):
            self._counts.append((now or 0, counts))
        if now is None:
            return
        # A minute in which nothing came was watched all the same.
        latest = max(self._minutes, default=self._engine.span.start or now)
        for time in range(max(latest, now - MAX_MINUTES * MINUTE), now, MINUTE):
            self._minute(time)
        if minute := self._minute(now):
            minute.usual = self._monitor.vitals
            for (name, _), count in counts.items():
                minute.drops.update({name: count} if name in _DROPS else {})

    def _minute(self, time: int) -> _Minute | None:
        """None for one that is final."""
        start = time - time % MINUTE
        if start not in self._minutes:
            if start < self._final_before:
                return None
            self._minutes[start] = _Minute()
        self._touched.add(start)
        return self._minutes[start]

    def _flush(self, *, finished: bool = False) -> None:
        fec_sets, self._sets, self._packets = self._sets, [], 0
        self._due = monotonic() + FLUSH_SECONDS
        summaries = [summarize_set(each, cells=False) for each in fec_sets]
        for fec_set, summary in zip(fec_sets, summaries, strict=True):
            if (time := set_time(fec_set)) is not None:
                self._newest = max(time, self._newest or time)
                if minute := self._minute(time):
                    minute.figures.add(summary, fec_set.tally.packets)
        traffic = self._engine.traffic()
        run = self._run(traffic, finished=finished)
        blocks = list(block_rows(fec_sets, traffic.rooted_slot))
        for block in blocks[:-1]:
            self._writer.put(DetailRows(replace(run, finished=False), block), (), ())
        detail = DetailRows(run, blocks[-1] if blocks else None, slot_rows(summaries), self._counts)
        self._writer.put(detail, self._minute_rows(run), self._incidents.values())
        self._counts, self._incidents = [], {}

    def _run(self, traffic: Traffic, *, finished: bool) -> RunRow:
        settings, settled = self._engine.settings, traffic.end
        if not finished and traffic.start is not None and traffic.end is not None:
            # In a silence no set tells how far the time has come.
            closed_by_now = traffic.end - settings.linger - SECOND if self._live else 0
            settled = max(traffic.start, self._newest or 0, closed_by_now)
        return RunRow(
            source=printable(self._label),
            version=VERSION,
            live=self._live,
            size=self._writer.size,
            settings=json.encode(judging(settings)).decode(),
            start_ns=traffic.start,
            end_ns=traffic.end,
            settled_ns=settled,
            finished=finished,
            vitals=figures_text(self._monitor.overall),
            traffic=traffic_bytes(traffic),
        )

    def _minute_rows(self, run: RunRow) -> list[MinuteRow]:
        """A minute was watched as far as its sets have closed, so that its rate is right."""
        first, settled = run.start_ns or 0, run.settled_ns or 0
        rows = [
            minute.row(start, min(settled, start + MINUTE) - max(first, start))
            for start, minute in sorted(self._minutes.items())
            if start in self._touched
        ]
        self._touched = {start for start in self._touched if start + MINUTE > settled}
        for start in sorted(self._minutes)[:-OPEN_MINUTES]:
            if start + MINUTE <= settled or len(self._minutes) > MAX_MINUTES:
                del self._minutes[start]
                self._final_before = start + MINUTE
        return rows


class KeptReading(PacketReading):
    """A reading of packets that keeps them in a history. Unless `live`, it keeps all or fails."""

    monitor: Monitor

    def __init__(
        self,
        label: str,
        open_stream: Callable[[], Stream],
        engine: Engine,
        monitor: Monitor,
        keeping: Keeping,
        *,
        live: bool,
    ) -> None:
        super().__init__(label, open_stream, engine, monitor, TimeChoice())
        self._keeping, self._live = keeping, live
        self._changed: dict[int, Incident] = {}
        self._notices: list[Notice] = []
        self.keeper: Keeper | None = None
        # While it is, or once it has begun to end, the engine cannot be made to end.
        self._is_tracking = False

    def batches(self) -> Steps:
        try:
            keeper = Keeper(self._keeping, self.label, self.engine, self.monitor, live=self._live)
        except NotOursError:
            if not self._keeping.may_only_read:
                raise
            text = f"showing the history in {printable(self._keeping.folder)}, which another keeps"
            self._notices.append(Notice("history", text, warning=False))
            yield from super().batches()
            return
        self.keeper = keeper
        with closing(keeper):
            try:
                yield from self._kept(keeper, self._heard(keeper))
            except (GeneratorExit, SystemExit):
                # Whoever quits the screen expects its last seconds in the history too.
                if self._live and not self._is_tracking:
                    deque(self._kept(keeper, (nothing for nothing in [NOTHING])), maxlen=0)
                raise
        if keeper.has_failed and not self._live:
            raise InputError(keeper.notices()[0].text)

    def _heard(self, keeper: Keeper) -> Stream:
        with closing(self._open()) as stream:
            for item in stream:
                self._is_tracking = True
                if isinstance(item, Batch):
                    keeper.hear(item)
                yield item

    def _kept(self, keeper: Keeper, stream: Stream) -> Steps:
        with closing(self.engine.batches(stream)) as batches:
            for batch in batches:
                self._changed |= {each.id: keeper.named(each) for each in self.monitor.changes()}
                while len(self._changed) > MAX_UNREAD_CHANGES:
                    del self._changed[next(iter(self._changed))]
                keeper.step(fec_set for _, fec_sets in batch for fec_set in fec_sets)
                self._is_tracking = self.engine.ended
                yield batch

    @property
    def sets_not_kept(self) -> int | None:
        return self.keeper.lost if self.keeper else None

    def traffic(self) -> Traffic:
        traffic = super().traffic()
        traffic.notices += self.keeper.notices() if self.keeper else self._notices
        return traffic

    def changes(self) -> list[Incident]:
        if self.keeper is None:
            return super().changes()
        changed, self._changed = self._changed, {}
        return list(changed.values())


def block_rows(fec_sets: Sequence[FecSet], root: int | None = None) -> Iterator[BlockRow]:
    if not fec_sets:
        return
    if packed := columns.pack(fec_sets):
        begun = [time for each in fec_sets for time in (each.opened, set_time(each)) if time]
        ended = [each.last_packet for each in fec_sets if each.last_packet]
        times = min(begun, default=None), max(begun, default=None), max(begun + ended, default=None)
        packets = sum(each.tally.packets for each in fec_sets)
        yield BlockRow(*times, len(fec_sets), packets, root and min(root, LATEST), packed)
    elif half := len(fec_sets) // 2:
        yield from block_rows(fec_sets[:half], root)
        yield from block_rows(fec_sets[half:], root)


def slot_rows(summaries: Iterable[SetSummary]) -> list[SlotRow]:
    """What these sets add to their slots. The store sums it up, so a kill loses no whole slot."""
    by_slot: dict[tuple[int, int | None], list[SetSummary]] = {}
    for summary in summaries:
        if not summary.stray and summary.slot < 2**63:
            by_slot.setdefault((summary.slot, summary.version), []).append(summary)
    rows = []
    for (slot, version), sets in by_slot.items():
        figures = Figures()
        for summary in sets:
            figures.add(summary)
        times = [time for each in sets if (time := each.first_arrival or each.opened)]
        leader = next((each.leader for each in sets if each.leader), None)
        row = SlotRow(
            slot=slot,
            shred_version=version,
            first_ns=min(times, default=None),
            last_ns=max(times, default=None),
            leader=(leader and to_base58(leader)) or None,
            parent_slot=_first_known(each.parent_slot for each in sets),
            last_index=_first_known(each.last_index for each in sets),
            sets=figures.sets,
            never_recoverable=figures.never_recoverable,
            repaired=figures.repaired,
            symbols=figures.symbols,
            lost=figures.lost,
            least_margin=figures.margins.at_rank(1),
            longest_wait_ns=figures.waits.maximum,
        )
        rows.append(row)
    return rows


def _first_known(values: Iterable[int | None]) -> int | None:
    return next((value for value in values if value is not None), None)

"""A history as an input: its sets come back as they were, and are not tracked again."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import groupby

from fecscope.core.batch import Stream
from fecscope.core.engine.leaders import Leaders
from fecscope.core.engine.traffic import Traffic
from fecscope.core.errors import InputError
from fecscope.core.history import columns
from fecscope.core.history.reader import RUN_BITS, BlockPlace, History, Watch, vitals_of_minutes
from fecscope.core.history.schema import MinuteRow, judging
from fecscope.core.incidents.incident import Incident
from fecscope.core.incidents.verdict import Vitals
from fecscope.core.packets import Notice
from fecscope.core.reading.excerpt import (
    Excerpt,
    Interval,
    Silences,
    clipped,
    joined,
    set_time,
    with_silences,
)
from fecscope.core.reading.reading import Reading, Steps, untimed_error
from fecscope.core.times import ALL_TIME, MINUTE, TimeChoice, TimeRange, format_time
from fecscope.core.track.fec_set import FecSet, SetId
from fecscope.core.track.settings import Settings
from fecscope.core.track.tracker import Closed
from fecscope.core.units import counted, printable

# `skim` unpacks the sets of a range up to this long, since minutes are too coarse for it.
SKIMMED_ABOVE = 2 * MINUTE
_ROOTED_WITHIN = MINUTE // 2
_FOLLOW_SECONDS = 0.5
_NO_PAYLOADS = "a history has no payloads, so entries, transactions and data hashes are unknown"


class HistoryReading(Reading):
    """With `follow`, it goes on reading what is added for as long as that stream yields.

    With `slots`, the sets of other slots may be left out.
    """

    def __init__(
        self,
        label: str,
        folder: str,
        settings: Settings,
        times: TimeChoice,
        slots: range | None = None,
        follow: Callable[[], Stream] | None = None,
    ) -> None:
        self.label, self._settings, self._follow = label, settings, follow
        self._history = History(folder)
        self._watches = self._by_run()
        spans = self._spans()
        if times and not spans and any(each.traffic.packets for each in self._watches.values()):
            raise untimed_error(label)
        if times:
            self.range = times.resolve(spans[0][0], spans[-1][1]) if spans else times.resolve()
        self._no_slots = ""
        self._wanted = self._time_of(slots) if slots and spans and not follow else ALL_TIME
        self._root: int | None = None
        self._leaders = Leaders(settings)
        self._excerpt = Excerpt(self.range)
        self._silences: dict[int, Silences] = {}
        self._incidents: list[Incident] | None = None
        self._told: dict[int, Incident] = {}
        self._minutes: list[MinuteRow] = []
        self._damaged = 0
        self._progress = 0.0
        self._is_skimmed = self._is_read = False

    def batches(self) -> Steps:
        wanted = _common(self.range, self._wanted)
        places = self._history.places(wanted)
        self._watches = self._by_run()
        yield from self._unpacked(places)
        if self._follow:
            latest = places[-1].id if places else 0
            with closing(self._follow()) as beats:
                for _ in beats:
                    time.sleep(_FOLLOW_SECONDS)
                    places = self._history.places(wanted, after=latest)
                    self._watches, self._incidents = self._by_run(), None
                    latest = places[-1].id if places else latest
                    yield from self._unpacked(places)
        self._end()
        if self._damaged:
            blocks = counted(self._damaged, "block")
            raise InputError(
                f"{printable(self._history.path)}: is damaged: {blocks} of sets left out"
            )

    def skim(self) -> Steps:
        inside = clipped(self._spans(), self.range)
        is_short = sum(last - first for first, last in inside) <= SKIMMED_ABOVE
        is_held = inside == clipped(self._detailed(), self.range)
        if self._follow or (is_short and is_held and not self._whole()):
            yield from self.batches()
            return
        self._is_skimmed, self._minutes = True, self._history.minutes(self.range)
        self._end()
        yield []

    def traffic(self) -> Traffic:
        whole = self._whole()
        traffic = replace(whole.traffic) if whole else self._part()
        traffic.notices = [*traffic.notices, *self._leaders.notices(), *self._notices()]
        traffic.progress = None if self._follow else self._progress
        if self._settings.root is not None:
            traffic.rooted_slot = self._settings.root
        elif not (whole and self._is_read):
            traffic.rooted_slot = self._root
        return traffic

    def incidents(self) -> list[Incident]:
        if self._incidents is None:
            spans, start = self._spans(), self.range.start
            is_after = spans and start is not None and start > spans[-1][1]
            self._incidents = [] if is_after else self._history.incidents(self.range)
        return self._incidents

    def changes(self) -> list[Incident]:
        told, self._told = self._told, {each.id: each for each in self.incidents()}
        return [each for each in self._told.values() if told.get(each.id) != each]

    def vitals(self) -> Vitals:
        if whole := self._whole():
            return whole.vitals
        if self._is_skimmed:
            return vitals_of_minutes(self._minutes)
        usual = self._nearby()[-1].vitals if self._watches else Vitals()
        return self._excerpt.vitals(self._detailed(), usual)

    def _time_of(self, slots: range) -> TimeRange:
        """With their neighbours, which tell why a slot is missing, and the slots that root them."""
        below, inside, above = self._history.around(slots)
        beside = [time for row in (below, above) if row for time in (row.first_ns, row.last_ns)]
        times = sorted(filter(None, (*beside, *(inside or ()))))
        if not inside and (below or above):
            if not (below and above):
                edge = f"ends at {below.slot}" if below else f"begins at {above and above.slot}"
                self._no_slots = f"the history {edge}"
            elif times and not any(a <= times[0] <= times[-1] <= b for a, b in self._spans()):
                self._no_slots = "fecscope was not watching then"
        if self._no_slots:
            return TimeRange(0, 0)
        if not times:
            return ALL_TIME
        if inside:  # a neighbour may be of another run, and days away
            times = [t for t in times if inside[0] - MINUTE <= t <= inside[1] + MINUTE]
        last, root = times[-1], self._settings.root
        if root is not None:
            last = max(last, self._history.time_of(root) or last)
        elif any(each.traffic.rooted_slot for each in self._watches.values()):
            last += _ROOTED_WITHIN
        return TimeRange(times[0], last + 1)

    def _by_run(self) -> dict[int, Watch]:
        return {watch.row.id: watch for watch in self._history.watches()}

    def _spans(self) -> list[Interval]:
        return joined([each for watch in self._watches.values() for each in watch.span])

    def _detailed(self) -> list[Interval]:
        return joined([each for watch in self._watches.values() for each in watch.detailed])

    def _whole(self) -> Watch | None:
        """The run whose own account is the answer, if all of one run is asked for."""
        watches = list(self._watches.values())
        is_all = self.range == ALL_TIME and len(watches) == 1 and watches[0].is_whole
        return watches[0] if is_all else None

    def _nearby(self) -> list[Watch]:
        """The runs that watched some of the range, or else the last one."""
        watches = list(self._watches.values())
        return [w for w in watches if clipped(w.span, self.range) or not w.span] or watches[-1:]

    def _unpacked(self, places: list[BlockPlace]) -> Iterator[list[Closed]]:
        for number, (place, block) in enumerate(self._history.blocks(places), 1):
            self._progress, self._root = number / len(places), block.rooted_slot
            try:
                fec_sets = columns.unpack(block.columns)
            except columns.HistoryDamageError:
                self._damaged += 1
                continue
            if watch := self._watches.get(place.run):
                chosen = self._chosen(watch, fec_sets)
                yield [(n, list(sets)) for n, sets in groupby(chosen, lambda each: each.id.serial)]
        yield []

    def _chosen(self, watch: Watch, fec_sets: list[FecSet]) -> Iterator[FecSet]:
        run, settings, detailed = watch.row.id, self._settings, watch.detailed
        if run not in self._silences:
            self._silences[run] = Silences(self.range, None if self._follow else detailed)
        held = TimeRange(watch.row.pruned_ns)
        # A lone run's own edges have cut sets. Every other edge is a seam.
        is_lone = len(self._watches) == 1 and watch.is_whole
        seams = [] if is_lone else [edge for stretch in detailed for edge in stretch]
        self._excerpt.seams_at(seams[:-1] if self._follow else seams)
        leaders = self._leaders.of(
            each.slot for each in fec_sets if not (each.leader or each.stray)
        )
        for fec_set in fec_sets:
            self._silences[run].add(fec_set)
            when = set_time(fec_set)
            if (when is None or held.holds(when)) and self._excerpt.keeps(fec_set):
                fec_set.id = SetId((run << RUN_BITS) + fec_set.id.serial, fec_set.id.part)
                if settings.decode_time is not None:
                    fec_set.given_decode_time = settings.decode_time
                if not (fec_set.leader or fec_set.stray):
                    fec_set.leader = leaders.get(fec_set.slot)
                yield fec_set

    def _end(self) -> None:
        self._is_read, self._progress = True, 1
        if self._leaders.server:
            self._leaders.server.end()
        if self._is_skimmed:
            if drops := [m.capture_drops for m in self._minutes if m.capture_drops is not None]:
                self._excerpt.counts["capture_drops", ""] = sum(drops)
        elif not self._whole():
            runs = [watch.row.id for watch in self._nearby()]
            self._excerpt.counts = self._history.counts(runs, self.range)

    def _part(self) -> Traffic:
        watches = self._nearby()
        latest = watches[-1].traffic if watches else Traffic()
        whole = replace(
            latest,
            endpoints=list(dict.fromkeys(e for each in watches for e in each.traffic.endpoints)),
            too_short=all(each.traffic.too_short for each in watches),
            repeats_itself=any(each.traffic.repeats_itself for each in watches),
            wholly_suspect=any(each.traffic.wholly_suspect for each in watches),
            # What a live capture last had to say was about that moment alone.
            notices=[] if watches and watches[-1].row.live else latest.notices,
        )
        if self._is_skimmed:
            traffic = self._excerpt.traffic(whole, self._spans())
            shreds = sum(each.shreds for each in self._minutes)
            return replace(
                traffic, packets=traffic.packets + shreds, shreds=traffic.shreds + shreds
            )
        traffic = self._excerpt.traffic(whole, self._detailed() or self._spans())
        if not self._is_read or self._wanted != ALL_TIME:
            return traffic
        runs = [
            (
                self._silences.get(each.row.id) or Silences(self.range),
                self._excerpt.inside(each.detailed),
            )
            for each in watches
            if each.traffic.last_shred
        ]
        return with_silences(traffic, runs)

    def _notices(self) -> Iterator[Notice]:
        wanted = _common(self.range, self._wanted)
        watches, (start, end) = self._nearby(), wanted.bounds
        if self._settings.keep_data:
            yield Notice("no payloads", _NO_PAYLOADS)
        asked, usual = judging(self._settings), judging(Settings())
        if ignored := [
            flag
            for flag, value in asked.items()
            if value != usual[flag] and any(value != each.settings.get(flag) for each in watches)
        ]:
            text = "its sets and incidents stay as they were judged"
            text += "; entry-ready times too" * ("--decode-time" in ignored)
            yield Notice("judged", f"the history was not kept with {', '.join(ignored)}: {text}")
        if self._no_slots:
            yield Notice("slot choice", f"nothing is held of the chosen slots: {self._no_slots}")
        if self._is_skimmed or self._no_slots:
            return
        pruned = [each.row.pruned_ns for each in watches if each.row.pruned_ns]
        if pruned and max(pruned) > start:
            text = f"sets from before {format_time(max(pruned))} have made room for newer ones"
            text += "; 'fecscope incidents' goes further back"
            yield Notice("pruned", text, warning=wanted.start is not None)
        holes = [hole for each in watches for hole in each.holes]
        if holes := [
            h for h in holes if (h.start_ns or start) < end and (h.end_ns or end) >= start
        ]:
            lost = counted(sum(hole.sets for hole in holes), "set")
            yield Notice("holes", f"{lost} could not be kept: {holes[-1].cause}")


def _common(one: TimeRange, other: TimeRange) -> TimeRange:
    starts = [each.start for each in (one, other) if each.start is not None]
    ends = [each.end for each in (one, other) if each.end is not None]
    return TimeRange(max(starts, default=None), min(ends, default=None))

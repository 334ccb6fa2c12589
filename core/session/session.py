"""One input as a screen sees it: its sets and incidents, at the instant shown."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from functools import reduce
from heapq import nsmallest
from itertools import takewhile
from operator import add, attrgetter

from fecscope.core.analysis.set_summary import SetSummary, summarize_set
from fecscope.core.engine.shedding import LOAD_TOPIC
from fecscope.core.engine.traffic import Traffic
from fecscope.core.host_drops import HostDrops, PlaceLoss, where_lost
from fecscope.core.incidents.incident import Incident
from fecscope.core.incidents.verdict import Verdict, Vitals, verdict_of, worst_first
from fecscope.core.packets import Notice
from fecscope.core.session.past import folder_of
from fecscope.core.session.playback import Playback
from fecscope.core.session.store import SetStore, SlotEntry
from fecscope.core.session.trend import Trend
from fecscope.core.session.updates import Update
from fecscope.core.source import Source
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.settings import ARRIVING
from fecscope.core.units import SECOND

# A shorter input opens on its sets.
TRENDS_NEED = 5 * SECOND
# Past this many, the oldest of the mildest incidents goes.
MAX_INCIDENTS = 10_000
# Live, the drops are those of this many seconds.
RECENT_SECONDS = 10
_RECENT_SLOTS = 25
# A replay skips a silence longer than this.
_LONGEST_SILENCE = 5 * SECOND

_DROPS_HIDDEN = "sets run short and dumpcap hides its drops: --reader native tells them"
_FELL_BEHIND = "we fell behind, so short sets may be our loss: --reader native tells"
_ALL_SUSPECT = "the capture dropped packets, so any loss shown may be its own"


class Session:
    def __init__(self, source: Source, speed: float | None = 1) -> None:
        """A `speed` of None shows a file whole, without playing it."""
        self.source = source
        self.store = SetStore(endless=source.endless)
        self.playback = Playback(speed or 1)
        self.traffic = Traffic()
        self.ended = False
        self.failure: str | None = None
        self._plays = speed is not None and source.history is None
        self._settled_until: int | None = None
        # The rows of the slots that are changing, which one frame asks for several times.
        self._changing: dict[SlotEntry, list[SetSummary]] = {}
        self._changing_at: object = None
        # The folder of the history that goes further back than the sets in memory.
        self.past = folder_of(source)
        self.trend = Trend()
        self.incidents: dict[int, Incident] = {}
        # Those that last, and then the others, the newest first.
        self.listed_incidents: list[Incident] = []
        self._judged: list[Incident] = []
        self.overall = Vitals()
        self._lately: deque[Traffic] = deque(maxlen=4 * RECENT_SECONDS)
        self._host_drops: deque[HostDrops] = deque(maxlen=RECENT_SECONDS)

    def apply(self, update: Update) -> None:
        self.store.apply(update.changes)
        self.ended, self.failure = update.ended, update.failure
        if update.settled_until:
            self._settled_until = max(update.settled_until, self._settled_until or 0)
        if traffic := update.traffic:
            self.traffic = traffic
            self._lately.append(traffic)
            while (traffic.end or 0) - (self._lately[0].end or 0) > RECENT_SECONDS * SECOND:
                self._lately.popleft()
        self._host_drops += update.host_drops
        self.overall = update.overall or self.overall
        self.trend.extend(update.readings)
        if update.minutes:
            self.trend.add_minutes(update.minutes)
        self._take_incidents(update)
        if not self.source.endless and not self.playback.started:
            traffic = self.traffic
            if self.ended or (traffic.packets and not traffic.too_short):
                self.playback.start(
                    traffic.start if self._plays and not traffic.too_short else None
                )

    def _take_incidents(self, update: Update) -> None:
        self.incidents |= {incident.id: incident for incident in update.incidents}
        if (surplus := len(self.incidents) - MAX_INCIDENTS) > 0:
            for each in nsmallest(surplus, self.incidents.values(), attrgetter("rank", "start")):
                del self.incidents[each.id]
        if update.incidents or update.ended:
            live = self.is_live
            self.listed_incidents = sorted(
                self.incidents.values(), key=lambda each: (not (live and each.lasts), -each.start)
            )
            self._judged = worst_first(i for i in self.listed_incidents if i.lasts or not live)

    def advance(self, seconds: float) -> None:
        """Lets wall time pass. Live, the instant shown is the capture's, unless paused."""
        playback, traffic = self.playback, self.traffic
        if self.source.endless:
            if not playback.paused:
                playback.start(None if self.ended else self._settled_until)
            return
        playback.play(seconds, traffic.end if self.ended else self._settled_until, ended=self.ended)
        if playback.cursor is not None and not playback.paused:
            played = self.slots()
            upcoming = self.store.slots[len(played) : len(played) + 1]
            quiet = not played or playback.cursor - (played[-1].last_packet or 0) > _LONGEST_SILENCE
            if quiet and upcoming:
                playback.reach(upcoming[0].opened)

    @property
    def now(self) -> int | None:
        """The instant shown. None is the input's end, where nothing is arriving any more."""
        return self.playback.cursor

    @property
    def can_replay(self) -> bool:
        return not self.source.endless and self.traffic.start is not None

    def restart(self) -> None:
        self.playback.start(self.traffic.start)

    def skip_to_end(self) -> None:
        self.playback.start(None)

    def reveal(self, row: SetSummary) -> None:
        """Plays on at once to where a set has had its last packet."""
        if row.opened is not None:
            self.playback.reach(max(row.last_packet or 0, row.opened + ARRIVING))

    @property
    def is_live(self) -> bool:
        return self.source.endless and not self.ended

    @property
    def has_trends(self) -> bool | None:
        """Whether the input is long enough for them. None while that cannot be told."""
        if self.source.endless or self.past or (self.traffic.duration or 0) >= TRENDS_NEED:
            return True
        return False if self.ended else None

    @property
    def span(self) -> tuple[int, int] | None:
        """The first and the last instant of which anything is known."""
        times = [self.traffic.start, self.traffic.end, *(self.trend.extent or ())]
        known = [time for time in times if time is not None]
        return (min(known), max(known)) if known else None

    def is_young(self, row: SetSummary) -> bool:
        """Whether more of it may still be on its way to a live capture."""
        return (self.traffic.end or 0) - (row.opened or 0) < ARRIVING

    def vitals(self, at: int | None = None) -> Vitals:
        """At an instant: by default the one shown, and at the input's end of all of it."""
        at = self.now if at is None else at
        return self.overall if at is None else self.trend.vitals_at(at)

    def verdict(self) -> Verdict:
        """Of what lasts while a live input runs; else of all that occurred, played or not."""
        verdict = verdict_of(self._judged[:1], self.trend.latest if self.is_live else self.overall)
        return verdict._replace(others=len(self._judged) - 1) if verdict.incident else verdict

    def losses(self, at: int | None = None) -> list[PlaceLoss]:
        """Where shreds are lost: live in the last seconds, and in a file in all of it."""
        traffic, missing = self.traffic, self.vitals(at).loss.value
        if not self.is_live:
            shreds, drops = traffic.shreds, traffic.drops
            return where_lost(traffic.host, missing=missing, shreds=shreds, own_drops=drops)
        before = self._lately[0] if len(self._lately) > 1 else Traffic()
        drops = None if traffic.drops is None else traffic.drops - (before.drops or 0)
        host = reduce(add, self._host_drops) if self._host_drops else None
        return where_lost(
            host, missing=missing, shreds=traffic.shreds - before.shreds, own_drops=drops
        )

    def doubts(self) -> list[Notice]:
        """What the input said of itself, and why its figures may mislead, the gravest first."""
        traffic, store = self.traffic, self.store
        warnings = {each.topic: each for each in reversed(traffic.notices) if each.warning}
        overload = [warnings.pop(LOAD_TOPIC)] if LOAD_TOPIC in warnings else []
        found = list(warnings.values())
        hides_drops = self.source.save_recent and traffic.drops is None
        slots = self.slots()[-_RECENT_SLOTS:] if hides_drops else []
        recent = (row for slot in slots for row in slot.rows.values())
        short = [row for row in recent if row.never_recovered and row.is_problem(self.now)]
        if any(row.capture_suspect for row in short):
            found += [Notice("behind", _FELL_BEHIND), *overload]
        else:
            found += overload + [Notice("drops", _DROPS_HIDDEN)] * bool(short)
        if traffic.wholly_suspect:
            found.append(Notice("suspect", _ALL_SUSPECT))
        strays = len(store.strays.rows) + store.evicted_strays
        if strays > max(10, (len(store) + store.evicted) // 10):
            text = f"{strays:,} sets are stray and enter no figure: the Sets view gives the cause"
            found.append(Notice("stray", text))
        return found + [each for each in traffic.notices if not each.warning]

    def slots(self) -> list[SlotEntry]:
        """The slots that have begun by the instant shown, in order of first arrival."""
        slots, now = self.store.slots, self.now
        if not self.playback.started:
            return []
        if now is None:
            return slots
        return slots[: bisect_right(slots, now, key=lambda slot: slot.opened or 0)]

    def is_changing(self, slot: SlotEntry) -> bool:
        """Whether the instant shown makes a slot's rows differ from their final state."""
        return self.now is not None and (slot.last_packet or 0) + ARRIVING > self.now

    def rows(self, slot: SlotEntry) -> list[SetSummary]:
        """A slot's rows at the instant shown. No gap is shown beside a set that is arriving."""
        if self.now is None or not self.is_changing(slot):
            return self._in_order(slot)
        if self._changing_at != (stamp := (self.now, self.store.revision)):
            self._changing, self._changing_at = {}, stamp
        if slot not in self._changing:
            self._changing[slot] = self._rows_at(self._in_order(slot), self.now)
        return self._changing[slot]

    def _in_order(self, slot: SlotEntry) -> list[SetSummary]:
        order = attrgetter("id") if slot is self.store.strays else attrgetter("fec_set_index", "id")
        return sorted(slot.rows.values(), key=order)

    def _rows_at(self, rows: list[SetSummary], now: int) -> list[SetSummary]:
        rows = [self._row_now(row, now) for row in rows if (row.opened or 0) <= now]
        return [
            row
            for place, row in enumerate(rows)
            if row.gap_shreds is None
            or not any(near.is_arriving(now) for near in rows[max(0, place - 1) : place + 2])
        ]

    def fec_set(self, row: SetSummary) -> FecSet | None:
        """The whole set behind a row, at the instant shown."""
        fec_set, now = self.store.fec_set(row.id), self.now
        if fec_set is None or now is None or (fec_set.last_packet or 0) <= now:
            return fec_set
        return fec_set.after(max(1, bisect_right(fec_set.arrivals, now, key=lambda a: a[0] or 0)))

    def closed_rows(self, position: int) -> Iterator[tuple[int, SetSummary]]:
        """As `SetStore.closed_since`, up to the first that has not been played."""
        now, rows = self.now, self.store.closed_since(position)
        return rows if now is None else takewhile(lambda it: (it[1].opened or 0) <= now, rows)

    def _row_now(self, row: SetSummary, now: int) -> SetSummary:
        fec_set = self.fec_set(row) if (row.last_packet or 0) > now else None
        return summarize_set(fec_set, self.source.settings.slow) if fec_set else row

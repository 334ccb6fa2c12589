"""One input as a screen sees it: its history, the instant shown, and the state of the source."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from itertools import chain
from operator import attrgetter

from fecscope.core.analysis.set_summary import SetSummary, summarize_set
from fecscope.core.engine.traffic import Traffic
from fecscope.core.session.history import History, SlotEntry
from fecscope.core.session.trend import WINDOW, Point, Trend, points_of, trend_of
from fecscope.core.session.updates import Update
from fecscope.core.source import Source
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.settings import ARRIVING
from fecscope.core.units import SECOND

SPEEDS = (0.01, 0.03, 0.1, 0.25, 0.5, 1, 2, 4, 8, 16, 64)


class Playback:
    """`cursor` is the instant shown. None is everything: the input's end, or no times at all."""

    def __init__(self, speed: float = 1) -> None:
        self.speed = speed
        self.paused = False
        self.cursor: int | None = None
        self.started = False

    def start(self, at: int | None) -> None:
        self.cursor, self.started = at, True

    def play(self, seconds: float, limit: int | None, *, ended: bool) -> None:
        """Moves on by `seconds` of wall time, but not past `limit`, which is all that is known."""
        if self.cursor is None or limit is None or self.paused:
            return
        self.cursor = max(self.cursor, min(limit, self.cursor + int(seconds * self.speed * SECOND)))
        if ended and self.cursor >= limit:
            self.cursor = None

    def reach(self, time: int | None) -> None:
        """Jumps ahead to an instant, unless it has been played."""
        if self.cursor is not None and time is not None:
            self.cursor = max(self.cursor, time)

    def change_speed(self, *, faster: bool) -> None:
        if faster:
            self.speed = next((speed for speed in SPEEDS if speed > self.speed), self.speed)
        else:
            self.speed = next((speed for speed in SPEEDS[::-1] if speed < self.speed), self.speed)


_RATE_OVER = 2 * SECOND
# A replay skips a silence longer than this.
_LONGEST_SILENCE = 5 * SECOND


class Session:
    def __init__(self, source: Source, speed: float | None = 1) -> None:
        """A `speed` of None shows a file whole, without playing it."""
        self.source = source
        self.history = History(endless=source.endless)
        self.playback = Playback(speed or 1)
        self.traffic = Traffic()
        self.ended = False
        self.failure: str | None = None
        self._plays = speed is not None
        self._settled_until: int | None = None
        # The rows of the slots that are changing, which one frame asks for several times.
        self._changing: dict[SlotEntry, list[SetSummary]] = {}
        self._changing_at: object = None
        # The points of the window's slots that hold still, each with the slot's revision.
        self._points: dict[SlotEntry, tuple[int, list[Point]]] = {}
        self._counts: deque[tuple[int, int]] = deque(maxlen=64)

    def apply(self, update: Update) -> None:
        self.history.apply(update.changes)
        self.ended, self.failure = update.ended, update.failure
        if update.settled_until:
            self._settled_until = max(update.settled_until, self._settled_until or 0)
        if traffic := update.traffic:
            self.traffic = traffic
            if traffic.end is not None:
                self._counts.append((traffic.end, traffic.shreds))
        if not self.source.endless and not self.playback.started:
            traffic = self.traffic
            if self.ended or (traffic.packets and not traffic.too_short):
                self.playback.start(
                    traffic.start if self._plays and not traffic.too_short else None
                )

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
            upcoming = self.history.slots[len(played) : len(played) + 1]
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
    def rate(self) -> float | None:
        """Received shreds a second, lately."""
        if not self._counts:
            return None
        now, count = self._counts[-1]
        then, before = next((c for c in self._counts if now - c[0] <= _RATE_OVER), (now, count))
        return (count - before) * SECOND / (now - then) if now > then else None

    def slots(self) -> list[SlotEntry]:
        """The slots that have begun by the instant shown, in order of first arrival."""
        slots, now = self.history.slots, self.now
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
        if self._changing_at != (stamp := (self.now, self.history.revision)):
            self._changing, self._changing_at = {}, stamp
        if slot not in self._changing:
            self._changing[slot] = self._rows_at(self._in_order(slot), self.now)
        return self._changing[slot]

    def _in_order(self, slot: SlotEntry) -> list[SetSummary]:
        order = (
            attrgetter("id") if slot is self.history.strays else attrgetter("fec_set_index", "id")
        )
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
        fec_set, now = self.history.fec_set(row.id), self.now
        if fec_set is None or now is None or (fec_set.last_packet or 0) <= now:
            return fec_set
        return fec_set.after(max(1, bisect_right(fec_set.arrivals, now, key=lambda a: a[0] or 0)))

    def closed_sets(self, position: int) -> Iterator[tuple[int, FecSet]]:
        """Closed sets that have been played, as `History.closed_since` gives their rows."""
        for after, row in self.history.closed_since(position):
            if self.now is not None and (row.opened or 0) > self.now:
                return
            if fec_set := self.history.fec_set(row.id):
                yield after, fec_set

    def trend(self, width: int) -> Trend:
        """Over the last minute while time runs, and over all that is kept at the input's end."""
        now, known, by_slot = self.now, self._points, []
        self._points = {}
        for slot in reversed(self.slots()):
            if now is not None and (slot.opened or 0) < now - WINDOW:
                break
            revision, points = known.get(slot, (None, []))
            if revision != slot.revision or self.is_changing(slot):
                points = points_of(self.rows(slot), now)
            if now is not None and not self.is_changing(slot):
                self._points[slot] = slot.revision, points
            by_slot.append(points)
        return trend_of(list(chain.from_iterable(reversed(by_slot))), now, width)

    def _row_now(self, row: SetSummary, now: int) -> SetSummary:
        fec_set = self.fec_set(row) if (row.last_packet or 0) > now else None
        return summarize_set(fec_set, self.source.settings.slow) if fec_set else row

"""The reports' analyses, fed with a session's sets as they close."""

from collections.abc import Callable
from functools import partial
from time import monotonic

from fecscope.core.analysis.deadline.curve import Curve
from fecscope.core.analysis.deadline.waits import (
    Deadlines,
    DeadlinesWithSlots,
    Measure,
    without_repair,
)
from fecscope.core.analysis.distribution import exact_limit
from fecscope.core.analysis.feeds.by_transaction import TransactionGain, TransactionRace
from fecscope.core.analysis.feeds.contribution import Feeds
from fecscope.core.analysis.feeds.findings import Findings
from fecscope.core.analysis.feeds.trial import Trial
from fecscope.core.analysis.set_summary import SetSummary, SlotKey, summarize_set
from fecscope.core.analysis.slots.summary import summarize_slot
from fecscope.core.analysis.totals import BlindSpots
from fecscope.core.session.session import Session
from fecscope.core.session.store import SetStore
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.tables import Table
from fecscope.core.units import counted, format_duration

MAX_SLOTS = 1024
_WORK_SECONDS = 0.01
# While sets keep closing, tables are made anew only so often.
_TABLE_SECONDS = 5
_TARGETS = (0.9, 0.99)


class SetFeeder:
    """Hands closed sets to an analysis, a little at a time, so that keys stay quick.

    `taken` counts the sets given to `take`, and `missed` those evicted before their turn.
    """

    def __init__(
        self, session: Session, take: Callable[[FecSet], None], *, with_data: bool = False
    ) -> None:
        self.taken = self.missed = 0
        # Set while another thread reads the analysis.
        self.is_held = False
        self._session, self._take, self._with_data = session, take, with_data
        self._position = session.store.unbiased_position()
        self._has_caught_up = False
        self._stamp, self._stamped = 0, 0.0

    @property
    def behind(self) -> bool:
        """Whether there is work for `catch_up`."""
        return not self.is_held and any(self._session.closed_rows(self._position))

    def catch_up(self) -> None:
        """Works for a few milliseconds."""
        deadline = monotonic() + _WORK_SECONDS
        for position, row in self._session.closed_rows(self._position):
            if fec_set := self._session.store.fec_set(row.id, with_data=self._with_data):
                self._take(fec_set)
            self.taken += 1
            self.missed += position - self._position - 1
            self._position = position
            if monotonic() > deadline:
                break
        self._has_caught_up = not self.behind

    @property
    def stamp(self) -> int:
        """Changes when what was made of the sets is worth making again."""
        session = self._session
        is_last = (session.ended and session.now is None) or session.playback.paused
        if is_last or not self._stamp or monotonic() - self._stamped > _TABLE_SECONDS:
            self._stamp, self._stamped = self.taken, monotonic()
        return self._stamp

    @property
    def state(self) -> str:
        """What a reader of the figures must know of how far they go, if anything."""
        if self.behind and not self._has_caught_up:
            return "counting…"
        if self.missed:
            return f"{counted(self.missed, 'set')} evicted uncounted"
        if self._session.source.endless and not self._session.ended:
            return "closed sets only"
        return ""

    @property
    def why_empty(self) -> str:
        session = self._session
        if session.ended and session.now is None and not self.behind:
            return ""
        if not session.source.endless:
            return "No whole set has been played yet."
        linger = format_duration(session.source.settings.linger)
        return f"A set is counted when it closes, {linger} after its last symbol (--linger)."


class RunningDeadlines(DeadlinesWithSlots):
    """Counts a slot once every set that the history has of it has been added.

    A report's ledger holds an incomplete slot back for minutes, and a complete one for seconds. On
    a screen that would hide an incident.
    """

    def __init__(self, store: SetStore) -> None:
        super().__init__(exact_limit(endless=store.endless))
        self._store = store
        # Each set with repair and without; None once the slot is counted.
        self._held: Table[SlotKey, list[tuple[SetSummary, SetSummary]] | None] = Table(MAX_SLOTS)

    def add(self, fec_set: FecSet) -> None:
        Deadlines.add(self, fec_set)
        key = (fec_set.version, fec_set.slot)
        slot, held = self._store.slot(key), self._held.items.get(key, [])
        if slot is None or held is None:
            return
        if row := slot.rows.get(fec_set.id):
            unaided = without_repair(fec_set)
            held.append((row, row if unaided is fec_set else summarize_set(unaided)))
        is_closed = len(held) >= len(slot.rows)
        self._held.remember(key, None if is_closed else held)
        if is_closed:
            for repair, sets in zip((True, False), zip(*held, strict=True), strict=True):
                if summary := summarize_slot(sets):
                    self.count_slots(Measure("slot", repair), [summary])


class DeadlineChoice:
    """A measure and a wait on its curve. Until one is `chosen`, the wait is the 90th percentile."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.deadlines = RunningDeadlines(session.store)
        self.blind_spots = BlindSpots()
        self.reader = SetFeeder(session, self._take)
        self.measure = Measure()
        self.chosen: int | None = None
        self.targets = set(_TARGETS)

    @property
    def curve(self) -> Curve:
        return self.deadlines.curves[self.measure]

    @property
    def wait(self) -> int:
        return (self.curve.times.percentile(90) or 0) if self.chosen is None else self.chosen

    def cover(self, share: float) -> bool:
        """Chooses the shortest wait that covers it. False if none does."""
        wait = self.curve.wait_for(share)
        if wait is not None:
            self.chosen, self.targets = wait, {*_TARGETS, share}
        return wait is not None

    def _take(self, fec_set: FecSet) -> None:
        self.deadlines.add(fec_set)
        self.blind_spots.add(fec_set)


class RunningTrial:
    """The feeds on trial. Until the user chooses, the `baseline` is the first feed.

    Named feeds race by transaction too, in a pass of its own once a file has been played.
    """

    def __init__(self, session: Session, baseline: str | None = None) -> None:
        self._session = session
        self._trial = Trial(session.source.feeds, endless=session.source.endless)
        self.reader = SetFeeder(session, self._trial.add)
        self.baseline = baseline
        self._race: tuple[str, TransactionRace, SetFeeder] | None = None
        self._raced: dict[str, dict[str, TransactionGain]] = {}

    @property
    def names(self) -> list[str]:
        return [feed.name for feed in self._trial.feeds.listed()]

    @property
    def feeds(self) -> Feeds:
        self._trial.catch_up()
        return self._trial.feeds

    @property
    def _baseline_name(self) -> str | None:
        rules = self._session.source.feeds
        return self.baseline or (rules[0].name if rules else next(iter(self.names), None))

    def next_baseline(self, after: str | None) -> None:
        names = self.names
        self.baseline = names[(names.index(after) + 1) % len(names) if after in names else 0]

    @property
    def why_no_race(self) -> str:
        """Empty if there is a race by transaction, or none is to be expected."""
        session, source = self._session, self._session.source
        if not (source.feeds and source.settings.keep_data) or len(self.names) < 2:
            return ""
        if source.endless:
            return "'fecscope feeds' gives the gain by transaction too."
        if not session.store.has_all_data:
            return "The input is too long for the gain by transaction: 'fecscope feeds' gives it."
        if not session.ended or session.now is not None:
            return "The gain by transaction follows at the end of the replay (e)."
        return ""

    @property
    def is_racing(self) -> bool:
        """Whether there is work for `race_on`."""
        source = self._session.source
        can_race = bool(source.feeds) and source.settings.keep_data and len(self.names) > 1
        return can_race and not self.why_no_race and self._baseline_name not in self._raced

    def race_on(self) -> None:
        baseline = self._baseline_name or ""
        if self._race is None or self._race[0] != baseline:
            race = TransactionRace(self._trial.feeds.finder, baseline)
            self._race = baseline, race, SetFeeder(self._session, race.add, with_data=True)
        _, race, reader = self._race
        if reader.behind:
            reader.catch_up()
        else:
            self._raced[baseline], self._race = race.finish(), None

    def judging(self) -> Callable[[], Findings]:
        """For the baseline of this moment. What it returns may run in another thread."""
        baseline, slow = self._baseline_name, self._session.source.settings.slow
        return partial(Findings, self._trial, baseline, slow, self._raced.get(baseline or ""))

"""The tracker: opens sets, closes them, and keeps every table within its bound.

- A packet goes to the open set with its version, slot, set index and signature. One whose root
  is known under another signature joins that set, as a rival, and two sets that turn out to
  share a root become one.
- A set closes `linger` after its last new symbol, `MAX_AGE` after its first packet, or early
  when its table is full. Slot numbers never close anything: they can be forged.
- A set whose every shred fails the signature check has a table of its own, and no neighbours.
- No result depends on where batches end. A batch is taken in stretches: one stops at each
  deadline whose set its packets could change, and tables evict only at fixed counts of shreds.

It has no I/O, clock or thread: times, leaders' keys and a stopwatch are handed to it.
"""

from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from itertools import zip_longest
from operator import attrgetter
from typing import NamedTuple

from fecscope.core.arrays import Column, Objects
from fecscope.core.batch import Batch
from fecscope.core.track.arrivals import REPAIR
from fecscope.core.track.clock import Clock
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.finalize import finalize
from fecscope.core.track.neighbours import known_k
from fecscope.core.track.open_set import MAX_CLAIMS, Context, Key, OpenSet
from fecscope.core.track.registry import Registry
from fecscope.core.track.resolver import Resolver
from fecscope.core.track.runs import Run, Runs, Statement
from fecscope.core.track.settings import ARRIVING, SOLID_SYMBOLS, WEAK_SYMBOLS, Effort, Settings
from fecscope.core.track.slots import Slot, SlotIndex
from fecscope.core.track.version_vote import Majority, VersionVote, Vote
from fecscope.core.wire.headers import Shreds
from fecscope.core.wire.shred import Heading

# The serial of an open set, and the sets that it gave.
Closed = tuple[int, list[FecSet]]

# Mainnet keeps about 800 sets open. Past this many, memory matters more than counting twice.
_MANY_OPEN = 1024

_first_packet, _stored_root = attrgetter("first_packet"), attrgetter("stored_root")


class Taking(NamedTuple):
    """`until` takes a batch's packets before a place, and returns the places of any seen twice."""

    until: Callable[[int], Column]
    # What each shred states.
    statements: Objects


class Tracker:
    """`closed` collects what has closed, for the owner to take."""

    def __init__(self, settings: Settings, stopwatch: Callable[[], int]) -> None:
        """`stopwatch` gives nanoseconds, and only times the decodes."""
        self.settings = settings
        self.effort = Effort(settings.verify, rebuilding=True, keeping_data=settings.keep_data)
        self._context = Context(settings, self.effort, stopwatch)
        self.outcomes: Counter[str] = self._context.outcomes
        self.closed: list[Closed] = []
        self.first_layout_sets = 0
        # The first and the last time of a packet in a set that is not weak, as far as is known yet.
        self.first_firm: int | None = None
        self.last_firm: int | None = None
        self.open_sets = Registry(self._context)
        self.clock = Clock(settings.linger, self.open_sets.get)

        self._resolvers: dict[int, Resolver] = {}
        self._slots = SlotIndex(settings.shape)
        self._vote = VersionVote()
        self._leaders: Mapping[int, bytes | None] = {}
        self._stepped_at: int | None = None

    def take(
        self, batch: Batch, shreds: Shreds, leaders: Mapping[int, bytes | None], *, taps: bool
    ) -> Taking:
        """Readies a batch's received shreds. Its other packets only move the clock.

        `leaders` are those of the shreds' slots. `taps` says that one packet may have been captured
        twice. All of the batch must be taken before the next.
        """
        shown = self.clock.read(batch.times)
        clocks = shown[shreds.places]
        runs = Runs(batch, shreds, clocks, hashing=self.effort.hashing)
        reach = _Reach(shreds.headings, self.open_sets, self._slots, self._vote)
        self._leaders = leaders
        start = 0

        def until(place: int) -> Column:
            nonlocal start
            twice = self._context.seen_twice = [] if taps else None
            end = int(shreds.places.searchsorted(place))
            while start < end:
                stop = self._open_stretch(clocks, start, end, runs.variety, reach)
                self._take_stretch(runs, start, stop)
                for fec_set in self.open_sets.surplus(stop - start):
                    self._close(fec_set, clocks.item(stop - 1), early=True)
                start = stop
            self._move_to(shown.item(place - 1) if place else 0)
            return shreds.places[twice or []]

        return Taking(until, runs.stated)

    def advance(self, time: int) -> None:
        """Moves the clock with no packet, and closes what is due."""
        self._move_to(self.clock.read_tick(time))

    def step_back(self, time: int) -> None:
        """The input's clock was set back to a time. The sets that are arriving are cut."""
        now = self._stepped_at = self.clock.now
        self.clock.offset, self.last_firm = now - time, self.last_firm and time
        for fec_set in self.open_sets:
            if fec_set.first_packet >= now - ARRIVING:
                fec_set.straddles_step = True
                fec_set.revision += 1

    def open_since(self) -> int:
        """What the clock showed when the oldest open set opened."""
        return min(map(_first_packet, self.open_sets), default=self.clock.now)

    def from_turbine(self, serials: range) -> Iterator[tuple[int | None, int, int]]:
        """The version, slot and first time of the firm sets among some that repair did not open."""
        for resolver in filter(None, map(self._resolvers.get, serials)):
            fec_set = resolver.open_set
            arrivals = fec_set.log.arrivals
            if fec_set.is_firm and arrivals.times[0] > 0 and not arrivals.marks[0] & REPAIR:
                yield fec_set.version, fec_set.slot, arrivals.times[0]

    def state_k(self, slot: int, fec_set_index: int, k: int) -> None:
        """It stands in where no shred declares k and no neighbour implies it."""
        self._slots.stated_k.remember((slot, fec_set_index), k)

    def leaderless_slots(self) -> set[int]:
        return {fec_set.slot for fec_set in self.open_sets if fec_set.leader is None}

    def name_leaders(self, leaders: Mapping[int, bytes | None]) -> None:
        """Takes leaders that became known after their sets opened."""
        for fec_set in self.open_sets if any(leaders.values()) else ():
            if fec_set.leader is None and (leader := leaders.get(fec_set.slot)):
                fec_set.leader = leader
                self._slot_of(fec_set).walks.clear()
                fec_set.revision += 1

    def finish(self) -> Iterator[None]:
        """Closes every set, pausing after each so that the owner can take it."""
        self._vote.expire()
        for resolver in list(self._resolvers.values()):
            self._close(resolver.open_set, self.clock.now)
            yield

    def preview(self, serial: int) -> list[FecSet]:
        """What an open set would give if it closed now."""
        return self._finalize(self._resolvers[serial], self.clock.now, closing=False)

    def glance(self, serial: int) -> list[FecSet]:
        """An open set as its own packets show it, at a third of a preview's cost. Change nothing.

        It lacks all that its neighbours tell: gaps, an inferred k, conflicts, and being stray.
        """
        return [fec_set for fec_set, _ in self._resolvers[serial].resolve()]

    def rest(self, serial: int) -> None:
        """Hears that an open set will hardly be asked for again before it closes."""
        if len(self._resolvers) > _MANY_OPEN and serial in self._resolvers:
            self._resolvers[serial].rest()

    def forget_data(self, serial: int) -> None:
        """An open set's `data` is emptied, also in the previews given, and comes no more."""
        self._resolvers[serial].forget_data()

    def tables(self) -> dict[str, tuple[int, int]]:
        """The size of each table, and how many items it has evicted."""
        slots = self._slots
        tables = self.open_sets.tables() | {
            "idle_slots": slots.idle,
            "idle_lone_slots": slots.idle_lone,
        }
        return {name: (len(table.items), table.evicted) for name, table in tables.items()}

    def _open_stretch(
        self, clocks: Column, start: int, end: int, variety: int, reach: "_Reach"
    ) -> int:
        """Where the stretch from `start` stops. All that falls due before that is closed."""
        now = clocks.item(start)
        self._move_to(now)
        stop = min(end, int(clocks.searchsorted(now + self.clock.shortest_life)))
        stop = start + self.open_sets.before_eviction(stop - start, variety)
        while due := self.clock.next_due(clocks.item(stop - 1)):
            if reach.touches(self._resolvers[due[0].serial], due[1]):
                return int(clocks.searchsorted(due[1]))
            self._close(*due)
        return stop

    def _move_to(self, clock: int) -> None:
        now = self.clock.now = max(self.clock.now, clock)
        while due := self.clock.next_due(now):
            self._close(*due)

    def _take_stretch(self, runs: Runs, start: int, stop: int) -> None:
        touched = dict.fromkeys([self._take(runs, run) for run in runs.take(start, stop)])
        sets = [fec_set for fec_set in touched if fec_set and fec_set.keys]
        due = (self._resolvers[each.serial] for each in sets if each.held >= each.decode_at)
        # All take each step in turn: decodes and Python would push one another out of the cache.
        deque(zip_longest(*map(Resolver.decoding, due)), maxlen=0)
        for fec_set in sets:
            self._look_at(fec_set)
        self._context.let_batch_go()

    def _take(self, runs: Runs, run: Run) -> OpenSet | None:
        """Returns the set that has the run now, unless it was turned away."""
        statement, now = run.strands[0].statement, run.strands[0].clocks[0]
        key = statement.heading[:4]
        fec_set = self.open_sets.by_key.get(key) or self._admit(key, statement, now)
        if fec_set is None:
            self.outcomes["after_close"] += len(run.arrivals)
            return None
        twin = self._context.by_root.get(statement.root, fec_set)
        if len(run.arrivals) > 1 and (twin is not fec_set or len(fec_set.claims) > MAX_CLAIMS - 2):
            # Which set absorbs its twin, and which claims make room, depends on every packet.
            return [self._take(runs, single) for single in runs.singly(run)][-1]

        for claim in fec_set.add(run):
            # A set that began with a damaged shred is let in by its first good one, for good.
            # Anyone can send new claims, so each may cost one signature check and no more.
            if (
                claim is next(iter(fec_set.claims.values()))
                or fec_set.table is self.open_sets.forged
            ):
                self._place(fec_set, is_forged=self._resolvers[fec_set.serial].is_forged(claim))
            if united := twin is not fec_set and self.open_sets.unite(fec_set, twin):
                fec_set, emptied = united
                self._close(emptied, now, early=True)
        if fec_set.table is self.open_sets.small and fec_set.symbols >= SOLID_SYMBOLS:
            fec_set.move_to(self.open_sets.solid)
            self._slot_of(fec_set).enrol(self._resolvers[fec_set.serial], solid=True)
        return fec_set

    def _admit(self, key: Key, statement: Statement, now: int) -> OpenSet | None:
        """The set for a key that has none yet. None, if it has closed."""
        if self.open_sets.was_closed(key):
            return None
        if fec_set := self.open_sets.join(key, statement.root):
            return fec_set
        fec_set = self.open_sets.open(key, now, self._leaders.get(key[0]))
        resolver = self._resolvers[fec_set.serial] = Resolver(fec_set)
        self._slots.open(resolver)
        if fec_set.version is not None:
            self._vote.saw(fec_set.version)
        self.clock.watch(fec_set)
        return fec_set

    def _place(self, fec_set: OpenSet, *, is_forged: bool) -> None:
        fec_set.move_to(self.open_sets.forged if is_forged else self.open_sets.small)
        if not is_forged:
            self._slot_of(fec_set).enrol(self._resolvers[fec_set.serial], solid=False)

    def _look_at(self, fec_set: OpenSet) -> None:
        """Tells the slot index what neighbours cannot find alone."""
        resolver = self._resolvers[fec_set.serial]
        self._slot_of(fec_set).walks.clear()
        if self._stepped_at is not None and fec_set.first_packet <= self._stepped_at + ARRIVING:
            fec_set.straddles_step = True
        if fec_set.table is self.open_sets.forged:
            return
        if fec_set.symbols > WEAK_SYMBOLS or resolver.is_verified():
            self._note_firm(fec_set)
        if fec_set.claims_ending:
            self._slot_of(fec_set).note_ending(fec_set.fec_set_index)
        if fec_set.fec_set_index == 0 and (fec_set.symbols >= SOLID_SYMBOLS or fec_set.leader):
            # A parent's last set must find the first set of its child, which chains to it.
            for offset in filter(None, resolver.parent_offsets()):
                self._slots.note_child((fec_set.version, fec_set.slot - offset), fec_set.slot)

    def _note_firm(self, fec_set: OpenSet) -> None:
        fec_set.is_firm = True
        self._slots.note_firm(
            (fec_set.version, fec_set.slot), fec_set.fec_set_index + fec_set.width
        )
        first, last = fec_set.log.arrivals.time_at(0), fec_set.log.arrivals.time_at(-1)
        if last is not None and not self._vote.has_lost(fec_set.version):
            self.first_firm = first if self.first_firm is None else self.first_firm
            self.last_firm = max(self.last_firm or 0, last)

    def _slot_of(self, fec_set: OpenSet) -> Slot:
        return self._slots.active[fec_set.version, fec_set.slot]

    def _close(self, fec_set: OpenSet, now: int, *, early: bool = False) -> None:
        resolver = self._resolvers[fec_set.serial]
        fec_sets = self._finalize(resolver, now, closing=True)
        self.closed.append((fec_set.serial, fec_sets))
        self.first_layout_sets += any(map(_stored_root, fec_set.claims.values()))
        _count_outcomes(self.outcomes, fec_set, fec_sets)
        for vote in self._votes(resolver):
            self._vote.closed(vote)

        self._slots.close(resolver)
        del self._resolvers[fec_set.serial]
        self.open_sets.close(fec_set, early=early)

    def _finalize(self, resolver: Resolver, now: int, *, closing: bool) -> list[FecSet]:
        def majority() -> Majority:
            votes = (vote for other in self._resolvers.values() for vote in self._votes(other))
            return self._vote.majority(now, votes, closing=closing)

        return finalize(resolver, self._slots, majority, self._vote.is_contested, closing=closing)

    def _votes(self, resolver: Resolver) -> Iterator[Vote]:
        fec_set = resolver.open_set
        for outline in resolver.unforged_outlines():
            k = known_k(self._slot_of(fec_set), outline)
            recoverable, is_current = k is not None and outline.symbols >= k, not outline.violations
            yield Vote(
                fec_set.last_symbol, fec_set.version, recoverable, outline.symbols,
                outline.weak, is_current,
            )  # fmt: skip


class _Reach:
    """Which closings a batch's packets could change, or be changed by. It errs towards all."""

    def __init__(
        self, headings: list[Heading], open_sets: Registry, slots: SlotIndex, vote: VersionVote
    ) -> None:
        self._slots, self._vote = slots, vote
        self._slot_keys = {(heading.version, heading.slot) for heading in headings}
        self._versions = {version for version, _ in self._slot_keys if version is not None}
        # Any closing may be the one that makes a table forget a closed key or an idle slot.
        self._is_all = any(map(slots.is_idle, self._slot_keys)) or any(
            open_sets.was_closed(heading[:4]) for heading in headings
        )

    def touches(self, resolver: Resolver, due: int) -> bool:
        fec_set = resolver.open_set
        # A slot's last set is checked against its children, which any shred may turn out to name.
        is_near = fec_set.claims_ending or (fec_set.version, fec_set.slot) in self._slot_keys
        if self._is_all or is_near or self._vote.may_count(due, self._versions):
            return True
        for outline in resolver.unforged_outlines():
            # Whatever is unusual is judged beside all the other open sets.
            if not outline.is_usual:
                return True
            if outline.start == 0 and (fec_set.version, outline.parent_slot) in self._slot_keys:
                return True
        return False


def _count_outcomes(outcomes: Counter[str], open_set: OpenSet, fec_sets: list[FecSet]) -> None:
    """The packets that no set could take are rejected."""
    untaken = open_set.log.packets + open_set.forgotten
    for fec_set in fec_sets:
        symbols, duplicates = fec_set.total_independent, fec_set.tally.duplicates
        outcomes["symbol"] += symbols
        outcomes["duplicate"] += duplicates
        untaken -= symbols + duplicates
    outcomes["rejected"] += untaken

"""The tracker: opens sets, closes them, and keeps every table within its bound.

- A packet goes to the open set with its version, slot, set index and signature. One whose root
  is known under another signature joins that set, as a rival, and two sets that turn out to
  share a root become one.
- A set closes `linger` after its last new symbol, `MAX_AGE` after its first packet, or early
  when its table is full. Slot numbers never close anything: they can be forged.
- A set whose every shred fails the signature check has a table of its own, and no neighbours.
"""

from collections import Counter
from collections.abc import Iterator

from fecscope.core.packets import Notice, Path
from fecscope.core.track.assessor import Assessor
from fecscope.core.track.census import SignatureCensus, VersionCensus, Vote
from fecscope.core.track.clock import Clock
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.judge import judge
from fecscope.core.track.neighbours import known_k
from fecscope.core.track.open_set import Context, Key, OpenSet
from fecscope.core.track.registry import Registry
from fecscope.core.track.settings import SOLID_SYMBOLS, Effort, Server, Settings
from fecscope.core.track.slots import SlotIndex
from fecscope.core.track.tables import Table
from fecscope.core.wire.headings import MAX_HEADINGS
from fecscope.core.wire.layout import ENDS_SLOT
from fecscope.core.wire.merkle import RootFinder
from fecscope.core.wire.shred import Heading, Shred

_HONEST_CLAIMS = 2  # one for data and one for coding


class Tracker:
    """`closed` collects each closed open set's serial and sets, for the owner to take."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.effort = Effort(hashing=settings.verify, rebuilding=True)
        self._context = Context(settings, self.effort)
        self.outcomes: Counter[str] = self._context.outcomes
        self.closed: list[tuple[int, list[FecSet]]] = []
        self.first_layout_sets = 0
        self.open_sets = Registry(self._context)
        self.clock = Clock(settings.linger, self.open_sets.get)

        # Where each heading went last. A set that has closed has no keys.
        self._by_heading: dict[Heading, OpenSet] = {}
        self._assessors: dict[int, Assessor] = {}
        self._slots = SlotIndex()
        self._census = VersionCensus()
        self._signatures = SignatureCensus()
        self._server = settings.leader_of if isinstance(settings.leader_of, Server) else None
        if self._server:
            self._server.begin()

    @property
    def notices(self) -> list[Notice]:
        return [*(self._server.notices if self._server else ()), *self._signatures.notices()]

    def rooted_slot(self, recorded: int | None) -> int | None:
        """The user's root, else the one that the input records, else the server's."""
        roots = (self.settings.root, recorded, self._server.root if self._server else None)
        return next((root for root in roots if root is not None), None)

    def add(
        self, heading: Heading, symbol: int, payload: bytes | None, time: int | None, path: Path
    ) -> None:
        """Takes one received shred. Times must come in order, near enough."""
        clock = self.clock
        if time is not None and clock.now <= time < clock.quiet_until:
            clock.now = time
        else:
            self.advance(time)
        fec_set = self._by_heading.get(heading)
        if fec_set is None or not fec_set.keys:
            fec_set = self._find(heading, symbol, payload)
        if fec_set is not None and fec_set.add(heading, symbol, payload, time, path, clock.now):
            self._look_at(fec_set, ends_slot=(heading.flags or 0) >= ENDS_SLOT)

    def advance(self, time: int | None) -> None:
        """Moves the clock to `time`, or on by one untimed packet, and closes what is due."""
        for fec_set, due in self.clock.advance(time):
            self._close(self._assessors[fec_set.serial], now=due)

    def finish(self) -> Iterator[None]:
        """Closes every set, pausing after each so that the owner can take it."""
        if self._server:
            self._server.end()
        self._census.expire()
        for member in list(self._assessors.values()):
            self._close(member, now=self.clock.now)
            yield

    def preview(self, serial: int) -> list[FecSet]:
        """What an open set would give if it closed now."""
        return self._judge(self._assessors[serial], self.clock.now, closing=False)

    def forget_data(self, serial: int) -> None:
        """An open set's `data` is emptied, also in the previews given, and comes no more."""
        self._assessors[serial].forget_data()

    def tables(self) -> dict[str, tuple[int, int]]:
        """The size of each table, and how many items it has evicted."""
        slots = self._slots
        tables = self.open_sets.tables() | {
            "idle_slots": slots.idle,
            "idle_lone_slots": slots.idle_lone,
        }
        return {name: (len(table.items), table.evicted) for name, table in tables.items()}

    def _find(self, heading: Heading, symbol: int, payload: bytes | None) -> OpenSet | None:
        key = (heading.slot, heading.fec_set_index, heading.version, heading.signature)
        fec_set = self.open_sets.by_key.get(key) or self._admit(key, heading, symbol, payload)
        if fec_set and fec_set.keys[0] == key and not isinstance(heading, Shred):
            if len(self._by_heading) >= MAX_HEADINGS:
                self._by_heading.clear()
            self._by_heading[heading] = fec_set
        return fec_set

    def _admit(
        self, key: Key, heading: Heading, symbol: int, payload: bytes | None
    ) -> OpenSet | None:
        """The set for a key that has none yet. None, if the packet is turned away."""
        if self.open_sets.was_closed(key):
            self.outcomes["after_close"] += 1
            return None
        finder = RootFinder()
        if fec_set := self.open_sets.join(key, self._root_of(heading, symbol, payload, finder)):
            return fec_set
        fec_set = self.open_sets.open(key, self.clock.now, finder)
        member = self._assessors[fec_set.serial] = Assessor(fec_set)
        self._slots.open(member)
        if heading.version is not None:
            self._census.saw(heading.version)
        self.clock.watch(fec_set)
        return fec_set

    def _root_of(
        self, heading: Heading, symbol: int, payload: bytes | None, finder: RootFinder
    ) -> bytes | None:
        layout = heading.layout
        if layout is None or payload is None or layout.is_legacy or not self.effort.hashing:
            return heading.supplied.root if heading.supplied else None
        shard = heading.shard(symbol)
        return finder.root(payload, layout, shard) if shard < layout.max_shards else None

    def _look_at(self, fec_set: OpenSet, *, ends_slot: bool) -> None:
        if is_new := fec_set.unvetted:
            self._vet(fec_set)
            if united := self.open_sets.unite(fec_set):
                fec_set, emptied = united
                ends_slot |= any(claim.ending for claim in fec_set.claims.values())
                self._close(self._assessors[emptied.serial], now=self.clock.now, early=True)
        if ends_slot:
            self._note_ending(fec_set)
        if fec_set.decode_due:
            self._decode(fec_set)
        table = fec_set.table
        if table is self.open_sets.small and fec_set.symbols >= SOLID_SYMBOLS:
            self._promote(fec_set)
            self._evict(self.open_sets.solid)
        elif table.weight > table.max_weight or is_new:
            self._evict(table)

    def _vet(self, fec_set: OpenSet) -> None:
        """A set that began with a damaged shred is let in by its first good one, for good.

        Anyone can send new claims, so each may cost one signature check and no more.
        """
        fec_set.unvetted = False
        if len(fec_set.claims) == 1 or fec_set.table is self.open_sets.forged:
            self._place(fec_set)
        if len(fec_set.claims) <= _HONEST_CLAIMS:
            self._note_parent(fec_set)

    def _place(self, fec_set: OpenSet) -> None:
        member, slot = (
            self._assessors[fec_set.serial],
            self._slots.active[fec_set.version, fec_set.slot],
        )
        if member.newest_is_forged():
            fec_set.move_to(self.open_sets.forged)
        else:
            slot.enrol(member, solid=False)
            fec_set.move_to(self.open_sets.small)

    def _promote(self, fec_set: OpenSet) -> None:
        fec_set.move_to(self.open_sets.solid)
        self._slots.active[fec_set.version, fec_set.slot].enrol(
            self._assessors[fec_set.serial], solid=True
        )
        self._note_parent(fec_set)

    def _decode(self, fec_set: OpenSet) -> None:
        fec_set.decode_due = False
        if self._assessors[fec_set.serial].decode():
            self._note_ending(fec_set)
        self._note_parent(fec_set)

    def _note_ending(self, fec_set: OpenSet) -> None:
        if fec_set.table is not self.open_sets.forged:
            self._slots.active[fec_set.version, fec_set.slot].note_ending(fec_set.fec_set_index)

    def _note_parent(self, fec_set: OpenSet) -> None:
        """Lets a parent's last set find the first set of its child, which must chain to it."""
        if fec_set.fec_set_index == 0 and fec_set.table is not self.open_sets.forged:
            for _, outline in self._assessors[fec_set.serial].assess():
                if outline.solid and outline.parent_slot not in (None, fec_set.slot):
                    self._slots.note_child(
                        (fec_set.version, outline.parent_slot or 0), fec_set.slot
                    )

    def _evict(self, table: Table[int, OpenSet]) -> None:
        while table.overfull:
            table.evicted += 1
            self._close(self._assessors[table.oldest().serial], now=self.clock.now, early=True)

    def _close(self, member: Assessor, now: int, *, early: bool = False) -> None:
        source = member.source
        fec_sets = self._judge(member, now, closing=True)
        self.closed.append((source.serial, fec_sets))
        self.first_layout_sets += any(claim.stored_root for claim in source.claims.values())
        _count_outcomes(self.outcomes, source, fec_sets)
        self._signatures.closed(fec_sets)
        for vote in self._votes(member):
            self._census.closed(vote)

        self._slots.close(member)
        del self._assessors[source.serial]
        self.open_sets.close(source, early=early)

    def _judge(self, member: Assessor, now: int, *, closing: bool) -> list[FecSet]:
        def is_foreign(version: int) -> bool:
            votes = (vote for other in self._assessors.values() for vote in self._votes(other))
            return self._census.is_foreign(version, now, votes)

        return judge(member, self._slots, is_foreign, closing=closing)

    def _votes(self, member: Assessor) -> Iterator[Vote]:
        source = member.source
        if source.version is None:
            return
        slot = self._slots.active[source.version, source.slot]
        for _, outline in member.assess():
            if outline.signature_status != "failed":
                k = known_k(slot, outline)
                recoverable = k is not None and outline.symbols >= k
                yield Vote(source.last_symbol, source.version, recoverable, outline.symbols)


def _count_outcomes(outcomes: Counter[str], source: OpenSet, fec_sets: list[FecSet]) -> None:
    """The packets that no set could take are rejected."""
    untaken = source.log.packets + source.forgotten
    for fec_set in fec_sets:
        symbols, duplicates = fec_set.total_independent, fec_set.tally.duplicates
        outcomes["symbol"] += symbols
        outcomes["duplicate"] += duplicates
        untaken -= symbols + duplicates
    outcomes["rejected"] += untaken

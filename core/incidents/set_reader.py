"""Reads each slot once, at a fixed capture time after its sets began.

Waiting for sets to close would take 10 s. Beats are fixed in capture time, so the same packets
give the same readings, live or replayed. The readings hold less than a `SlotSummary`, at a
fraction of its cost, which every packet of every report pays.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from fecscope.core.engine.engine import Engine
from fecscope.core.incidents.readings import Reasked, Receipt, SlotReading
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.settings import SOLID_SYMBOLS, WEAK_SYMBOLS
from fecscope.core.units import MILLISECOND, SECOND
from fecscope.core.wire.entries import parent_marker
from fecscope.core.wire.shred import CODING

# By now a set has had its repair. One that still gets symbols is waited for, up to a limit.
RIPE_AFTER, _STILL_FOR, _LONGEST_WAIT = 500 * MILLISECOND, 150 * MILLISECOND, 2 * SECOND
# What anyone could have forged, in one slot: it is left out. Three times that is a slot by itself.
_HANDFUL = WEAK_SYMBOLS
# Once this many sets in a row had one shape, a set that tells none is taken to have it.
_STEADY_SHAPE = 8
# A validator that has had a shred for this long has no reason to ask for it.
_LONG_HAD = 100 * MILLISECOND

# Of the sets that opened and closed within one beat, as under a flood, no more are read.
MAX_CLOSED_HELD = 1024
# More than can be open.
MAX_SITES = 16_384

Site = tuple[int | None, int, int]  # shred version, slot and set index


@dataclass(slots=True)
class _Unread:
    first: int
    last: int
    # An open set's serial, and its sets if it has closed.
    sets: dict[int, list[FecSet] | None] = field(default_factory=dict)


class SetReader:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._unread: dict[tuple[int, int | None], _Unread] = {}
        # Of the open sets that have been noted.
        self._sites: dict[int, Site] = {}
        self._serials: dict[Site, int] = {}
        self._last_serial = self._closed_held = 0
        self._shape, self._shape_run = (0, 0), 0
        # The latest slot whose end was read, and the root that its child must chain to.
        self._last_root: tuple[int | None, bytes | None] = None, None
        # Whether the latest block began with Alpenglow's header.
        self.is_alpenglow = False
        self.faulty: list[FecSet] = []
        self._forged: Counter[bytes] = Counter()

    def note_opened(self) -> None:
        tracker = self._engine.tracker
        for serial in range(self._last_serial + 1, tracker.open_sets.serial + 1):
            if each := tracker.open_sets.get(serial):
                site = self._sites[serial] = each.version, each.slot, each.fec_set_index
                self._serials.setdefault(site, serial)
                self._hold(serial, site, each.first_packet - tracker.clock.offset, None)
        self._last_serial, self._closed_held = tracker.open_sets.serial, 0
        if len(self._sites) > MAX_SITES:  # a set that joined another is never handed out
            self._sites = {n: site for n, site in self._sites.items() if tracker.open_sets.get(n)}
            self._serials = {site: serial for serial, site in reversed(self._sites.items())}

    def closed(self, fec_sets: list[FecSet]) -> None:
        """A set that closes early, by a short linger or under a cap, is read as it closed."""
        last = fec_sets[-1] if fec_sets else None
        if last is None or last.opened is None:
            return
        serial = last.id.serial
        site = self._sites.pop(serial, None)
        if site is None:
            self._hold(serial, (last.version, last.slot, last.fec_set_index), last.opened, fec_sets)
            return
        if self._serials.get(site) == serial:
            del self._serials[site]
        unread = self._unread.get((site[1], site[0]))
        if unread and serial in unread.sets:
            unread.sets[serial] = fec_sets
        else:
            self.faulty += filter(_is_faulty, fec_sets)

    def take_faulty(self) -> list[FecSet]:
        """The sets with a conflict or a violation, read or closed since the last call."""
        faulty, self.faulty = self.faulty, []
        return faulty

    def take_forged(self) -> list[tuple[bytes, int]]:
        """The senders of most packets in stray sets since the last call, and how many each sent."""
        forged, self._forged = self._forged, Counter()
        return [each for each in forged.most_common(_HANDFUL) if each[1] > _HANDFUL]

    def _hold(self, serial: int, site: Site, time: int, closed: list[FecSet] | None) -> None:
        if closed and self._closed_held >= MAX_CLOSED_HELD:
            return
        self._closed_held += closed is not None
        unread = self._unread.setdefault((site[1], site[0]), _Unread(time, time))
        unread.first, unread.last = min(unread.first, time), max(unread.last, time)
        unread.sets[serial] = closed

    def _glance(self, serial: int) -> list[FecSet]:
        tracker = self._engine.tracker
        return tracker.glance(serial) if tracker.open_sets.get(serial) else []

    def _preview(self, serial: int) -> list[FecSet]:
        """Nothing for one that has closed and is not handed out yet."""
        is_open = self._engine.tracker.open_sets.get(serial)
        return self._engine.preview(serial) if is_open else []

    def horizon(self, now: int) -> int:
        return min((unread.first for unread in self._unread.values()), default=now)

    def ripe(
        self, now: int, tip: SlotReading | None, *, final: bool = False
    ) -> Iterator[SlotReading]:
        """By slot number. Past `tip` none overtakes another, or that one would seem missing."""
        held = False
        for key in sorted(self._unread, key=lambda key: key[0]):
            unread = self._unread[key]
            fec_sets = None
            if final or now - unread.first >= _LONGEST_WAIT:
                fec_sets = self._sets_of(unread, tip)
            elif not held and now - unread.last >= RIPE_AFTER:
                fec_sets = self._sets_of(unread, tip)
                if any((each.tally.last_symbol or 0) > now - _STILL_FOR for each in fec_sets):
                    fec_sets = None
            if fec_sets is None:
                held |= tip is not None and key[0] > tip.slot
                continue
            del self._unread[key]
            for serial in unread.sets:
                self._engine.tracker.rest(serial)
            if reading := self._read(fec_sets, now):
                yield reading

    def forget(self) -> None:
        """The clock was set, so what is unread cannot be timed."""
        self.note_opened()
        self._unread.clear()

    def reasked(self, site: Site, since: int) -> Reasked | None:
        """The needless repair replies to one set, from a time on."""
        serial = self._serials.get(site)
        for fec_set in () if serial is None else self._glance(serial):
            whole, symbols = fec_set.tally.recoverable, fec_set.tally.symbols
            if whole is None or fec_set.weak or (fec_set.margin_without_repair or 0) < 0:
                continue
            replies = {
                symbol: time
                for time, symbol, _, repair, valid in fec_set.arrivals
                if repair and valid and time is not None and time >= since
                if time - _LONG_HAD >= max(whole, symbols[symbol] or 0)
                if symbol not in fec_set.tally.repair_only
            }
            if replies:
                return Reasked(fec_set.slot, len(replies), min(replies.values()))
        return None

    def _sets_of(self, unread: _Unread, tip: SlotReading | None) -> list[FecSet]:
        """Nearly every slot is plain, and needs none of what a preview adds."""
        if len(unread.sets) == 1:
            lone = self._engine.tracker.open_sets.get(next(iter(unread.sets)))
            if lone and lone.symbols < SOLID_SYMBOLS:
                return []  # a flood makes thousands
        clear_of_the_edge = unread.first - (self._engine.span.start or 0) > SECOND
        if tip and not tip.by_repair and clear_of_the_edge:
            fec_sets = [each for serial in unread.sets for each in self._glance(serial)]
            fec_sets.sort(key=lambda each: each.fec_set_index)
            if len(fec_sets) == len(unread.sets) and self._is_plain(fec_sets, tip):
                return fec_sets
        return [
            fec_set
            for serial, closed in unread.sets.items()
            for fec_set in (self._preview(serial) if closed is None else closed)
        ]

    def _is_plain(self, fec_sets: list[FecSet], tip: SlotReading) -> bool:
        """Whether they are a new slot's first sets, sound and each following on the last."""
        first = fec_sets[0]
        if first.version != tip.version or first.slot <= tip.slot:
            return False
        start, root = 0, self._last_root[1] if self._last_root[0] == first.parent_slot else None
        for each in fec_sets:
            if each.fec_set_index != start or not each.k or each.violations or each.weak:
                return False
            if each.signature_status == "failed" or (
                root and each.chained_root not in (root, None)
            ):
                return False
            if each.last_index is not None and each is not fec_sets[-1]:
                return False
            start, root = start + each.k, each.root
        return True

    def _read(self, fec_sets: list[FecSet], now: int) -> SlotReading | None:
        """Another version's sets are stray until it has won, but are how a restart shows."""
        self.faulty += filter(_is_faulty, fec_sets)
        kept = []
        # Where no signature is good, the keys are likelier to be wrong than the senders.
        has_signed = any(each.signature_status == "ok" for each in fec_sets)
        for fec_set in fec_sets:
            if fec_set.stray_cause in (None, "version"):
                if fec_set.cut_cause in (None, "edge") and fec_set.opened is not None:
                    kept.append(fec_set)
            elif fec_set.stray_cause != "signature" or has_signed:
                self._forged.update(path.source for path in fec_set.arrivals.paths)
        seen = [each for each in kept if each.gap_shreds is None]
        solid = [each for each in seen if not each.weak]
        weak_symbols = sum(each.total_independent for each in seen if each.weak)
        if not solid and weak_symbols <= 3 * _HANDFUL:
            return None
        if weak_symbols and weak_symbols <= _HANDFUL:
            serials = {each.id.serial for each in solid}
            kept, seen = [each for each in kept if each.id.serial in serials], solid

        for each in solid:
            if each.fec_set_index == 0 and each.opening:
                self.is_alpenglow = parent_marker(each.opening) is not None
            if each.last_index is not None:
                self._last_root = each.slot, each.root
        times = [each.opened or 0 for each in seen]
        best = max(seen, key=lambda each: (each.parent_slot is not None, len(each.tally.symbols)))
        symbols = sum(len(each.tally.symbols) for each in seen)
        reading = SlotReading(
            best.version,
            best.slot,
            min(times),
            max(times),
            parent=best.parent_slot,
            leader=best.leader,
            by_repair=2 * sum(len(each.tally.repair_only) for each in seen) > symbols,
            has_start=any(each.fec_set_index == 0 and not each.cut for each in seen),
        )
        for fec_set in kept:
            is_young = now - (fec_set.opened or 0) < RIPE_AFTER
            if not (fec_set.cut or fec_set.stray or fec_set.conflicts or is_young):
                self._count(fec_set, reading)
        return reading

    def _count(self, fec_set: FecSet, reading: SlotReading) -> None:
        receipt, tally, k, m = reading.receipt, fec_set.tally, fec_set.k, fec_set.m
        if k and m:
            self._shape_run = self._shape_run + 1 if (k, m) == self._shape else 1
            self._shape = k, m
        usual_k, usual_m = self._shape
        if fec_set.gap_shreds is not None:
            sets, shreds = fec_set.weight, fec_set.gap_shreds
            coding = shreds * usual_m // usual_k if usual_k else 0
            receipt.add(Receipt(sets, shreds, coding, short=sets, never=sets))
            return
        if k is None and self._shape_run >= _STEADY_SHAPE:
            k = max(usual_k, len(tally.data))
        if m is None and k and usual_k:
            m = max(k * usual_m // usual_k, len(tally.coding))

        repaired = len(tally.repair_only)
        repaired_data = sum(symbol < CODING for symbol in tally.repair_only) if repaired else 0
        coding = len(tally.coding) - (repaired - repaired_data)
        receipt.sets += 1
        receipt.repaired += repaired
        receipt.coding_seen += coding
        receipt.came += len(tally.symbols)
        if k:
            margin = len(tally.symbols) - repaired - k
            receipt.data_sent += k
            receipt.data += len(tally.data) - repaired_data
            receipt.short += margin < 0
            receipt.never += len(tally.symbols) < k
            reading.margins.append(margin)
        if k and m:
            receipt.coding_sent += m
            receipt.coding += coding
        if tally.recoverable is not None and tally.first is not None:
            reading.waits.append(tally.recoverable - tally.first)


def _is_faulty(fec_set: FecSet) -> bool:
    return bool(fec_set.conflicts or fec_set.refused) and fec_set.opened is not None

"""What the user has chosen: a slot or a set, a step through its arrivals, or to follow."""

from heapq import nsmallest
from itertools import islice

from fecscope.core.analysis.set_summary import SetSummary, SlotKey
from fecscope.core.incidents.incident import Incident
from fecscope.core.session.listing import Item, Listing, Order, Place, place_of, worst_of
from fecscope.core.session.session import Session
from fecscope.core.session.slot_board import SlotBoard
from fecscope.core.session.store import SlotEntry
from fecscope.core.track.fec_set import FecSet
from fecscope.core.units import SECOND

# While following, the set shown changes no faster than can be read, and lingers on a problem.
_SHOW_HEALTHY, _SHOW_PROBLEM = SECOND, 3 * SECOND
_RECENT_SLOTS = 3
# The sets of an instant begin no further from it than this.
_NEAR = 30 * SECOND


class Selection:
    """Lines are named by place, not by number, so that rows never slide from under the cursor.

    Every view shares it. `place` is None while they follow the newest slot.
    """

    def __init__(self, session: Session) -> None:
        self.session = session
        self.listing = Listing(session)
        self.board = SlotBoard(session)
        self.place: Place | None = None
        # How many of the selected set's arrivals are shown. None is all of them.
        self.step: int | None = None
        self._index = 0
        self._featured: SetSummary | None = None
        self._featured_at = 0
        self._placed = False
        self._unpacked: tuple[SetSummary, FecSet | None] | None = None

    @property
    def index(self) -> int | None:
        """Of the cursor's line in the listing. None while following."""
        listing, session = self.listing, self.session
        listing.refresh()
        items = listing.items
        if not self._placed and session.ended and session.now is None and items:
            # An input that is shown whole has nothing to follow, so start at its first set.
            self._placed = True
            if session.traffic.too_short or session.traffic.start is None:
                self.move_to(int(items[0].unfolded))
        if self.place is None or not items:
            return None
        found = listing.index_of(self.place)
        self._index = min(self._index if found is None else found, len(items) - 1)
        return self._index

    @property
    def item(self) -> Item | None:
        index = self.index
        return None if index is None else self.listing.items[index]

    @property
    def row(self) -> SetSummary | None:
        """The set under the cursor, a slot's worst set, or while following a recent one."""
        item = self.item
        row = self._feature() if item is None else item.row or worst_of(item.sets, item.now)
        self.session.store.pinned = row
        return row

    def fec_set(self) -> FecSet | None:
        """The whole of `row`, at the instant shown."""
        row = self.row
        if row and (self._unpacked is None or self._unpacked[0] is not row):
            self._unpacked = row, self.session.fec_set(row)
        return self._unpacked[1] if row and self._unpacked else None

    def follow(self) -> None:
        self.place, self.step, self._featured, self._placed = None, None, None, True
        self.listing.set_order("time")

    def move_to(self, index: int) -> None:
        if items := self.listing.items:
            self._index = max(0, min(index, len(items) - 1))
            self._put(items[self._index].place)

    def select(self, row: SetSummary) -> None:
        """Unfolds a set's slot and puts the cursor on it, playing on to it if need be."""
        self.session.reveal(row)
        if not self.listing.matches(row):
            self.listing.set_filter("")
        self.listing.set_unfolded(place_of(row)[0], True)
        self._put(place_of(row))

    def select_slot(self, key: SlotKey) -> None:
        self.listing.set_order("time")
        self.listing.refresh()
        if self.listing.index_of((key, None)) is None:
            self.listing.set_filter("")
        self._put((key, None))

    def step_by(self, steps: int) -> bool:
        """Puts the cursor on the set shown, and steps. False if it has no arrivals."""
        row, fec_set, item = self.row, self.fec_set(), self.item
        if not (row and fec_set and fec_set.arrivals) or fec_set.described == "counts":
            return False
        if item is None or item.row is None:
            self.select(row)
        count = len(fec_set.arrivals)
        start = (0 if steps > 0 else count) if self.step is None else self.step
        self.step = max(1, min(count, start + steps))
        return True

    def set_filter(self, text: str) -> None:
        row = self.row if self.place else None
        self.listing.set_filter(text)
        self.listing.refresh()
        if row and self.listing.matches(row):
            self.select(row)
        elif row:
            self.move_to(int(self.listing.order == "time"))

    def set_order(self, order: Order) -> None:
        """The cursor goes to the worst set, or back in order of time stays with its own."""
        row = self.row
        self.listing.set_order(order)
        self.listing.refresh()
        if order != "time":
            self.move_to(0)
        elif row:
            self.select(row)

    def _put(self, place: Place) -> None:
        self.place, self.step, self._placed = place, None, True

    def _feature(self) -> SetSummary | None:
        listing, store, now = self.listing, self.session.store, self.session.now
        if not listing.items:
            return None
        shown = self._featured and store.row(self._featured.id)
        problem = self._fresh_problem()
        if shown and listing.matches(shown) and now is not None:
            is_problem = shown.is_problem(self._featured_at)
            hold = _SHOW_PROBLEM if is_problem else _SHOW_HEALTHY
            if 0 <= now - self._featured_at < hold and (is_problem or problem is None):
                return shown
        slots = (item.sets for item in reversed(listing.items) if item.row is None)
        recent = (row for sets in islice(slots, _RECENT_SLOTS) for row in reversed(sets))
        drawable = [row for row in recent if row.gap_shreds is None and listing.matches(row)]
        settled = (row for row in drawable if row.counts and not row.is_arriving(now))
        newest = next(settled, None) or next(iter(drawable), None) or listing.items[-1].row
        self._featured, self._featured_at = problem or newest, now or 0
        return self._featured

    def _fresh_problem(self) -> SetSummary | None:
        now = self.session.now
        for row in reversed(self.listing.problems[-8:] if now is not None else ()):
            age = (now or 0) - (row.opened or 0)
            if row.gap_shreds is None and age < _SHOW_PROBLEM - _SHOW_HEALTHY:
                return row
        return None


def set_of_slot(session: Session, digits: str) -> SetSummary | None:
    """The first set of the slot with this number, else of the latest one that ends in it."""
    slots, strays = session.store.slots[::-1], list(session.store.strays.rows.values())
    for fits in (lambda slot: slot == int(digits), lambda slot: str(slot).endswith(digits)):
        if entry := next((each for each in slots if fits(each.key[1])), None):
            return _first(entry)
        if stray := next((each for each in strays if fits(each.slot)), None):
            return stray
    return None


def set_at(session: Session, time: int) -> SetSummary | None:
    """The set that began nearest to an instant. None if those of that time are not in memory."""
    store = session.store
    timed = [slot for slot in store.slots if slot.opened is not None]
    entry = min(timed, key=lambda slot: abs((slot.opened or 0) - time), default=None)
    if entry is None:
        return None
    is_missing = store.evicted or time < (session.traffic.start or 0)
    if abs((entry.opened or 0) - time) > (SECOND if store.evicted else _NEAR) and is_missing:
        return None
    return min(entry.rows.values(), key=lambda row: abs((row.opened or 0) - time))


def sets_of(session: Session, incident: Incident) -> list[SetSummary]:
    """Those in memory that began during it, in its slots if it names any that came."""
    start, end = incident.start - SECOND, incident.end and incident.end + SECOND
    during = [
        slot
        for slot in session.store.slots
        if start <= (slot.last_packet or 0) and (slot.opened or 0) <= (end or slot.opened or 0)
    ]
    first, last = incident.first_slot, incident.last_slot
    named = [s for s in during if first is not None and first <= s.key[1] <= (last or first)]
    return [row for slot in named or during for row in slot.rows.values()]


def _first(entry: SlotEntry) -> SetSummary:
    return min(entry.rows.values(), key=lambda row: row.fec_set_index)


def whole_sets_near(
    session: Session, row: SetSummary | None, count: int, *, lacking_too: bool = False
) -> list[FecSet]:
    """Other sets that hold still, the nearest in order of arrival; or else the newest."""
    store, slots = session.store, [s for s in session.slots() if not session.is_changing(s)]
    serial = row.id.serial if row else slots[-1].serial if slots else 0
    near = nsmallest(count, slots, key=lambda slot: abs(slot.serial - serial))
    rows = (
        each
        for slot in near
        for each in slot.rows.values()
        if lacking_too or not each.never_recovered
    )
    others = (each for each in rows if row is None or each.id != row.id)
    nearest = nsmallest(count, others, key=lambda each: abs(each.id.serial - serial))
    return [fec_set for each in nearest if (fec_set := store.fec_set(each.id))]

"""Where the list's cursor is, and which set the lower pane shows."""

from itertools import islice

from fecscope.core.analysis.set_summary import SetSummary
from fecscope.core.session.listing import Item, Listing, Place, place_of
from fecscope.core.units import SECOND
from fecscope.tui.app.scrolling import Window

# While following, the pane changes no faster than can be read, and lingers on a problem.
_SHOW_HEALTHY, _SHOW_PROBLEM = SECOND, 3 * SECOND
_RECENT_SLOTS = 3


class Selection:
    """Lines are named by place, not by number, so that rows never slide from under the cursor."""

    def __init__(self, listing: Listing) -> None:
        self._listing = listing
        self.following = True
        # How many of the selected set's arrivals are shown. None is all of them.
        self.step: int | None = None
        self._cursor: Place | None = None
        self._index = 0
        self.window = Window()
        self._featured: SetSummary | None = None
        self._featured_at = 0
        self._placed = False

    @property
    def index(self) -> int:
        items = self._listing.items
        session = self._listing.session
        if self.following and not self._placed and session.ended and session.now is None and items:
            # An input that is shown whole has nothing to follow, so start at its first set.
            self._placed = True
            if session.traffic.too_short or session.traffic.start is None:
                self.move_to(min(int(items[0].unfolded), len(items) - 1))
        found = self._listing.index_of(self._cursor) if self._cursor else None
        if self.following:
            found = len(items) - 1
        self._index = max(0, min(self._index if found is None else found, len(items) - 1))
        return self._index

    @property
    def item(self) -> Item | None:
        items = self._listing.items
        return items[self.index] if items else None

    @property
    def row(self) -> SetSummary | None:
        """The set under the cursor, a slot's worst set, or while following a recent one."""
        item = self.item
        if item is None:
            return None
        return self._feature() if self.following else item.row or item.worst

    def follow(self) -> None:
        self.following, self.step, self._featured, self._placed = True, None, None, True

    def move(self, lines: int) -> None:
        self.move_to(self.index + lines)

    def move_to(self, index: int) -> None:
        items = self._listing.items
        if items:
            index = max(0, min(index, len(items) - 1))
            self.window.moved(index - self._index)
            self._index, self._cursor = index, items[index].place
            self.following, self.step, self._placed = False, None, True

    def select(self, row: SetSummary) -> None:
        """Unfolds a set's slot and puts the cursor on it, playing on to it if need be."""
        listing, place = self._listing, place_of(row)
        listing.session.reveal(row)
        listing.set_unfolded(place[0], True)
        listing.refresh()
        self.move_to(listing.index_of(place) or 0)

    def shown(self, height: int) -> range:
        count, index = len(self._listing.items), self.index
        if self.following:
            self.window.offset = height
        return self.window.around(index, count, height)

    def _feature(self) -> SetSummary | None:
        listing = self._listing
        now, shown = listing.session.now, self._featured
        if shown and listing.session.history.row(shown.id) and now is not None:
            is_problem = shown.is_problem(self._featured_at)
            hold = _SHOW_PROBLEM if is_problem else _SHOW_HEALTHY
            problem = self._fresh_problem(now)
            if 0 <= now - self._featured_at < hold and (is_problem or problem is None):
                return listing.session.history.row(shown.id)
        slots = (item for item in reversed(listing.items) if item.row is None)
        recent = (row for slot in islice(slots, _RECENT_SLOTS) for row in reversed(slot.sets))
        drawable = [row for row in recent if row.gap_shreds is None and listing.matches(row)]
        settled = (r for r in drawable if not r.is_arriving(now) and not r.stray and not r.cut)
        newest = next(settled, None) or next(iter(drawable), None) or listing.items[-1].row
        self._featured = (self._fresh_problem(now) if now is not None else None) or newest
        self._featured_at = now or 0
        return self._featured

    def _fresh_problem(self, now: int) -> SetSummary | None:
        for row in reversed(self._listing.problems[-8:]):
            if row.gap_shreds is None and now - (row.opened or 0) < _SHOW_PROBLEM - _SHOW_HEALTHY:
                return row
        return None

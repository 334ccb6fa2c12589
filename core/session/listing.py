"""The list of slots and sets as a flat run of lines, under a filter, with some slots unfolded."""

from collections.abc import Iterator
from typing import NamedTuple

from fecscope.core.analysis.set_summary import SetSummary, SlotKey
from fecscope.core.session.filters import Test
from fecscope.core.session.history import STRAYS, SlotEntry
from fecscope.core.session.session import Session
from fecscope.core.session.slot_board import SlotBoard
from fecscope.core.track.fec_set import SetId

# An input of no more sets than this opens with every slot unfolded.
SMALL_INPUT_SETS = 60

# Names a line whatever is added or evicted around it. The id is None on a slot's own line.
Place = tuple[SlotKey, SetId | None]


class Item(NamedTuple):
    """A line: a set, or else its slot. `now` is None once the slot holds still."""

    key: SlotKey
    sets: list[SetSummary]
    now: int | None
    row: SetSummary | None
    unfolded: bool

    @property
    def place(self) -> Place:
        return self.key, self.row.id if self.row else None

    @property
    def worst(self) -> SetSummary:
        """The set to show for the slot: a problem before any other, and one with a grid."""
        return max(
            self.sets,
            key=lambda row: (
                row.gap_shreds is None,
                row.is_problem(self.now),
                not row.is_arriving(self.now),
                -(row.margin_without_repair or 0),
            ),
        )


class _Cached(NamedTuple):
    stamp: object
    items: list[Item]
    problems: list[SetSummary]


class Listing:
    """`items` and `problems` are as of the last `refresh`."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.board = SlotBoard(session)
        self.items: list[Item] = []
        self.problems: list[SetSummary] = []
        self._test: Test | None = None
        self._unfolded: dict[SlotKey, bool] = {}
        self._cache: dict[SlotEntry, _Cached] = {}
        self._starts: dict[SlotKey, int] = {}
        self._stamp: object = None

    def set_filter(self, test: Test | None) -> None:
        self._test, self._unfolded, self._cache, self._stamp = test, {}, {}, None

    def set_unfolded(self, key: SlotKey, unfolded: bool) -> None:
        self._unfolded[key] = unfolded
        self._stamp = None

    def matches(self, row: SetSummary) -> bool:
        return self._test is None or self._test(row)

    def refresh(self) -> None:
        session, history = self.session, self.session.history
        stamp = (history.revision, session.now, session.playback.started, session.ended)
        if stamp == self._stamp:
            return
        self._stamp = stamp
        small = len(history) <= SMALL_INPUT_SETS and session.ended
        by_default = small or self._test is not None
        items: list[Item] = []
        problems: list[SetSummary] = []
        cache, starts = {}, {}
        strays = [history.strays] if history.strays.rows and session.playback.started else []
        slots = session.slots()
        # Strays go above the slots, where a flood of them displaces nothing.
        for slot in slots + strays if small else strays + slots:
            unfolded = self._unfolded.get(slot.key, by_default)
            wanted = (slot.revision, unfolded, session.is_changing(slot) and session.now)
            cached = self._cache.get(slot)
            if cached is None or cached.stamp != wanted:
                cached = self._build(slot, unfolded, wanted)
            cache[slot] = cached
            if cached.items:
                starts[slot.key] = len(items)
                items += cached.items
                problems += cached.problems
        self.items, self.problems, self._cache, self._starts = items, problems, cache, starts
        self._unfolded = {k: v for k, v in self._unfolded.items() if history.slot(k)}

    def index_of(self, place: Place) -> int | None:
        """Where a line is, or its slot's line if it is folded away or gone."""
        start = self._starts.get(place[0])
        if start is None or place[1] is None:
            return start
        for index in range(start + 1, len(self.items)):
            row = self.items[index].row
            if row is None:
                break
            if row.id == place[1]:
                return index
        return start

    def all_rows(self, *, backwards: bool = False) -> Iterator[SetSummary]:
        """The final state of every set that the filter lets through, played or not, in order."""
        history = self.session.history
        slots = [history.strays, *history.slots]
        for slot in reversed(slots) if backwards else slots:
            rows = sorted(
                slot.rows.values(), key=lambda row: (row.fec_set_index, row.id), reverse=backwards
            )
            yield from filter(self.matches, rows)

    def next_problem(self, after: Place | None, *, backwards: bool) -> SetSummary | None:
        """The nearest problem past a line. In a replay it may lie ahead of what has been played."""
        history = self.session.history
        now = self.session.now if history.endless else None
        slots = history.slots[::-1] if backwards else history.slots
        here = history.slot(after[0]) if after and after[0] != STRAYS else None
        anchor = history.row(after[1]) if after and after[1] else None
        for slot in slots[slots.index(here) if here else 0 :]:
            rows = [r for r in slot.rows.values() if r.is_problem(now) and self.matches(r)]
            if slot is here:
                mark = (anchor.fec_set_index, anchor.id) if anchor else (-1, SetId(0, 0))
                rows = [
                    r
                    for r in rows
                    if (r.fec_set_index, r.id) != mark
                    and ((r.fec_set_index, r.id) < mark) == backwards
                ]
            if rows:
                return (max if backwards else min)(
                    rows, key=lambda row: (row.fec_set_index, row.id)
                )
        return None

    def find_slot(self, digits: str) -> SetSummary | None:
        """The first set of the slot with this number, else of the latest one that ends in it."""
        history = self.session.history
        firsts = [
            min(slot.rows.values(), key=lambda row: row.fec_set_index)
            for slot in history.slots[::-1]
        ]
        firsts += history.strays.rows.values()
        exact = (row for row in firsts if row.slot == int(digits))
        return next(exact, None) or next((r for r in firsts if str(r.slot).endswith(digits)), None)

    def _build(self, slot: SlotEntry, unfolded: bool, stamp: object) -> _Cached:
        now = self.session.now if self.session.is_changing(slot) else None
        rows = self.session.rows(slot)
        matching = rows if self._test is None else list(filter(self._test, rows))
        if not matching:
            return _Cached(stamp, [], [])
        items = [
            Item(slot.key, rows, now, row, unfolded)
            for row in (None, *matching[: unfolded * len(matching)])
        ]
        return _Cached(stamp, items, [row for row in matching if row.is_problem(now)])


def place_of(row: SetSummary) -> Place:
    return STRAYS if row.stray else row.slot_key, row.id

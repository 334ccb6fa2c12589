"""The list of slots and sets as a flat run of lines: filtered, sorted, some slots unfolded."""

from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple

from fecscope.core.analysis.set_summary import SetSummary, SlotKey
from fecscope.core.session.filters import Test, parse_filter
from fecscope.core.session.session import Session
from fecscope.core.session.store import STRAYS, SlotEntry
from fecscope.core.track.fec_set import SetId

# An input of no more sets than this opens with every slot unfolded.
SMALL_INPUT_SETS = 60

# Names a line whatever is added or evicted around it. The id is None on a slot's own line.
Place = tuple[SlotKey, SetId | None]

Order = Literal["time", "margin", "wait", "duplicates"]
ORDERS: tuple[Order, ...] = ("time", "margin", "wait", "duplicates")
_NEVER = float("inf")
# The worst first. A set that never got there has the least margin and the longest wait.
_RANKS: dict[Order, Callable[[SetSummary], float]] = {
    "margin": lambda row: (
        -_NEVER if row.margin_without_repair is None else row.margin_without_repair
    ),
    "wait": lambda row: -_NEVER if row.never_recovered else -(row.wait or 0),
    "duplicates": lambda row: -row.duplicates,
}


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


def worst_of(sets: Iterable[SetSummary], now: int | None = None) -> SetSummary | None:
    """The set to show for several: one with a grid, a problem before any other, the thinnest."""
    return max(
        sets,
        key=lambda row: (
            row.gap_shreds is None,
            row.is_problem(now),
            row.counts and not row.is_arriving(now),
            row.margin_without_repair is not None,
            -(row.margin_without_repair or 0),
            row.wait or 0,
        ),
        default=None,
    )


def place_of(row: SetSummary) -> Place:
    return STRAYS if row.stray else row.slot_key, row.id


def _by_index(row: SetSummary) -> tuple[int, SetId]:
    return row.fec_set_index, row.id


class _Cached(NamedTuple):
    stamp: object
    items: list[Item]
    problems: list[SetSummary]


class Listing:
    """`items` and `problems` are as of the last `refresh`. Only in order of time has it slots."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.items: list[Item] = []
        self.problems: list[SetSummary] = []
        self.filter = ""
        self.order: Order = "time"
        self._test: Test | None = None
        self._unfolded: dict[SlotKey, bool] = {}
        self._cache: dict[SlotEntry, _Cached] = {}
        self._starts: dict[SlotKey, int] = {}
        self._ranked: dict[SetId, int] = {}
        self._stamp: object = None

    def set_filter(self, text: str) -> None:
        self._test, self.filter = parse_filter(text), " ".join(text.split())
        self._unfolded, self._cache, self._stamp = {}, {}, None

    def set_order(self, order: Order) -> None:
        self.order, self._stamp = order, None

    def set_unfolded(self, key: SlotKey, unfolded: bool) -> None:
        self._unfolded[key] = unfolded
        self._stamp = None

    def matches(self, row: SetSummary) -> bool:
        return self._test is None or self._test(row)

    def refresh(self) -> None:
        session, store = self.session, self.session.store
        stamp = (store.revision, session.now, session.playback.started, session.ended)
        if stamp == self._stamp:
            return
        self._stamp = stamp
        small = len(store) <= SMALL_INPUT_SETS and session.ended
        by_default, is_sorted = small or self._test is not None, self.order != "time"
        items: list[Item] = []
        problems: list[SetSummary] = []
        cache, starts = {}, {}
        strays = [store.strays] if store.strays.rows and session.playback.started else []
        slots = session.slots()
        # Strays go above the slots, where a flood of them displaces nothing.
        for slot in slots + strays if small else strays + slots:
            unfolded = is_sorted or self._unfolded.get(slot.key, by_default)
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
        self._unfolded = {k: v for k, v in self._unfolded.items() if store.slot(k)}
        if is_sorted:
            self._sort()

    def _sort(self) -> None:
        """What enters no figure comes last, however it looks."""
        rank = _RANKS[self.order]
        sets = [(item.row, item) for item in self.items if item.row]
        sets.sort(key=lambda it: (not it[0].counts or it[0].is_arriving(it[1].now), rank(it[0])))
        self.items = [item for _, item in sets]
        self._ranked = {row.id: index for index, (row, _) in enumerate(sets)}

    def index_of(self, place: Place) -> int | None:
        """Where a line is, or its slot's line if it is folded away or gone."""
        if self.order != "time":
            return place[1] and self._ranked.get(place[1])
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

    def all_rows(self) -> Iterator[SetSummary]:
        """The final state of every set that the filter lets through, played or not, by time."""
        store = self.session.store
        for slot in (store.strays, *store.slots):
            yield from filter(self.matches, sorted(slot.rows.values(), key=_by_index))

    def next_problem(self, after: Place | None, *, backwards: bool) -> SetSummary | None:
        """The nearest problem past a line. In a replay it may lie ahead of what has been played.

        With no line, it is the latest while time runs, and else the first or the last.
        """
        store = self.session.store
        self.refresh()
        if after is None and self.problems and (backwards or self.session.now is not None):
            return self.problems[-1]
        now = self.session.now if store.endless else None
        slots = store.slots[::-1] if backwards else store.slots
        here = store.slot(after[0]) if after and after[0] != STRAYS else None
        anchor = store.row(after[1]) if after and after[1] else None
        for slot in slots[slots.index(here) if here else 0 :]:
            rows = [r for r in slot.rows.values() if r.is_problem(now) and self.matches(r)]
            if slot is here:
                mark = _by_index(anchor) if anchor else (-1, SetId(0, 0))
                rows = [
                    r for r in rows if _by_index(r) != mark and (_by_index(r) < mark) == backwards
                ]
            if rows:
                return (max if backwards else min)(rows, key=_by_index)
        return None

    def _build(self, slot: SlotEntry, unfolded: bool, stamp: object) -> _Cached:
        now = self.session.now if self.session.is_changing(slot) else None
        rows = self.session.rows(slot)
        matching = rows if self._test is None else list(filter(self._test, rows))
        if not matching:
            return _Cached(stamp, [], [])
        shown = (None, *matching) if unfolded else (None,)
        items = [Item(slot.key, rows, now, row, unfolded) for row in shown]
        return _Cached(stamp, items, [row for row in matching if row.is_problem(now)])

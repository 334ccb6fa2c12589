"""The slots of a session at the instant shown: their figures, contents and forks."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass

from fecscope.core.analysis.set_summary import SetSummary, SlotKey
from fecscope.core.analysis.slots.block import Contents
from fecscope.core.analysis.slots.forks import ForkGraph, ForkNode
from fecscope.core.analysis.slots.summary import SlotFold, SlotSummary, parents_of, summarize_slot
from fecscope.core.analysis.transactions import Transaction, transactions_of
from fecscope.core.session.listing import worst_of
from fecscope.core.session.session import Session
from fecscope.core.session.slot_wall import WallColumn, wall_of
from fecscope.core.session.store import SlotEntry
from fecscope.core.units import SECOND

# A file is all there to be browsed, so its graph may be larger than a live one.
MAX_REPLAY_SLOTS, MAX_REPLAY_FORKS = 16_384, 256
MAX_VERSIONS = 8
# An instant this long before the first slot in memory is not near it.
_LONGEST_WAIT = 5 * SECOND


@dataclass(slots=True)
class _Known:
    stamp: object
    summary: SlotSummary | None = None
    is_summarized: bool = False
    contents: Contents | None = None
    parsed_at: int | None = None
    worst: SetSummary | None = None


class SlotBoard:
    """Figures are worked out only for the slots that are asked for. Call `refresh` first."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.entries: list[SlotEntry] = []
        self.graphs: dict[int | None, ForkGraph] = {}
        self._known: dict[SlotEntry, _Known] = {}
        self._stamp: object = None

    def refresh(self) -> None:
        session, before = self.session, self._known
        root = session.traffic.rooted_slot
        stamp = (session.store.revision, session.now, session.playback.started, root)
        if stamp == self._stamp:
            return
        self._stamp, entries = stamp, list(session.slots())
        if not session.source.endless and len(entries) < len(self.entries):
            self.graphs, before = {}, {}  # the replay was restarted
        self.entries, self._known = entries, {}
        for entry in entries:
            wanted = (entry.revision, session.is_changing(entry) and session.now)
            known = self._known[entry] = before.get(entry) or _Known(None)
            if known.stamp != wanted:
                known.stamp, known.summary, known.worst = wanted, None, None
                known.is_summarized = False
                self._show_to_graph(entry)
        pinned = session.store.pinned
        for version, graph in self.graphs.items():
            graph.pinned = pinned.slot if pinned and pinned.version == version else None
            if root is not None:
                graph.root(root)
            graph.settle()

    def summary(self, entry: SlotEntry) -> SlotSummary | None:
        """None for a slot that has not begun, or has only gaps."""
        known, session, node = self._known.get(entry), self.session, self.node(entry.key)
        if known is None:
            return None
        if known.summary is None:
            now = session.now if session.is_changing(entry) else None
            known.summary = summarize_slot(session.rows(entry), known.contents, arriving_at=now)
            known.is_summarized = True
        if known.summary and node and node.state != known.summary.fork:
            known.summary = known.summary._replace(fork=node.state)
        return known.summary

    def is_summarized(self, entry: SlotEntry) -> bool:
        """Whether asking for its summary is next to free."""
        return entry not in self._known or self._known[entry].is_summarized

    def is_unparsed(self, entry: SlotEntry) -> bool:
        known = self._known.get(entry)
        is_stale = known is not None and known.parsed_at != entry.revision
        return is_stale and bool(entry.rows) and not self.session.is_changing(entry)

    def parse(self, entry: SlotEntry) -> None:
        """Counts an unparsed slot's entries, if its data is at hand. That outlasts a frame."""
        known, store = self._known[entry], self.session.store
        known.parsed_at = entry.revision
        # The newest set's data comes last.
        newest = store.fec_set(max(entry.rows), with_data=True)
        if newest and newest.tally.data and not newest.data:
            return
        fec_sets = (store.fec_set(set_id, with_data=True) for set_id in entry.rows)
        known.contents, known.summary = SlotFold(filter(None, fec_sets)).contents(), None

    def transactions(self, row: SetSummary) -> list[Transaction] | None:
        """Those with a byte in this set. None if its entry bytes are not at hand."""
        store = self.session.store
        entry, own = store.slot(row.slot_key), store.fec_set(row.id, with_data=True)
        if entry is None or own is None or not own.data or row.stray:
            return None
        rivals = (each for each in entry.rows.values() if each.fec_set_index == row.fec_set_index)
        ids = entry.rows.keys() - {each.id for each in rivals}
        others = filter(None, (store.fec_set(set_id, with_data=True) for set_id in ids))
        first, end = row.fec_set_index, row.fec_set_index + len(row.data_cells)
        found = transactions_of(SlotFold([own, *others]))
        return [each for each in found if each.first_index < end and each.last_index >= first]

    def node(self, key: SlotKey) -> ForkNode | None:
        graph = self.graphs.get(key[0])
        return graph.nodes.get(key[1]) if graph else None

    def late_symbols(self, node: ForkNode) -> int:
        """What came for a slot after it was pruned. A file does not tell when a root was set."""
        return node.late_symbols if self.session.source.endless else 0

    def around(self, place: int, count: int) -> list[SlotEntry]:
        """As many as `count` slots, with a place in `entries` as near their middle as may be."""
        end = min(len(self.entries), max(place + count // 2, count))
        return self.entries[max(0, end - count) : end]

    def summaries(self, entries: Iterable[SlotEntry]) -> list[SlotSummary]:
        return [summary for entry in entries if (summary := self.summary(entry))]

    def wall(self, count: int, time: int | None = None) -> list[WallColumn]:
        """Up to `count` columns around an instant, or the newest. None of a time not in memory."""
        entries, store = self.entries, self.session.store
        place = len(entries)
        if time is not None:
            place = bisect_left(entries, time, key=lambda entry: entry.opened or 0)
        near = [entry for entry in self.around(place, count) if store.is_whole_from(entry)]
        if not near or (time is not None and time < (near[0].opened or 0) - _LONGEST_WAIT):
            return []
        columns = wall_of(self.summaries(near))
        middle = entries[place].key[1] if place < len(entries) else None
        at = next((at for at, each in enumerate(columns) if each.slot == middle), len(columns))
        end = min(len(columns), max(at + count // 2, count))
        return columns[max(0, end - count) : end]

    def thinnest(self, keys: Iterable[SlotKey]) -> SetSummary | None:
        """Of some slots' sets; among equals, the newest."""
        session, found = self.session, []
        for key in keys:
            if (entry := session.store.slot(key)) and (known := self._known.get(entry)):
                known.worst = known.worst or worst_of(session.rows(entry), session.now)
                found += [known.worst] if known.worst else []
        return worst_of(reversed(found), session.now)

    def _show_to_graph(self, entry: SlotEntry) -> None:
        version, slot = entry.key
        if version not in self.graphs:
            if len(self.graphs) >= MAX_VERSIONS:
                del self.graphs[min(self.graphs, key=lambda each: len(self.graphs[each].nodes))]
            limits = () if self.session.source.endless else (MAX_REPLAY_SLOTS, MAX_REPLAY_FORKS)
            self.graphs[version] = ForkGraph(*limits)
        sets = self.session.rows(entry)
        symbols = sum(each.total_independent for each in sets)
        self.graphs[version].see(slot, parents_of(sets), symbols)

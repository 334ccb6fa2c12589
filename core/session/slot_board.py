"""The slots of a session at the instant shown: their figures, contents and forks."""

from dataclasses import dataclass

from fecscope.core.analysis.set_summary import SlotKey
from fecscope.core.analysis.slots.block import Contents
from fecscope.core.analysis.slots.forks import ForkGraph, ForkNode
from fecscope.core.analysis.slots.leader_windows import Comparison, compare_windows
from fecscope.core.analysis.slots.summary import SlotFold, SlotSummary, parents_of, summarize_slot
from fecscope.core.session.history import SlotEntry
from fecscope.core.session.session import Session

# A file is all there to be browsed, so its graph may be larger than a live one.
MAX_REPLAY_SLOTS, MAX_REPLAY_FORKS = 16_384, 256
MAX_VERSIONS = 8
COMPARED_SLOTS = 128


@dataclass(slots=True)
class _Known:
    stamp: object
    summary: SlotSummary | None = None
    contents: Contents | None = None
    parsed_at: int | None = None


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
        stamp = (session.history.revision, session.now, session.playback.started, root)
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
                known.stamp, known.summary = wanted, None
                self._show_to_graph(entry)
        pinned = session.history.pinned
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
        if known.summary and node and node.state != known.summary.fork:
            known.summary = known.summary._replace(fork=node.state)
        return known.summary

    def parse(self, entry: SlotEntry) -> int:
        """Counts a slot's entries once its data is at hand. Returns how many sets that took."""
        known, history = self._known.get(entry), self.session.history
        if not known or known.parsed_at == entry.revision or self.session.is_changing(entry):
            return 0
        known.parsed_at = entry.revision
        # The newest set's data comes last.
        newest = history.fec_set(max(entry.rows), with_data=True)
        if newest and newest.tally.data and not newest.data:
            return 1
        fec_sets = (history.fec_set(set_id, with_data=True) for set_id in entry.rows)
        known.contents, known.summary = SlotFold(filter(None, fec_sets)).contents(), None
        return len(entry.rows)

    def node(self, key: SlotKey) -> ForkNode | None:
        graph = self.graphs.get(key[0])
        return graph.nodes.get(key[1]) if graph else None

    def late_symbols(self, node: ForkNode) -> int:
        """What came for a slot after it was pruned. A file does not tell when a root was set."""
        return node.late_symbols if self.session.source.endless else 0

    def comparison(self, around: int) -> Comparison:
        """Of the leader windows near a place in `entries`."""
        end = min(len(self.entries), max(around + COMPARED_SLOTS // 2, COMPARED_SLOTS))
        slots = map(self.summary, self.entries[max(0, end - COMPARED_SLOTS) : end])
        return compare_windows(filter(None, slots))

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

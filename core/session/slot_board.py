"""The slots of a session at the instant shown: their figures, contents and forks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fecscope.core.analysis.slots.forks import ForkGraph, ForkNode
from fecscope.core.analysis.slots.leader_windows import Comparison, compare_windows
from fecscope.core.analysis.slots.summary import (
    Contents,
    SlotDigest,
    digest,
    facts_of,
    parents_of,
    slot_contents,
    slot_facts,
)
from fecscope.core.session.history import SlotEntry
from fecscope.core.session.row import Row, SlotKey
from fecscope.core.session.session import Session


@dataclass(frozen=True, slots=True)
class SlotRow:
    """Sets that are cut or still arriving are no problems. `SlotBoard` has the other figures."""

    rows: Sequence[Row]
    now: int | None
    duplicates: int
    problems: int

    @property
    def worst(self) -> Row:
        """The set to show for the slot: a problem before any other, and one with a grid."""
        return max(
            self.rows,
            key=lambda row: (
                row.gap_shreds is None,
                row.is_problem(self.now),
                not row.is_arriving(self.now),
                -(row.margin or 0),
            ),
        )


def slot_row_of(rows: Sequence[Row], now: int | None) -> SlotRow:
    return SlotRow(
        rows=rows,
        now=now,
        duplicates=sum(row.duplicates for row in rows),
        problems=sum(row.weight for row in rows if row.is_problem(now)),
    )


# A file is all there to be browsed, so its graph may be larger than a live one.
MAX_REPLAY_SLOTS, MAX_REPLAY_FORKS = 16_384, 256
MAX_VERSIONS = 8
COMPARED_SLOTS = 128


@dataclass(slots=True)
class _Known:
    stamp: object
    digest: SlotDigest | None = None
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
                known.stamp, known.digest = wanted, None
                self._show_to_graph(entry)
        pinned = session.history.pinned
        for version, graph in self.graphs.items():
            graph.pinned = pinned.slot if pinned and pinned.version == version else None
            if root is not None:
                graph.root(root)
            graph.settle()

    def digest(self, entry: SlotEntry) -> SlotDigest | None:
        """None for a slot that has not begun, or has only gaps."""
        known = self._known.get(entry)
        if known and known.digest is None:
            facts = facts_of(row.brief for row in self.session.rows(entry))
            slow, arriving = self.session.source.settings.slow, self.session.is_changing(entry)
            known.digest = digest(facts, known.contents, slow, arriving=arriving) if facts else None
        return known.digest if known else None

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
        facts = slot_facts(filter(None, (history.fec_set(i, with_data=True) for i in entry.rows)))
        known.contents = slot_contents(facts) if facts else None
        known.digest = known.digest and replace(known.digest, contents=known.contents)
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
        digests = map(self.digest, self.entries[max(0, end - COMPARED_SLOTS) : end])
        return compare_windows(filter(None, digests))

    def _show_to_graph(self, entry: SlotEntry) -> None:
        version, slot = entry.key
        if version not in self.graphs:
            if len(self.graphs) >= MAX_VERSIONS:
                del self.graphs[min(self.graphs, key=lambda each: len(self.graphs[each].nodes))]
            limits = () if self.session.source.endless else (MAX_REPLAY_SLOTS, MAX_REPLAY_FORKS)
            self.graphs[version] = ForkGraph(*limits)
        briefs = [row.brief for row in self.session.rows(entry)]
        self.graphs[version].see(slot, parents_of(briefs), sum(brief.symbols for brief in briefs))

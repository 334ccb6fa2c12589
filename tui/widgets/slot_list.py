"""Slots beside their fork graph; one slot's facts; and the table by leader."""

from collections.abc import Callable
from itertools import filterfalse

from fecscope.core.analysis.slots.forks import ForkGraph
from fecscope.core.analysis.slots.summary import SlotSummary
from fecscope.core.session.selection import Selection
from fecscope.core.session.slot_wall import LeaderRow, by_leader
from fecscope.core.session.store import SlotEntry
from fecscope.core.turns import TURN_SLOTS
from fecscope.core.units import counted, format_duration, format_share
from fecscope.core.wire.keys import to_base58
from fecscope.tui.render import plots, slot_words, words
from fecscope.tui.render.fork_graph import GraphRow, bare_line, graph_rows
from fecscope.tui.render.line import Line, Role, flowed, joined, labelled, padded
from fecscope.tui.widgets.empty import why_empty
from fecscope.tui.widgets.panel import CursorList, Panel
from fecscope.tui.widgets.set_list import STRIP_TERMS

# The leaders of so many slots are compared, around a place that follows the cursor in steps.
_COMPARED_SLOTS, _COMPARED_STEP = 1000, 100
_SUMMARIES_A_SLICE = 16
_LEAST_STRIP, _WIDEST_STRIP = 8, 40
_INDENT, _LEAST_NOTE = 9, 16

# A column: its heading, its width, and its cell. The last give way first.
_Column = tuple[str, int, Callable[[SlotSummary], tuple[str, Role]]]


def _count(count: int | None) -> tuple[str, Role]:
    return ("?", "dim") if count is None else (f"{count:,}", "plain")


def _share(part: int, whole: int, role: Role = "plain") -> tuple[str, Role]:
    return words.whole_percent(part, whole), role if part else "dim"


def _margin(slot: SlotSummary) -> tuple[str, Role]:
    is_short = (slot.margin_without_repair or 0) < 0 and not slot.cut
    role: Role = "problem" if is_short else "warning" if "0" in slot.marks else "plain"
    return words.signed(slot.margin_without_repair), role


def _repair(slot: SlotSummary) -> tuple[str, Role]:
    """A little repair is healthy, so it stands out only where a set needed it."""
    return _share(slot.repaired, slot.data_shreds, "repaired" if slot.repaired_sets else "plain")


_COLUMNS: tuple[_Column, ...] = (
    ("margin", 7, _margin),
    ("lost", 6, lambda slot: _share(slot.symbols_lost, slot.symbols_sent)),
    ("complete", 12, lambda slot: slot_words.state_text(slot, bare_time=True)),
    ("txs", 7, lambda s: (slot_words.transactions_text(s), "plain" if s.contents else "dim")),
    ("fork", 7, lambda slot: (slot.fork, slot_words.FORK_ROLES[slot.fork])),
    ("repair", 7, _repair),
    ("rebuilt", 8, lambda slot: _share(slot.rebuilt, slot.data_shreds)),
    ("time (UTC)", 14, lambda slot: (words.clock_time(slot.first_arrival), "dim")),
    ("entries", 8, lambda slot: _count(slot.contents.entries if slot.contents else None)),
    ("votes", 7, lambda slot: _count(slot.contents.votes if slot.contents else None)),
)


def selected_slot(selection: Selection) -> SlotEntry | None:
    """The slot under the cursor, or while following the newest."""
    board = selection.board
    board.refresh()
    chosen = selection.place and selection.session.store.slot(selection.place[0])
    if chosen and board.summary(chosen):
        return chosen
    return next((each for each in reversed(board.entries) if board.summary(each)), None)


class SlotList(CursorList):
    ABOUT = "A line is a slot, joined to its parent on the left. A branch there is a fork."
    TERMS = (
        ("● ○", "a slot that was seen; one that was only named as a parent."),
        ("lost", "the share of its symbols that only repair or nothing brought."),
        ("complete", "from its first shred until all its data was in hand."),
        ("txs", "transactions; + marks a lower bound."),
        ("fork", "rooted is final, pruned can never be, and live is undecided."),
        *STRIP_TERMS,
    )

    def __init__(self, selection: Selection, classes: str = "") -> None:
        super().__init__(classes=classes)
        self._selection, self._board = selection, selection.board
        self._graph: tuple[object, list[GraphRow], int] = None, [], 0
        self._version: int | None = None
        self._here = 0
        # The slots in view or a page from it, the nearest to the cursor first.
        self.near: list[SlotEntry] = []
        # The strip only ever widens, so that the columns stay put.
        self._most_sets = _LEAST_STRIP

    def _entry(self, row: GraphRow) -> SlotEntry | None:
        store = self._selection.session.store
        entry = None if row.slot is None else store.slot((self._version, row.slot))
        return entry if entry and self._board.summary(entry) else None

    def move_to(self, index: int) -> None:
        """On to the next line that is a slot."""
        rows = self._graph[1]
        down, up = range(index, len(rows)), range(index, -1, -1)
        for place in (*down, *up) if index >= self._here else (*up, *down):
            if entry := self._entry(rows[place]):
                self.cursor = place
                return self._selection.select_slot(entry.key)
        return None

    def action_move_to_end(self) -> None:
        self._selection.follow()

    def _rows(self, graph: ForkGraph) -> list[GraphRow]:
        """The oldest first, as in the other lists, so the graph is turned over."""
        store = self._selection.session.store
        if self._graph[0] != (stamp := (graph, graph.revision, store.evicted)):
            kept = (n for n in graph.nodes.values() if store.slot((self._version, n.slot)))
            rows = graph_rows({node.slot: next(iter(node.parents), None) for node in kept})
            turned = str.maketrans("╱_", ("\\" if self.is_ascii else "╲") + "─")
            rows = [row._replace(lanes=f" {row.lanes}".translate(turned)) for row in reversed(rows)]
            self._graph = stamp, rows, max((len(row.lanes.rstrip()) for row in rows), default=0)
        return self._graph[1]

    def draw(self, width: int, height: int) -> None:
        selection, board = self._selection, self._board
        selected = selected_slot(selection)
        graph = board.graphs.get(selected.key[0]) if selected else None
        if selected is None or graph is None:
            self.label("Slots")
            return self.show_rows(0, lambda _: [], None, why_empty(selection.session, width - 1))
        self._version = selected.key[0]
        rows = self._rows(graph)
        found = (at for at, row in enumerate(rows) if row.slot == selected.key[1])
        here = self._here = next(found, len(rows) - 1)
        near = sorted(
            range(max(0, here - height), min(len(rows), here + height)),
            key=lambda at: abs(at - here),
        )
        self.near = list(filter(None, (self._entry(rows[at]) for at in near)))
        slots = board.summaries(self.near)
        self._most_sets = max([self._most_sets, *(len(slot.marks) for slot in slots)])
        own = {number for slot in slots for number in slot.own_slots}
        lanes, leader = self._graph[2] + 1, 11 * any(slot.leader for slot in slots)
        room = width - 1 - lanes - 11 - leader
        strip = max(_LEAST_STRIP, min(self._most_sets, _WIDEST_STRIP, room - 54))
        columns = list(_COLUMNS)
        while columns and strip + sum(column[1] for column in columns) > room:
            columns.pop()
        used = sum(column[1] for column in columns)
        strip = max(strip, min(self._most_sets, room - used))

        def line_at(index: int) -> Line:
            row = rows[index]
            slot = (entry := self._entry(row)) and board.summary(entry)
            if not slot:
                if row.slot is not None and (
                    row.slot in graph.nodes or graph.was_evicted(row.slot)
                ):
                    return [(f"{row.lanes:{lanes}}{row.slot}  no longer kept", "dim")]
                return bare_line(row, lanes, own, min(graph.nodes, default=0))
            left, mark, right = row.lanes.ljust(lanes)[:lanes].partition("●")
            role = slot_words.FORK_ROLES[slot.fork]
            alerts = slot_words.alerts(slot) if room - strip - used > _LEAST_NOTE else []
            cells = [(*cell(slot), size) for _, size, cell in columns]
            return [
                (left, "dim"),
                (mark, "calm" if slot.fork == "live" else role),
                (right, "dim"),
                (f"{slot.slot:<11}", "dim" if slot.fork == "pruned" else "plain"),
                ((words.short_key(slot.leader) if slot.leader else "").ljust(leader), "dim"),
                *padded(slot_words.strip(slot.marks, strip), strip),
                *((text.rjust(size), role) for text, role, size in cells),
                *([("  ", "plain"), *joined(alerts)] if alerts else []),
            ]

        names = f"{'':{lanes}}{'slot':11}{'leader'[:leader]:{leader}}{'sets':{strip}}"
        heading: Line = [(names + "".join(name.rjust(size) for name, size, _ in columns), "dim")]
        self.label("Slots and forks", _root_note(graph))
        cursor = None if selection.place is None else here
        return self.show_rows(len(rows), line_at, cursor, [heading])


def _root_note(graph: ForkGraph) -> Line:
    facts: list[Line] = [[(slot_words.NO_ROOT, "dim")]]
    if graph.newest_root is not None:
        pruned = counted(sum(node.state == "pruned" for node in graph.nodes.values()), "slot")
        facts = [
            [("root ", "dim"), (str(graph.newest_root), "plain")],
            [(f"{pruned} pruned", "dim")],
        ]
    if graph.evicted_forks:
        facts.insert(0, [(f"{counted(graph.evicted_forks, 'fork')} evicted", "warning")])
    return joined(facts)


class SlotDetail(Panel, can_focus=False):
    def __init__(self, selection: Selection, classes: str = "") -> None:
        super().__init__(classes=classes)
        self._selection = selection

    def draw(self, width: int, height: int) -> None:
        board, entry = self._selection.board, selected_slot(self._selection)
        slot = entry and board.summary(entry)
        if not slot:
            self.label("Slot")
            return self.show([])
        leader: list[Line] = [[("unknown: give --rpc, --schedule or --leader", "dim")]]
        if slot.leader:
            signed: Line = [
                ("signed every set", "calm") if slot.signed else ("not all checked", "dim")
            ]
            leader = [[(to_base58(slot.leader), "plain")], signed]
        state, role = slot_words.state_text(slot)
        if slot.cut and role == "dim" and not slot.arriving:
            state += ", cut by the capture's edge"
        block: list[Line] = [
            [(state, "calm" if role == "plain" else role)],
            [(counted(slot.sets, "set"), "plain")],
            [(counted(slot.data_shreds, "data shred"), "plain")],
            [(f"{slot.rebuilt:,} rebuilt", "plain")],
            [(f"{slot.repaired:,} by repair", "repaired")] if slot.repaired else [],
        ]
        node = board.node(slot.key)
        late = board.late_symbols(node) if node else 0
        texts = [f"{counted(late, 'shred')} came after pruning"] * bool(late)
        texts += slot_words.undecoded_texts(slot.contents)
        notes = slot_words.alerts(slot) + [[(text, "warning")] for text in texts]
        parts = {"note": notes, "leader": leader, "block": block}
        parts["entries"] = slot_words.contents_parts(slot)
        parent = " or ".join(map(str, slot.parents)) or "unknown"
        title: list[Line] = [[(f"slot {slot.slot}", "title")], [(f"parent {parent}", "plain")]]
        self.label(joined([*title, [(slot.fork, slot_words.FORK_ROLES[slot.fork])]]))
        flows = (
            labelled(name, flowed(each, width - _INDENT), _INDENT) for name, each in parts.items()
        )
        return self.show([line for lines in flows for line in lines][:height])


class LeaderList(CursorList):
    ABOUT = (
        "Is it me or the leader? Loss that every leader shares points at this host or its network. "
        "Without a schedule, four slots in a row stand for one leader."
    )
    TERMS = (
        ("never", "sets that never became recoverable."),
        ("repair", "sets that reached k only through repair."),
        ("margin, wait", "the least; the median."),
    )

    def __init__(self, selection: Selection, classes: str = "") -> None:
        super().__init__(classes=classes)
        self._selection = selection
        self._slots: list[SlotSummary] = []
        self._rows: list[LeaderRow] = []
        # The slots that the table is still to take in.
        self.pending: list[SlotEntry] = []
        self._chosen: bytes | int | None = None

    def catch_up(self) -> None:
        self._selection.board.summaries(self.pending[-_SUMMARIES_A_SLICE:])
        del self.pending[-_SUMMARIES_A_SLICE:]

    def move_to(self, index: int) -> None:
        row = self._rows[index]
        self._chosen = row.leader or row.first_slot
        self._selection.select_slot(row.worst.key)

    def draw(self, width: int, height: int) -> None:
        board, entry = self._selection.board, selected_slot(self._selection)
        place = board.entries.index(entry) // _COMPARED_STEP * _COMPARED_STEP if entry else 0
        near = board.around(place, _COMPARED_SLOTS)
        self.pending = list(filterfalse(board.is_summarized, near))
        self.catch_up()
        near = list(filter(board.is_summarized, near))
        if (slots := board.summaries(near)) != self._slots:
            self._slots, self._rows = slots, by_leader(slots)
        rows = self._rows
        self.label("By leader, the worst first", [(f"of {counted(len(near), 'slot')}", "dim")])
        most = max((row.lost_share or 0 for row in rows), default=0)
        name = 45 if width > 110 and any(row.leader for row in rows) else 13
        bar = max(0, min(24, width - name - 44))

        def line_at(index: int) -> Line:
            row = rows[index]
            who = f"{row.first_slot}+{TURN_SLOTS - 1}"
            if row.leader:
                who = to_base58(row.leader) if name > 44 else words.short_key(row.leader)
            role: Role = "problem" if row.never_recovered else "warning" if row.repaired else "area"
            lost = "?" if row.lost_share is None else format_share(row.lost_share)
            filled = plots.filled_cells((row.lost_share or 0) / max(0.25, most), bar) if bar else 0
            return [
                (who.ljust(name), "plain"),
                (f"{row.sets:>6,}", "dim"),
                (f"{lost:>7} ", "plain"),
                (("━" * filled).ljust(bar), role),
                (f"{row.never_recovered:>6,}", "problem" if row.never_recovered else "dim"),
                (f"{row.repaired:>7,}", "repaired" if row.repaired else "dim"),
                (f"{words.signed(row.margin):>7}{format_duration(row.wait):>9}", "plain"),
            ]

        who = "leader" if any(row.leader for row in rows) else "slots"
        names = f"{who:{name}}{'sets':>6}{'lost':>7} {'':{bar}} never repair margin     wait"
        places = (
            at for at, row in enumerate(rows) if (row.leader or row.first_slot) == self._chosen
        )
        cursor = next(places, 0) if self.has_focus and rows else None
        self.show_rows(len(rows), line_at, cursor, [[(names, "dim")]], tail=False)

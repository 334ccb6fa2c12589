"""The fork graph of the selected slot's shred version, as it grows and is pruned."""

from fecscope.core.analysis.slots.forks import ForkGraph
from fecscope.core.session.history import SlotEntry
from fecscope.core.units import counted
from fecscope.tui.app import glossary
from fecscope.tui.app.memo import Memo
from fecscope.tui.app.slot_cursor import SlotCursorView
from fecscope.tui.app.workspace import Workspace
from fecscope.tui.render.fork_graph import GraphRow, bare_line, graph_rows, node_line
from fecscope.tui.render.line import Line, cropped, joined, rule
from fecscope.tui.render.slot_words import NO_ROOT


class ForksView(SlotCursorView):
    name = "forks"
    terms = glossary.FORKS

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._rows: Memo[list[GraphRow]] = Memo()

    def _order(self) -> list[SlotEntry]:
        entry = self._selected()
        graph = self._board.graphs.get(entry.key[0]) if entry else None
        if entry is None or graph is None:
            return []
        drawn = [
            e for e in self._board.entries if e.key[0] == entry.key[0] and e.key[1] in graph.nodes
        ]
        return sorted(drawn, key=lambda each: -each.key[1])

    def _list(self, selected: SlotEntry, width: int, height: int) -> list[Line]:
        version, number = selected.key
        graph = self._board.graphs.get(version) or ForkGraph()
        all_rows = self._rows.get((graph, graph.revision), lambda: _rows_of(graph))
        here = next((at for at, row in enumerate(all_rows) if row.slot == number), 0)
        first = max(0, here - height)
        rows = all_rows[first : here + height]

        history = self._workspace.session.history
        entries = (history.slot((version, row.slot)) for row in rows if row.slot is not None)
        slots = {d.slot: d for entry in entries if entry and (d := self._board.summary(entry))}
        own = {each for slot in slots.values() for each in slot.own_slots}
        lanes = max((len(row.lanes.rstrip()) for row in rows), default=0) + 2
        lowest = min(graph.nodes, default=0)
        lines: list[Line] = []
        for row in rows:
            node = None if row.slot is None else graph.nodes.get(row.slot)
            if node and node.slot in slots:
                is_root, late = node.slot == graph.newest_root, self._board.late_symbols(node)
                line = node_line(
                    row.lanes.ljust(lanes),
                    slots[node.slot],
                    width - 1,
                    root=is_root,
                    late=late,
                )
            elif node or (row.slot is not None and graph.was_evicted(row.slot)):
                line = [(f"{row.lanes:{lanes}}{row.slot}  no longer kept", "dim")]
            else:
                line = bare_line(row, lanes, own, lowest)
            line = [(" ", "plain"), *line]
            lines.append(self._marked(line, number) if row.slot == number else line)
        if self._picked() is None:
            self._window.offset = 0
        return [_heading(graph, width), *self._around(lines, here - first, height - 1)]


def _rows_of(graph: ForkGraph) -> list[GraphRow]:
    return graph_rows({node.slot: next(iter(node.parents), None) for node in graph.nodes.values()})


def _heading(graph: ForkGraph, width: int) -> Line:
    pruned = sum(node.state == "pruned" for node in graph.nodes.values())
    facts: list[Line] = [[(NO_ROOT, "dim")]]
    if graph.newest_root is not None:
        facts = [
            [("root ", "plain"), (str(graph.newest_root), "title")],
            [(f"{counted(pruned, 'slot')} pruned", "plain")],
        ]
    if graph.evicted_forks:
        facts.insert(0, [(f"{counted(graph.evicted_forks, 'fork')} evicted", "warning")])
    room = width - len("─ Forks ─  ─")
    return rule([("Forks", "title")], width, cropped(joined(facts), room))

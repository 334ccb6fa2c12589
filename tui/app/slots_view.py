"""A line a slot under its leader, and the answer to "is it me or the leader?"."""

from fecscope.core.analysis.slot_table import PlacedSlot
from fecscope.core.view.history import SlotEntry
from fecscope.tui.app.slot_cursor import SlotCursorView
from fecscope.tui.draw.line import Line, labelled, wrapped
from fecscope.tui.draw.slot_report import blame_text, slot_blocks, strip_room, table_heading

_VERDICT_LINES = 2
# How many sets are parsed for one frame, beside the selected slot's.
_PARSED_A_FRAME = 48


class SlotsView(SlotCursorView):
    name = "slots"
    # The strip only ever widens, so that the columns stay put.
    _most_sets = 12

    def _order(self) -> list[SlotEntry]:
        return self._board.entries

    def _list(self, selected: SlotEntry, width: int, height: int) -> list[Line]:
        board = self._board
        here = board.entries.index(selected)
        text, role = blame_text(board.comparison(here))
        head = [*labelled("", wrapped(text, width - 2, role), 1), []]
        del head[_VERDICT_LINES:]
        height -= _VERDICT_LINES + 1

        nearby = board.entries[max(0, here - height) : here + height]
        parsed = 0
        for entry in sorted(nearby, key=lambda entry: abs(entry.serial - selected.serial)):
            parsed += board.parse(entry) if parsed < _PARSED_A_FRAME else 0
        slots = {e: PlacedSlot(d, self._fork(e)) for e in nearby if (d := board.digest(e))}
        self._most_sets = max([self._most_sets, *(len(s.digest.marks) for s in slots.values())])
        room = min(strip_room(width - 1), self._most_sets)
        head.append([(" ", "plain"), *table_heading(room)])
        lines: list[Line] = []
        cursor = 0
        for entry, block in zip(slots, slot_blocks(list(slots.values()), room), strict=True):
            lines += [[(" ", "plain"), *line] for line in block]
            if entry is selected:
                cursor = len(lines) - 1
                lines[cursor] = self._marked(lines[cursor], entry.key[1])
        if self._key is None:
            self._offset = height
        return head + self._window(lines, cursor, height)

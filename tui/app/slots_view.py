"""A line a slot under its leader, and the answer to "is it me or the leader?"."""

from fecscope.core.session.history import SlotEntry
from fecscope.tui.app import glossary
from fecscope.tui.app.slot_cursor import SlotCursorView
from fecscope.tui.app.view import Key, twin
from fecscope.tui.render.line import Line, filled, inset, paragraph, rule
from fecscope.tui.render.slot_report import SlotLines, blame_text

_ROOM_FOR_ONE_LINE = 150
# How many sets are parsed for one frame, beside the selected slot's.
_PARSED_A_FRAME = 48


class SlotsView(SlotCursorView):
    name = "slots"
    terms = glossary.SLOTS
    # The strip only ever widens, so that the columns stay put.
    _most_sets = 12

    def keys(self) -> list[Key]:
        return [twin(("end", "G"), self._follow), *super().keys()]

    def _order(self) -> list[SlotEntry]:
        return self._board.entries

    def _list(self, selected: SlotEntry, width: int, height: int) -> list[Line]:
        board = self._board
        here = board.entries.index(selected)
        head = self._verdict(here, width)
        height -= len(head) + 1

        nearby = board.entries[max(0, here - height) : here + max(1, height)]
        parsed = 0
        for entry in sorted(nearby, key=lambda entry: abs(entry.serial - selected.serial)):
            parsed += board.parse(entry) if parsed < _PARSED_A_FRAME else 0
        slots = {e: slot for e in nearby if (slot := board.summary(e))}
        self._most_sets = max([self._most_sets, *(len(s.marks) for s in slots.values())])
        rows = SlotLines(self._most_sets, width - 1, may_widen=True)
        lines: list[Line] = []
        cursor = 0
        for entry, block in zip(slots, rows.blocks(list(slots.values())), strict=True):
            lines += inset(block)
            if entry is selected:
                cursor = len(lines) - 1
                lines[cursor] = self._marked(lines[cursor], entry.key[1])
        if self._picked() is None:
            self._window.offset = height
        return head + inset([rows.heading()]) + self._around(lines, cursor, height)

    def _verdict(self, around: int, width: int) -> list[Line]:
        """Of a fixed height, so that the table stays put."""
        comparison, room = self._board.comparison(around), 1 if width >= _ROOM_FOR_ONE_LINE else 2
        for brief in (False, True):
            text, role = blame_text(comparison, brief=brief)
            if len(lines := paragraph(text, width, role)) <= room:
                break
        title = rule(
            [("Is it me or the leader?", "title")], width, [("by the slots near the cursor", "dim")]
        )
        return [title, *filled(lines, room)]

"""Slots that fold open into their sets."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from fecscope.core.analysis.set_summary import BY_REPAIR, MISSING, REJECTED, SetSummary
from fecscope.core.analysis.slots.summary import SlotSummary
from fecscope.core.session import filters
from fecscope.core.session.listing import Item
from fecscope.core.session.selection import Selection
from fecscope.core.session.store import STRAYS
from fecscope.core.track.fec_set import NEVER_RECOVERED
from fecscope.core.units import counted, format_duration
from fecscope.tui.render import slot_words, words
from fecscope.tui.render.grid import CELLS
from fecscope.tui.render.line import Line, Role, Span, clipped, padded, runs, width_of, wrapped
from fecscope.tui.widgets.empty import why_empty
from fecscope.tui.widgets.panel import CursorList, Terms

STRIP_TERMS: Terms = (
    ("▂▄▆", "in a slot's strip, a set and its margin."),
    ("· ! ? F", "a set that is absent; short; of unknown k; failed."),
    ("✗ r s …", "in conflict; repaired; slow or rejected; arriving or cut."),
)
_SHAPE, _NOTE, _LEAST_BAR = 7, 18, 8
_FIGURES = "{:>6}", "{:>9}", "{:>7}"
_FIGURES_WIDTH = 23
_USUAL_ROW = 32
_ROWS_KEPT = 256
_ROOM_FOR_PINNED = 9


class _Layout(NamedTuple):
    """Widths. With `halved`, a cell of a grid stands for two symbols. 0 leaves a column out."""

    name: int
    shape: int
    cells: int
    halved: bool
    bar: int
    note: int

    @property
    def grids(self) -> int:
        return 2 * self.cells + 1


def _layout(width: int, name: int) -> _Layout:
    room = width - name - _FIGURES_WIDTH
    halved = room < 2 * _USUAL_ROW + 1 + _LEAST_BAR
    cells = _USUAL_ROW // (1 + halved)
    room -= 2 * cells + 1
    shape = _SHAPE * (room >= _SHAPE + 3 * _LEAST_BAR)
    note = _NOTE * (room - shape >= _NOTE + 3 * _LEAST_BAR)
    return _Layout(name, shape, cells, halved, max(0, room - shape - note), note)


def _pair(states: str, lacking: Role) -> Span:
    if BY_REPAIR in states or REJECTED in states:
        return CELLS[BY_REPAIR if BY_REPAIR in states else REJECTED]
    left, right = (state in "rl" for state in (states[0], states[-1]))
    glyph = "■" if left and right else "◧" if left else "◨" if right else "□"
    if MISSING in states and lacking != "dim":
        return glyph, lacking
    return glyph, "calm" if left or right else "dim"


@lru_cache(maxsize=_ROWS_KEPT)
def _row(states: str, known: bool, lacking: Role, layout: _Layout) -> Line:
    """One row of a grid. The line is shared."""
    if layout.halved:
        cells = [_pair(states[at : at + 2], lacking) for at in range(0, len(states), 2)]
    else:
        cells = [("□", lacking) if state == MISSING else CELLS[state] for state in states]
    return padded(runs(cells if known else [*cells, ("?", "dim")]), layout.cells)


def _figures(margin: int | None, wait: str, duplicates: int, role: Role) -> Line:
    copies = f"{duplicates:,}" if duplicates < 10_000 else f"{duplicates // 1000}k"
    texts = words.signed(margin), wait, f"×{copies}" if duplicates else ""
    roles: tuple[Role, ...] = (
        role,
        "problem" if wait.startswith("needs") and role == "problem" else "plain",
        "dim",
    )
    return [(form.format(text), r) for form, text, r in zip(_FIGURES, texts, roles, strict=True)]


def _bar(row: SetSummary, sets: list[SetSummary], width: int) -> Line:
    """From its first symbol to its k-th and on to its last packet, on its slot's time axis."""
    times = [(s.opened, s.last_packet) for s in sets if s.opened and s.last_packet]
    if row.first_arrival is None or not times or width < 2:
        return []
    start = min(first for first, _ in times)
    span = max(last for _, last in times) - start + 1
    first, kth, last = (
        min(width - 1, (time - start) * width // span)
        for time in (row.first_arrival, row.first_arrival + (row.wait or 0), row.last_packet or 0)
    )
    heavy = 0 if row.wait is None else kth - first + 1
    return [(" " * first + "━" * heavy, "calm"), ("─" * (last + 1 - first - heavy), "dim")]


def _ending(notes: list[str], role: Role, bar: Line, layout: _Layout) -> Line:
    """Where there is no room for both, a note takes the bar's place."""
    room = layout.note or layout.bar
    text = " ".join(notes)
    note: Line = [(text if len(text) < room else clipped(notes[0], room), role)] if notes else []
    if layout.note:
        return [(" ", "plain"), *padded(bar, layout.bar + 1), *note]
    return [(" ", "plain"), *(note or bar)]


def set_line(item: Item, row: SetSummary, layout: _Layout, *, with_slot: bool) -> Line:
    now = item.now
    is_lost = row.never_recovered or "conflict" in row.problems or "refused" in row.problems
    role: Role = ("problem" if is_lost else "warning") if row.is_problem(now) else "dim"
    notes = ["arriving"] if row.is_arriving(now) else list(row.problems)
    if len(notes) > 1 and notes[0] in ("short", "unknown"):
        notes.append(notes.pop(0))  # the other columns say that much
    notes = ["stray"] * row.stray + ["cut"] * row.cut + notes + ["suspect"] * row.capture_suspect
    name = f"{row.slot}/{row.fec_set_index}" if with_slot else f"{row.fec_set_index:>11}"
    line: Line = [(clipped("described" if row.described else name, layout.name - 1), "plain")]
    line = [(line[0][0].ljust(layout.name), "plain" if role == "dim" else role)]
    if row.gap_shreds is not None:
        gap = words.gap_text(row.fec_set_index, row.gap_shreds)
        room = layout.shape + layout.grids + _FIGURES_WIDTH - 1
        return [*line, (gap.ljust(room), role), *_ending(notes, role, [], layout)]
    lacking: Role = "problem" if role == "problem" and row.status in NEVER_RECOVERED else "dim"
    wait = f"needs {row.needs}" if row.needs else format_duration(row.wait)
    margin = row.margin_without_repair
    is_thin = row.counts and not row.is_arriving(now) and row.is_thin
    return [
        *line,
        (words.shape_text(row.k, row.m).ljust(_SHAPE)[: layout.shape], "dim"),
        *_row(row.data_cells, row.k is not None, lacking, layout),
        (" ", "plain"),
        *_row(row.coding_cells, row.m is not None, "dim", layout),
        *_figures(
            margin,
            "" if row.status == "failed" else wait,
            row.duplicates,
            role if role != "dim" else "warning" if is_thin else "plain",
        ),
        *_ending(notes, role, _bar(row, item.sets, layout.bar), layout),
    ]


def _slot_notes(slot: SlotSummary) -> list[str]:
    """Its sets' problems, by the names on their own lines. The commonest way of losing is first."""
    kinds = sorted(slot.problem_kinds, key=lambda it: (it[0] not in NEVER_RECOVERED, -it[1]))
    notes = ["conflict"] * bool(slot.conflicts) + ["pruned"] * (slot.fork == "pruned")
    notes += ["own slot"] * slot.own + [f"{n} {kind}" for kind, n in kinds if kind != "conflict"]
    skips = slot.parents and slot.parents != (slot.slot - 1,)
    return notes + [f"parent {slot_words.parent_text(slot)}"] * bool(skips)


def slot_line(item: Item, slot: SlotSummary | None, layout: _Layout) -> Line:
    fold = "▾" if item.unfolded else "▸"
    if item.key == STRAYS:
        forged = sum(row.signature_status == "failed" for row in item.sets)
        text = counted(len(item.sets), "set") + (f", {forged:,} forged" if forged else "")
        return [(f"{fold} stray".ljust(layout.name), "dim"), (f"{text}, in no figure", "dim")]
    name = f"{fold} {'' if item.sets[0].described else item.key[1]}".ljust(layout.name)
    if slot is None or item.sets[0].described:
        return [(name, "plain")]
    state, state_role = slot_words.state_text(slot)
    about: Line = [(state, state_role if state_role == "problem" else "dim")]
    if slot.leader and layout.cells >= len(state) + 11:
        about.insert(0, (f"{words.short_key(slot.leader)}  ", "dim"))
    elif width_of(about) > layout.cells:
        about = [(state.replace("complete in", "✓ in"), about[0][1])]
    role: Role = (
        "dim" if not slot.problems else "problem" if slot.never_recovered_sets else "warning"
    )
    is_thin = "0" in slot.marks
    notes = _slot_notes(slot)
    if notes and len(notes[0]) > (layout.note or layout.bar):
        notes[0] = notes[0].split()[-1]
    time: Line = [(words.clock_time(slot.first_arrival), "dim")] * (layout.bar >= 12)
    return [
        (name, "title" if item.unfolded else "dim" if slot.fork == "pruned" else "plain"),
        (" " * layout.shape, "plain"),
        *padded(slot_words.strip(slot.marks, layout.cells), layout.cells + 1),
        *padded(about, layout.cells),
        *_figures(
            slot.margin_without_repair,
            "" if slot.worst_set_wait is None else format_duration(slot.worst_set_wait),
            slot.duplicates,
            role if role != "dim" else "warning" if is_thin else "plain",
        ),
        *_ending(notes, role, time if slot.first_arrival else [], layout),
    ]


class SetList(CursorList):
    ABOUT = "A line is a slot, with the margin and wait of its worst sets. It opens into its sets."
    TERMS = (
        ("◧ ◨", "in a narrow list a cell is two symbols, and its filled half came."),
        ("margin", "symbols to spare without repair. Below 0, a set needs repair."),
        ("×3", "duplicates. They never raise the margin."),
        ("━━──", "a set's first symbol, its k-th and its last packet, in its slot's time."),
        *STRIP_TERMS,
        ("cut, stray", "at an edge or long delayed; lone, foreign or unsigned. In no figure."),
        ("filter", f"{', '.join(filters.WORDS)}."),
        ("", f"Or compare {', '.join(filters.FIELDS)}, as in margin<5. All terms must hold; "
             "a|b is either, and !a is not."),
    )  # fmt: skip

    def __init__(self, selection: Selection) -> None:
        super().__init__()
        self._selection = selection
        # Moving the cursor changes no line, so they are kept for as long as the listing's items.
        self._lines: tuple[list[Item], _Layout, Callable[[int], Line]] | None = None

    def move_to(self, index: int) -> None:
        self._selection.move_to(index)

    def action_move_to_end(self) -> None:
        if self._selection.listing.order == "time" and self._selection.session.now is not None:
            self._selection.follow()
        else:
            super().action_move_to_end()

    def draw(self, width: int, height: int) -> None:
        selection, listing, board = self._selection, self._selection.listing, self._selection.board
        cursor, items, store = selection.index, listing.items, selection.session.store
        self._label()
        if not items:
            return self.show_rows(0, lambda _: [], None, self._why_empty(width - 1))
        board.refresh()
        is_sorted = listing.order != "time"
        pinned = self._pinned(height) if cursor is None else []
        has_strays = listing.index_of((STRAYS, None)) is not None and items[0].unfolded
        layout = _layout(width - 1, 16 if is_sorted or pinned or has_strays else 12)

        def line_at(index: int) -> Line:
            item = items[index]
            if item.row:
                return set_line(item, item.row, layout, with_slot=is_sorted or item.key == STRAYS)
            entry = store.slot(item.key)
            return slot_line(item, board.summary(entry) if entry else None, layout)

        head = [self._heading(layout)]
        for row in pinned:
            item = Item(row.slot_key, [], None, row, True)
            head.append(set_line(item, row, layout, with_slot=True))
        if pinned:
            head.append([("↑ the latest problems ".ljust(width - 1, "─"), "dim")])
        if self._lines is None or self._lines[0] is not items or self._lines[1] != layout:
            self._lines = items, layout, lru_cache(_ROWS_KEPT)(line_at)
        return self.show_rows(len(items), self._lines[2], cursor, head)

    def _label(self) -> None:
        selection, listing = self._selection, self._selection.listing
        title: Line = [("Sets", "title")]
        if listing.order != "time":
            title += [("  by ", "dim"), (listing.order, "warning"), (", the worst first", "dim")]
        elif len(selection.session.slots()) > 1:
            title.append(("  in order of arrival", "dim"))
        if listing.filter:
            title += [("  filter ", "dim"), (listing.filter, "warning"), ("  Esc clears", "dim")]
        is_held = selection.place is not None and selection.session.now is not None
        row = selection.item and selection.item.row
        # Where the detail shows another margin than the list.
        notes = ["margins here are without repair"] * bool(
            row and row.margin != row.margin_without_repair
        )
        notes += ["held · f follows"] * is_held
        self.label(title, [(" · ".join(notes), "dim")] * bool(notes))

    def _heading(self, layout: _Layout) -> Line:
        figures = zip(_FIGURES, ("margin", "wait", "dups"), strict=True)
        names = "slot / set".ljust(layout.name + layout.shape) + "data".ljust(layout.cells + 1)
        names += "coding".ljust(layout.cells) + "".join(form.format(name) for form, name in figures)
        return [(f"{names} {'arrivals' * (layout.bar >= _LEAST_BAR)}", "dim")]

    def _pinned(self, height: int) -> list[SetSummary]:
        """While the list follows, the latest problems that are not listed as sets stay in view."""
        listing = self._selection.listing
        if height < _ROOM_FOR_PINNED // 2 or len(listing.items) < height:
            return []
        listed = {item.row.id for item in listing.items[-height:] if item.row}
        latest = [row for row in listing.problems[-2 * height :] if row.id not in listed]
        return latest[-max(1, height // 4) :]

    def _why_empty(self, width: int) -> list[Line]:
        session, text = self._selection.session, self._selection.listing.filter
        if not text:
            return why_empty(session, width)
        later = "" if session.now is None else " so far"
        return wrapped(f"No set matches the filter '{text}'{later}. Esc clears it.", width)

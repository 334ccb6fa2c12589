"""The text of `fecscope slots`: a line a slot under its leader or in the graph."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from fecscope.core.analysis.slots.summary import SlotSummary
from fecscope.core.turns import TURN_SLOTS, turn_of
from fecscope.core.units import counted, format_ranges
from fecscope.core.wire.keys import to_base58
from fecscope.tui.render import slot_words, words
from fecscope.tui.render.fork_graph import bare_line, graph_rows, node_line
from fecscope.tui.render.line import (
    LABEL_WIDTH,
    Line,
    flowed,
    labelled,
    labelled_parts,
    padded,
    wrapped,
)
from fecscope.tui.render.slot_words import strip, strip_legend

_FIGURES = "{:>7}{:>8}{:>7}{:>12}{:>7} "
_BESIDE_STRIP, _LEAST_STRIP, _WIDEST_STRIP = 67, 6, 48
_FORK = len("rooted")
# Where no key names a leader, a bracket holds its slots together.
_BRACKET = "┌" + "│" * (TURN_SLOTS - 2) + "└"


class SlotLines:
    def __init__(self, most_sets: int, width: int) -> None:
        self._strip = max(_LEAST_STRIP, min(width - _BESIDE_STRIP, _WIDEST_STRIP, most_sets))

    def heading(self) -> Line:
        figures = _FIGURES.format("margin", "rebuilt", "repair", "complete", "txs")
        text = f"{'slot':>11} parent {'sets':{self._strip}}{figures}{'fork':{_FORK}}"
        return [(text.rstrip(), "dim")]

    def blocks(self, slots: Sequence[SlotSummary]) -> Iterator[list[Line]]:
        """Each slot's line, after those for the unseen slots before it and for a new leader."""
        seen = {each.slot for each in slots}
        turn, before = None, slots[0].slot if slots else 0
        for slot in slots:
            lines = labelled("", _unseen_lines(slot, before, seen), 2)
            before = slot.slot
            if turn != (turn := (turn_of(slot.slot), slot.leader)) and slot.leader:
                key, own = to_base58(slot.leader), " (own)" * slot.own
                lines.append([("leader ", "dim"), (key, "key"), (own, "calm")])
            yield [*lines, self._line(slot)]

    def _line(self, slot: SlotSummary) -> Line:
        state, role = slot_words.state_text(slot, bare_time=True)
        skips, short = slot.parents != (slot.slot - 1,), (slot.margin_without_repair or 0) < 0
        rebuilt = words.whole_percent(slot.rebuilt, slot.data_shreds)
        repaired = words.whole_percent(slot.repaired, slot.data_shreds)
        return [
            (" " if slot.leader else _BRACKET[slot.slot % TURN_SLOTS], "dim"),
            (f"{slot.slot:>10}", "title"),
            (f"{slot_words.parent_text(slot):>7} ", "plain" if skips else "dim"),
            *padded(strip(slot.marks, self._strip), self._strip),
            (
                f"{words.signed(slot.margin_without_repair):>7}",
                "warning" if short and not slot.cut else "plain",
            ),
            (f"{rebuilt:>8}", "plain"),
            (f"{repaired:>7}", "warning" if slot.repaired else "plain"),
            (f"{state:>12}", role),
            (f"{slot_words.transactions_text(slot):>7} ", "plain"),
            (slot.fork.ljust(_FORK), slot_words.FORK_ROLES[slot.fork]),
        ]


def _unseen_lines(slot: SlotSummary, before: int, seen: set[int]) -> Iterator[Line]:
    """Why there is no line for the slots since the last one, as far as this one tells."""
    parent = slot.parents[0] if slot.parents else slot.slot
    own = [number for number in slot.own_slots if before < number <= parent]
    if own:
        yield [(f"{format_ranges(own)}  own leader slots: sent, not received", "calm")]
    elif before < parent < slot.slot and parent not in seen and slot.at_seam:
        yield [(f"up to {parent}  not watched", "dim")]
    elif before < parent < slot.slot and parent not in seen:
        yield [(f"{parent}  never seen, though it is the next slot's parent", "problem")]
    if skipped := range(max(before, parent) + 1, slot.slot):
        yield [(slot_words.skipped_text(skipped, own=skipped[-1] in slot.own_slots), "dim")]


def table_lines(slots: Sequence[SlotSummary], width: int, *, contents: bool = False) -> list[Line]:
    """For the slots of one shred version, in order. `contents` adds each one's counts in full."""
    rows = SlotLines(max(len(each.marks) for each in slots), width)
    lines, room = [rows.heading()], width - LABEL_WIDTH - 2
    for slot, block in zip(slots, rows.blocks(slots), strict=True):
        parts = slot_words.contents_parts(slot) if contents else []
        notes = flowed(slot_words.alerts(slot) + parts, room)
        for text in slot_words.undecoded_texts(slot.contents):
            notes += wrapped(text, room, "warning")
        lines += block + labelled("", notes, LABEL_WIDTH + 2)
    return [*lines, [], *strip_legend(width)]


def graph_lines(slots: Sequence[SlotSummary], root: int | None, width: int) -> list[Line]:
    """For the slots of one shred version."""
    by_slot = {each.slot: each for each in slots}
    rows = graph_rows({n: each.parent_slot for n, each in by_slot.items()})
    own = {number for each in slots for number in each.own_slots}
    unwatched = {each.parent_slot for each in slots if each.at_seam}
    lanes_width, lowest = max(len(row.lanes.rstrip()) for row in rows) + 2, min(by_slot)
    return [
        node_line(row.lanes.ljust(lanes_width), slot, width, root=row.slot == root)
        if row.slot is not None and (slot := by_slot.get(row.slot))
        else bare_line(row, lanes_width, own, lowest, unwatched)
        for row in rows
    ]


def by_version(slots: Sequence[SlotSummary]) -> list[list[SlotSummary]]:
    ordered = sorted(slots, key=lambda each: (each.version or 0, each.slot))
    return [list(run) for _, run in groupby(ordered, lambda each: each.version)]


def totals_lines(
    states: Counter[str], forks: Counter[str], root: int | None, width: int
) -> list[Line]:
    def counts(counter: Counter[str]) -> list[Line]:
        return [[(f"{count:,} {name}", "plain")] for name, count in counter.most_common()]

    placing = counts(forks)
    if root is None:
        placing = [[(slot_words.NO_ROOT, "dim")]]
    else:
        placing.insert(0, [(f"root {root}", "plain")])
        if not forks["rooted"] and not forks["pruned"]:
            placing.append([("no slot here is provably its ancestor or its rival", "dim")])
    total: Line = [(counted(states.total(), "slot"), "title")]
    lines = labelled_parts("slots", [total, *counts(states)], width)
    return lines + labelled_parts("forks", placing, width)

"""The text of `fecscope slots`: a line a slot under its leader or in the graph, and a verdict."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from fecscope.core.analysis.leader_windows import ENOUGH_WINDOWS, WINDOW_SLOTS, Comparison
from fecscope.core.analysis.slot_table import PlacedSlot
from fecscope.core.units import counted
from fecscope.tui.render import slot_words, words
from fecscope.tui.render.fork_graph import bare_line, graph_rows, node_line
from fecscope.tui.render.line import (
    LABEL_WIDTH,
    Line,
    Span,
    flowed,
    labelled,
    labelled_parts,
    wrapped,
)
from fecscope.tui.render.slot_rows import SlotRows
from fecscope.tui.render.slot_strip import strip_legend

_MOST_NAMED = 3


def table_lines(slots: Sequence[PlacedSlot], width: int, *, contents: bool = False) -> list[Line]:
    """For the slots of one shred version, in order. `contents` adds each one's counts in full."""
    rows = SlotRows(max(len(each.digest.marks) for each in slots), width)
    lines, room = [rows.heading()], width - LABEL_WIDTH - 2
    for placed, block in zip(slots, rows.blocks(slots), strict=True):
        parts = slot_words.contents_parts(placed.digest) if contents else []
        notes = flowed(slot_words.alerts(placed.digest) + parts, room)
        for text in slot_words.undecoded_texts(placed.digest.contents):
            notes += wrapped(text, room, "warning")
        lines += block + labelled("", notes, LABEL_WIDTH + 2)
    return [*lines, [], *strip_legend(width)]


def graph_lines(slots: Sequence[PlacedSlot], root: int | None, width: int) -> list[Line]:
    """For the slots of one shred version."""
    by_slot = {each.digest.slot: each for each in slots}
    rows = graph_rows({n: next(iter(each.digest.parents), None) for n, each in by_slot.items()})
    own = {number for each in slots for number in each.digest.own_slots}
    lanes_width, lowest = max(len(row.lanes.rstrip()) for row in rows) + 2, min(by_slot)
    return [
        node_line(
            row.lanes.ljust(lanes_width), placed.digest, placed.fork, width, root=row.slot == root
        )
        if row.slot is not None and (placed := by_slot.get(row.slot))
        else bare_line(row, lanes_width, own, lowest)
        for row in rows
    ]


def by_version(slots: Sequence[PlacedSlot]) -> list[list[PlacedSlot]]:
    ordered = sorted(slots, key=lambda each: (each.digest.version or 0, each.digest.slot))
    return [list(run) for _, run in groupby(ordered, lambda each: each.digest.version)]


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


def blame_text(comparison: Comparison, *, brief: bool = False) -> Span:
    """The answer to "is it me or the leader?". If `brief`, it names no window."""
    troubled, total = comparison.troubled, counted(comparison.windows, "leader window")
    if not troubled:
        if not comparison.windows:
            return "no leader window lies clear of the input's edges", "dim"
        return f"no trouble in {total}: no slot lacked data or needed repair", "calm"
    share = f"{len(troubled):,} of {total} lacked data or needed repair"
    if comparison.blame == "host":
        return f"{share}, whoever led: that points at this host or its network", "problem"
    if comparison.blame == "leaders":
        named = [
            f"{window.first_slot}-{window.first_slot + WINDOW_SLOTS - 1}"
            + (f" by {words.short_key(window.leader)}" if window.leader else "")
            for window in troubled[-_MOST_NAMED:]
        ]
        which = ("the last: " if len(troubled) > _MOST_NAMED else "") + ", ".join(named)
        whom = "that leader" if len(troubled) == 1 else "those leaders"
        share += "" if brief else f" ({which})"
        return f"{share}: that points at {whom}, or a brief fault on the way", "warning"
    if comparison.one_leader_for_all and comparison.windows >= ENOUGH_WINDOWS:
        return f"{share}, but one key led them all, so leaders cannot be compared", "warning"
    return f"{share}: too few to tell this host from the leaders", "warning"

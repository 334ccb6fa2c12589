"""The text of `fecscope slots`: a line a slot under its leader or in the graph, and a verdict."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from fecscope.core.analysis.leader_windows import (
    ENOUGH_WINDOWS,
    WINDOW_SLOTS,
    Comparison,
    window_of,
)
from fecscope.core.analysis.slot_digest import SlotDigest
from fecscope.core.analysis.slot_table import PlacedSlot
from fecscope.core.units import counted, format_ranges
from fecscope.core.wire.keys import to_base58
from fecscope.tui.draw import slot_strip as parts
from fecscope.tui.draw import words
from fecscope.tui.draw.fork_graph import bare_line, graph_rows, node_line, slots_text
from fecscope.tui.draw.line import LABEL_WIDTH, Line, Span, flowed, labelled, padded, wrapped

INDENT = LABEL_WIDTH
_FIGURES = "{:>7}{:>8}{:>7}{:>12}{:>7} "
_BESIDE_STRIP, _LEAST_STRIP, _WIDEST_STRIP = 67, 6, 48
_MOST_NAMED = 3


def strip_room(width: int) -> int:
    return max(_LEAST_STRIP, min(width - _BESIDE_STRIP, _WIDEST_STRIP))


def table_heading(room: int) -> Line:
    figures = _FIGURES.format("margin", "rebuilt", "repair", "complete", "txs")
    return [(f"{'slot':>11} parent {'sets':{room}}{figures}fork", "dim")]


def slot_blocks(slots: Sequence[PlacedSlot], room: int) -> Iterator[list[Line]]:
    """Each slot's line, after those for the unseen slots before it and for a new leader."""
    seen = {each.digest.slot for each in slots}
    window, before = None, slots[0].digest.slot if slots else 0
    for placed in slots:
        slot = placed.digest
        lines = labelled("", _unseen_lines(slot, before, seen), 2)
        before = slot.slot
        if window != (window := (window_of(slot.slot), slot.leader)):
            lines.append(_leader_line(slot))
        yield [*lines, _slot_line(placed, room)]


def table_lines(slots: Sequence[PlacedSlot], width: int, *, contents: bool = False) -> list[Line]:
    """For the slots of one shred version, in order. `contents` adds each one's counts in full."""
    room = min(strip_room(width), max(_LEAST_STRIP, *(len(each.digest.marks) for each in slots)))
    lines = [table_heading(room)]
    for placed, block in zip(slots, slot_blocks(slots, room), strict=True):
        slot = placed.digest
        notes = parts.alerts(slot) + (parts.contents_parts(slot.contents) if contents else [])
        notes = flowed(notes, width - INDENT - 2)
        for text in parts.undecoded_texts(slot.contents):
            notes += wrapped(text, width - INDENT - 2, "warning")
        lines += block + labelled("", notes, INDENT + 2)
    return [*lines, [], *flowed(parts.strip_legend(), width, "  ")]


def _leader_line(slot: SlotDigest) -> Line:
    if slot.leader is None:
        return [("leader unknown", "dim")]
    return [("leader ", "dim"), (to_base58(slot.leader), "key"), (" (own)" * slot.own, "calm")]


def _slot_line(placed: PlacedSlot, room: int) -> Line:
    slot = placed.digest
    done, role = parts.completion(slot)
    margin = words.signed(slot.worst_margin)
    return [
        (f"{slot.slot:>11}", "title"),
        (f"{parts.parent_text(slot):>7} ", "dim" if slot.parents == (slot.slot - 1,) else "plain"),
        *padded(parts.strip(slot.marks, room), room),
        (f"{margin:>7}", "warning" if (slot.worst_margin or 0) < 0 and not slot.cut else "plain"),
        (f"{parts.data_share(slot.rebuilt, slot):>8}", "plain"),
        (f"{parts.data_share(slot.repaired, slot):>7}", "warning" if slot.repaired else "plain"),
        (f"{done:>12}", role),
        (f"{parts.transactions_text(slot):>7} ", "plain"),
        (placed.fork, parts.FORK_ROLES[placed.fork]),
    ]


def _unseen_lines(slot: SlotDigest, before: int, seen: set[int]) -> Iterator[Line]:
    """Why there is no line for the slots since the last one, as far as this one tells."""
    parent = slot.parents[0] if slot.parents else slot.slot
    own = [number for number in slot.own_slots if before < number <= parent]
    if own:
        yield [(f"{format_ranges(own)}  own leader slots: sent, not received", "calm")]
    elif before < parent < slot.slot and parent not in seen:
        yield [(f"{parent}  never seen, though it is the next slot's parent", "problem")]
    if skipped := range(max(before, parent) + 1, slot.slot):
        whose = ", own leader slots among them" if skipped[-1] in slot.own_slots else ""
        yield [(f"{slots_text(skipped)}  skipped{whose}", "dim")]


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
        placing = [[("no root is known, so nothing is pruned (--root SLOT, or --rpc)", "dim")]]
    else:
        placing.insert(0, [(f"root {root}", "plain")])
        if not forks["rooted"] and not forks["pruned"]:
            placing.append([("no slot here is provably its ancestor or its rival", "dim")])
    total: Line = [(counted(states.total(), "slot"), "title")]
    lines = labelled("slots", flowed([total, *counts(states)], width - INDENT), INDENT)
    return lines + labelled("forks", flowed(placing, width - INDENT), INDENT)


def blame_text(comparison: Comparison) -> Span:
    """The answer to "is it me or the leader?"."""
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
            + (f" by {parts.short_key(window.leader)}" if window.leader else "")
            for window in troubled[-_MOST_NAMED:]
        ]
        which = ("the last: " if len(troubled) > _MOST_NAMED else "") + ", ".join(named)
        whom = "that leader" if len(troubled) == 1 else "those leaders"
        return f"{share} ({which}): that points at {whom}, or a brief fault on the way", "warning"
    if comparison.one_leader_for_all and comparison.windows >= ENOUGH_WINDOWS:
        return f"{share}, but one key led them all, so leaders cannot be compared", "warning"
    return f"{share}: too few to tell this host from the leaders", "warning"

"""The table of slots: a line for each under its leader, and one for each run that never came."""

from collections.abc import Iterator, Sequence

from fecscope.core.analysis.leader_windows import WINDOW_SLOTS, window_of
from fecscope.core.analysis.slot_digest import SlotDigest
from fecscope.core.analysis.slot_table import PlacedSlot
from fecscope.core.units import format_ranges
from fecscope.core.wire.keys import to_base58
from fecscope.tui.render import slot_words, words
from fecscope.tui.render.line import Line, joined, labelled, padded
from fecscope.tui.render.slot_strip import strip

_FIGURES = "{:>7}{:>8}{:>7}{:>12}{:>7} "
_MORE_FIGURES = "{:>14}{:>6}{:>7}{:>9}{:>7}  "
_BESIDE_STRIP, _LEAST_STRIP, _WIDEST_STRIP = 67, 6, 48
_ROOM_FOR_MORE = 50
_FORK = len("rooted")
# Where no key names a leader, a bracket holds its slots together.
_BRACKET = "┌" + "│" * (WINDOW_SLOTS - 2) + "└"


class SlotRows:
    """With `may_widen`, spare room goes to more figures."""

    def __init__(self, most_sets: int, width: int, *, may_widen: bool = False) -> None:
        self._strip = max(_LEAST_STRIP, min(width - _BESIDE_STRIP, _WIDEST_STRIP, most_sets))
        self._wide = may_widen and width - _BESIDE_STRIP - self._strip >= _ROOM_FOR_MORE

    def heading(self) -> Line:
        figures = _FIGURES.format("margin", "rebuilt", "repair", "complete", "txs")
        text = f"{'slot':>11} parent {'sets':{self._strip}}{figures}{'fork':{_FORK}}"
        if self._wide:
            text += _MORE_FIGURES.format("time (UTC)", "sets", "data", "entries", "votes")
        return [(text.rstrip(), "dim")]

    def blocks(self, slots: Sequence[PlacedSlot]) -> Iterator[list[Line]]:
        """Each slot's line, after those for the unseen slots before it and for a new leader."""
        seen = {each.digest.slot for each in slots}
        window, before = None, slots[0].digest.slot if slots else 0
        for placed in slots:
            slot = placed.digest
            lines = labelled("", _unseen_lines(slot, before, seen), 2)
            before = slot.slot
            if window != (window := (window_of(slot.slot), slot.leader)) and slot.leader:
                key, own = to_base58(slot.leader), " (own)" * slot.own
                lines.append([("leader ", "dim"), (key, "key"), (own, "calm")])
            yield [*lines, self._line(placed)]

    def _line(self, placed: PlacedSlot) -> Line:
        slot = placed.digest
        state, role = slot_words.state_text(slot, bare_time=True)
        skips, short = slot.parents != (slot.slot - 1,), (slot.worst_margin or 0) < 0
        rebuilt = words.whole_percent(slot.rebuilt, slot.data_shreds)
        repaired = words.whole_percent(slot.repaired, slot.data_shreds)
        line: Line = [
            (" " if slot.leader else _BRACKET[slot.slot % WINDOW_SLOTS], "dim"),
            (f"{slot.slot:>10}", "title"),
            (f"{slot_words.parent_text(slot):>7} ", "plain" if skips else "dim"),
            *padded(strip(slot.marks, self._strip), self._strip),
            (
                f"{words.signed(slot.worst_margin):>7}",
                "warning" if short and not slot.cut else "plain",
            ),
            (f"{rebuilt:>8}", "plain"),
            (f"{repaired:>7}", "warning" if slot.repaired else "plain"),
            (f"{state:>12}", role),
            (f"{slot_words.transactions_text(slot):>7} ", "plain"),
            (placed.fork.ljust(_FORK), slot_words.FORK_ROLES[placed.fork]),
        ]
        if not self._wide:
            return line
        inside = slot.contents
        more = _MORE_FIGURES.format(
            words.clock_time(slot.first_arrival),
            f"{slot.sets:,}",
            f"{slot.data_shreds:,}",
            f"{inside.entries:,}" if inside else "?",
            f"{inside.votes:,}" if inside else "?",
        )
        return [*line, (more, "plain"), *joined(slot_words.alerts(slot))]


def _unseen_lines(slot: SlotDigest, before: int, seen: set[int]) -> Iterator[Line]:
    """Why there is no line for the slots since the last one, as far as this one tells."""
    parent = slot.parents[0] if slot.parents else slot.slot
    own = [number for number in slot.own_slots if before < number <= parent]
    if own:
        yield [(f"{format_ranges(own)}  own leader slots: sent, not received", "calm")]
    elif before < parent < slot.slot and parent not in seen:
        yield [(f"{parent}  never seen, though it is the next slot's parent", "problem")]
    if skipped := range(max(before, parent) + 1, slot.slot):
        yield [(slot_words.skipped_text(skipped, own=skipped[-1] in slot.own_slots), "dim")]

"""The list's line for one slot. Its margin and wait are those of its worst sets."""

from fecscope.core.analysis.slots.summary import SlotSummary
from fecscope.core.session.history import STRAYS
from fecscope.core.session.listing import Item
from fecscope.core.session.slot_board import SlotBoard
from fecscope.core.track.fec_set import NEVER_RECOVERED
from fecscope.core.units import counted, format_duration
from fecscope.tui.render import slot_words, words
from fecscope.tui.render.columns import Columns, badge
from fecscope.tui.render.line import Line, padded, spread
from fecscope.tui.render.slot_words import strip


def slot_line(item: Item, columns: Columns, board: SlotBoard) -> Line:
    sets, fold = item.sets, "▾" if item.unfolded else "▸"
    if item.key == STRAYS:
        forged = sum(row.signature_status == "failed" for row in sets)
        text = counted(len(sets), "set") + (f", {forged:,} forged" if forged else "")
        return columns.line(f"{fold} stray", [(f"{text}, in no figure", "dim")], "dim")
    entry = board.session.history.slot(item.key)
    slot, described = board.summary(entry) if entry else None, sets[0].described
    name = f"{fold} {'' if described else item.key[1]}"
    if slot is None or described:
        return columns.line(name, strip(slot.marks if slot else "", columns.grid), "plain")
    margin, wait = slot.margin_without_repair, slot.worst_set_wait
    return columns.line(
        name,
        _grid(slot, columns),
        "title" if slot.problems else "dim" if slot.fork == "pruned" else "plain",
        leader=words.short_key(slot.leader) if slot.leader and "leader" in columns.extras else "",
        time=words.clock_time(slot.first_arrival) if "time" in columns.extras else "",
        margin="" if margin is None else words.signed(margin),
        wait="" if wait is None else format_duration(wait),
        duplicates=badge(slot.duplicates),
        rebuilt=words.whole_percent(slot.rebuilt, slot.data_shreds) if slot.rebuilt else "",
        repair=words.whole_percent(slot.repaired, slot.data_shreds) if slot.repaired else "",
        status=columns.fitting_status(_notes(slot, columns.status)),
    )


def _grid(slot: SlotSummary, columns: Columns) -> Line:
    """The strip, then the state. Only a state that is trouble takes room from the strip."""
    state, role = slot_words.state_text(slot)
    room = columns.grid - len(state) - 2
    if role != "problem":
        role = "dim"
        if room < min(len(slot.marks), columns.cells):
            return strip(slot.marks, columns.grid)
    marks = strip(slot.marks, max(1, room))
    if "coding" in columns.extras:
        return [
            *padded(marks, max(columns.cells, min(room, len(slot.marks)))),
            (f"  {state}", role),
        ]
    return spread(marks, [(f"{state} ", role)], columns.grid)


def _notes(slot: SlotSummary, room: int) -> list[str]:
    """Its sets' problems, by the names on their own lines. The commonest way of losing is first."""
    notes = ["conflict"] * bool(slot.conflicts) + ["pruned"] * (slot.fork == "pruned")
    notes += ["own slot"] * slot.own
    kinds = [(kind, sets) for kind, sets in slot.problem_kinds if kind != "conflict"]
    for kind, sets in sorted(kinds, key=lambda each: (each[0] not in NEVER_RECOVERED, -each[1])):
        note = f"{sets} {kind}"
        notes.append(note if len(note) <= room else kind)
    notes += ["rooted"] * (slot.fork == "rooted")
    asides = [f"parent {slot_words.parent_text(slot)}"] if slot.parents != (slot.slot - 1,) else []
    asides += ["after own slots"] if slot.parents and slot.parents[0] in slot.own_slots else []
    return notes + [aside for aside in asides if len(aside) <= room]

"""The list's line for one slot: its leader, a strip of its sets, and as many figures as fit."""

from fecscope.core.analysis.forks import ForkState
from fecscope.core.analysis.leader_windows import WINDOW_SLOTS
from fecscope.core.analysis.slot_digest import SlotDigest
from fecscope.core.units import counted, format_duration
from fecscope.core.view.history import STRAYS, History
from fecscope.core.view.listing import Item
from fecscope.core.view.slot_board import SlotBoard
from fecscope.core.wire.keys import to_base58
from fecscope.tui.draw import slot_strip as parts
from fecscope.tui.draw import words
from fecscope.tui.draw.columns import Columns, badge
from fecscope.tui.draw.line import Line, joined, spread, width_of

_TAG, _ROOMY = 5, 60


def slot_line(item: Item, columns: Columns, board: SlotBoard) -> Line:
    rows, fold = item.slot, "▾" if item.unfolded else "▸"
    if item.key == STRAYS:
        forged = sum(row.signature_status == "failed" for row in rows.rows)
        text = counted(len(rows.rows), "group") + (f", {forged:,} forged" if forged else "")
        return columns.line(f"{fold} stray", [(f"{text}, in no figure", "dim")], "dim")
    history, described = board.session.history, rows.rows[0].described
    entry, node = history.slot(item.key), board.node(item.key)
    slot = board.digest(entry) if entry else None
    name = f"{fold} {'' if described else item.key[1]}"
    if slot is None or described:
        return columns.line(name, parts.strip(slot.marks if slot else (), columns.grid), "plain")
    fork = node.state if node else "live"
    return columns.line(
        name,
        _grid(slot, columns.grid),
        "title" if rows.problems else "dim" if fork == "pruned" else "plain",
        time=words.clock_time(slot.first_arrival),
        shape=_leader_tag(slot, history),
        margin="" if slot.worst_margin is None else words.signed(slot.worst_margin),
        wait="" if slot.wait is None else f"in {format_duration(slot.wait).replace(' ', '')}",
        duplicates=badge(rows.duplicates),
        note=_note(slot, fork, rows.problems, columns.note),
    )


def _leader_tag(slot: SlotDigest, history: History) -> str:
    """The start of the leader's key on its first slot, and a rule down from it on the others."""
    earlier = range(slot.slot - slot.slot % WINDOW_SLOTS, slot.slot)
    if slot.leader is None:
        return ""
    if any(history.slot((slot.version, number)) for number in earlier):
        return "│".ljust(_TAG)
    return to_base58(slot.leader)[:_TAG]


def _grid(slot: SlotDigest, width: int) -> Line:
    """What is amiss takes room from the strip. The other figures get what the strip leaves."""
    state, role = parts.completion(slot)
    amiss: Line = [(state, role)] if state in ("end unknown", "incomplete") else []
    if slot.absent_sets and slot.state == "incomplete" and amiss:
        amiss = [(f"{slot.absent_sets} absent", role)]
    strip = parts.strip(slot.marks, max(1, width - width_of(amiss) - bool(amiss)))
    skips = slot.parents != (slot.slot - 1,)
    parent: Line = [(f"parent {parts.parent_text(slot)}", "plain" if skips else "dim")]
    figures: list[Line] = [
        [("after own slots", "calm")] if slot.parents and slot.parents[0] in slot.own_slots else [],
        parent if skips or width >= _ROOMY else [],
        [(f"{parts.data_share(slot.repaired, slot)} repair", "warning")] if slot.repaired else [],
        [(f"{parts.transactions_text(slot)} txs", "dim")] if slot.contents else [],
        [(f"{parts.data_share(slot.rebuilt, slot):>3} rebuilt", "dim")],
    ]
    shown = [amiss]
    for figure in figures:
        if width_of(strip) + 2 + width_of(joined([*shown, figure], "  ")) <= width:
            shown.append(figure)
    # What most slots have goes to the right, where it lines up.
    shown.sort(key=lambda figure: figure in (parent, figures[-1]))
    return spread(strip, joined(shown, "  "), width)


def _note(slot: SlotDigest, fork: ForkState, problems: int, room: int) -> str:
    notes = ["conflict"] * bool(slot.conflicts) + ["pruned"] * (fork == "pruned")
    notes += ["own slot"] * slot.own + [f"{problems} bad"] * bool(problems)
    notes += ["rooted"] * (fork == "rooted")
    if room > len("end unknown"):
        notes.append(counted(slot.sets + slot.absent_sets, "set"))
    while len(notes) > 1 and len(", ".join(notes)) > room:
        notes.pop()
    return ", ".join(notes)

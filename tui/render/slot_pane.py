"""Everything about one slot, below a list of them."""

from fecscope.core.analysis.slots.summary import SlotSummary
from fecscope.core.units import counted
from fecscope.core.wire.keys import to_base58
from fecscope.tui.render import slot_words
from fecscope.tui.render.line import (
    Line,
    Span,
    cropped,
    filled,
    flowed,
    inset,
    joined,
    labelled,
    rule,
)
from fecscope.tui.render.slot_words import strip_legend

PANE_HEIGHT = 7
_INDENT = 10


def slot_pane(slot: SlotSummary, width: int) -> list[Line]:
    room = width - _INDENT - 1
    parent = " or ".join(map(str, slot.parents)) or "unknown"
    title = joined([[(f"slot {slot.slot}", "title")], [(f"parent {parent}", "plain")]])
    leader: list[Line] = [[("unknown: give --rpc, --schedule or --leader", "dim")]]
    if slot.leader:
        leader = [
            [(to_base58(slot.leader), "key")],
            [("signed every set", "calm") if slot.signed else ("not all checked", "dim")],
        ]
    block: list[Line] = [
        [_wholeness(slot)],
        [(counted(slot.sets, "set"), "plain")],
        [(f"{counted(slot.data_shreds, 'data shred')} in hand", "plain")],
        [(f"{slot.rebuilt:,} rebuilt", "plain")],
        [(f"{slot.repaired:,} by repair", "warning")] if slot.repaired else [],
    ]
    alerts = slot_words.alerts(slot) + [
        [(t, "warning")] for t in slot_words.undecoded_texts(slot.contents)
    ]
    lines = [
        rule(title, width, [(slot.fork, slot_words.FORK_ROLES[slot.fork])]),
        *labelled(" leader", flowed(leader, room), _INDENT),
        *labelled(" note", [cropped(joined(alerts), room)] if alerts else [], _INDENT),
        *labelled(" block", flowed(block, room), _INDENT),
        *labelled(" entries", flowed(slot_words.contents_parts(slot), room), _INDENT),
    ]
    legend = inset(strip_legend(width - 2))[: max(0, PANE_HEIGHT - len(lines))]
    return filled(lines, PANE_HEIGHT - len(legend)) + legend


def _wholeness(slot: SlotSummary) -> Span:
    text, role = slot_words.state_text(slot)
    if slot.cut and role == "dim" and not slot.arriving:
        text += ", cut by the capture's edge"
    return text, "calm" if role == "plain" else role

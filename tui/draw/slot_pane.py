"""Everything about one slot, below a list of them."""

from fecscope.core.analysis.forks import ForkState
from fecscope.core.analysis.slot_digest import SlotDigest
from fecscope.core.units import counted, format_duration
from fecscope.core.wire.keys import to_base58
from fecscope.tui.draw import slot_strip as parts
from fecscope.tui.draw.line import Line, Span, cropped, flowed, joined, labelled, rule

PANE_HEIGHT = 7
_INDENT = 10


def slot_pane(slot: SlotDigest, fork: ForkState, width: int) -> list[Line]:
    room = width - _INDENT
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
    alerts = parts.alerts(slot) + [[(t, "warning")] for t in parts.undecoded_texts(slot.contents)]
    lines = [
        rule(title, width, [(fork, parts.FORK_ROLES[fork])]),
        *labelled(" leader", flowed(leader, room), _INDENT),
        *labelled(" note", [cropped(joined(alerts), room)] if alerts else [], _INDENT),
        *labelled(" block", flowed(block, room), _INDENT),
        *labelled(" entries", flowed(parts.contents_parts(slot.contents), room), _INDENT),
    ]
    return (lines + [[]] * PANE_HEIGHT)[:PANE_HEIGHT]


def _wholeness(slot: SlotDigest) -> Span:
    if slot.state == "complete" and slot.wait is not None:
        return f"complete after {format_duration(slot.wait)}", "calm"
    text, role = parts.completion(slot)
    return text + (", at the capture's edge" if slot.cut and role == "dim" else ""), role

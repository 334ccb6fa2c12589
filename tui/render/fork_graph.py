"""Slots as `git log --graph` draws commits: the newest on top, and a lane for each open fork."""

from collections.abc import Container, Iterator, Mapping
from typing import NamedTuple

from fecscope.core.analysis.slots.summary import SlotSummary
from fecscope.core.wire.keys import to_base58
from fecscope.tui.render.line import Line, cropped, joined, width_of
from fecscope.tui.render.slot_words import FORK_ROLES, alerts, skipped_text, state_text, strip
from fecscope.tui.render.words import short_key

# A fork that finds no free lane is drawn without its edge.
MAX_LANES = 12
_LEAST_STRIP, _STRIP_WIDTH = 8, 48
_WIDE = 140


class GraphRow(NamedTuple):
    """A slot, a run of slots that the lanes pass over, or only lanes joining."""

    lanes: str
    slot: int | None = None
    skipped: range = range(0)


def graph_rows(parents: Mapping[int, int | None]) -> list[GraphRow]:
    """Parents that are not keys of `parents` get a row too, drawn hollow."""
    rows: list[GraphRow] = []
    lanes: list[int] = []  # the parent that each lane leads down to
    above = 0
    for slot in sorted({*parents, *(p for p in parents.values() if p is not None)}, reverse=True):
        if lanes and above > slot + 1:
            rows.append(GraphRow(" ".join("│" * len(lanes)), skipped=range(slot + 1, above)))
        above = slot
        if slot not in lanes:
            lanes.append(slot)
        lane = lanes.index(slot)
        cells = ["│"] * len(lanes)
        cells[lane] = "●" if slot in parents else "○"
        rows.append(GraphRow(" ".join(cells), slot))

        parent = parents.get(slot)
        if parent is not None and parent != slot and parent in lanes:
            kept, closed = sorted((lane, lanes.index(parent)))
            rows += map(GraphRow, _join(len(lanes), kept, closed))
            lanes[kept] = parent
            del lanes[closed]
        elif parent is None or parent == slot or lane >= MAX_LANES:
            if lane < len(lanes) - 1:
                rows.append(GraphRow("│ " * lane + " ╱" * (len(lanes) - 1 - lane)))
            del lanes[lane]
        else:
            lanes[lane] = parent
    return rows


def _join(count: int, kept: int, closed: int) -> Iterator[str]:
    """One lane runs into another on its left, and those on its right close up."""
    crossed = closed - kept - 1
    yield "│ " * (kept + bool(crossed)) + "│_" * max(0, crossed - 1) + "│" + "╱ " * (count - closed)
    if crossed:
        yield "│ " * kept + "│╱" + "│ " * (count - kept - 2)


def bare_line(
    row: GraphRow,
    lanes_width: int,
    own: Container[int],
    lowest: int,
    unwatched: Container[int | None] = (),
) -> Line:
    """A row with no slot that was seen. `lowest` is the lowest slot that was."""
    line: Line = [(row.lanes.ljust(lanes_width), "dim")]
    if row.skipped:
        return [*line, (skipped_text(row.skipped, own=row.skipped[-1] in own), "dim")]
    if row.slot is None:
        return line
    if row.slot in own:
        return [*line, (f"{row.slot}  own leader slot: sent, not received", "calm")]
    if row.slot < lowest:
        return [*line, (f"{row.slot}  before the first slot here", "dim")]
    if row.slot in unwatched:
        return [*line, (f"{row.slot}  not watched", "dim")]
    return [*line, (f"{row.slot}  never seen", "problem")]


def node_line(lanes: str, slot: SlotSummary, width: int, *, root: bool = False) -> Line:
    left, mark, right = lanes.partition("●")
    fork = slot.fork
    role = FORK_ROLES[fork]
    state, state_role = state_text(slot)
    leader = short_key(slot.leader) if slot.leader else ""
    if width >= _WIDE:
        state, leader = f"{state:21}", f"{to_base58(slot.leader):44}" if slot.leader else ""
    elif slot.state == "complete":
        state = slot.state
    line: Line = [
        (left, "dim"),
        (mark, "plain" if fork == "live" else role),
        (right, "dim"),
        (f"{slot.slot}", "dim" if fork == "pruned" else "title"),
        (f"  {'root' if root else fork:8}", "key" if root else role),
        (f"{state:13}", state_role),
        (leader and f"{leader}  ", "dim"),
    ]
    notes = joined(alerts(slot))
    room = min(_STRIP_WIDTH, width - width_of(line) - width_of(notes) - 2)
    if room >= min(len(slot.marks), _LEAST_STRIP):
        line += [*strip(slot.marks, room), ("  ", "plain")]
    return cropped(line + notes, width)

"""The parts of a slot's line: a strip with a cell for each set, and the slot's state in words."""

from collections.abc import Sequence
from itertools import pairwise

from fecscope.core.analysis.forks import ForkState
from fecscope.core.analysis.slot_contents import Contents
from fecscope.core.analysis.slot_digest import SetMark, SlotDigest
from fecscope.core.units import counted, format_duration, format_share
from fecscope.core.wire.keys import to_base58
from fecscope.tui.draw.line import BARS, Line, Role, Span, runs

# Worst first.
_GLYPHS = {
    "conflict": "✗",
    "failed": "F",
    "absent": "·",
    "short": "!",
    "unknown": "?",
    "repaired": "r",
    "slow or rejected": "s",
    "excused": "…",
}
_RANKS = {glyph: rank for rank, glyph in enumerate([*_GLYPHS.values(), *BARS])}
_THIN = 0  # under a seventh of m to spare

FORK_ROLES: dict[ForkState, Role] = {"rooted": "calm", "pruned": "warning", "live": "dim"}


def _cell(mark: SetMark) -> Span:
    if mark.conflict:
        return _GLYPHS["conflict"], "problem"
    if mark.status in _GLYPHS:
        return (_GLYPHS["excused"], "dim") if mark.excused else (_GLYPHS[mark.status], "problem")
    if mark.repaired:
        return _GLYPHS["repaired"], "warning"
    if mark.slow_or_rejected:
        return _GLYPHS["slow or rejected"], "warning"
    if mark.spare is None:
        return BARS[0], "calm"
    return BARS[mark.spare], "warning" if mark.spare <= _THIN and not mark.excused else "calm"


def strip(marks: Sequence[SetMark], width: int) -> Line:
    """With more sets than columns, a cell shows the worst of its share."""
    cells = list(map(_cell, marks))
    if len(cells) > width:
        edges = [len(cells) * column // width for column in range(width + 1)]
        shares = (cells[low:high] for low, high in pairwise(edges))
        cells = [min(share, key=lambda c: (c[1] == "dim", _RANKS[c[0]])) for share in shares]
    return runs(cells)


def strip_legend() -> list[Line]:
    bars: Line = [(BARS[0] + BARS[3] + BARS[6], "calm"), (" margin", "dim")]
    roles: dict[str, Role] = {"repaired": "warning", "slow or rejected": "warning"}
    return [bars] + [
        [(glyph, roles.get(name, "problem")), (f" {name}", "dim")]
        for name, glyph in reversed(_GLYPHS.items())
    ]


def short_key(key: bytes) -> str:
    text = to_base58(key)
    return f"{text[:4]}…{text[-4:]}"


def parent_text(slot: SlotDigest) -> str:
    """The parent as an offset, so that a skip stands out."""
    if len(slot.parents) != 1:
        return "two" if slot.parents else "?"
    return f"-{slot.slot - slot.parents[0]}"


def completion(slot: SlotDigest) -> Span:
    """The time from the first shred to a complete slot, or why there is none."""
    if slot.state == "complete":
        return "complete" if slot.wait is None else format_duration(slot.wait), "plain"
    if slot.state == "recoverable":
        return slot.state, "plain"
    if slot.arriving:
        return "arriving", "dim"
    return slot.state, "problem" if slot.troubled else "dim"


def data_share(count: int, slot: SlotDigest) -> str:
    """In whole percent, but never rounded to none or to all."""
    if 0 < count < slot.data_shreds:
        percent = round(100 * count / slot.data_shreds)
        return "<1%" if not percent else f"{min(99, percent)}%"
    return format_share(count, slot.data_shreds)


def transactions_text(slot: SlotDigest) -> str:
    """A plus marks a count that is only a lower bound."""
    inside = slot.contents
    if inside is None:
        return "?"
    partial = slot.state != "complete" or inside.undecoded_batches
    return f"{inside.transactions:,}{'+' if partial else ''}"


def alerts(slot: SlotDigest) -> list[Line]:
    """What the figures do not say, the gravest first."""
    found: list[Line] = []
    if slot.conflicts:
        kinds = ", ".join(slot.conflicts).replace("_", " ")
        found.append([(f"{slot.conflict_proof} conflict: {kinds}", "problem")])
    if slot.own:
        found.append([("own leader slot", "calm")])
    elif slot.absent_sets:
        found.append(
            [(f"{counted(slot.absent_sets, 'set')} absent", "dim" if slot.cut else "problem")]
        )
    return found


def contents_parts(inside: Contents | None) -> list[Line]:
    if inside is None:
        return [[("not counted: the data is not at hand (live, it comes as sets close)", "dim")]]
    kinds = f"{inside.legacy:,} legacy, {inside.v0:,} v0, {inside.v1:,} v1"
    markers = ", ".join(dict.fromkeys(inside.markers)).replace("_", " ")
    return [
        [
            (
                f"{counted(inside.entries, 'entry', 'entries')} ({counted(inside.ticks, 'tick')})",
                "plain",
            )
        ],
        [(f"{counted(inside.transactions, 'transaction')} ({kinds})", "plain")],
        [(counted(inside.votes, "vote"), "plain")],
        [(f"markers: {markers}", "plain")] if markers else [],
    ]


def undecoded_texts(inside: Contents | None) -> list[str]:
    if inside is None:
        return []
    texts = [f"data {low}-{high} not decoded: {why}" for low, high, why in inside.undecoded]
    if more := inside.undecoded_batches - len(texts):
        texts.append(f"{counted(more, 'more batch', 'more batches')} not decoded")
    return texts

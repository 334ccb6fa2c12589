"""One wording for each fact of a slot, wherever it is shown."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from fecscope.core.analysis.slots import summary
from fecscope.core.analysis.slots.block import Contents
from fecscope.core.analysis.slots.forks import ForkState
from fecscope.core.analysis.slots.summary import SlotSummary
from fecscope.core.units import counted, format_duration, printable
from fecscope.core.wire.entries import Marker
from fecscope.tui.render.line import BARS, Line, Role, Span, flowed, runs
from fecscope.tui.render.words import VIOLATION_WORDS, clock_time

# Worst first.
_MARKS: dict[str, tuple[str, Span]] = {
    summary.CONFLICT: ("conflict", ("✗", "problem")),
    summary.FAILED: ("failed or refused", ("F", "problem")),
    summary.ABSENT: ("absent", ("·", "problem")),
    summary.SHORT: ("short", ("!", "problem")),
    summary.UNKNOWN: ("unknown", ("?", "problem")),
    summary.REPAIRED: ("repaired", ("r", "warning")),
    summary.SLOW_OR_REJECTED: ("slow or rejected", ("s", "warning")),
    summary.EXCUSED: ("arriving or cut", ("…", "dim")),
}
_CELLS: dict[str, Span] = {
    **{mark: span for mark, (_, span) in _MARKS.items()},
    **{str(spare): (BARS[spare], "calm" if spare else "warning") for spare in range(7)},
    summary.WHOLE: (BARS[0], "calm"),
}
_RANKS = {glyph: rank for rank, glyph in enumerate([*(s[0] for _, s in _MARKS.values()), *BARS])}
_LONGEST_AGENT = 48
_STRIPS_KEPT = 256  # more than a screen shows


@lru_cache(maxsize=_STRIPS_KEPT)
def strip(marks: str, width: int) -> Line:
    """With more sets than columns, a cell shows the worst of its share. The line is shared."""
    cells = [_CELLS[mark] for mark in marks]
    if len(cells) > width:
        edges = [len(cells) * column // width for column in range(width + 1)]
        shares = (cells[low:high] for low, high in pairwise(edges))
        cells = [min(share, key=lambda c: (c[1] == "dim", _RANKS[c[0]])) for share in shares]
    return runs(cells)


def strip_legend(width: int) -> list[Line]:
    bars: Line = [(BARS[0] + BARS[3] + BARS[6], "calm"), (" margin", "dim")]
    marks: list[Line] = [[span, (f" {name}", "dim")] for name, span in _MARKS.values()]
    return flowed([bars, *marks], width, "  ")


FORK_ROLES: dict[ForkState, Role] = {"rooted": "calm", "pruned": "warning", "live": "dim"}
NO_ROOT = "no root is known, so nothing is pruned (--root SLOT, or --rpc)"


def skipped_text(slots: range, *, own: bool) -> str:
    span = f"{slots[0]}" if slots[0] == slots[-1] else f"{slots[0]}-{slots[-1]}"
    return f"{span}  skipped{', own leader slots among them' if own else ''}"


def parent_text(slot: SlotSummary) -> str:
    """The parent as an offset, so that a skip stands out."""
    if len(slot.parents) != 1:
        return "two" if slot.parents else "?"
    return f"-{slot.slot - slot.parents[0]}"


def state_word(slot: SlotSummary) -> str:
    """What an edge of the input or of a range took from a slot is not missing."""
    return "cut" if slot.cut and slot.state == "incomplete" else slot.state


def state_text(slot: SlotSummary, *, bare_time: bool = False) -> Span:
    """Whether the slot is whole, and how long that took. `bare_time` is for under a heading."""
    if slot.state == "complete" and slot.wait is not None:
        return f"{'' if bare_time else 'complete in '}{format_duration(slot.wait)}", "plain"
    if slot.state in ("complete", "recoverable"):
        return slot.state, "plain"
    if slot.state == "aborted":
        return slot.state, "warning"
    if slot.arriving:
        return "arriving", "dim"
    return state_word(slot), "problem" if slot.troubled else "dim"


def transactions_text(slot: SlotSummary) -> str:
    """A plus marks a count that is only a lower bound."""
    inside = slot.contents
    if inside is None:
        return "?"
    partial = slot.state not in ("complete", "aborted") or inside.undecoded_batches
    return f"{inside.transactions:,}{'+' if partial else ''}"


def alerts(slot: SlotSummary) -> list[Line]:
    """What the figures do not say, the gravest first."""
    found: list[Line] = []
    if slot.conflicts:
        kinds = ", ".join(slot.conflicts).replace("_", " ")
        found.append([(f"{slot.conflict_proof} conflict: {kinds}", "problem")])
    if slot.refusals:
        broken = "; ".join(VIOLATION_WORDS[name] for name in slot.refusals)
        found.append([(f"validators refuse a set, for {broken}", "problem")])
    if slot.alpenglow and "chain" in slot.conflicts:
        found.append([("under Alpenglow, validators do not check the chain", "dim")])
    if slot.state == "aborted":
        found.append([("aborted: its leader gave the block up", "warning")])
    if slot.parent_updated:
        voided = slot.contents.voided.transactions if slot.contents else 0
        voids = f", which voids {counted(voided, 'transaction')}" if voided else ""
        found.append([(f"an update-parent moved it onto {slot.parent_slot}{voids}", "plain")])
    found += [[(fault, "warning")] for fault in slot.marker_faults]
    if slot.own:
        found.append([("own leader slot", "calm")])
    elif slot.absent_sets:
        found.append(
            [(f"{counted(slot.absent_sets, 'set')} absent", "dim" if slot.cut else "problem")]
        )
    return found


def contents_parts(slot: SlotSummary) -> list[Line]:
    inside = slot.contents
    if inside is None:
        why = "the slot is still arriving" if slot.arriving else "its payloads are not at hand"
        return [[(f"not counted: {why}", "dim")]]
    kinds = f"{inside.legacy:,} legacy, {inside.v0:,} v0, {inside.v1:,} v1"
    votes = counted(inside.votes, "vote")
    if (slot.alpenglow or inside.markers) and not inside.votes:
        votes = "no votes, as in any Alpenglow block"
    markers = ", ".join(dict.fromkeys(inside.markers)).replace("_", " ")
    return [
        [
            (
                f"{counted(inside.entries, 'entry', 'entries')} ({counted(inside.ticks, 'tick')})",
                "plain",
            )
        ],
        [(f"{counted(inside.transactions, 'transaction')} ({kinds})", "plain")],
        [(votes, "plain")],
        [(f"markers: {markers}", "plain")] if markers else [],
        *_footer_parts(inside.footer),
    ]


def _footer_parts(footer: Marker | None) -> Iterator[Line]:
    if footer and footer.producer_time is not None:
        yield [(f"footer time {clock_time(footer.producer_time)} (clamped: no send time)", "dim")]
    if footer and footer.user_agent:
        yield [(f"made by {printable(footer.user_agent)[:_LONGEST_AGENT]}", "dim")]


def undecoded_texts(inside: Contents | None) -> list[str]:
    if inside is None:
        return []
    texts = [f"data {low}-{high} not decoded: {why}" for low, high, why in inside.undecoded]
    if more := inside.undecoded_batches - len(texts):
        texts.append(f"{counted(more, 'more batch', 'more batches')} not decoded")
    return texts

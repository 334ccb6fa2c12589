"""The text report: a summary, then the sets that need attention."""

from fecscope.core.analysis.summary import Summary
from fecscope.core.engine.traffic import Traffic
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.witness import pair_key
from fecscope.core.units import counted
from fecscope.tui.render import words
from fecscope.tui.render.conflict import conflict_lines
from fecscope.tui.render.detail import Detail
from fecscope.tui.render.grid import legend
from fecscope.tui.render.line import (
    Line,
    labelled_text,
    wrapped,
)
from fecscope.tui.render.summary import caveats, summary_lines, traffic_lines


def report_lines(
    title: str, summary: Summary, traffic: Traffic, drawn: list[FecSet], wanted: int, width: int
) -> list[Line]:
    """`drawn` is the first of the `wanted` sets that were asked for."""
    lines: list[Line] = [*wrapped(title, width, "title"), []]
    if traffic.shreds:
        lines += [*summary_lines(summary, traffic, width), []]
    lines += traffic_lines(traffic, width)
    for caveat in caveats(summary, traffic):
        lines += labelled_text("note", caveat, width, "warning")
    shown = set()
    for fec_set in drawn:
        lines += [[], *Detail(fec_set, summary.slow).lines(width)]
        for kind, sides in fec_set.evidence.items():
            if pair_key(kind, sides) not in shown:
                shown.add(pair_key(kind, sides))
                lines += [[], *conflict_lines(fec_set, kind, width)]
    if drawn:
        lines += [[], [(" ", "plain"), *legend()]]
    if wanted > len(drawn):
        more = f"{counted(wanted - len(drawn), 'more set')} not drawn: raise --limit."
        lines += [[], *wrapped(more, width, "warning")]
    elif summary.sets and not wanted:
        lines += [[], [("No set has a problem. --all draws every set.", "plain")]]
    return [*lines, [], *wrapped(words.LIMITS, width, "dim")]

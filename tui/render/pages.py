"""What the pages of `feeds` and `compare` hold."""

from collections.abc import Sequence

from fecscope.core.analysis.comparison import Comparison, LeaderDifference
from fecscope.core.analysis.feeds.findings import COPY_SHARE, COPY_SPREAD, Findings
from fecscope.core.analysis.resampling import DRAWS, ENOUGH_TURNS
from fecscope.core.engine.traffic import Traffic
from fecscope.core.export.comparison import Compared, summary_of
from fecscope.core.times import MINUTE, TimeRange
from fecscope.core.units import MILLISECOND, counted, format_duration
from fecscope.tui.render.comparison import comparison_sheets
from fecscope.tui.render.feeds import adds_sheet, delivery_sheet, shortened
from fecscope.tui.render.html_page import course_plot, distribution_plot, page
from fecscope.tui.render.trial import leader_sheet, trial_remarks, trial_sheets

# As wide as a terminal that would show whole keys.
_WIDTH = 500
_SETS = (
    "A Solana leader sends each block as FEC sets of k data and m coding shreds, and any k "
    "of them rebuild a set. A set's wait runs from its first shred to its k-th, by the "
    "capture's own timestamps. Percentiles are nearest-rank."
)
_INTERVALS = (
    "One leader's sets are not independent, so intervals come from drawing whole leader turns of "
    f"four slots anew, {DRAWS:,} times under a fixed seed. A median needs "
    f"{ENOUGH_TURNS} turns, "
    f"p90 {5 * ENOUGH_TURNS} and p99 {50 * ENOUGH_TURNS}. They cover chance within this input, "
    "and say nothing of another hour or place."
)
_TRIAL = (
    "Each set is counted again from the packets of the baseline alone, and from those of the "
    "baseline and one feed. The gain is how much sooner the k-th shred then comes, zeros included, "
    "over the sets that the baseline alone recovers. A set that only both recover is gained. A "
    "transaction is seen once its batch is in hand from the start through its last byte.",
    f"Two feeds are copies if {COPY_SHARE:.0%} of their shreds are on both, at a distance that "
    f"varies by at most {format_duration(COPY_SPREAD)} over the middle 80% of them.",
)
_COMPARISON = (
    "Loss is the share of shreds that only repair or nothing brought. The margin is how many "
    "a set had to spare without repair. Sets at an input's edges are left out. A figure is better "
    "or worse only if the whole 99% interval of its change lies on one side of zero."
)


def _milliseconds(time: float | None) -> float | None:
    return None if time is None else time / MILLISECOND


def trial_page(
    found: Findings, label: str, traffic: Traffic, notes: Sequence[str], most_leaders: int
) -> bytes:
    about = [label, counted(found.feeds.sets, "set"), counted(found.turns, "leader turn")]
    if traffic.start is not None:
        about.insert(1, f"{TimeRange(traffic.start, traffic.end)} UTC")
    plots, sheets = [], trial_sheets(found)
    if baseline := found.baseline:
        length, periods = found.course
        waits = {f"{shortened(baseline.name)} alone": found.waits_with(baseline)}
        gains, sooner, gained = {}, {}, {}
        for gain in found.gains:
            name = shortened(gain.feed.name)
            waits[f"with {name}"], gains[name] = found.waits_with(baseline, gain.feed), gain.values
            parts = [
                ((p.start or 0) + length // 2, p.sets, *p.gains[gain.feed.name]) for p in periods
            ]
            sooner[name] = [(time, _milliseconds(median)) for time, _, median, _ in parts]
            gained[name] = [(time, 100 * n / sets if sets else None) for time, sets, _, n in parts]
        plots += distribution_plot("The wait for a decodable set", "ms", waits)
        # The baseline has the first colour, so that a feed has one colour in all plots.
        plots += distribution_plot("The gain on each set", "ms sooner", gains, first_colour=1)
        plots += course_plot("The median gain over time", "ms sooner", sooner, first_colour=1)
        plots += course_plot("Sets gained over time", "% of sets", gained, first_colour=1)
        sheets += [leader_sheet(found, most_leaders, _WIDTH)] if found.gains else []
    sheets += [adds_sheet(found.feeds), delivery_sheet(found.feeds)]
    verdict = found.sentences() or ["There are not two feeds to compare."]
    notes, method = [*notes, *trial_remarks(found)], [_SETS, *_TRIAL, _INTERVALS]
    return page("Feeds on trial", " · ".join(about), verdict, notes, plots, sheets, method)


def comparison_page(
    comparison: Comparison,
    sides: Sequence[Compared],
    leaders: Sequence[LeaderDifference],
    notes: Sequence[str],
) -> bytes:
    a, b = comparison.a, comparison.b
    courses = {side.name: side.course() for side in (a, b)}
    lost = {n: [(t, loss and 100 * loss) for t, loss, _ in c] for n, c in courses.items()}
    waits = {n: [(t, _milliseconds(wait)) for t, _, wait in c] for n, c in courses.items()}
    plots = distribution_plot(
        "The wait for a decodable set", "ms", {s.name: s.waits for s in (a, b)}
    )
    lags = {f"{b.name} after {a.name}": comparison.lags}
    plots += distribution_plot("The same set on both sides", "ms later", lags, first_colour=1)
    spans = [(course[0][0], course[-1][0]) for course in courses.values() if course]
    whole = max((end for _, end in spans), default=0) - min(
        (start for start, _ in spans), default=0
    )
    are_far_apart = whole > 2 * sum(end - start for start, end in spans) + MINUTE
    for title, unit, lines in (("The median wait", "ms", waits), ("Loss", "% of shreds", lost)):
        for place, names in enumerate([[a.name], [b.name]] if are_far_apart else [list(lines)]):
            plots += course_plot(f"{title} over time", unit, {n: lines[n] for n in names}, place)
    about = " · ".join(f"{side.name}: {of.label}" for side, of in zip((a, b), sides, strict=True))
    title = f"{a.name.capitalize()} against {b.name}"
    sheets = comparison_sheets(comparison, sides, leaders, _WIDTH)
    method = [_SETS, _COMPARISON, _INTERVALS]
    return page(title, about, [summary_of(comparison, sides)], notes, plots, sheets, method)

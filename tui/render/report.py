"""The text report: a summary, then the sets that need attention."""

from fecscope.core.analysis.totals import Totals
from fecscope.core.engine.traffic import OUTCOMES, Traffic
from fecscope.core.track.fec_set import NEVER_RECOVERED, STATUSES, CutCause, FecSet, StrayCause
from fecscope.core.track.witness import pair_key
from fecscope.core.units import counted, format_duration, format_share
from fecscope.tui.render import words
from fecscope.tui.render.conflict import conflict_lines
from fecscope.tui.render.detail import Detail
from fecscope.tui.render.grid import legend
from fecscope.tui.render.line import (
    LABEL_WIDTH,
    Line,
    Role,
    figure,
    labelled_parts,
    labelled_text,
    wrapped,
)

_LARGE_STRAY_SHARE = 0.1
_MOST_ENDPOINTS = 6
_CUTS: dict[CutCause, str] = {
    "edge": "cut by the capture's edges",
    "old": "sent long before they came",
    "clock": "cut by a step of the clock",
}
_STRAYS: dict[StrayCause, str] = {
    "signature": "not signed by the leader given: forged, unless that key is wrong",
    "lone_slot": "lone, with under 3 symbols in their slot",
    "version": "of another shred version than the cluster's",
    "weak_gap": "absent by the word of a handful of unverified shreds",
}


def _count(count: int, name: str, role: Role = "plain") -> Line:
    return [(f"{count:,} {name}", role)] if count else []


def endpoints_text(endpoints: list[tuple[str, int | None]]) -> str:
    """`eth0 :8002 :8008`, or nothing where the input has no addresses."""
    ports: dict[str, list[str]] = {}
    for interface, port in endpoints[:_MOST_ENDPOINTS]:
        ports.setdefault(interface, []).extend([] if port is None else [f":{port}"])
    text = ", ".join(" ".join([name, *each]).strip() for name, each in ports.items())
    return text + (" …" if len(endpoints) > _MOST_ENDPOINTS else "")


def drops_text(traffic: Traffic) -> str:
    return "unknown" if traffic.drops is None else f"{traffic.drops:,}"


def traffic_lines(traffic: Traffic, width: int) -> list[Line]:
    """Every packet's outcome, and what is known of the capture."""
    room = width - LABEL_WIDTH
    outcomes: list[Line] = [[(f"{traffic.packets:,} read", "title")]]
    for outcome in OUTCOMES:
        reasons = [
            f"{why} {n:,}" for (of, why), n in traffic.reasons.most_common() if of == outcome
        ]
        text = outcome + (f" ({', '.join(reasons)})" if reasons else "")
        if traffic.outcomes[outcome]:
            outcomes += wrapped(f"{traffic.outcomes[outcome]:,} {text}", room)

    when = f"{format_duration(traffic.duration)} from {words.clock_time(traffic.start, date=True)}"
    endpoints = endpoints_text(traffic.endpoints)
    capture: list[Line] = [
        [("no times" if traffic.start is None else when, "plain")],
        [(f"shreds on {endpoints}", "plain")] if endpoints else [],
        [(f"drops {drops_text(traffic)}", "warning" if traffic.drops else "plain")],
    ]
    lines = labelled_parts("packets", outcomes, width)
    lines += labelled_parts("capture", capture, width)
    if traffic.shreds:
        lines += labelled_text("direction", traffic.direction, width)
    evicted = [_count(count, name.replace("_", " ")) for name, (_, count) in traffic.tables.items()]
    return lines + labelled_parts("evicted", evicted, width)


def summary_lines(summary: Totals, traffic: Traffic, width: int) -> list[Line]:
    never, waits, margins, spots = (
        summary.never_recovered, summary.waits, summary.margins, summary.blind_spots,
    )  # fmt: skip
    statuses = [
        _count(
            summary.statuses[status], status, "problem" if status in NEVER_RECOVERED else "plain"
        )
        for status in STATUSES
    ]
    share = f"{never:,} ({format_share(never, summary.sets)})" if summary.sets else "0"
    wait: list[Line] = [[("unknown", "dim")]]
    if waits.count:
        wait = [figure(f"p{p}", format_duration(waits.percentile(p))) for p in (50, 90, 99)]
        wait.append(figure("max", format_duration(waits.maximum)))
        wait.append(
            [(f"over {counted(waits.count, 'set')}{'' if waits.exact else ', within 1%'}", "dim")]
        )
    sections: dict[str, list[Line]] = {
        "sets": [
            [(f"{counted(summary.sets, 'set')} in {counted(spots.slots, 'slot')}", "title")],
            *statuses,
        ],
        "wait": [*wait, figure("never recovered", share, "problem" if never else "title")],
        "margin": [
            figure("min", words.signed(margins.at_rank(1))),
            figure("median", words.signed(margins.percentile(50))),
            [("without repair", "dim")],
        ] if margins.count else [],
        "also": [
            _count(summary.problem_kinds[kind], text, "warning")
            for kind, text in words.PROBLEM_WORDS.items()
        ],
        "refused": [
            _count(count, f"for {words.VIOLATION_WORDS[name]}", "problem")
            for name, count in summary.refusals.most_common()
        ],
        "older era": [
            _count(count, f"with {words.VIOLATION_WORDS[name]}", "dim")
            for name, count in summary.older_rules.most_common()
        ],
        "integrity": [
            _count(summary.integrity["ok"], "consistent"),
            _count(summary.integrity["failed"], "failed", "problem"),
            _count(summary.integrity["unchecked"], "not checked"),
        ],
        "signatures": [
            _count(summary.signatures["ok"], "signed by the leader"),
            _count(summary.signatures["failed"], "failed", "problem"),
            _count(summary.signatures["unchecked"], "not checked (--rpc, --schedule or --leader)"),
        ],
        "left out": [[(text, "plain")] for text in left_out_sets(summary)],
        "never seen": [
            [(counted(spots.ends_never_seen, "slot end"), "plain")],
            [(counted(spots.parents_never_seen, "parent slot"), "plain")],
            [(f"longest silence {format_duration(traffic.longest_silence)}", "plain")],
        ],
    }  # fmt: skip
    return [line for name, parts in sections.items() for line in labelled_parts(name, parts, width)]


def left_out_sets(summary: Totals) -> list[str]:
    """The sets that enter no rate, by cause."""
    counts = {text: summary.cuts[cause] for cause, text in _CUTS.items()}
    counts |= {"stray": summary.stray, "of unknown k and likely whole": summary.likely_whole}
    return [f"{count:,} {text}" for text, count in counts.items() if count]


def stray_causes(summary: Totals) -> str:
    return "; ".join(f"{n:,} {_STRAYS[cause]}" for cause, n in summary.strays.most_common())


def caveats(summary: Totals, traffic: Traffic) -> list[str]:
    """Reasons to doubt the figures."""
    found = [notice.text for notice in traffic.notices]
    if not traffic.shreds:
        found.append("no shreds were found" if traffic.packets else "no packets were read")
    elif traffic.too_short:
        found.append(words.TOO_SHORT)
    if traffic.wholly_suspect:
        found.append(
            f"the capture dropped {counted(traffic.drops or 0, 'packet')} at unknown times, "
            "so any loss shown may be its own"
        )
    elif summary.suspect:
        found.append(
            f"the capture dropped packets or lagged during {counted(summary.suspect, 'set')}, "
            "so their loss may be its own"
        )
    fec_sets = summary.stray + summary.sets + summary.cut + summary.likely_whole
    if summary.stray > _LARGE_STRAY_SHARE * fec_sets:
        share = format_share(summary.stray, fec_sets)
        found.append(f"{share} of sets are stray: {stray_causes(summary)}")
    return found


def report_lines(
    title: str, summary: Totals, traffic: Traffic, drawn: list[FecSet], wanted: int, width: int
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

"""The text of `fecscope relays`: whether the stakes fit, and only then who failed."""

from fecscope.core.analysis.turbine.provenance import FEWEST_TESTED, Fit
from fecscope.core.analysis.turbine.ranking import Account
from fecscope.core.analysis.turbine.relays import LeftOut, RelayReport
from fecscope.core.analysis.turbine.tree import EXACT_SOURCES
from fecscope.core.units import counted, format_duration, format_share
from fecscope.tui.render.line import (
    LABEL_WIDTH,
    Line,
    Span,
    flowed,
    labelled,
    labelled_parts,
    labelled_text,
    wrapped,
)
from fecscope.tui.render.table import Column, table
from fecscope.tui.render.tree import layer_name, node_columns, odds_lines

_LEFT_OUT_WORDS: dict[LeftOut, str] = {
    "stray": "stray",
    "cut": "cut by the capture's edges",
    "suspect": "while the capture dropped packets",
    "absent": "wholly absent",
    "unknown": "of unknown size",
    "conflict": "in conflict",
    "fanout": "in slots that may have tried another fanout",
    "no_leader": "with no known leader",
    "own": "in our own slots",
}
_LEGEND = (
    "Lost never came from that parent, which may not have had it either. Late came after the set's "
    "k-th symbol, as about half of healthy shreds do. Delays count from the set's first symbol."
)


def fit_verdict(fit: Fit) -> Span:
    share = (
        f"{format_share(fit.matched, fit.tested)} of {counted(fit.tested, 'arrival')} "
        "came from the predicted parent"
    )
    if fit.verdict == "fit":
        return f"fit: {share}", "calm"
    if fit.verdict == "do_not_fit":
        return f"do not fit: only {share}, so no relay is named", "problem"
    cause = f"that takes {FEWEST_TESTED} arrivals from listed nodes, and there are {fit.tested}"
    if not fit.nodes.addresses:
        cause = "the node list has no addresses"
    elif fit.origins["no_sender"] and not fit.origins["unlisted"] + fit.tested:
        cause = "the input has no senders' addresses"
    return f"not tested, so no relay is named: {cause}", "warning"


def relays_lines(
    label: str, report: RelayReport, caveats: list[str], width: int, limit: int
) -> list[Line]:
    room, sample, fit = width - LABEL_WIDTH, report.sample, report.fit
    verdict, role = fit_verdict(fit)
    stakes = wrapped(verdict, room, role)
    if not sample.shreds:
        doubt = ": are the leaders right?" if sample.left_out["stray"] else ""
        stakes = wrapped(f"not tested, as the input has no set to trace{doubt}", room, role)
    if fit.verdict == "do_not_fit":
        stakes += wrapped(_advice(report), room)
    if unlisted := fit.origins["unlisted"]:
        stakes += wrapped(
            f"{unlisted:,} came from senders that the list does not name", room, "dim"
        )
    if direct := fit.origins["leader"]:
        text = f"{direct:,} came only straight from their leader, which also serves the next leader"
        stakes += wrapped(text, room, "dim")
    read: list[Line] = [
        [(f"{counted(sample.shreds, 'shred')} in {counted(sample.sets, 'set')}", "title")],
        [
            (
                f"{'all' if 0 < report.traced == sample.shreds else f'{report.traced:,}'} traced",
                "plain",
            )
        ],
        [(f"{report.no_tree:,} in slots that the stakes do not cover", "warning")]
        if report.no_tree
        else [],
    ]
    left_out: list[Line] = [
        [(f"{counted(count, 'set')} {_LEFT_OUT_WORDS[cause]}", "plain")]
        for cause, count in sample.left_out.most_common()
    ]
    lines: list[Line] = [[(label, "title")], []]
    lines += labelled("stakes", stakes)
    lines += labelled_parts("input", read, width)
    lines += labelled("left out", flowed(left_out, room))
    for caveat in caveats:
        lines += labelled_text("note", caveat, width, "warning")
    if not report.relays:
        return [*lines, [], *odds_lines(report.depths, report.outlooks, width)]
    return [
        *lines,
        [],
        *_ranking(report, width, limit),
        [],
        *_by_layer(report.layers, width),
        [],
        *wrapped(_LEGEND, width, "dim"),
    ]


def _advice(report: RelayReport) -> str:
    if report.fitting_rounds:
        return f"They do fit with --chacha {report.fitting_rounds}."
    return (
        f"The tree needs this epoch's stakes to the lamport, from {EXACT_SOURCES}. "
        "Check --identity, the leaders and --fanout too."
    )


def _ranking(report: RelayReport, width: int, limit: int) -> list[Line]:
    shown = report.relays[:limit]
    found = sum(relay.finding is not None for relay in report.relays)
    standing = f"{found:,} {'stands' if found == 1 else 'stand'}" if found else "none stands"
    title: Line = [(f"Of {counted(len(report.relays), 'parent')}, {standing} out.", "title")]
    name, address, key = node_columns(
        [relay.key for relay in shown], report.turbine.nodes, "parent"
    )
    findings = Column("finding", [(relay.finding or "", "problem") for relay in shown])
    columns = [name, address, *_account_columns([relay.total for relay in shown]), findings, key]
    lines = [title, *table(columns, width)]
    if hidden := len(report.relays) - len(shown):
        lines.append([(f"and {hidden:,} more: raise --limit", "dim")])
    return lines


def _by_layer(layers: dict[int, Account], width: int) -> list[Line]:
    names = Column("our place", [layer_name(layer) for layer in layers])
    return table([names, *_account_columns(list(layers.values()))], width)


def _account_columns(accounts: list[Account]) -> list[Column]:
    def column(heading: str, texts: list[str], spare: int = 0) -> Column:
        return Column(heading, texts, right=True, spare=spare)

    def delays(percent: int) -> list[str]:
        return [
            format_duration(a.delays.percentile(percent)) if a.delivered else "-" for a in accounts
        ]

    lates = [format_share(a.late, a.delays.count) if a.delivered else "-" for a in accounts]
    return [
        column("owed", [f"{each.owed:,}" for each in accounts]),
        column("delivered", [f"{each.delivered:,}" for each in accounts]),
        column("lost", [format_share(each.lost, each.owed) for each in accounts]),
        column("from others", [f"{a.from_others:,}" if a.from_others else "" for a in accounts], 3),
        column("late", lates),
        column("delay p50", delays(50), 1),
        column("p90", delays(90), 4),
    ]

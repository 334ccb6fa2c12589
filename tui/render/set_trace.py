"""A set's symbols, each with its layer, the parent that owed it, and who really sent it."""

from collections import Counter
from itertools import zip_longest

from fecscope.core.analysis.turbine.provenance import SenderKind, Sighting, origin_of
from fecscope.core.analysis.turbine.set_trace import SetTrace
from fecscope.core.analysis.turbine.tree import Route
from fecscope.core.cluster.nodes import NodeList
from fecscope.core.packets import address_text
from fecscope.core.units import format_duration
from fecscope.core.wire.shred import symbol_name
from fecscope.tui.render.line import (
    LABEL_WIDTH,
    Line,
    Span,
    cropped,
    joined,
    labelled,
    labelled_text,
)
from fecscope.tui.render.relays import fit_verdict
from fecscope.tui.render.table import Column, table
from fecscope.tui.render.tree import node_columns, odds_lines, short_name

_SENDER_FORMS: dict[SenderKind | None, Span] = {
    "parent": ("■ {}", "calm"),
    "leader": ("▲ {}, the leader itself", "plain"),
    "other_node": ("✗ {}, not the parent", "warning"),
    "unlisted": ("? {}", "plain"),
}
_MOST_DEBTORS = 5


def trace_head(trace: SetTrace, width: int) -> list[Line]:
    room, nodes = width - LABEL_WIDTH, trace.fit.nodes
    verdict, role = fit_verdict(trace.fit)
    lines = labelled_text("stakes", verdict, width, role)
    if trace.routes:
        pairs = list(zip(trace.sightings, trace.routes, strict=True))
        owed = Counter(route.parent for _, route in pairs)
        lacking = Counter(route.parent for sighting, route in pairs if not sighting.copies)
        debtors: list[Line] = [
            [(short_name(nodes.name_of(key)), "title"), (f" {count} of {owed[key]}", "plain")]
            for key, count in lacking.most_common(_MOST_DEBTORS)
        ]
        debtors += [[("…", "dim")]] if len(lacking) > _MOST_DEBTORS else []
        if debtors:
            lines += labelled("lost via", [cropped(joined(debtors), room)])
    if trace.depths:
        lines += odds_lines(trace.depths, [], width)
    for caveat in trace.caveats:
        lines += labelled_text("note", caveat, width, "warning")
    return lines


def trace_table(trace: SetTrace, width: int, *, only_odd: bool = False) -> list[Line]:
    """A heading, and a line a symbol. `only_odd` leaves out those that their parent delivered."""
    nodes, seen, routes = trace.fit.nodes, trace.sightings, trace.routes or []
    origins = [origin_of(*pair, nodes) for pair in zip(seen, routes, strict=False)]
    columns = [
        Column("symbol", [symbol_name(each.symbol) for each in seen], right=True),
        Column("index", [(str(each.shred.index), "dim") for each in seen], right=True, spare=3),
    ]
    if routes:
        name, address, key = node_columns(
            [route.parent for route in routes], nodes, "expected from"
        )
        columns += [
            Column("layer", [str(route.layer) for route in routes], right=True),
            name,
            address._replace(spare=4),
        ]
    senders, delays = zip(
        *(_arrival(*pair, nodes) for pair in zip_longest(seen, routes)), strict=True
    )
    columns += [
        Column("came from", list(senders)),
        Column("after", list(delays), right=True, spare=1),
        *([key._replace(heading="parent's key")] if routes else []),
    ]
    heading, *lines = table(columns, width)
    if only_odd and routes:
        lines = [line for line, origin in zip(lines, origins, strict=True) if origin != "parent"]
    return [heading, *lines]


def _arrival(sighting: Sighting, route: Route | None, nodes: NodeList) -> tuple[Span, Span]:
    """The sender and delay of the parent's copy, or else of the first."""
    copies = sighting.copies
    if not copies:
        return ("□ only by repair" if sighting.repaired else "□ never came", "warning"), (
            "",
            "plain",
        )
    expected = nodes.addresses.get(route.parent, ()) if route else ()
    own = next((copy for copy in copies if copy.source in expected), None)
    copy = own or copies[0]
    name = nodes.name_of(route.parent) if own and route else nodes.name_at(copy.source)
    text = short_name(name) if name else address_text(copy.source) or "unknown"
    text += f" and {len(copies) - 1} more" if len(copies) > 1 else ""
    origin = origin_of(sighting, route, nodes) if route else None
    form, role = _SENDER_FORMS.get(origin, ("{}", "plain"))
    return (form.format(text), role), (format_duration(copy.delay), "plain")

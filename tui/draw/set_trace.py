"""A set's symbols, each with its layer, the parent that owed it, and who really sent it."""

from collections import Counter

from fecscope.core.analysis.provenance import Origin, Sighting, origin_of
from fecscope.core.analysis.set_trace import SetTrace
from fecscope.core.cluster.nodes import NodeList
from fecscope.core.observation import address_text
from fecscope.core.units import format_duration
from fecscope.core.wire.shred import symbol_name
from fecscope.tui.draw.line import Line, Span, cropped, joined, labelled, wrapped
from fecscope.tui.draw.node_columns import Column, node_columns, short_name, table_lines
from fecscope.tui.draw.relays import fit_verdict
from fecscope.tui.draw.tree import INDENT, odds_lines

_ORIGIN_WORDS: dict[Origin, Span] = {
    "parent": ("✓", "calm"),
    "other_node": ("✗ another node", "warning"),
    "unlisted": ("? not listed", "plain"),
    "no_sender": ("?", "plain"),
    "repair": ("□ only by repair", "warning"),
    "nothing": ("□ never came", "warning"),
}
_MOST_DEBTORS = 5


def trace_head(trace: SetTrace, width: int) -> list[Line]:
    room, nodes = width - INDENT, trace.fit.nodes
    verdict, role = fit_verdict(trace.fit)
    lines = labelled("stakes", wrapped(verdict, room, role), INDENT)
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
            lines += labelled("lost via", [cropped(joined(debtors), room)], INDENT)
    if trace.depths:
        lines += odds_lines(trace.depths, [], width)
    for caveat in trace.caveats:
        lines += labelled("note", wrapped(caveat, room, "warning"), INDENT)
    return lines


def trace_table(trace: SetTrace, width: int, *, only_odd: bool = False) -> list[Line]:
    """A heading, and a line a symbol. `only_odd` leaves out those that their parent delivered."""
    nodes, seen, routes = trace.fit.nodes, trace.sightings, trace.routes or []
    origins = [origin_of(*pair, nodes) for pair in zip(seen, routes, strict=False)]
    columns = [
        Column("symbol", [(symbol_name(each.symbol), "plain") for each in seen], right=True),
        Column("index", [(str(each.shred.index), "dim") for each in seen], right=True, spare=3),
    ]
    if routes:
        name, address, key = node_columns(
            [route.parent for route in routes], nodes, "expected from"
        )
        columns += [
            Column("layer", [(str(route.layer), "plain") for route in routes], right=True),
            name,
            address._replace(spare=4),
            Column("", [_ORIGIN_WORDS[origin] for origin in origins]),
        ]
    delays = [format_duration(each.copies[0].delay) if each.copies else "" for each in seen]
    columns += [
        Column("came from", [_senders(each, nodes, bool(routes)) for each in seen]),
        Column("after", [(delay, "plain") for delay in delays], right=True, spare=1),
        *([key._replace(heading="parent's key")] if routes else []),
    ]
    heading, *lines = table_lines(columns, width)
    if only_odd and routes:
        lines = [line for line, origin in zip(lines, origins, strict=True) if origin != "parent"]
    return [heading, *lines]


def _senders(sighting: Sighting, nodes: NodeList, origin_is_shown: bool) -> Span:
    if not sighting.copies:
        absence = _ORIGIN_WORDS["repair" if sighting.repaired else "nothing"]
        return ("", "plain") if origin_is_shown else absence
    source, more = sighting.copies[0].source, len(sighting.copies) - 1
    name = short_name(nodes.name_at(source) or address_text(source) or "?")
    return name + (f" and {more} more" if more else ""), "plain"

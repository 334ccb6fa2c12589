"""One shred's way from its leader, through us, to our children; and the odds of each layer."""

from fecscope.core.analysis.loss.model import format_chance
from fecscope.core.analysis.turbine.stake_odds import Depths, Outlook
from fecscope.core.analysis.turbine.tree import Placement, Turbine
from fecscope.core.cluster.nodes import NodeList
from fecscope.core.packets import address_text
from fecscope.core.units import counted, format_share
from fecscope.core.wire.keys import to_base58
from fecscope.tui.render.line import (
    LABEL_WIDTH,
    Line,
    Span,
    clipped,
    flowed,
    labelled,
    labelled_text,
    wrapped,
)
from fecscope.tui.render.table import Column, table

_NAME_WIDTH = 22


def short_name(name: str) -> str:
    return clipped(name, _NAME_WIDTH)


def node_columns(keys: list[bytes], nodes: NodeList, heading: str) -> list[Column]:
    """Name, address and key. Where there is room for no key, the name is at least its start."""
    addresses = [address_text(nodes.address_of(key) or b"") or "" for key in keys]
    return [
        Column(heading, [short_name(nodes.name_of(key)) for key in keys]),
        Column("address", addresses, spare=2),
        Column("key", [(to_base58(key), "dim") for key in keys], spare=9),
    ]


_LAMPORTS_IN_SOL = 10**9


def layer_name(layer: int) -> str:
    return f"layer {layer}" if layer else "root"


def placement_lines(
    placement: Placement, turbine: Turbine, identity: bytes, width: int, most_children: int | None
) -> list[Line]:
    shred, tree, route = placement.shred, placement.tree, placement.route
    way = [tree.leader, *(route.ancestors if route else ()), *([identity] if route else [])]
    roles = ["leader", "root", *["relay"] * len(way)][: len(way)]
    for at, name in ((len(way) - 2, "parent"), (len(way) - 1, "us")):
        if at >= 0:
            roles[at] = name if roles[at] == "relay" else f"{roles[at]}, {name}"
    branches: list[Span] = [
        (f"{'  ' * (depth - 1)}└ {role}" if depth else role, "key" if key == identity else "plain")
        for depth, (key, role) in enumerate(zip(way, roles, strict=True))
    ]
    shown, below = placement.children[:most_children], "  " * (len(way) - 1)
    for number in range(1, len(shown) + 1):
        twig = "└" if number == len(placement.children) else "├"
        branches.append((f"{below}{twig} {'child' if route else 'root'}", "plain"))

    keys = way + shown
    positions = {key: str(position) for position, key in enumerate(tree.order)}
    named, addresses, _ = node_columns(keys, turbine.nodes, "name")
    columns = [
        Column("", branches),
        Column("position", [positions.get(key, "") for key in keys], right=True),
        Column("key", [to_base58(key) for key in keys]),
        *([named._replace(spare=1)] if turbine.nodes.names else []),
        addresses,
    ]
    lines = table(columns, width)
    if hidden := len(placement.children) - len(shown):
        lines.append([(f"{below}└ and {hidden:,} more: raise --limit", "dim")])

    title: list[Line] = [
        [(f"slot {shred.slot} {'data' if shred.is_data else 'coding'} {shred.index}", "title")],
        [(f"a tree of {counted(len(tree.order), 'node')}", "plain")],
        [(f"fanout {tree.fanout}", "plain")],
        [(f"ChaCha{turbine.rounds}", "plain")],
    ]
    where = f"at position {route.position:,}, in layer {route.layer}" if route else "the leader"
    children = counted(len(placement.children), "child", "children")
    return [
        *flowed(title, width),
        *wrapped(f"We are {where}, with {children}.", width),
        [],
        *lines,
    ]


def odds_lines(depths: Depths, outlooks: list[Outlook], width: int) -> list[Line]:
    room = width - LABEL_WIDTH
    stake = (
        f"{depths.stake / _LAMPORTS_IN_SOL:,.0f} SOL, {format_chance(depths.stake_share)} of all"
    )
    shares: list[Line] = [
        [(f"{layer_name(layer)} ", "plain"), (format_chance(share), "title")]
        for layer, share in enumerate(depths.layers)
    ]
    lines = labelled_text("stake", stake if depths.stake else "none", width)
    lines += labelled("our place", flowed(shares, room))
    if not outlooks:
        return lines
    model = [
        Column("loss a hop", [format_share(o.hop_loss) for o in outlooks], right=True),
        Column("in all", [format_share(o.shred_loss) for o in outlooks], right=True),
        Column("shape", [f"{o.k}:{o.m}" for o in outlooks], right=True),
        Column("sets that fail", [(format_chance(o.set_failure), "title") for o in outlooks], True),
    ]
    note = "The model takes losses as independent; bursts make more sets fail."
    return lines + labelled("model", table(model, room) + wrapped(note, room, "dim"))

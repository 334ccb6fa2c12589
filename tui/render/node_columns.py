"""How a table names nodes."""

from fecscope.core.cluster.nodes import NodeList
from fecscope.core.packets import address_text
from fecscope.core.wire.keys import to_base58
from fecscope.tui.render.line import clipped
from fecscope.tui.render.table import Column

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

"""Tables of nodes, which give up their least needed columns to fit."""

from typing import NamedTuple

from rich.cells import cell_len

from fecscope.core.cluster.nodes import NodeList
from fecscope.core.observation import address_text
from fecscope.core.wire.keys import to_base58
from fecscope.tui.draw.line import Line, Span, cropped

_GAP = 2
_NAME_WIDTH = 22


class Column(NamedTuple):
    """Of the columns with a `spare` above 0, the highest goes first."""

    heading: str
    cells: list[Span]
    right: bool = False
    spare: int = 0

    @property
    def width(self) -> int:
        return max(cell_len(text) for text, _ in [(self.heading, "dim"), *self.cells])


def table_lines(columns: list[Column], width: int) -> list[Line]:
    """A line of headings, and one for each row. A column with nothing in it is left out."""
    kept = [column for column in columns if any(text for text, _ in column.cells)]
    while sum(each.width + _GAP for each in kept) - _GAP > width and any(c.spare for c in kept):
        kept.remove(max(kept, key=lambda column: column.spare))
    lines: list[Line] = [[] for _ in range(len(columns[0].cells) + 1)]
    for column in kept:
        room = column.width
        cells: list[Span] = [(column.heading, "dim"), *column.cells]
        for line, (text, role) in zip(lines, cells, strict=True):
            gap, fill = " " * _GAP * bool(line), " " * (room - cell_len(text))
            line.append((gap + (fill + text if column.right else text + fill), role))
    for line in lines:
        line[-1:] = [(text.rstrip(), role) for text, role in line[-1:]]
    return [cropped(line, width) for line in lines]


def short_name(name: str) -> str:
    return name if len(name) <= _NAME_WIDTH else name[: _NAME_WIDTH - 1] + "…"


def node_columns(keys: list[bytes], nodes: NodeList, heading: str) -> list[Column]:
    """Name, address and key. Where there is room for no key, the name is at least its start."""
    addresses = [address_text(nodes.address_of(key) or b"") or "" for key in keys]
    return [
        Column(heading, [(short_name(nodes.name_of(key)), "plain") for key in keys]),
        Column("address", [(address, "plain") for address in addresses], spare=2),
        Column("key", [(to_base58(key), "dim") for key in keys], spare=9),
    ]

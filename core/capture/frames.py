"""Captured frames, before their link layer is read."""

from dataclasses import dataclass

from fecscope.core.observation import Direction

ETHERNET, RAW_IP = 1, 101
# The link type and name of the interface on which a shredcap file keeps its own records.
SHREDCAP = (147, "shredcap0")


@dataclass(frozen=True, slots=True, eq=False)
class Interface:
    link_type: int
    name: str = ""
    number: int = 0


# Time, interface, captured bytes, length on the wire, direction.
Frame = tuple[int | None, Interface, bytes, int, Direction | None]

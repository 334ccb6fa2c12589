"""What any source tells the engine: packets with their paths, and events."""

from dataclasses import dataclass
from ipaddress import ip_address
from typing import Literal, NamedTuple

from msgspec import Struct

from fecscope.core.host_drops import HostDrops
from fecscope.core.wire.datagrams import Content

Direction = Literal["in", "out"]


class Path(NamedTuple):
    """The way a packet came. Addresses are packed; what a source does not tell is empty or None.

    `tap` tells apart the places where one packet can be captured: the interface's number and the
    wrappings around the packet. It is None where a capture mixes interfaces without naming them.
    """

    source: bytes = b""
    source_port: int | None = None
    destination: bytes = b""
    port: int | None = None
    interface: str = ""
    file: str = ""
    direction: Direction | None = None
    tap: str | None = ""

    @property
    def sender(self) -> str | None:
        return endpoint_text(self.source, self.source_port)


NO_PATH = Path()


def address_text(packed: bytes) -> str | None:
    return str(ip_address(packed)) if packed else None


def endpoint_text(packed: bytes, port: int | None) -> str | None:
    address = address_text(packed)
    if address is None or port is None:
        return address
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


# Time in nanoseconds since the epoch, path, content, and the content's length on the wire.
# They travel in the columns of a `Batch`.
Packet = tuple[int | None, Path, Content, int]


class Tick(Struct, frozen=True):
    """A live source has delivered everything up to this time."""

    time: int


class Edge(Struct, frozen=True):
    """The capture was running at this time, though no packet may show it."""

    time: int


class Drops(Struct, frozen=True):
    """The capture itself lost `count` packets, which may be none, between two times if known."""

    count: int
    start: int | None = None
    end: int | None = None


class Lag(Struct, frozen=True):
    """We ran more than a second, or nearly a full buffer, behind the capture between two times."""

    start: int
    end: int


class Away(Struct, frozen=True):
    """A watched interface did not exist between two times, so nothing could be captured on it.

    It is told again, with the same `start`, for as long as it lasts, and last when it `is_back`.
    """

    interface: str
    start: int
    end: int
    is_back: bool


class ClockStep(Struct, frozen=True):
    """The input's time went back. The engine finds that itself, so no source tells it."""

    before: int
    after: int


class Backlog(Struct, frozen=True):
    """How far behind a live capture we are now, and the share of the time that we compute."""

    nanoseconds: int
    load: float = 0
    # Whether packets were lately cut to their headers, to make room for it.
    headers_only: bool = False


@dataclass(frozen=True, slots=True)
class Notice:
    """Something that the user must hear about the input. It replaces any on its `topic`."""

    topic: str
    text: str
    warning: bool = True
    # Worth listing with the input's details, but not worth a line on the screen.
    quiet: bool = False


class Progress(Struct, frozen=True):
    """The share of the input that has been read."""

    share: float


class StatedK(Struct, frozen=True):
    """The k of a set that has no coding shred in this input, as its writer knew it."""

    slot: int
    fec_set_index: int
    k: int


class RootedSlot(Struct, frozen=True):
    """The input records that the cluster rooted this slot."""

    slot: int


class Described(Struct, frozen=True):
    """The packets that follow were typed, not captured: they have no slot, and no edges."""

    kind: Literal["symbols", "counts"]


Event = (
    Tick
    | Edge
    | Drops
    | Lag
    | Away
    | Backlog
    | HostDrops
    | Notice
    | Progress
    | RootedSlot
    | StatedK
    | Described
)

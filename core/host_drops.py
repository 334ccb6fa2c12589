"""What the host's own counters say was dropped, and where on their way shreds are lost.

A packet passes the card, the kernel's backlog, any capture, the firewall and a socket's buffer.
Everywhere, None is a counter that could not be read, which is not the same as 0.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple

# The most interfaces and ports that one `HostDrops` tells of.
MAX_CARDS, MAX_PORTS = 16, 16
# What Agave and Firedancer both ask of `net.core.rmem_max` and `wmem_max`.
WANTED_BUFFER_BYTES = 134_217_728


class CardDrops(NamedTuple):
    """An interface that shreds come on. It counts packets of every kind, not only shreds.

    `missed` found no buffer in the card, and `backlog` none in the kernel's queue behind it.
    """

    interface: str
    received: int
    missed: int | None
    backlog: int | None

    def after(self, earlier: "CardDrops | None") -> "CardDrops":
        if earlier is None:
            return self
        missed = _known_sum((earlier.missed, self.missed))
        backlog = _known_sum((earlier.backlog, self.backlog))
        return CardDrops(self.interface, earlier.received + self.received, missed, backlog)


class PortDrops(NamedTuple):
    """A port of this host that shreds come to: how many the capture saw, and what its sockets did.

    `dropped` is None also where no socket is on the port. `queued` is the bytes still unread.
    """

    port: int
    shreds: int
    dropped: int | None
    queued: int | None = None

    def after(self, earlier: "PortDrops | None") -> "PortDrops":
        if earlier is None:
            return self
        dropped = _known_sum((earlier.dropped, self.dropped))
        return PortDrops(self.port, earlier.shreds + self.shreds, dropped, self.queued)


@dataclass(frozen=True, slots=True)
class HostDrops:
    """What was dropped between two times. A live capture yields one a second; `+` joins them.

    `rmem_max` is the most that a socket's buffer may hold: the sysctl of that name.
    """

    start: int
    end: int
    cards: tuple[CardDrops, ...] = ()
    ports: tuple[PortDrops, ...] = ()
    rmem_max: int | None = None

    @property
    def card(self) -> int | None:
        return _known_sum(card.missed for card in self.cards)

    @property
    def kernel(self) -> int | None:
        return _known_sum(card.backlog for card in self.cards)

    @property
    def socket(self) -> int | None:
        return _known_sum(port.dropped for port in self.ports)

    @property
    def card_share(self) -> float | None:
        """Of all packets that reached the cards."""
        came = sum(c.received + c.missed for c in self.cards if c.missed is not None)
        return _share(self.card, came)

    @property
    def kernel_share(self) -> float | None:
        """Of all packets that the cards took in."""
        return _share(self.kernel, sum(c.received for c in self.cards if c.backlog is not None))

    @property
    def socket_share(self) -> float | None:
        """Of the shreds that the capture saw on their way to those sockets."""
        return _share(self.socket, sum(p.shreds for p in self.ports if p.dropped is not None))

    def __add__(self, later: "HostDrops") -> "HostDrops":
        cards = {card.interface: card for card in self.cards}
        for card in later.cards:
            cards[card.interface] = card.after(cards.pop(card.interface, None))
        ports = {port.port: port for port in self.ports}
        for port in later.ports:
            ports[port.port] = port.after(ports.pop(port.port, None))
        latest = tuple(cards.values())[-MAX_CARDS:], tuple(ports.values())[-MAX_PORTS:]
        return HostDrops(self.start, later.end, *latest, later.rmem_max)


class PlaceLoss(NamedTuple):
    """At one place. `share` is of what came that far; only a counter gives `packets`."""

    place: Literal["path", "card", "kernel", "socket", "capture"]
    label: str
    packets: int | None
    share: float | None


def where_lost(
    host: HostDrops | None, *, missing: float | None, shreds: int, own_drops: int | None
) -> list[PlaceLoss]:
    """The five places, over one stretch of time.

    In it the capture saw `shreds`, dropped `own_drops`, and lacked the share `missing` of what
    was sent. What no counter before the capture explains of that never reached us.
    """
    host = host or HostDrops(0, 0)
    own_share = _share(own_drops, shreds + (own_drops or 0))
    passed = (1 - (host.card_share or 0)) * (1 - (host.kernel_share or 0)) * (1 - (own_share or 0))
    never = None if missing is None or not passed else max(0.0, 1 - (1 - missing) / passed)
    return [
        PlaceLoss("path", "never reached us", None, never),
        PlaceLoss("card", "the card", host.card, host.card_share),
        PlaceLoss("kernel", "the kernel", host.kernel, host.kernel_share),
        PlaceLoss("socket", "the validator's socket", host.socket, host.socket_share),
        PlaceLoss("capture", "fecscope itself", own_drops, own_share),
    ]


def _known_sum(counts: Iterable[int | None]) -> int | None:
    known = [count for count in counts if count is not None]
    return sum(known) if known else None


def _share(part: int | None, whole: int) -> float | None:
    """Counters and the capture are not read at one instant, so a part can outgrow its whole."""
    return None if part is None else part / max(part, whole, 1)

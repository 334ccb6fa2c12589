"""Who gives us what: packets by feed and source address, in a bounded table."""

from collections.abc import Callable
from dataclasses import dataclass

# More than a cluster has nodes. Past it the quieter half is pooled, so forged sources evict their
# own kind.
MAX_SENDERS = 8192

# From a packed address to a validator's name, if one is known.
NameOf = Callable[[bytes], str | None]


@dataclass(slots=True)
class Sender:
    """`address` is empty where the input has none, and None for a feed's pooled senders."""

    feed: str
    address: bytes | None
    packets: int = 0
    # Symbols that nobody, on any feed, delivered sooner.
    first_symbols: int = 0
    rejected: int = 0
    repair_packets: int = 0

    @property
    def redundant(self) -> int:
        """Valid copies of what we had already."""
        return self.packets - self.first_symbols - self.rejected


def _usefulness(sender: Sender) -> tuple[int, int]:
    return sender.first_symbols, sender.packets


class Senders:
    """A sender that was pooled and comes back starts again from zero; `pooled` counts them."""

    def __init__(self) -> None:
        self.pooled = 0
        self._table: dict[tuple[str, bytes | None], Sender] = {}

    def of(self, feed: str, address: bytes | None) -> Sender:
        sender = self._table.get((feed, address))
        if sender is None:
            if address is not None and len(self._table) >= MAX_SENDERS:
                self._pool_quieter_half()
            sender = self._table[feed, address] = Sender(feed, address)
        return sender

    def ranked(self, feed: str | None = None) -> list[Sender]:
        """The most useful first, of one feed or of all."""
        senders = (each for each in self._table.values() if feed in (None, each.feed))
        return sorted(senders, key=_usefulness, reverse=True)

    def _pool_quieter_half(self) -> None:
        for sender in self.ranked()[MAX_SENDERS // 2 :]:
            if sender.address is None:
                continue
            del self._table[sender.feed, sender.address]
            self.pooled += 1
            pool = self.of(sender.feed, None)
            pool.packets += sender.packets
            pool.first_symbols += sender.first_symbols
            pool.rejected += sender.rejected
            pool.repair_packets += sender.repair_packets

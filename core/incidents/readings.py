"""What the rules read: a few figures for each slot and each sender, twice a second."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fecscope.core.track.fec_set import FecSet
from fecscope.core.turns import turn_of


def middle(values: list[int]) -> int | None:
    """The nearest-rank median."""
    return sorted(values)[(len(values) - 1) // 2] if values else None


@dataclass(slots=True)
class Receipt:
    """What some sets were sent as, and what came. Repair replies count in `repaired` alone.

    `data` and `coding` count only where `data_sent` and `coding_sent` are known.
    """

    sets: int = 0
    data_sent: int = 0
    coding_sent: int = 0
    data: int = 0
    coding: int = 0
    # Also the coding symbols of sets whose m is unknown.
    coding_seen: int = 0
    # Symbols that came at all, and those that only repair brought.
    came: int = 0
    repaired: int = 0
    # Sets that did not reach k without repair, and those of them that did not with it either.
    short: int = 0
    never: int = 0

    def add(self, other: "Receipt") -> None:
        self.sets += other.sets
        self.data_sent += other.data_sent
        self.coding_sent += other.coding_sent
        self.data += other.data
        self.coding += other.coding
        self.coding_seen += other.coding_seen
        self.came += other.came
        self.repaired += other.repaired
        self.short += other.short
        self.never += other.never

    @property
    def sent(self) -> int:
        return self.data_sent + self.coding_sent

    @property
    def lost(self) -> int:
        return self.sent - self.data - self.coding

    @property
    def loss(self) -> float | None:
        """The share of symbols that only repair, or nothing, brought."""
        return self.lost / self.sent if self.sent else None

    @property
    def repair_share(self) -> float | None:
        """Of the symbols that came."""
        return self.repaired / self.came if self.came else None


@dataclass(slots=True)
class SlotReading:
    """A slot as it stood soon after its last set began: what came later is no use to a validator.

    `first` and `last` are when its first and last set began. `receipt` leaves out sets that are
    cut or in conflict. `by_repair` is a slot of which repair brought most.
    """

    version: int | None
    slot: int
    first: int
    last: int
    parent: int | None = None
    leader: bytes | None = None
    by_repair: bool = False
    # Whether its first set came, so that `first` is when the slot began.
    has_start: bool = True
    receipt: Receipt = field(default_factory=Receipt)
    waits: list[int] = field(default_factory=list)
    margins: list[int] = field(default_factory=list)

    @property
    def turn(self) -> int:
        return turn_of(self.slot)


class SlotChange(NamedTuple):
    """The newest slot has changed. After a `jump`, slot numbers say nothing of what lay between."""

    previous: SlotReading | None
    slot: SlotReading
    jump: bool = False


class Excess(NamedTuple):
    """What one address sent in a beat, and how much of that was of no use."""

    packets: int
    copies: int
    junk: int
    # When its first and last came, if that is known more closely than the beat.
    first: int | None = None
    last: int | None = None


class Belated(NamedTuple):
    """Shreds that came long after their slot: `late` of `packets`, by a median of `lag`."""

    packets: int
    late: int
    lag: int
    since: int
    first_slot: int
    last_slot: int


class Reasked(NamedTuple):
    """Repair replies with shreds that had come long before, to a set that was whole."""

    slot: int
    replies: int
    first: int


@dataclass(slots=True)
class Beat:
    """One beat. Every set that began before `horizon` has been read."""

    start: int
    end: int
    horizon: int
    steps: list[SlotChange] = field(default_factory=list)
    # The current slots that were read in this beat.
    slots: list[SlotReading] = field(default_factory=list)
    # Sets with a conflict or a violation, as they are read and again as they close.
    faulty: list[FecSet] = field(default_factory=list)
    reasked: list[Reasked] = field(default_factory=list)

    # The rest counts the packets from `start` to `end`.
    shreds: int = 0
    # Those of current slots that were no repair reply: data shreds, and all by feed.
    data_shreds: int = 0
    feeds: dict[str, int] = field(default_factory=dict)
    newest_slot: int | None = None
    excess: dict[bytes, Excess] = field(default_factory=dict)
    belated: dict[bytes, Belated] = field(default_factory=dict)
    old_repair: Belated | None = None

    def add_excess(self, address: bytes, more: Excess) -> None:
        if known := self.excess.get(address):
            sums = known.packets + more.packets, known.copies + more.copies, known.junk + more.junk
            more = Excess(*sums)
        self.excess[address] = more

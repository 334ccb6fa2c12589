"""The account of every packet read, and what the user must hear of it."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from fecscope.core.host_drops import HostDrops
from fecscope.core.packets import Notice
from fecscope.core.units import counted
from fecscope.core.wire.shred import HEADER_CUT_OFF

OUTCOMES = (
    "symbol", "duplicate", "rejected", "outgoing", "seen_twice", "after_close", "over_limit",
    "unsupported_variant", "not_shred", "not_udp", "no_fec",
)  # fmt: skip


@dataclass(slots=True)
class Traffic:
    """A snapshot. `outcomes` adds up to `packets` once every set has closed."""

    packets: int = 0
    # Packets that were received shreds, whatever their outcome.
    shreds: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)
    # Why packets were `not_shred` or `not_udp`, by outcome and reason.
    reasons: Counter[tuple[str, str]] = field(default_factory=Counter)
    # The interfaces and ports that received shreds came to.
    endpoints: list[tuple[str, int | None]] = field(default_factory=list)
    start: int | None = None
    end: int | None = None
    # How much longer it ran than from `start` to `end`, because its clock was set back.
    overlap: int = 0
    # Whether it went through the same slots twice, so that a set may lack shreds that came.
    repeats_itself: bool = False
    # These three count only the packets of sets that are neither weak nor stray.
    first_shred: int | None = None
    last_shred: int | None = None
    longest_silence: int | None = None
    too_short: bool = False
    # None where the capture does not tell.
    drops: int | None = None
    # All that the host's counters told, in a live capture.
    host: HostDrops | None = None
    wholly_suspect: bool = False
    # How far behind a live capture we are.
    lag: int | None = None
    direction_basis: str | None = None
    direction: str = ""
    rooted_slot: int | None = None
    notices: list[Notice] = field(default_factory=list)
    # The size of each bounded table, and how many items it has evicted.
    tables: dict[str, tuple[int, int]] = field(default_factory=dict)
    progress: float | None = None

    @property
    def duration(self) -> int | None:
        return (
            None if self.start is None or self.end is None else self.end - self.start + self.overlap
        )


def findings(
    traffic: Traffic, unknown_variant: int | None, first_layout_sets: int
) -> Iterator[Notice]:
    """`unknown_variant` is the commonest variant byte among `unsupported_variant` packets."""
    if traffic.outcomes["unsupported_variant"] > traffic.shreds:
        text = f"most have the unknown variant byte 0x{unknown_variant:02X}"
        yield Notice("variant", f"this version of fecscope cannot read these shreds: {text}")
    if count := traffic.outcomes["no_fec"]:
        text = "signature, version and set index are zero, so they form no sets"
        yield Notice(
            "no fec", f"this feed carries no FEC information in {counted(count, 'shred')}: {text}"
        )
    if traffic.reasons["not_shred", HEADER_CUT_OFF] > traffic.shreds:
        text = "the snap length cuts off the shred headers: capture at least 200 bytes a packet"
        yield Notice("snap length", text)
    if first_layout_sets:
        text = "in the obsolete first Merkle layout: counted, but neither checked nor rebuilt"
        yield Notice("first layout", f"{counted(first_layout_sets, 'set')} {text}", warning=False)

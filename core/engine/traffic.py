"""The account of every packet read, and of the capture itself."""

from collections import Counter
from dataclasses import dataclass, field

from fecscope.core.observation import Notice

OUTCOMES = (
    "symbol", "duplicate", "rejected", "outgoing", "seen_twice", "after_close", "over_limit",
    "unsupported_variant", "not_shred", "not_udp",
)  # fmt: skip


@dataclass(slots=True)
class Traffic:
    """A snapshot. `outcomes` adds up to `packets` once every group has closed."""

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
    last_shred: int | None = None
    longest_silence: int | None = None
    too_short: bool = False
    # None where the capture does not tell.
    drops: int | None = None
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
        return None if self.start is None or self.end is None else self.end - self.start

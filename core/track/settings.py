"""What the user may choose about tracking, and the limits that they may not."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from fecscope.core.packets import Notice
from fecscope.core.units import MILLISECOND, SECOND

ARRIVING = 400 * MILLISECOND  # also the width of a capture's edges
MAX_AGE = 60 * SECOND
UNTIMED_LINGER_PACKETS = 200_000

# Anyone can forge a symbol or two, so fewer than this many prove nothing unless they verify.
SOLID_SYMBOLS = 3
# A set of so few is weak: it may be real, but must raise no alarm and hide no outage by itself.
WEAK_SYMBOLS = 16

# Sets of one or two symbols have tables of their own, so a flood evicts only its own kind.
MAX_SMALL_SETS, MAX_SMALL_BYTES = 4096, 16_000_000
MAX_SOLID_SETS, MAX_SOLID_BYTES = 4096, 64_000_000
# So have sets that fail the signature check, however many symbols they hold.
MAX_FORGED_SETS, MAX_FORGED_BYTES = 4096, 32_000_000
MAX_CLOSED_KEYS = 16_384


@dataclass(frozen=True, slots=True)
class OneLeader:
    """The same leader for every slot."""

    key: bytes

    def __call__(self, slot: int) -> bytes:
        return self.key


@runtime_checkable
class Server(Protocol):
    """A `leader_of` that asks someone. It hears when tracking begins and ends, and has news."""

    @property
    def root(self) -> int | None: ...

    @property
    def notices(self) -> list[Notice]: ...

    def begin(self) -> None: ...

    def end(self) -> None: ...


@runtime_checkable
class Identifying(Protocol):
    """A `Server` that also knows the watched host's key, which a failover changes."""

    @property
    def identity(self) -> bytes | None: ...


@dataclass(frozen=True, slots=True)
class Settings:
    """`leader_of` gives a slot's leader, or None. It must be picklable, and live must not block.

    `identity` is the watched host's key. `root` overrides any root that a server or input gives.
    """

    leader_of: Callable[[int], bytes | None] | None = None
    verify: bool = True
    decode: bool = True
    keep_data: bool = False
    # With `keep_data`, keeps the data shreds whole too.
    keep_shreds: bool = False
    linger: int = 10 * SECOND
    slow: int = 250 * MILLISECOND
    decode_time: int | None = None
    identity: bytes | None = None
    root: int | None = None
    # The k and m of sets that declare none.
    shape: tuple[int, int] | None = None


@dataclass(slots=True)
class Effort:
    """The work being done now: less than the settings ask for while a live capture sheds load."""

    hashing: bool
    rebuilding: bool
    # Off while the reader has no use for the data that the settings would keep.
    keeping_data: bool = False

"""What the three ways of getting live packets have in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache

from fecscope.core.errors import InputError
from fecscope.core.sources.frames import RAW_IP, FrameBatch, Interface
from fecscope.core.sources.live import host
from fecscope.core.sources.order import SORT_WINDOW

MAX_INTERFACES = 256


class NoPermissionError(InputError):
    """This way in is closed to this user; another may be open."""


def interface_namer() -> Callable[[int], Interface]:
    """From the kernel's index, which a recording could not use, to a named raw IP interface."""

    @lru_cache(MAX_INTERFACES)
    def interface_of(index: int) -> Interface:
        return Interface(RAW_IP, host.interface_name(index), index)

    return interface_of


class Tap(ABC):
    """Opened by its constructor. `delay` is the most nanoseconds that it holds a frame back."""

    name: str
    delay: int
    kernel_buffers = 1
    # The bytes of its buffer, if it cannot tell when that overflows.
    silent_buffer: int | None = None
    # Whether its buffer holds what comes while we rest.
    is_roomy = True
    # Whether the last read may have left frames behind.
    has_more = False
    # What the user should know of this way in.
    remarks: tuple[str, ...] = ()

    @property
    def disorder(self) -> int:
        """How far out of order its frames may be."""
        return self.delay if self.kernel_buffers > 1 else SORT_WINDOW

    @abstractmethod
    def read(self, timeout: float) -> list[FrameBatch]:
        """What came in time, with no empty batch. Raises `InputError` if the source has died."""

    def new_drops(self) -> int | None:
        """The packets that the kernel dropped since the last call. None if it cannot say."""
        return None

    @abstractmethod
    def close(self) -> int | None:
        """Returns the total of drops, for a tap that could not tell them while it ran."""

"""What the three ways of getting live packets have in common."""

import socket
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import lru_cache

from fecscope.core.cluster.interfaces import interface_name
from fecscope.core.errors import InputError
from fecscope.core.sources.frames import RAW_IP, FrameBatch, Interface

MAX_INTERFACES = 256


class NoPermissionError(InputError):
    """This way in is closed to this user; another may be open."""


class GoneError(InputError):
    """The tap's interface was deleted. A new one of that name needs a new tap."""


def interface_namer() -> Callable[[int], Interface]:
    """From the kernel's index, which a recording could not use, to a named raw IP interface."""

    @lru_cache(MAX_INTERFACES)
    def interface_of(index: int) -> Interface:
        return Interface(RAW_IP, interface_name(index), index)

    return interface_of


class Tap(ABC):
    """One interface or one port, opened by its constructor.

    `delay` is the most nanoseconds that it holds a frame back.
    """

    name: str
    delay: int
    # The bytes of its buffer, if it cannot tell when that overflows.
    silent_buffer: int | None = None
    # Its socket, if that is too small to hold what comes while we rest.
    cramped: socket.socket | None = None
    # Whether the last read may have left frames behind.
    has_more = False
    # What the user must be warned of.
    warning = ""

    @abstractmethod
    def read(self) -> list[FrameBatch]:
        """What is at hand, with no empty batch. Raises `InputError` if the source has died."""

    def is_delayed(self) -> bool:
        """Whether a busy host may make it hold frames for longer than `delay`. Slow to ask."""
        return False

    def new_drops(self) -> int | None:
        """The packets that the kernel dropped since the last call. None if it cannot say."""
        return None

    @abstractmethod
    def close(self) -> int | None:
        """Returns the total of drops, for a tap that could not tell them while it ran."""

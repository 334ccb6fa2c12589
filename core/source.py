"""What to read and how to judge it: all that a command or the ingest process needs to start."""

from collections.abc import Callable
from dataclasses import dataclass, field

from fecscope.core.analysis.feeds.rules import FeedRule
from fecscope.core.batch import Stream
from fecscope.core.engine.engine import Engine
from fecscope.core.track.settings import Settings


@dataclass(frozen=True, slots=True)
class Source:
    """`open` starts the input, in whichever process calls it, so it must be picklable.

    `endless` is an input that is still being made: an interface, a socket or a pipe.
    """

    label: str
    open: Callable[[], Stream]
    settings: Settings = field(default_factory=Settings)
    local_ips: tuple[bytes, ...] = ()
    endless: bool = False
    # Set for an interface or a socket: asks the running input to save its last packets.
    save_recent: Callable[[], None] | None = None
    # Set for an endless input: asks it to end soon, and to give all that it has by then.
    stop: Callable[[], None] | None = None
    # The feeds that the user has named.
    feeds: tuple[FeedRule, ...] = ()

    def engine(self) -> Engine:
        return Engine(self.settings, self.local_ips)

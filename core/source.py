"""What to read and how to judge it: all that a command or the ingest process needs to start."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from fecscope.core.analysis.feeds.rules import FeedRule
from fecscope.core.batch import NOTHING, Stream
from fecscope.core.history.folder import Keeping
from fecscope.core.sources.files.reading import Limited
from fecscope.core.times import ALL_TIME, Moment, TimeChoice, TimeRange
from fecscope.core.track.settings import Settings
from fecscope.core.units import printable

if TYPE_CHECKING:
    from fecscope.core.engine.engine import Engine
    from fecscope.core.reading.reading import Reading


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
    times: TimeChoice = field(default_factory=TimeChoice)
    # Set if the input is a history. `open` then gives no packets, and only paces a follower.
    history: str | None = None
    # Set if what is read is to be kept in a history.
    keep: Keeping | None = None

    def engine(self) -> "Engine":
        from fecscope.core.engine.engine import Engine

        return Engine(self.settings, self.local_ips)

    def read(self, *, watch: bool = False, slots: range | None = None) -> "Reading":
        """With `watch` it finds incidents too. With `slots` it may leave out other slots' sets.

        The history, the engine and the rules are imported only if needed: each takes 30 to 60 ms,
        and the screen's process, which only describes a source, needs none.
        """
        if self.history is not None:
            from fecscope.core.history.reading import HistoryReading

            follow = self.open if self.endless else None
            return HistoryReading(
                self.label, self.history, self.settings, self.times, slots, follow
            )
        from fecscope.core.reading.packets import PacketReading

        engine = self.engine()
        if not (watch or self.keep):
            return PacketReading(self.label, self.open, engine, None, self.times)
        from fecscope.core.incidents.monitor import Monitor

        monitor = Monitor(engine, live=self.endless, feeds=self.feeds)
        if self.keep is None:
            return PacketReading(self.label, self.open, engine, monitor, self.times)
        from fecscope.core.history.keeper import KeptReading

        return KeptReading(self.label, self.open, engine, monitor, self.keep, live=self.endless)


def history_source(
    folder: str,
    settings: Settings,
    chosen: TimeRange = ALL_TIME,
    *,
    follow: bool = False,
    duration: int | None = None,
) -> Source:
    """With `follow` it goes on with what is added, until it is stopped or `duration` is over."""
    times = TimeChoice(*(None if time is None else Moment(time) for time in chosen))
    beats = Limited(_idle, duration)
    stop = beats.stop if follow else None
    label = printable(folder)
    return Source(
        label, beats.open, settings, endless=follow, stop=stop, times=times, history=folder
    )


def _idle() -> Stream:
    while True:
        yield NOTHING

"""What an engine tells whoever judges the traffic as it runs. None of it depends on batches."""

from typing import Protocol

from msgspec import Struct

from fecscope.core.arrays import Column, Mask, column, np
from fecscope.core.batch import Batch
from fecscope.core.packets import ClockStep, Event, Path
from fecscope.core.track.fec_set import FecSet
from fecscope.core.wire.headers import Shreds
from fecscope.core.wire.shred import CODING

NO_VERSION = -1
# Slots are 64 bits without a sign on the wire. Higher ones, which only forgers send, read as this.
HIGHEST_SLOT = 2**62


class Received(Struct, frozen=True):
    """UDP packets that came to the host. From `slots` on, a column means nothing for junk."""

    paths: list[Path]
    # Which of `paths` each came by.
    ways: Column
    times: Column
    is_shred: Mask
    slots: Column
    set_indexes: Column
    versions: Column
    symbols: Column
    repairs: Mask

    @classmethod
    def of(cls, batch: Batch, paths: list[Path], ways: Column, shreds: Shreds) -> "Received":
        sites = [
            (min(slot, HIGHEST_SLOT), start, NO_VERSION if version is None else version)
            for slot, start, version, *_ in shreds.headings
        ]
        numbers, marks = np.zeros((4, len(batch)), np.int64), np.zeros((2, len(batch)), bool)
        places = slice(None) if len(shreds) == len(batch) else shreds.places
        numbers[:3, places] = column(sites).reshape(-1, 3).T.take(shreds.heading_numbers, 1)
        numbers[3, places], marks[0, places], marks[1, places] = (
            shreds.symbols,
            True,
            shreds.repairs,
        )
        slots, set_indexes, versions, symbols = numbers
        return cls(
            paths, ways, batch.times, marks[0], slots, set_indexes, versions, symbols, marks[1]
        )

    @property
    def is_data(self) -> Mask:
        return self.symbols < CODING

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, places: Column | Mask) -> "Received":
        columns = (self.ways, self.times, self.is_shred, self.slots, self.set_indexes)
        rest = (self.versions, self.symbols, self.repairs)
        return Received(self.paths, *(each[places] for each in (*columns, *rest)))  # type: ignore[arg-type]


class Observer(Protocol):
    def packets(self, received: Received) -> None:
        """Those since the last call, never across a beat, and without those seen twice."""

    def beat(self, time: int) -> None:
        """All packets before this time are tracked, and none from it on.

        Beats are `BEAT` apart, but for a long silence. After a `ClockStep` they start anew.
        """

    def closed(self, fec_sets: list[FecSet]) -> None:
        """The sets of one open set, as they are handed out."""

    def event(self, event: Event | ClockStep) -> None:
        """Every event but a `Tick`."""

    def end(self, time: int | None) -> None:
        """The input has ended, and its last sets are still open."""

"""Packets in columns: what every source fills, and the engine takes."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fecscope.core.arrays import Column, Mask, Objects, column, np, objects
from fecscope.core.packets import Event, Packet
from fecscope.core.wire.datagrams import Datagrams

NO_TIME = -1
# Work on a batch costs about a millisecond whatever its size, so this many make that negligible.
FULL_BATCH = 4000


def time_column(times: Iterable[int | None]) -> Column:
    return column([NO_TIME if time is None else time for time in times])


def time_list(times: Column) -> list[int | None]:
    known: list[Any] = times.tolist()
    if times.min(initial=0) > NO_TIME:
        return known
    return [None if time == NO_TIME else time for time in known]


@dataclass(frozen=True, slots=True, eq=False)
class Batch:
    """Each column holds one field of `Packet`, with `NO_TIME` for an unknown time.

    An empty batch tells that a source is alive and has nothing yet.
    """

    times: Column
    paths: Objects
    contents: Datagrams
    lengths: Column

    @classmethod
    def of(cls, packets: Iterable[Packet]) -> "Batch":
        times, paths, contents, lengths = list(zip(*packets, strict=True)) or [()] * 4
        return cls(time_column(times), objects(paths), Datagrams.of(contents), column(lengths))

    @classmethod
    def from_columns(cls, columns: Iterable[Any]) -> "Batch":
        times, paths, lengths, *contents = columns
        return cls(times, paths, Datagrams(*contents), lengths)

    @classmethod
    def joined(cls, batches: Sequence["Batch"]) -> "Batch":
        if len(filled := list(filter(None, batches))) < 2:
            return filled[0] if filled else NOTHING
        columns = zip(*(batch.columns for batch in filled), strict=True)
        return cls.from_columns(map(np.concatenate, columns))

    @property
    def columns(self) -> list[Any]:
        return [self.times, self.paths, self.lengths, *self.contents.columns]

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, places: slice | Column | Mask) -> "Batch":
        return Batch(
            self.times[places], self.paths[places], self.contents[places], self.lengths[places]
        )

    def __iter__(self) -> Iterator[Packet]:
        times, lengths = time_list(self.times), self.lengths.tolist()
        return zip(times, self.paths, self.contents, lengths, strict=True)


NOTHING = Batch.of(())

Stream = Generator[Batch | Event, None, None]

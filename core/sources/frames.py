"""Frames that stay in the buffer where they were read, with their facts in columns.

At a validator's rate, a copy and a tuple for each frame would cost more than tracking it.
"""

import re
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import Any

from fecscope.core.arrays import Column, Mask, column, np, pieces
from fecscope.core.batch import time_column, time_list
from fecscope.core.packets import Direction

ETHERNET, RAW_IP = 1, 101
# The link type and name of the interface on which a shredcap file keeps its own records.
SHREDCAP = (147, "shredcap0")


@dataclass(frozen=True, slots=True, eq=False)
class Interface:
    link_type: int
    name: str = ""
    number: int = 0


# Time, interface, captured bytes, length on the wire, direction.
Frame = tuple[int | None, Interface, bytes, int, Direction | None]


Origin = tuple[Interface, Direction | None]

# How much of a frame's start its fingerprint can take in: a multiple of 8.
HEAD_BYTES = 48


@cache
def _record_type(form: str) -> Any:
    order, found = form[0], list(re.finditer("[HIi]", form))
    return np.dtype(
        {
            "names": [str(field.start()) for field in found],
            "formats": [order + field[0] for field in found],
            "offsets": [struct.calcsize(form[: field.start()]) for field in found],
            "itemsize": struct.calcsize(form),
        }
    )


def unpack_each(form: str, buffer: bytes, offsets: Column) -> list[Column]:
    """`struct.unpack_from` at many offsets. `form` is a byte order, then only H, I, i and gaps."""
    record = _record_type(form)
    records = pieces(buffer, offsets, record.itemsize).view(record)
    return [records[name].astype("i8") for name in record.names]


def numbered(codes: Column, origin_of: Callable[[int], Origin]) -> tuple[list[Origin], Column]:
    """The origins that some codes stand for, and the place of each code's among them."""
    distinct = sorted(set(codes.tolist()))
    return [origin_of(code) for code in distinct], column(distinct).searchsorted(codes)


@dataclass(slots=True)
class FrameBatch:
    """`lengths` are on the wire, and `places` has the place of each frame's origin in `origins`."""

    buffer: bytes
    times: Column
    starts: Column
    stops: Column
    lengths: Column
    origins: list[Origin]
    places: Column

    @classmethod
    def of(cls, frames: Iterable[Frame]) -> "FrameBatch":
        frames = list(frames)
        contents = [frame[2] for frame in frames]
        edges = column([0, *accumulate(map(len, contents))])
        origins: dict[Origin, int] = {}
        places = [origins.setdefault((frame[1], frame[4]), len(origins)) for frame in frames]
        times, lengths = time_column(frame[0] for frame in frames), column([f[3] for f in frames])
        buffer = b"".join(contents)
        return cls(buffer, times, edges[:-1], edges[1:], lengths, list(origins), column(places))

    def __len__(self) -> int:
        return len(self.times)

    def __iter__(self) -> Iterator[Frame]:
        columns = (each.tolist() for each in (self.starts, self.stops, self.lengths, self.places))
        for time, start, stop, length, place in zip(time_list(self.times), *columns, strict=True):
            interface, direction = self.origins[place]
            yield time, interface, self.buffer[start:stop], length, direction

    def where(self, kept: Mask | slice) -> "FrameBatch":
        return FrameBatch(
            self.buffer,
            self.times[kept],
            self.starts[kept],
            self.stops[kept],
            self.lengths[kept],
            self.origins,
            self.places[kept],
        )

    def fingerprints(self, masks: Sequence[bytes], tags: Sequence[int]) -> Column:
        """A row for each frame: its size, its origin's tag, and its head under its origin's mask.

        Of a frame shorter than `HEAD_BYTES`, only the size and the tag mean anything.
        """
        buffer, words = self.buffer.ljust(HEAD_BYTES), HEAD_BYTES // 8
        heads = pieces(buffer, np.minimum(self.starts, len(buffer) - HEAD_BYTES), HEAD_BYTES)
        by_origin = np.frombuffer(b"".join(masks), np.int64).reshape(-1, words)
        prints = np.empty((len(self), words + 1), np.int64)
        prints[:, 1:] = heads.view(np.int64).reshape(-1, words) & by_origin.take(self.places, 0)
        prints[:, 0] = column(tags).take(self.places) << 32 | self.stops - self.starts
        return prints

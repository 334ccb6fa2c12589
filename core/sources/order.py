"""Packets into time order: within one input, and across several."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from heapq import heappop, heappush
from operator import itemgetter
from typing import Any

from fecscope.core.packets import Packet, Stream, Tick
from fecscope.core.units import MILLISECOND, SECOND

SORT_WINDOW = 50 * MILLISECOND
MAX_SORTED_PACKETS = 32_768
# An input whose first packets all have the time zero is taken to have no times.
MAX_LEADING_ZEROS = 8192
# Earlier than this, a time counts from the capture's start and not from the epoch.
EPOCH_TIMES_START = 365 * 86_400 * SECOND
# A step back this long is a clock that was set or files that were joined, not a queue's jitter.
_CLOCK_STEP = 60 * SECOND

_time: Callable[[Packet], Any] = itemgetter(0)


def _without_zeros(packets: list[Packet]) -> list[Packet]:
    if all(map(_time, packets)):
        return packets
    return [(time or None, path, content, length) for time, path, content, length in packets]


def zero_is_unknown(stream: Stream) -> Stream:
    """Makes the time zero unknown, unless the input counts its times from zero."""
    held: list[Packet] = []
    keep_zeros: bool | None = None
    with closing(stream):
        try:
            for item in stream:
                if not isinstance(item, list):
                    yield item
                    continue
                if keep_zeros is None:
                    held += item
                    first = next(filter(None, map(_time, item)), None)
                    if first is None and len(held) < MAX_LEADING_ZEROS:
                        yield []
                        continue
                    keep_zeros = first is not None and first < EPOCH_TIMES_START
                    item, held = held, []  # noqa: PLW2901
                yield item if keep_zeros else _without_zeros(item)
        except Exception:
            yield _without_zeros(held)
            raise
    yield _without_zeros(held)


def _rises(times: list[Any]) -> bool:
    try:
        return sorted(times) == times
    except TypeError:  # one is unknown
        return False


class Sorter:
    """Sorts packets that are at most `window` out of order; equal times keep their order.

    A packet further out of order is placed as far back as the window reaches. That depends on the
    packets alone, never on how they were batched.
    """

    def __init__(self, window: int = SORT_WINDOW) -> None:
        self._window = window
        self._newest = 0
        self._keys: list[int] = []
        self._held: list[Any] = []

    def add(self, items: Sequence[Any]) -> list[Any]:
        """Takes packets or frames, and returns those that nothing can precede any more."""
        released: list[Any] = []
        times = list(map(_time, items))
        if _rises([self._newest, *times]):
            self._keys += times
            self._held += items
            self._newest = times[-1] if times else self._newest
            return self.release(self._newest - self._window)
        for time, item in zip(times, items, strict=True):
            if time is None or time < self._newest - _CLOCK_STEP:
                released += self.release(None)
                self._newest = time or 0
            if time is None:
                released.append(item)
                continue
            self._newest = max(self._newest, time)
            key = max(time, self._newest - self._window)
            place = bisect_right(self._keys, key)
            self._keys.insert(place, key)
            self._held.insert(place, item)
        return released + self.release(self._newest - self._window)

    def release(self, up_to: int | None) -> list[Any]:
        """What is held up to a time, or all of it."""
        count = len(self._keys) if up_to is None else bisect_right(self._keys, up_to)
        count = max(count, len(self._keys) - MAX_SORTED_PACKETS)
        released = self._held[:count]
        del self._keys[:count], self._held[:count]
        return released


def in_time_order(stream: Stream) -> Stream:
    sorter = Sorter()
    with closing(stream):
        try:
            for item in stream:
                if isinstance(item, list):
                    yield sorter.add(item)
                    continue
                if isinstance(item, Tick):
                    yield sorter.release(item.time)
                yield item
        except Exception:
            yield sorter.release(None)  # nothing already read is lost to a later fault
            raise
    yield sorter.release(None)


@dataclass(slots=True)
class MergeInput:
    """`start` is its first time, if known: an input is not opened before the merge gets there."""

    open: Callable[[], Stream]
    start: int | None = None
    stream: Stream | None = None
    held: list[Packet] = field(default_factory=list)
    reached: int = -1
    rank: int = 0


def merged(inputs: Sequence[MergeInput]) -> Stream:
    """Several ordered inputs as one. At equal times the input that was named first goes first."""
    for rank, source in enumerate(inputs):
        source.rank, source.reached = rank, -1 if source.start is None else source.start - 1
    # A heap of those with more to read, so that a step costs little however many there are.
    waiting = sorted((source.reached, source.rank) for source in inputs)
    holding: dict[int, MergeInput] = {}
    try:
        while waiting:
            source = inputs[heappop(waiting)[1]]
            source.stream = source.stream or source.open()
            item = next(source.stream, None)
            if isinstance(item, Tick):
                source.reached = max(source.reached, item.time)
            elif isinstance(item, list) and item and None not in map(_time, item):
                source.held += item
                source.reached = max(source.reached, _time(item[-1]) - 1)
                holding[source.rank] = source
            elif item:
                yield item  # an event, or packets with no times to merge by
            if item is not None:
                heappush(waiting, (source.reached, source.rank))
            reached = waiting[0][0] if waiting else None
            yield _take(holding, None if len(source.held) > MAX_SORTED_PACKETS else reached)
            if isinstance(item, Tick) and reached is not None and reached > 0:
                yield Tick(reached)
    except Exception:
        yield _take(holding, None)
        raise
    finally:
        for source in inputs:
            if source.stream:
                source.stream.close()


def _take(holding: dict[int, MergeInput], up_to: int | None) -> list[Packet]:
    packets: list[Packet] = []
    for rank in sorted(holding):
        held = holding[rank].held
        count = len(held) if up_to is None else bisect_right(held, up_to, key=_time)
        packets += held[:count]
        del held[:count]
        if not held:
            del holding[rank]
    packets.sort(key=_time)
    return packets

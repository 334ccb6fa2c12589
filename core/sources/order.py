"""Packets into time order: within one input, and across several."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from heapq import heappop, heappush
from typing import Any

from fecscope.core.arrays import Column, np, objects
from fecscope.core.batch import NO_TIME, NOTHING, Batch, Stream
from fecscope.core.clock_steps import SORT_WINDOW, StepFinder
from fecscope.core.packets import Tick
from fecscope.core.sources.frames import Frame, FrameBatch
from fecscope.core.units import SECOND

MAX_SORTED_PACKETS = 32_768
# What those that are held may keep alive of the buffers that they came in, beyond their own bytes.
_IDLE_BUFFER_BYTES = 6_000_000
# An input whose first packets all have the time zero is taken to have no times.
MAX_LEADING_ZEROS = 8192
# Earlier than this, a time counts from the capture's start and not from the epoch.
EPOCH_TIMES_START = 365 * 86_400 * SECOND

# Columns of equal length, the times first.
Columns = list[Any]


def _without_zeros(batch: Batch) -> Batch:
    times = batch.times
    return batch if times.all() else replace(batch, times=np.where(times, times, NO_TIME))


def zero_is_unknown(stream: Stream) -> Stream:
    """Makes the time zero unknown, unless the input counts its times from zero."""
    held = NOTHING
    keep_zeros: bool | None = None
    with closing(stream):
        try:
            for item in stream:
                if not isinstance(item, Batch):
                    yield item
                    continue
                batch, held = Batch.joined([held, item]), NOTHING
                if keep_zeros is None:
                    known = item.times[item.times > 0]
                    if not len(known) and len(batch) < MAX_LEADING_ZEROS:
                        held = batch
                        yield NOTHING
                        continue
                    keep_zeros = bool(len(known) and known[0] < EPOCH_TIMES_START)
                yield batch if keep_zeros else _without_zeros(batch)
        except Exception:
            yield _without_zeros(held)
            raise
    yield _without_zeros(held)


class _Sorter:
    """Sorts rows that are at most `window` out of order; equal times keep their order.

    A row further out of order is placed as far back as the window reaches, and one with no time
    stays behind the row before it. When the clock steps back, all that is held goes first. That
    depends on the rows alone, never on their batches.
    """

    def __init__(self, empty: Columns, window: int, kept: Callable[[Columns], Columns]) -> None:
        self._window, self._kept = window, kept
        self._steps = StepFinder(window)
        # The key that it is sorted by comes last.
        self._held = [*empty, empty[0]]

    def add(self, columns: Columns) -> Columns:
        """Returns the rows that nothing can precede any more."""
        released = []
        while len(columns[0]):
            newest, step = self._steps.follow(columns[0])
            taken, columns = (
                [c[: len(newest)] for c in columns],
                [c[len(newest) :] for c in columns],
            )
            times = taken[0]
            keys = np.where(times == NO_TIME, newest, np.maximum(times, newest - self._window))
            self._hold([*taken, keys])
            if step:
                released.append(self.release(None))
        last = self.release(self._steps.newest - self._window if self._steps.newest else None)
        return _joined(*released, last) if released else last

    def release(self, up_to: int | None) -> Columns:
        """What is held up to a time, or all of it."""
        *columns, keys = self._held
        count = len(keys) if up_to is None else int(keys.searchsorted(up_to, "right"))
        count = max(count, len(keys) - MAX_SORTED_PACKETS)
        if count:  # copied, or the few that stay would keep all the others alive
            self._held = [*self._kept([each[count:].copy() for each in columns]), keys[count:]]
        return [each[:count] for each in columns]

    def _hold(self, columns: Columns) -> None:
        self._held = _joined(self._held, columns)
        if not _rises(keys := self._held[-1]):
            order = keys.argsort(kind="stable")
            self._held = [each[order] for each in self._held]


def _joined(*parts: Columns) -> Columns:
    return [np.concatenate(pieces) for pieces in zip(*parts, strict=True)]


def _rises(times: Column) -> bool:
    return bool((times[1:] >= times[:-1]).all())


class PacketSorter:
    """Puts packets in order, by the rules of `_Sorter`."""

    def __init__(self, window: int = SORT_WINDOW) -> None:
        self._sorter = _Sorter(NOTHING.columns, window, _packed)

    def add(self, packets: Batch) -> Batch:
        return Batch.from_columns(self._sorter.add(packets.columns))

    def release(self, up_to: int | None) -> Batch:
        return Batch.from_columns(self._sorter.release(up_to))


def _packed(columns: Columns) -> Columns:
    batch = Batch.from_columns(columns)
    return replace(batch, contents=batch.contents.packed(_IDLE_BUFFER_BYTES)).columns


class FrameSorter:
    """Puts frames in the order that their packets get."""

    def __init__(self, window: int) -> None:
        self._sorter = _Sorter([NOTHING.times, objects(())], window, list)

    def add(self, frames: FrameBatch) -> list[Frame]:
        return list(self._sorter.add([frames.times, objects(list(frames))])[1])

    def release(self, up_to: int | None) -> list[Frame]:
        return list(self._sorter.release(up_to)[1])


def in_time_order(stream: Stream) -> Stream:
    sorter = PacketSorter()
    with closing(stream):
        try:
            for item in stream:
                if isinstance(item, Batch):
                    yield sorter.add(item) if item else item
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
    held: Batch = NOTHING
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
            elif isinstance(item, Batch) and item.times.max(initial=NO_TIME) > NO_TIME:
                source.held = Batch.joined([source.held, item])
                source.reached = max(source.reached, int(item.times[-1]) - 1)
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


def _take(holding: dict[int, MergeInput], up_to: int | None) -> Batch:
    """Each input keeps its own order, so a packet that it could not sort stays where it is."""
    parts, keys = [], []
    for rank in sorted(holding):
        held = holding[rank].held
        reached = np.maximum.accumulate(held.times)
        count = len(held) if up_to is None else int(reached.searchsorted(up_to, "right"))
        parts.append(held[:count])
        keys.append(reached[:count])
        holding[rank].held = held[count:] if count < len(held) else NOTHING
        if count == len(held):
            del holding[rank]
    batch = Batch.joined(parts)
    return batch[np.concatenate(keys).argsort(kind="stable")] if len(parts) > 1 else batch

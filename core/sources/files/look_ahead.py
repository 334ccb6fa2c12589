"""What must be known of a capture file before its first packet is counted.

A closing total of drops has no time, so it marks every set. And a file that was joined from
several captures of the same moments has to be read as those, side by side.
"""

import io
import struct
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import BinaryIO

from fecscope.core.arrays import np
from fecscope.core.batch import NO_TIME, NOTHING, Batch, Stream
from fecscope.core.clock_steps import STEP_PACKETS, StepFinder
from fecscope.core.errors import InputError
from fecscope.core.packets import Drops, Edge, Event, Notice
from fecscope.core.sources.files.captures import PCAP_MAGICS, WHOLE, parser_for, read_capture
from fecscope.core.sources.files.chunks import ByteSource, Chunks, CutShortError, compression_of
from fecscope.core.sources.files.container import ContainerParser, DamageError
from fecscope.core.sources.files.pcapng_blocks import ORDERS, PACKET, closing_statistics, is_pcapng
from fecscope.core.units import format_duration, printable
from fecscope.core.wire.shred import Shred, parse_shred

# Each part is read from the file's start. With more steps, the engine leaves the repeats out.
MAX_PARTS = 16
# A compressed pcap file would be unpacked for its steps alone, which adds a third to the work.
MAX_SCANNED_PACKED_BYTES = 2**26
_PROBES, _PROBE_BYTES = 64, 2**14
_TAIL_BYTES = 2**16
_FRAMES_SEARCHED, _SHREDS_COMPARED = 2048, 64


@dataclass(slots=True)
class _Scan:
    """`steps` has the number of each frame whose time steps back, and by how much."""

    steps: dict[int, int] = field(default_factory=dict)
    tail: bytes = b""


def look_ahead(path: str, may_part: bool) -> Generator[Batch | Event, None, list[range]]:
    """Returns the frame numbers of each part. Faults are left for the real read."""
    scan = _Scan()
    with suppress(OSError, InputError, CutShortError, DamageError), open(path, "rb") as file:
        head = file.read(64)
        if is_pcapng(head):
            yield from _marks(file)
        if compression_of(head):
            yield from _scanned(path, scan, is_packed=True)
            yield from _marks(io.BytesIO(scan.tail))
        elif may_part and _may_step_back(file, head):
            yield from _scanned(path, scan, is_packed=False)
    if not may_part or len(scan.steps) >= MAX_PARTS:
        return [WHOLE]
    joins = [at for at in scan.steps if _slots_go_back(path, at)]
    if joins:
        more = f", and {len(joins) - 1} more times later" if joins[1:] else ""
        yield Notice(
            f"joined {printable(path)}",
            f"{printable(path)}: at packet {joins[0] + 1:,} its time steps back by "
            f"{format_duration(scan.steps[joins[0]])} and its slots go back too{more}: "
            "it is read as captures that were joined end to end, merged by time",
        )
    return [range(*ends) for ends in pairwise([0, *joins, WHOLE.stop])]


def _marks(file: BinaryIO) -> Stream:
    """The drops themselves are counted when they are reached."""
    for mark, total in closing_statistics(file):
        if mark is None and total:
            yield Drops(0, 0, 2**63)
        elif isinstance(mark, Edge):
            yield mark


def _may_step_back(file: BinaryIO, head: bytes) -> bool:
    """By the times at a few dozen places, so that a sound capture is not read twice."""
    if len(head) < 32 or not parser_for(head):
        return False
    size = file.seek(0, 2)
    stamps: list[tuple[int, ...]] = []
    for place in range(_PROBES + 1):
        file.seek(max(0, size - _PROBE_BYTES // 4) * place // _PROBES & ~3)
        found = (_pcapng_stamps if is_pcapng(head) else _pcap_stamps)(file.read(_PROBE_BYTES), head)
        stamps += filter(None, [next(found, None)])
    return stamps != sorted(stamps)


def _pcap_stamps(window: bytes, head: bytes) -> Iterator[tuple[int, ...]]:
    """Records have no mark, but three in a row with the first one's half year are no accident."""
    order, _, header = PCAP_MAGICS[head[:4]]
    record, high = struct.Struct(order + "III"), 3 if order == "<" else 0
    era = head[24 + high]
    found = high - 1
    while (found := window.find(era, found + 1)) >= 0:
        at = found - high
        with suppress(IndexError, struct.error):
            for _ in range(3):
                captured = record.unpack_from(window, at)[2]
                at += header + captured
                if not captured or window[at + high] != era:
                    break
            else:
                yield record.unpack_from(window, found - high)[:2]


def _pcapng_stamps(window: bytes, head: bytes) -> Iterator[tuple[int, ...]]:
    order = ORDERS[head[8:12]]
    kind, at = struct.pack(order + "I", PACKET), -1
    while 0 <= (at := window.find(kind, at + 1)) <= len(window) - 32:
        length, high, low = struct.unpack_from(order + "4xI4xII", window, at)
        if length >= 32 and window[at + length - 4 : at + length] == window[at + 4 : at + 8]:
            yield high, low


def _opened(source: ByteSource) -> tuple[bytes, ContainerParser | None, Chunks]:
    chunks = source.chunks()
    head = next(chunks, b"")
    return head[:12], parser_for(head), chain([head], chunks)


def _scanned(path: str, scan: _Scan, *, is_packed: bool) -> Stream:
    """Reads only the frames' times."""
    finder, passed, recent = StepFinder(), 0, NOTHING.times
    with closing(ByteSource(path)) as source:
        head, parser, chunks = _opened(source)
        is_long = is_packed and (source.size or 0) > MAX_SCANNED_PACKED_BYTES
        if parser is None or (is_long and not is_pcapng(head)):
            return
        for chunk in chunks:
            if is_pcapng(head):
                scan.tail = (scan.tail + chunk[-_TAIL_BYTES:])[-_TAIL_BYTES:]
            parser.feed(chunk)
            for frames in parser.take()[0]:
                times = np.where(frames.times, frames.times, NO_TIME)
                while len(times) and len(scan.steps) < MAX_PARTS:
                    before, step = finder.follow(times)
                    recent = np.concatenate([recent, times[: len(before)]])[1 - STEP_PACKETS :]
                    passed, times = passed + len(before), times[len(before) :]
                    if step:  # which shows only some packets after it was made
                        scan.steps[passed - len(recent)] = step.before - recent.item(0)
            yield NOTHING


def _slots_go_back(path: str, at: int) -> bool:
    """Where only the clock was set back, the slots go on."""
    before = _slots_in(path, range(max(0, at - _FRAMES_SEARCHED), at))[-_SHREDS_COMPARED:]
    after = _slots_in(path, range(at, at + _FRAMES_SEARCHED))[:_SHREDS_COMPARED]
    return bool(before and after) and bool(np.median(after) < np.median(before))


def _slots_in(path: str, part: range) -> list[int]:
    slots: list[int] = []
    with closing(ByteSource(path)) as source, suppress(InputError, CutShortError):
        _, parser, chunks = _opened(source)
        for item in read_capture(parser, chunks, path, part) if parser else ():
            for _, _, content, length in item if isinstance(item, Batch) else ():
                shred = parse_shred(content, length) if isinstance(content, bytes) else None
                slots += [shred.slot] if isinstance(shred, Shred) else []
    return slots

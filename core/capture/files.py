"""Named inputs to one ordered stream. Each is recognised by its content, never by its name."""

import os
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial
from typing import Literal

from fecscope.core.capture.captures import parser_for, read_capture
from fecscope.core.capture.child import GuardedChild
from fecscope.core.capture.chunks import (
    IDLE_SECONDS,
    STANDARD_INPUT,
    ByteSource,
    Chunks,
    CutShortError,
    peek,
)
from fecscope.core.capture.order import MergeInput, in_time_order, merged, zero_is_unknown
from fecscope.core.capture.pcapng import PcapngParser, closing_statistics
from fecscope.core.errors import InputError
from fecscope.core.observation import Drops, Edge, Notice, Progress, Stream, Tick
from fecscope.core.units import SECOND, printable

Reader = Literal["auto", "pyshark", "native"]

_HEAD_BYTES = 12
# A writer such as tcpdump holds packets back for up to a second.
_WRITER_DELAY = 3 * SECOND // 2


@dataclass(frozen=True, slots=True)
class FileOptions:
    """With `tail`, a pause in a pipe is silence on the network, and time goes on through it."""

    reader: Reader = "auto"
    tail: bool = False


def is_pipe(name: str) -> bool:
    """Whether an input can be read only once, and may still be being written."""
    with suppress(OSError):
        status = os.fstat(0) if name == STANDARD_INPUT else os.stat(name)
        return status.st_mode >> 12 in (0o01, 0o14)  # a FIFO or a socket
    return False


def read_files(names: Sequence[str], options: FileOptions) -> Stream:
    """The packets of all inputs, merged by time."""
    if list(names).count(STANDARD_INPUT) > 1:
        raise InputError("standard input can be named only once")
    shares = dict.fromkeys(range(len(names)), 0.0)

    def opened(number: int) -> Stream:
        with closing(_read_ordered(names[number], options)) as stream:
            for item in stream:
                if isinstance(item, Progress):
                    shares[number] = item.share
                    yield Progress(sum(shares.values()) / len(shares))
                else:
                    yield item

    for name in filter(os.path.isfile, names):
        yield from _closing_statistics(name)
    if len(names) == 1:
        yield from opened(0)
    else:
        starts = [_first_time(name, options) for name in names]
        yield from merged([MergeInput(partial(opened, n), at) for n, at in enumerate(starts)])


def _closing_statistics(name: str) -> Stream:
    """What the end of a pcapng file says of all of it. The drops are counted when it is read."""
    with suppress(OSError), open(name, "rb") as file:
        for mark, total in closing_statistics(file):
            if mark is None and total:
                yield Drops(0, 0, 2**63)
            elif isinstance(mark, Edge):
                yield mark


def _first_time(name: str, options: FileOptions) -> int | None:
    """Lets a long rotated set be merged with only a file or two open at a time."""
    if not os.path.isfile(name) or name == STANDARD_INPUT or options.reader == "pyshark":
        return None
    with closing(_read_ordered(name, options)) as stream:
        for item in stream:
            if isinstance(item, list) and item:
                return item[0][0]
    return None


def _read_ordered(name: str, options: FileOptions) -> Stream:
    stream = _read_with_tshark(name) if options.reader == "pyshark" else _read_natively(name)
    stream = zero_is_unknown(stream)
    return in_time_order(_ticking(stream) if options.tail and is_pipe(name) else stream)


def _read_natively(name: str) -> Stream:
    with closing(ByteSource(name)) as source:
        label = printable(source.label)
        peeking = peek(source.chunks(), _HEAD_BYTES)
        try:
            while True:
                next(peeking)
                yield []
        except StopIteration as done:
            head, chunks = done.value
        except CutShortError as error:
            raise InputError(f"{label}: the compressed data ends before any packet") from error
        parser = parser_for(head)
        if parser is None:
            cause = "is not a pcap or pcapng capture" if head else "is empty"
            raise InputError(f"{label}: {cause}")
        for item in read_capture(parser, chunks, label):
            yield item
            if source.size and isinstance(item, list):
                yield Progress(min(1, source.position / source.size))


def _read_with_tshark(name: str) -> Stream:
    from fecscope.core.capture.wireshark import tshark_command

    label = printable(name)
    if name == STANDARD_INPUT:
        raise InputError("--reader pyshark reads only regular files, not standard input")
    ByteSource(name).close()  # for our own words on a file that is not there
    child = GuardedChild(tshark_command(os.path.abspath(name), None))

    def chunks() -> Chunks:
        while (chunk := child.read(IDLE_SECONDS)) is not None:
            yield chunk

    try:
        yield from read_capture(PcapngParser(), chunks(), label)
    finally:
        child.close()
    complaints = [line for line in child.messages if line.startswith("tshark: ")]
    if complaints and "cut short" in complaints[0]:
        yield Notice(f"cut {label}", f"{label}: ends in mid-packet; it was read up to there")
    elif complaints:
        raise InputError(f"{label}: {printable(complaints[0])}")


def _ticking(stream: Stream) -> Stream:
    """Adds ticks while a pipe is idle, on the capture's clock: its host may not be this one."""
    newest: int | None = None
    read_at = 0
    with closing(stream):
        for item in stream:
            yield item
            if isinstance(item, list) and item:
                newest, read_at = item[-1][0], time.monotonic_ns()
            elif item == [] and newest is not None:
                yield Tick(newest + time.monotonic_ns() - read_at - _WRITER_DELAY)

"""pcapng's blocks and options, and the marks that our recordings put in them."""

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

from fecscope.core.packets import Away, Drops, Edge, Event, Lag, StatedK

SECTION, INTERFACE, OLD_PACKET, SIMPLE_PACKET, STATISTICS, PACKET = 0x0A0D0D0A, 1, 2, 3, 5, 6
BYTE_ORDER_MAGIC = 0x1A2B3C4D
COMMENT, NAME, FLAGS, APPLICATION, DROP_COUNT = 1, 2, 2, 4, 4
INTERFACE_DROPS, SYSTEM_DROPS, RESOLUTION, TIME_OFFSET = 5, 7, 9, 14

MAX_TIME = 2**63
ORDERS = {struct.pack(order + "I", BYTE_ORDER_MAGIC): order for order in "<>"}
_MAX_TRAILING_BLOCKS = 256

# What pcapng has no field for, our recordings say in the comment of a statistics block.
_MARK = re.compile(rb"fecscope: ([a-z]+)((?: \d{1,19}){1,3})(?: on (\S{1,64}))?")


def mark_of(event: Edge | Lag | Drops | Away | StatedK) -> bytes | None:
    if isinstance(event, StatedK):
        return b"fecscope: k %d %d %d" % (event.slot, event.fec_set_index, event.k)
    if isinstance(event, Edge):
        return b"fecscope: running %d" % event.time
    if isinstance(event, Lag):
        return b"fecscope: lagged %d %d" % (event.start, event.end)
    if isinstance(event, Away):
        state = "back" if event.is_back else "away"
        return f"fecscope: {state} {event.start} {event.end} on {event.interface}".encode()
    if event.start is None or event.end is None:
        return None
    return b"fecscope: dropped %d %d %d" % (event.count, event.start, event.end)


def _marked_event(comment: bytes) -> Event | None:
    match = _MARK.fullmatch(comment)
    numbers = [min(int(number), MAX_TIME - 1) for number in match[2].split()] if match else []
    match (match and match[1], numbers):
        case (b"running", [time]):
            return Edge(time)
        case (b"lagged", [start, end]):
            return Lag(start, end)
        case (b"away" | b"back" as state, [start, end]) if match and match[3]:
            return Away(match[3].decode(errors="replace"), start, end, state == b"back")
        case (b"k", [slot, fec_set_index, k]):
            return StatedK(slot, fec_set_index, k)
        case (b"dropped", [count, start, end]):
            return Drops(count, start, end)
    return None


def is_pcapng(head: bytes) -> bool:
    return head[:4] == b"\n\r\r\n" and (len(head) < 12 or head[8:12] in ORDERS)


def options_of(block: bytes, at: int, order: str) -> dict[int, bytes]:
    """The first value of each option, from `at` to the block's closing length."""
    found: dict[int, bytes] = {}
    while at + 8 <= len(block):
        code, length = struct.unpack_from(order + "HH", block, at)
        if code == 0 or at + 8 + length > len(block):
            break
        found.setdefault(code, block[at + 4 : at + 4 + length])
        at += 4 + (length + 3 & ~3)
    return found


def number_in(options: dict[int, bytes], code: int, form: str) -> int | None:
    value = options.get(code, b"")
    return struct.unpack(form, value)[0] if len(value) == struct.calcsize(form) else None


def statistics_of(block: bytes, order: str) -> tuple[Event | None, int | None]:
    """Our mark in a statistics block, and the total of drops that it states."""
    options = options_of(block, 20, order)
    counts = [number_in(options, code, order + "Q") for code in (INTERFACE_DROPS, SYSTEM_DROPS)]
    total = None if counts == [None, None] else sum(count or 0 for count in counts)
    return _marked_event(options.get(COMMENT, b"")), total


def closing_statistics(file: BinaryIO) -> Iterator[tuple[Event | None, int | None]]:
    """The mark and the drop total of each statistics block that ends a file, the last one first.

    A total has no time, so it must be known before the first set is exported.
    """
    end = file.seek(0, 2)
    for _ in range(_MAX_TRAILING_BLOCKS):
        file.seek(max(0, end - 4096))
        tail = file.read(min(end, 4096))
        for order in "<>" if len(tail) >= 24 else "":
            (length,) = struct.unpack(order + "I", tail[-4:])
            block = tail[-length:]
            if length == len(block) >= 24 and block[:8] == struct.pack(order + "II", 5, length):
                yield statistics_of(block, order)
                end -= length
                break
        else:
            return

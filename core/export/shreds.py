"""The data shreds of sets, received or rebuilt, as a capture in order of time."""

from collections.abc import Iterator
from heapq import heappop, heappush
from itertools import count
from typing import NamedTuple

from fecscope.core.analysis.transactions import in_hand
from fecscope.core.packets import NO_PATH, StatedK
from fecscope.core.sources.files.writer import PcapngEncoder, ip_packet
from fecscope.core.sources.frames import RAW_IP, Frame, Interface
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.settings import MAX_AGE
from fecscope.core.track.tables import Table

# Sets close out of order, so their shreds wait to be sorted: about 15 s of mainnet at most.
MAX_HELD_SHREDS = 40_000
_SHREDS_AT_ONCE = 1000

_RECEIVED, _REBUILT = Interface(RAW_IP, "received"), Interface(RAW_IP, "rebuilt")
_COMMENT = "Data shreds, each at the instant that it was in hand"


class _SetEnd(NamedTuple):
    stated: StatedK
    has_last_shred: bool


class ShredCapture:
    """Takes sets tracked with `Settings.keep_shreds`, and gives the bytes of a pcapng file.

    A set's shreds all go to the address of its first packet, so that one socket gets the repaired
    ones too. A rebuilt shred has no sender. `delayed` counts those that came too late to be sorted
    in, and so bear a later time. Where data shreds alone would not show a set's k, a mark in the
    file states it.
    """

    def __init__(self) -> None:
        self.received = self.rebuilt = self.delayed = 0
        # Sets that are left out, wholly or in part.
        self.forged = self.without_payloads = 0
        self._encoder = PcapngEncoder()
        self._header = self._encoder.header(_COMMENT)
        self._held: list[tuple[int, int, tuple[Interface, bytes] | _SetEnd]] = []
        self._starts: Table[tuple[int, int], None] = Table(MAX_HELD_SHREDS)
        self._numbers = count()
        self._newest = self._written = 0

    def add(self, fec_set: FecSet) -> bytes:
        if fec_set.signature_status == "failed":
            self.forged += 1
            return b""
        self.without_payloads += not fec_set.shreds.keys() >= set(fec_set.tally.data)
        ways = (path for _, _, path, repair, valid in fec_set.arrivals if valid and not repair)
        way = next(ways, None) or next((arrival[2] for arrival in fec_set.arrivals), NO_PATH)
        destination = way.destination or bytes(4)
        moments = in_hand(fec_set, rebuilding=fec_set.decoding is not None)
        latest = 0
        for position in sorted(fec_set.shreds.keys() & moments.keys()):
            shred, (time, path, _, rebuilt, _, _) = fec_set.shreds[position], moments[position]
            has_sender = not rebuilt and len(path.source) == len(destination)
            source = path.source if has_sender else bytes(len(destination))
            source_port = path.source_port if has_sender else None
            packet = ip_packet(source, source_port or 0, destination, way.port or 0, shred)
            interface = _REBUILT if rebuilt else _RECEIVED
            heappush(self._held, (time or 0, next(self._numbers), (interface, packet)))
            latest = max(latest, time or 0)
        slot, start, k = fec_set.slot, fec_set.fec_set_index, fec_set.k
        if fec_set.shreds:
            self._starts.remember((slot, start), None)
            if k and fec_set.last_index is None:
                end = _SetEnd(StatedK(slot, start, k), k - 1 in fec_set.shreds)
                heappush(self._held, (latest, next(self._numbers), end))
        self._newest = max(self._newest, latest)
        return self._release(MAX_HELD_SHREDS)

    def finish(self) -> Iterator[bytes]:
        for keep in reversed(range(0, len(self._held) + 1, _SHREDS_AT_ONCE)):
            yield self._release(keep)

    def _release(self, keep: int) -> bytes:
        held, blocks = self._held, []
        while held and (len(held) > keep or held[0][0] < self._newest - MAX_AGE):
            time, _, item = heappop(held)
            if isinstance(item, _SetEnd):
                blocks.append(self._mark(item))
                continue
            interface, packet = item
            self.delayed += time < self._written
            self._written = max(time, self._written)
            self.received += interface is _RECEIVED
            self.rebuilt += interface is _REBUILT
            frame: Frame = (self._written, interface, packet, len(packet), "in")
            blocks.append(self._encoder.frames([frame]))
        header, self._header = self._header, b""
        return header + b"".join(blocks)

    def _mark(self, end: _SetEnd) -> bytes:
        stated = end.stated
        abuts = (stated.slot, stated.fec_set_index + stated.k) in self._starts.items
        return b"" if abuts and end.has_last_shred else self._encoder.event(stated, self._written)

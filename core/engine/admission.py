"""Which packets are received shreds. Every other packet gets its outcome here."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from fecscope.core.arrays import Column, Mask, chosen, distinct_objects, np
from fecscope.core.batch import Batch
from fecscope.core.engine.direction import Direction
from fecscope.core.engine.traffic import Traffic
from fecscope.core.packets import Path
from fecscope.core.wire.headers import Shreds, parse_shreds
from fecscope.core.wire.layout import SIGNATURE_BYTES
from fecscope.core.wire.shred import (
    NO_FEC_INFORMATION,
    SHRED_LENGTHS,
    UNKNOWN_VARIANT,
    has_plausible_header,
)

MAX_CARRIERS = 16_384
MAX_ENDPOINTS = 64


class Admitted(NamedTuple):
    """`ways` says which of `paths` each packet came by. `is_received` holds for UDP junk too."""

    batch: Batch
    shreds: Shreds
    paths: list[Path]
    ways: Column
    is_received: Mask


class Admission:
    def __init__(self, traffic: Traffic, local_ips: Iterable[bytes]) -> None:
        self.direction = Direction(local_ips)
        # The interfaces and ports that shreds came to, each with its first shred's packet number.
        self.endpoints: dict[tuple[str, int | None], int] = {}
        # Whether shreds were captured at several places, so that one packet can be seen twice.
        self.has_taps = False
        self._traffic = traffic
        self._tap: tuple[str | None, str | None] | None = None
        self._carriers: set[Path] = set()
        self._variants: Counter[int] = Counter()

    @property
    def commonest_variant(self) -> int | None:
        """Among the packets whose variant we do not know."""
        return max(self._variants, key=self._variants.__getitem__, default=None)

    def admit(self, batch: Batch) -> Admitted:
        traffic = self._traffic
        samples, ways = distinct_objects(batch.paths)
        paths: list[Path] = batch.paths[samples].tolist()
        # A path that has brought a shred is no outgoing one.
        new = {way: path for way, path in enumerate(paths) if path not in self._carriers}
        is_outgoing = np.zeros(len(paths), bool)
        is_outgoing[list(new)] = list(map(self.direction.is_outgoing, new.values()))
        is_received = ~is_outgoing[ways]
        (received,) = is_received.nonzero()
        shreds, reasons = parse_shreds(chosen(batch.contents, received), batch.lengths[received])
        shreds = replace(shreds, places=received[shreds.places])

        if new:
            firsts = np.full(len(paths), len(batch))
            firsts[ways[shreds.places[::-1]]] = shreds.places[::-1]
            for first, way in sorted((firsts.item(way), way) for way in new):
                if first < len(batch) and paths[way] not in self._carriers:
                    self._first_shred_on(paths[way], traffic.packets + first)
        for number, reason in reasons.items():
            place = received.item(number)
            is_received[place] = isinstance(batch.contents.holders[place], bytes)
            self._turn_away(reason, batch, place)
        traffic.outcomes += Counter(outgoing=len(batch) - len(received))
        traffic.packets += len(batch)
        traffic.shreds += len(shreds)
        return Admitted(batch, shreds, paths, ways, is_received)

    def _first_shred_on(self, path: Path, number: int) -> None:
        if len(self._carriers) >= MAX_CARRIERS:
            self._carriers.clear()
        self._carriers.add(path)
        self.direction.saw_received(path)
        self._tap = self._tap or (path.tap, path.direction)
        self.has_taps |= path.tap is None or self._tap != (path.tap, path.direction)
        if len(self.endpoints) < MAX_ENDPOINTS:
            self.endpoints.setdefault((path.interface, path.port), number)

    def _turn_away(self, reason: str, batch: Batch, place: int) -> None:
        traffic, content = self._traffic, batch.contents.at(place)
        if not isinstance(content, bytes):
            outcome = "not_udp"
        elif reason == NO_FEC_INFORMATION:
            traffic.outcomes["no_fec"] += 1
            traffic.shreds += 1
            return
        elif reason == UNKNOWN_VARIANT and self._is_unknown_shred(content, batch, place):
            traffic.outcomes["unsupported_variant"] += 1
            self._variants[content[SIGNATURE_BYTES]] += 1
            return
        else:
            outcome = "not_shred"
        traffic.outcomes[outcome] += 1
        traffic.reasons[outcome, reason] += 1

    def _is_unknown_shred(self, datagram: bytes, batch: Batch, place: int) -> bool:
        path, number = batch.paths[place], self._traffic.packets + place
        is_among_shreds = self.endpoints.get((path.interface, path.port), number) < number
        return batch.lengths.item(place) in SHRED_LENGTHS and (
            is_among_shreds or has_plausible_header(datagram)
        )

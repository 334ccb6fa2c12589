"""The packets of the seconds around an incident: a ring of the last ones, and their pcapng.

They are the datagrams as the engine got them, so that every kind of input gives them. Their IP and
UDP headers are made anew from their paths.
"""

import secrets
from collections import deque
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

from fecscope.core.batch import NO_TIME, Batch
from fecscope.core.history.folder import PACKETS
from fecscope.core.incidents.incident import Incident
from fecscope.core.sources.files.writer import PcapngEncoder, ip_packet
from fecscope.core.sources.frames import RAW_IP, Frame, Interface
from fecscope.core.times import format_time
from fecscope.core.units import SECOND

# An incident is known some seconds after it began. At 5,000 packets a second this is 7 s.
RING_TIME, RING_BYTES = 15 * SECOND, 48_000_000
BEFORE, AFTER = 2 * SECOND, 3 * SECOND
MAX_CLIP_BYTES = 100_000_000
_PACKET_BYTES = 100
_PIECE_PACKETS = 2000
_MAX_UDP_BYTES = 65_507


def weight(batch: Batch) -> int:
    """About what it takes in memory, and at least what it takes in a file."""
    return int(batch.contents.sizes.sum()) + _PACKET_BYTES * len(batch)


@dataclass(slots=True)
class Clip:
    """One file, by its name in the folder. It has `room` for so many more bytes."""

    name: str
    until: int
    room: int
    # The writer's thread alone uses these. A clip with a piece missing takes no more.
    _encoder: PcapngEncoder | None = None
    _interfaces: dict[str, Interface] = field(default_factory=dict)
    is_broken: bool = False

    def encode(self, batch: Batch, ports: Collection[int | None]) -> bytes:
        """What came to the ports that shreds come to. Other traffic may be private."""
        frames = list(self._frames(batch, ports))
        if not frames:
            return b""
        header = b""
        if self._encoder is None:
            self._encoder = PcapngEncoder()
            header = self._encoder.header("Packets around an incident, with headers made anew.")
        return header + self._encoder.frames(frames)

    def _frames(self, batch: Batch, ports: Collection[int | None]) -> Iterator[Frame]:
        for time, path, content, length in batch:
            if not isinstance(content, bytes) or path.port not in ports or length > _MAX_UDP_BYTES:
                continue
            size = max(4, len(path.source), len(path.destination))
            source, destination = (
                each.rjust(size, b"\0") for each in (path.source, path.destination)
            )
            whole = content.ljust(length, b"\0")
            packet = ip_packet(source, path.source_port or 0, destination, path.port or 0, whole)
            if path.interface not in self._interfaces:
                self._interfaces[path.interface] = Interface(RAW_IP, path.interface)
            captured = packet[: len(packet) - len(whole) + len(content)]
            yield time, self._interfaces[path.interface], captured, len(packet), path.direction


class Clips:
    """Decides which packets are kept. They gather in `pieces` for the caller to take."""

    def __init__(self, most_bytes: int) -> None:
        self.pieces: list[tuple[Clip, Batch]] = []
        self._most_bytes = min(most_bytes, MAX_CLIP_BYTES)
        self._ring: deque[tuple[Batch, int]] = deque()
        self._ring_bytes = 0
        self._open: Clip | None = None
        # The file of each incident that lasts.
        self._names: dict[int, str] = {}

    def hear(self, batch: Batch) -> None:
        if not batch or batch.times[-1] == NO_TIME:
            return
        if self._ring and batch.times[-1] < self._ring[-1][0].times[0]:  # the clock was set back
            self._ring, self._ring_bytes, self._open = deque(), 0, None
        self._ring.append((batch, weight(batch)))
        self._ring_bytes += self._ring[-1][1]
        while len(self._ring) > 1 and (
            self._ring_bytes > RING_BYTES or batch.times[0] - self._ring[0][0].times[-1] > RING_TIME
        ):
            self._ring_bytes -= self._ring.popleft()[1]
        if self._open:
            self._extend(self._open, batch)

    def named(self, incident: Incident, now: int) -> Incident:
        """With the name of its file, which is begun when it first is a warning or worse."""
        name = self._names.get(incident.id)
        if name is None and incident.rank and self._ring:
            name = self._names[incident.id] = self._clip_for(incident, now).name
        if len(self._names) > 1024:
            del self._names[next(iter(self._names))]
        return replace(incident, packets_file=name)

    def _clip_for(self, incident: Incident, now: int) -> Clip:
        """Incidents that begin together share a file."""
        if self._open and now <= self._open.until and self._open.room > self._most_bytes // 4:
            self._open.until = now + AFTER
            return self._open
        stamp = format_time(incident.start).replace("-", "").replace(":", "").replace(" ", "-")
        name = f"{PACKETS}/{stamp}-{secrets.token_hex(2)}.pcapng"
        clip = self._open = Clip(name, now + AFTER, self._most_bytes)
        recent = Batch.joined([batch for batch, _ in self._ring])
        first, start = recent.times.searchsorted([incident.start - BEFORE, incident.start])
        # Under a small cap, what came before must leave room for the incident itself.
        first = max(first, start - len(recent) * self._most_bytes // 3 // self._ring_bytes)
        self._extend(clip, recent[first:])
        return clip

    def _extend(self, clip: Clip, batch: Batch) -> None:
        due = batch[batch.times <= clip.until]
        for first in range(0, len(due), _PIECE_PACKETS):
            piece = due[first : first + _PIECE_PACKETS]
            if (size := weight(piece)) > clip.room:
                self.pieces.append((clip, piece[: len(piece) * clip.room // size]))
                self._open = None
                return
            self.pieces.append((clip, piece))
            clip.room -= size
        if len(due) < len(batch):
            self._open = None

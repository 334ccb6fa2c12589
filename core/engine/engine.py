"""Gives every packet one outcome, and hands out each set once, when nothing can change it."""

from collections import Counter, deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Literal

from fecscope.core.batch import Batch, Stream
from fecscope.core.engine.direction import Direction
from fecscope.core.engine.shedding import CAUGHT_UP, Shedder
from fecscope.core.engine.span import Span
from fecscope.core.engine.traffic import Traffic, findings
from fecscope.core.errors import InputError
from fecscope.core.host_drops import HostDrops
from fecscope.core.packets import (
    Away,
    Backlog,
    Described,
    Drops,
    Edge,
    Event,
    Lag,
    Notice,
    Packet,
    Path,
    Progress,
    RootedSlot,
    Tick,
)
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.settings import Settings
from fecscope.core.track.tracker import Tracker
from fecscope.core.wire.headings import HeadingParser
from fecscope.core.wire.layout import SIGNATURE_BYTES
from fecscope.core.wire.shred import (
    SHRED_LENGTHS,
    UNKNOWN_VARIANT,
    Heading,
    has_plausible_header,
)

MAX_PATH_ROLES = 16_384
MAX_ENDPOINTS = 64
MAX_NOTICES = 64
MAX_UNSETTLED = 8192

# The serial of an open set, and the sets that it gave.
Closed = tuple[int, list[FecSet]]

_OUTGOING, _INCOMING, _CARRIES_SHREDS = range(1, 4)


class Engine:
    """`on_shred`, if set, gets what `Tracker.add` does, just before it."""

    def __init__(self, settings: Settings, local_ips: Iterable[bytes] = ()) -> None:
        self.settings = settings
        self.tracker = Tracker(settings)
        self.span = Span()
        self.on_shred: Callable[[Heading, int, bytes | None, int | None, Path], None] | None = None
        self.ended = False
        self.described: Literal["symbols", "counts"] | None = None
        self._direction = Direction(local_ips)
        self._shedder = Shedder(settings, self.tracker.effort)
        self._parser = HeadingParser()
        self._roles: dict[Path, int] = {}
        self._unsettled: deque[Closed] = deque()
        self._traffic = Traffic()
        self._endpoints: dict[tuple[str, int | None], None] = {}
        self._variants: Counter[int] = Counter()
        self._notices: dict[str, Notice] = {}

    @property
    def is_behind(self) -> bool:
        """Whether a live capture is getting ahead of us."""
        return (self._traffic.lag or 0) > CAUGHT_UP

    def run(self, stream: Stream) -> Iterator[FecSet]:
        """Every set of a stream. A fault in the input is raised after what was read before it."""
        for batch in self.batches(stream):
            for _, fec_sets in batch:
                yield from fec_sets

    def batches(self, stream: Stream) -> Generator[list[Closed], None, None]:
        """Like `run`, but yields after every step of the input, even if nothing closed."""
        try:
            with closing(stream):
                for item in stream:
                    self.take(item)
                    yield self._settled()
        except InputError:
            yield from self._finish()
            raise
        yield from self._finish()

    def take(self, item: Batch | Event) -> None:
        traffic = self._traffic
        match item:
            case Batch():
                self._count(self._direction.admit(list(item)))
            case Tick(time):
                self.span.extend(time)
                self._count(self._direction.admit_until(time))
                if self._direction.basis is not None:
                    self.tracker.advance(time)
            case Edge(time):
                self.span.include(time)
            case Drops(count, start, end):
                traffic.drops = (traffic.drops or 0) + count
                if start is not None and end is not None:
                    self.span.suspect(start, end)
                elif count:
                    self.span.wholly_suspect = True
            case Lag(start, end) | Away(_, start, end):
                self.span.suspect(start, end)
            case HostDrops():
                traffic.host = traffic.host + item if traffic.host else item
            case Backlog(behind):
                traffic.lag = behind
                if notice := self._shedder.adjust(item, self.tracker.clock.now):
                    self.take(notice)
            case Notice(topic, text):
                if not text:
                    self._notices.pop(topic, None)
                elif topic in self._notices or len(self._notices) < MAX_NOTICES:
                    self._notices[topic] = item
            case Described(kind):
                self.described = kind
            case Progress(share):
                traffic.progress = share
            case RootedSlot(slot):
                traffic.rooted_slot = max(slot, traffic.rooted_slot or 0)

    def preview(self, serial: int) -> list[FecSet]:
        """What an open set would give if it closed now."""
        fec_sets = self.tracker.preview(serial)
        for fec_set in fec_sets:
            self._mark(fec_set, ended=False)
        return fec_sets

    def traffic(self) -> Traffic:
        kept, span, tracker = self._traffic, self.span, self.tracker
        traffic = replace(
            kept,
            outcomes=kept.outcomes + tracker.outcomes,
            reasons=kept.reasons.copy(),
            endpoints=list(self._endpoints),
            start=span.start,
            end=span.end,
            longest_silence=self._longest_silence(),
            too_short=span.too_short and not self.described,
            wholly_suspect=span.wholly_suspect,
            direction_basis=self._direction.basis,
            direction=self._direction.describe(),
            rooted_slot=tracker.rooted_slot(kept.rooted_slot),
            tables=tracker.tables(),
        )
        variant = max(self._variants, key=self._variants.__getitem__, default=None)
        traffic.notices = [
            *self._notices.values(),
            *tracker.notices,
            *findings(traffic, variant, tracker.first_layout_sets),
            *self._direction.notices(),
        ]
        return traffic

    def _count(self, packets: list[Packet]) -> None:
        traffic, roles, on_shred = self._traffic, self._roles, self.on_shred
        parse, add = self._parser.parse, self.tracker.add
        last, silence = traffic.last_shred, traffic.longest_silence or 0
        other_times = []
        for time, path, content, length in packets:
            role = roles.get(path) or self._role(path)
            if role == _OUTGOING:
                traffic.outcomes["outgoing"] += 1
            elif isinstance(parsed := parse(content, length), str):
                self._turn_away(parsed, path, content, length)
            else:
                if role == _INCOMING:
                    self._first_shred_on(path)
                if time is not None:
                    if last is None or not 0 <= time - last <= silence:
                        # Between such steps times only rise, so no other shred is at an edge.
                        self.span.include(time, last)
                        silence = silence if last is None else max(silence, time - last)
                    last = time
                heading, symbol, payload = parsed
                if on_shred:
                    on_shred(heading, symbol, payload, time, path)
                add(heading, symbol, payload, time, path)
                continue
            other_times.append(time)
            self.tracker.advance(time)
        traffic.packets += len(packets)
        traffic.shreds += len(packets) - len(other_times)
        traffic.last_shred, traffic.longest_silence = last, silence
        self.span.include(last, *other_times)

    def _role(self, path: Path) -> int:
        role = _OUTGOING if self._direction.is_outgoing(path) else _INCOMING
        if self._direction.basis is not None:
            if len(self._roles) >= MAX_PATH_ROLES:
                self._roles.clear()
            self._roles[path] = role
        return role

    def _first_shred_on(self, path: Path) -> None:
        self._roles[path] = _CARRIES_SHREDS
        self._direction.saw_received(path)
        if len(self._endpoints) < MAX_ENDPOINTS:
            self._endpoints[path.interface, path.port] = None

    def _turn_away(self, reason: str, path: Path, content: object, length: int) -> None:
        outcome = "not_shred" if isinstance(content, bytes) else "not_udp"
        if isinstance(content, bytes) and reason == UNKNOWN_VARIANT and length in SHRED_LENGTHS:
            among_shreds = (path.interface, path.port) in self._endpoints
            if among_shreds or has_plausible_header(content):
                self._traffic.outcomes["unsupported_variant"] += 1
                self._variants[content[SIGNATURE_BYTES]] += 1
                return
        self._traffic.outcomes[outcome] += 1
        self._traffic.reasons[outcome, reason] += 1

    def _longest_silence(self) -> int | None:
        last, end = self._traffic.last_shred, self.span.end
        if last is None or end is None:
            return None
        return max(self._traffic.longest_silence or 0, end - last)

    def _settled(self) -> list[Closed]:
        """Closed sets wait here until the capture has run long enough to tell if they are cut."""
        waiting, settled = self._unsettled, []
        waiting += self.tracker.closed
        self.tracker.closed.clear()
        while waiting and (
            self.ended
            or len(waiting) > MAX_UNSETTLED
            or all(map(self.span.is_settled, waiting[0][1]))
        ):
            closed = waiting.popleft()
            for fec_set in closed[1]:
                self._mark(fec_set, ended=self.ended)
            settled.append(closed)
        return settled

    def _mark(self, fec_set: FecSet, *, ended: bool) -> None:
        self.span.mark(fec_set, ended=ended)
        if self.described:
            fec_set.described, fec_set.stray_cause, fec_set.cut = self.described, None, False

    def _finish(self) -> Iterator[list[Closed]]:
        self._count(self._direction.admit_until(None))
        self.ended = True
        yield self._settled()
        for _ in self.tracker.finish():
            yield self._settled()

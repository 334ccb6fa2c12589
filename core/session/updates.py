"""What the ingest process tells the screen's process.

Pickling a set as it is takes twice as long, mostly to name classes and fields.
"""

import pickle
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from itertools import islice
from operator import attrgetter
from time import thread_time
from typing import Any, NamedTuple

from fecscope.core.analysis.set_summary import SetSummary, summarize_set
from fecscope.core.engine.engine import Closed, Engine
from fecscope.core.engine.traffic import Traffic
from fecscope.core.packets import Path
from fecscope.core.track.fec_set import Decoding, FecSet, SetId
from fecscope.core.track.open_set import OpenSet
from fecscope.core.track.settings import SOLID_SYMBOLS
from fecscope.core.track.tally import Arrival
from fecscope.core.wire.layout import Form

_PACKED_APART = ("id", "form", "decoding", "arrivals", "data", "batch_ends")
_PLAIN = [field.name for field in fields(FecSet) if field.init and field.name not in _PACKED_APART]
_plain_fields = attrgetter(*_PLAIN)

Columns = list[tuple[Any, ...]]


def pack_set(fec_set: FecSet) -> bytes:
    """All but its `data`."""
    decoding = fec_set.decoding and tuple(fec_set.decoding)
    columns = _to_columns(fec_set.arrivals)
    return pickle.dumps(
        (tuple(fec_set.id), tuple(fec_set.form), decoding, columns, _plain_fields(fec_set))
    )


def pack_data(fec_set: FecSet) -> bytes:
    """Batch ends go with the bytes: the tracker lets go of both once they are sent."""
    return pickle.dumps((fec_set.data, fec_set.batch_ends))


def unpack(packed: bytes, data: bytes | None = None) -> FecSet:
    """Only ever given what our own ingest process packed."""
    set_id, form, decoding, columns, plain = pickle.loads(packed)
    entry_bytes, batch_ends = pickle.loads(data) if data else ({}, ())
    return FecSet(
        id=SetId(*set_id),
        form=Form(*form),
        decoding=decoding and Decoding(*decoding),
        arrivals=_from_columns(columns),
        data=entry_bytes,
        batch_ends=batch_ends,
        **dict(zip(_PLAIN, plain, strict=True)),
    )


def _to_columns(arrivals: list[Arrival]) -> Columns:
    """A column that holds a single value, as most do, is kept as that value."""
    if not arrivals:
        return []
    times, symbols, paths, repairs, valids = zip(*arrivals, strict=True)
    rest = (symbols, repairs, valids, *zip(*paths, strict=True))
    return [times, *[each[:1] if each == each[:1] * len(each) else each for each in rest]]


def _from_columns(columns: Columns) -> list[Arrival]:
    if not columns:
        return []
    count = len(columns[0])
    times, symbols, repairs, valids, *path = (each * (count // len(each)) for each in columns)
    return list(zip(times, symbols, map(Path, *path), repairs, valids, strict=True))


# The CPU time that one view of the open sets may take. What does not fit waits for the next.
_PREVIEW_SECONDS = 0.12
_SMALL_SETS_A_VIEW = 16
# A table is in order of entry, so the set that opened first is among its first few.
_OLDEST_FEW = 32


class Packed(NamedTuple):
    row: SetSummary
    fec_set: bytes


class Change(NamedTuple):
    """Replaces all that was said of one open set's serial, unless `fec_sets` is None.

    `data` has each set's entry bytes by its part. They are ten times the rest, so they come
    once: when all are in hand, or else at closing.
    """

    serial: int
    fec_sets: list[Packed] | None
    data: dict[int, bytes]
    closed: bool


@dataclass(slots=True)
class Update:
    """Every set that opened before `settled_until` has been sent, if that is known."""

    changes: list[Change] = field(default_factory=list)
    traffic: Traffic | None = None
    settled_until: int | None = None
    ended: bool = False
    failure: str | None = None


def pack(fec_set: FecSet, slow: int) -> Packed:
    return Packed(summarize_set(fec_set, slow), pack_set(fec_set))


class Publisher:
    """Turns an engine's sets into changes, and sends nothing twice."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._revisions: dict[int, int] = {}
        self._shown: dict[int, list[FecSet]] = {}
        self._unsent_since: int | None = None

    def closed(self, closed: Closed) -> Change:
        serial, fec_sets = closed
        self._revisions.pop(serial, None)
        is_news = fec_sets != self._shown.pop(serial, None)
        return Change(
            serial, self._packed(fec_sets) if is_news else None, _data(fec_sets), closed=True
        )

    def previews(self, seconds: float = _PREVIEW_SECONDS) -> list[Change]:
        """The open sets that had packets, and those whose verdict these may have changed."""
        sources, seen = list(self._engine.tracker.open_sets), self._revisions.get
        changed = [source for source in sources if source.revision != seen(source.serial)]
        # The oldest first, so that what is shown is whole up to some time. A flood gets a sample.
        solid = [source for source in reversed(changed) if source.symbols >= SOLID_SYMBOLS]
        small = [s for s in changed if s.symbols < SOLID_SYMBOLS][:_SMALL_SETS_A_VIEW]

        changes = []
        deadline = thread_time() + seconds
        for source in (*solid, *small, *self._beside(solid + small, sources)):
            if change := self._preview(source):
                changes.append(change)
            if thread_time() > deadline:
                break
        unsent = (source for source in solid if source.revision != seen(source.serial))
        self._unsent_since = _first_time(islice(unsent, _OLDEST_FEW))
        return changes

    def _beside(self, changed: list[OpenSet], sources: list[OpenSet]) -> list[OpenSet]:
        """The unchanged sets that are rivals of changed ones, or wait for news of their slot."""
        slots, sets = {s.slot for s in changed}, {(s.slot, s.fec_set_index) for s in changed}
        return [
            source
            for source in sources
            if source.slot in slots
            and source.revision == self._revisions.get(source.serial)
            and ((source.slot, source.fec_set_index) in sets or self._awaits_neighbours(source))
        ]

    def _preview(self, source: OpenSet) -> Change | None:
        serial = source.serial
        self._revisions[serial] = source.revision
        fec_sets = self._engine.preview(serial)
        if fec_sets == self._shown.get(serial):
            return None
        self._shown[serial] = fec_sets
        data = _data(fec_sets) if all(len(g.data) == (g.k or 0) for g in fec_sets) else {}
        change = Change(serial, self._packed(fec_sets), data, closed=False)
        if data:
            self._engine.tracker.forget_data(serial)
        return change

    def _awaits_neighbours(self, source: OpenSet) -> bool:
        shown = self._shown.get(source.serial, ())
        return any(fec_set.entry_ready is None or fec_set.stray for fec_set in shown)

    def _packed(self, fec_sets: list[FecSet]) -> list[Packed]:
        return [pack(fec_set, self._engine.settings.slow) for fec_set in fec_sets]

    def settled_until(self, *, previewed: bool) -> int | None:
        """Up to when every set has been sent: as it stands if `previewed`, else closed."""
        oldest = self._engine.tracker.open_sets.oldest(_OLDEST_FEW)
        unsent = self._unsent_since if previewed else _first_time(oldest)
        return unsent or self._engine.span.end


def _data(fec_sets: list[FecSet]) -> dict[int, bytes]:
    return {fec_set.id.part: pack_data(fec_set) for fec_set in fec_sets if fec_set.data}


def _first_time(sources: Iterable[OpenSet]) -> int | None:
    times = (source.log.arrivals[0][0] for source in sources if source.log.arrivals)
    return min(filter(None, times), default=None)

"""What the ingest process tells the screen's process.

Pickling a set as it is takes twice as long, mostly to name classes and fields.
"""

import pickle
from array import array
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, NamedTuple

from fecscope.core.analysis.set_summary import SetSummary, summarize_set
from fecscope.core.engine.traffic import Traffic
from fecscope.core.host_drops import HostDrops
from fecscope.core.incidents.incident import Incident
from fecscope.core.incidents.verdict import Vitals
from fecscope.core.packets import Path
from fecscope.core.track.arrivals import Arrivals
from fecscope.core.track.fec_set import Decoding, FecSet, SetId
from fecscope.core.wire.layout import Form

_PACKED_APART = ("id", "form", "decoding", "arrivals", "data", "batch_ends")
_PLAIN = [field.name for field in fields(FecSet) if field.init and field.name not in _PACKED_APART]
_plain_fields = attrgetter(*_PLAIN)

Columns = list[Any]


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


def _to_columns(arrivals: Arrivals) -> Columns:
    """A field of the paths that has a single value, as most do, is kept as that value."""
    fields = zip(*arrivals.paths, strict=True)
    paths = [each[:1] if each.count(each[0]) == len(each) else each for each in fields]
    return [arrivals.times.tobytes(), arrivals.symbols, bytes(arrivals.marks), *paths]


def _from_columns(columns: Columns) -> Arrivals:
    times, symbols, marks, *fields = columns
    whole = (each * (len(symbols) // len(each)) for each in fields)
    paths = list(map(Path._make, zip(*whole, strict=True)))
    return Arrivals(array("q", times), symbols, paths, bytearray(marks))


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
    # The newest state of each incident that changed, and the figures of each step judged.
    incidents: list[Incident] = field(default_factory=list)
    readings: list[tuple[int, Vitals]] = field(default_factory=list)
    # Those of a history, by the end of each minute.
    minutes: list[tuple[int, tuple[float | None, ...]]] = field(default_factory=list)
    overall: Vitals | None = None
    host_drops: list[HostDrops] = field(default_factory=list)
    ended: bool = False
    failure: str | None = None


def pack(fec_set: FecSet, slow: int) -> Packed:
    return Packed(summarize_set(fec_set, slow), pack_set(fec_set))

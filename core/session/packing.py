"""Sets as bytes, for the pipe to the screen and its history. They never outlive one run.

Pickling a set as it is takes twice as long, mostly to name classes and fields.
"""

import pickle
from dataclasses import fields
from operator import attrgetter
from typing import Any

from fecscope.core.packets import Path
from fecscope.core.track.fec_set import Decoding, FecSet, SetId
from fecscope.core.track.tally import Arrival
from fecscope.core.wire.layout import Form

_PACKED_APART = ("id", "form", "decoding", "arrivals", "data")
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
    return pickle.dumps(fec_set.data)


def unpack(packed: bytes, data: bytes | None = None) -> FecSet:
    """Only ever given what our own ingest process packed."""
    set_id, form, decoding, columns, plain = pickle.loads(packed)
    return FecSet(
        id=SetId(*set_id),
        form=Form(*form),
        decoding=decoding and Decoding(*decoding),
        arrivals=_from_columns(columns),
        data=pickle.loads(data) if data else {},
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

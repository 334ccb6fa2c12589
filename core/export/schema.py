"""Every table that is exported, and its JSON Schema."""

from collections.abc import Sequence
from typing import Any

from fecscope.core.export.comparison import COMPARISON_FIELDS
from fecscope.core.export.feeds import FEED_FIELDS, GAIN_FIELDS
from fecscope.core.export.fields import (
    ARRIVAL_FIELDS,
    HEADER_FIELDS,
    PAYLOAD_FIELD,
    SET_FIELDS_WITH_PAYLOAD,
    Field,
    Type,
)
from fecscope.core.export.incidents import INCIDENT_FIELDS
from fecscope.core.export.slots import SLOT_FIELDS
from fecscope.core.export.transactions import BATCH_FIELDS, TRANSACTION_FIELDS

_TITLED: dict[str, tuple[str, Sequence[Field]]] = {
    "sets": ("One FEC set, as 'fecscope report' exports it", SET_FIELDS_WITH_PAYLOAD),
    "arrivals": (
        "One packet of a FEC set, as 'fecscope report --arrivals' exports it",
        ARRIVAL_FIELDS,
    ),
    "headers": ("One shred's header, as 'fecscope decode' writes it", HEADER_FIELDS),
    "slots": ("One slot, as 'fecscope slots' exports it", SLOT_FIELDS),
    "incidents": ("One incident, as 'fecscope incidents' exports it", INCIDENT_FIELDS),
    "transactions": ("One transaction, as 'fecscope transactions' exports it", TRANSACTION_FIELDS),
    "batches": ("One entry batch, as 'fecscope extract --batches' writes it", BATCH_FIELDS),
    "feeds": ("One feed, as 'fecscope feeds' exports it", FEED_FIELDS),
    "compare": ("The object that 'fecscope compare' writes", COMPARISON_FIELDS),
}
TABLES = {name: fields for name, (_, fields) in _TITLED.items()}

OPTIONAL_FIELDS = (PAYLOAD_FIELD, *GAIN_FIELDS)
_COUNT = {"type": "integer", "minimum": 0}
_SCHEMAS: dict[Type, dict[str, Any]] = {
    "integer": {"type": "integer"},
    "slot": {**_COUNT, "maximum": 2**64 - 1},
    "number": {"type": "number"},
    "boolean": {"type": "boolean"},
    "text": {"type": "string"},
    "integers": {"type": "array", "items": {"type": "integer"}},
    "texts": {"type": "array"},
    "counts": {
        "type": "object",
        "propertyNames": {"pattern": "^[dc][0-9]+$"},
        "additionalProperties": _COUNT,
    },
    "record": {"type": "object"},
    "records": {"type": "array"},
    "named": {"type": "object"},
}


def _property(field: Field) -> dict[str, Any]:
    schema = {"description": field.meaning, **_SCHEMAS[field.type]}
    if field.type == "texts":
        schema["items"] = {"enum": list(field.choices)} if field.choices else {"type": "string"}
    elif field.type == "record":
        schema |= _object(field.parts)
    elif field.parts:
        schema["items" if field.type == "records" else "additionalProperties"] = _object(
            field.parts
        )
    elif field.choices:
        schema["enum"] = [*field.choices, *([] if field.certain else [None])]
    if not field.certain:
        schema["type"] = [schema["type"], "null"]
    return schema


def _object(fields: Sequence[Field]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": {field.name: _property(field) for field in fields},
        "required": [field.name for field in fields if field not in OPTIONAL_FIELDS],
    }


def json_schema(table: str) -> dict[str, Any]:
    """Further properties are allowed, because later versions may add fields."""
    title, fields = _TITLED[table]
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "title": title, **_object(fields)}

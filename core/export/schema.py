"""The JSON Schema of one exported line."""

from typing import Any

from fecscope.core.export.fields import PAYLOAD_FIELD, TABLES, Field, Type

_TITLES = {
    "sets": "One FEC set, as 'fecscope report' exports it",
    "arrivals": "One packet of a FEC set, as 'fecscope report --arrivals' exports it",
    "headers": "One shred's header, as 'fecscope decode' writes it",
}
_COUNT = {"type": "integer", "minimum": 0}
_SCHEMAS: dict[Type, dict[str, Any]] = {
    "integer": {"type": "integer"},
    "slot": {**_COUNT, "maximum": 2**64 - 1},
    "boolean": {"type": "boolean"},
    "text": {"type": "string"},
    "integers": {"type": "array", "items": {"type": "integer"}},
    "texts": {"type": "array"},
    "counts": {
        "type": "object",
        "propertyNames": {"pattern": "^[dc][0-9]+$"},
        "additionalProperties": _COUNT,
    },
}


def _property(field: Field) -> dict[str, Any]:
    schema = {"description": field.meaning, **_SCHEMAS[field.type]}
    if field.type == "texts":
        schema["items"] = {"enum": list(field.choices)}
    elif field.choices:
        schema["enum"] = [*field.choices, *([] if field.certain else [None])]
    if not field.certain:
        schema["type"] = [schema["type"], "null"]
    return schema


def json_schema(table: str) -> dict[str, Any]:
    """Further properties are allowed, because later versions may add fields."""
    fields = TABLES[table]
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": _TITLES[table],
        "type": "object",
        "properties": {field.name: _property(field) for field in fields},
        "required": [field.name for field in fields if field is not PAYLOAD_FIELD],
    }

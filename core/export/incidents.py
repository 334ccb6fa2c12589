"""One record for each incident, and the way back from it. Its field names are a contract."""

from typing import Any, get_args

from fecscope.core.export.fields import SCHEMA_FIELD, Field
from fecscope.core.export.record import SCHEMA, Record
from fecscope.core.incidents.incident import KINDS, PLACES, SEVERITIES, Figure, Incident, Unit

_FIGURE = (Field("value", "number", "What was measured."), Field("usual", "number", "And usually."))
INCIDENT_FIELDS = (
    Field("kind", "text", "What was wrong.", True, KINDS),
    Field("at", "text", "Where the cause lies.", True, PLACES),
    Field("severity", "text", "How bad it was.", True, SEVERITIES),
    Field("start_ns", "integer", "When it began, since the epoch.", True),
    Field("end_ns", "integer", "When it ended. Null while it lasts."),
    Field("first_slot", "slot", "The first slot that it touched."),
    Field("last_slot", "slot", "The last."),
    Field("leader", "text", "The leader that it concerns, in base58."),
    Field("sender", "text", "The address that it concerns."),
    Field("feed", "text", "The feed that it concerns."),
    Field("summary", "text", "One sentence, with the figures.", True),
    Field("advice", "text", "What to check next.", True),
    Field("evidence", "named", "Its figures, each named with its unit.", True, parts=_FIGURE),
    SCHEMA_FIELD,
)


def incident_record(incident: Incident) -> Record:
    return {
        "kind": incident.kind,
        "at": incident.at,
        "severity": incident.severity,
        "start_ns": incident.start,
        "end_ns": incident.end,
        "first_slot": incident.first_slot,
        "last_slot": incident.last_slot,
        "leader": incident.leader,
        "sender": incident.sender,
        "feed": incident.feed,
        "summary": incident.summary,
        "advice": incident.advice,
        "evidence": {
            figure.key: {"value": figure.value, "usual": figure.usual}
            for figure in incident.evidence
        },
        "schema": SCHEMA,
    }


def incident_of(record: dict[str, Any], number: int) -> Incident:
    """The incident of a record. An id holds within one run alone, so the record has none."""
    return Incident(
        id=number,
        kind=record["kind"],
        at=record["at"],
        severity=record["severity"],
        start=record["start_ns"],
        end=record["end_ns"],
        first_slot=record["first_slot"],
        last_slot=record["last_slot"],
        leader=record["leader"],
        sender=record["sender"],
        feed=record["feed"],
        summary=record["summary"],
        advice=record["advice"],
        evidence=tuple(_figure(key, **values) for key, values in record["evidence"].items()),
    )


def _figure(key: str, value: float | None, usual: float | None) -> Figure:
    unit: Unit = next((unit for unit in get_args(Unit) if key.endswith(f"_{unit}")), "count")
    return Figure(key.removesuffix(f"_{unit}").replace("_", " "), unit, value, usual)

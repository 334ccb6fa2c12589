"""One record for each incident. Its field names are a contract."""

from fecscope.core.export.fields import SCHEMA_FIELD, Field
from fecscope.core.export.record import SCHEMA, Record
from fecscope.core.incidents.incident import KINDS, PLACES, SEVERITIES, Incident
from fecscope.core.incidents.verdict import Verdict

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
    Field("packets_file", "text", "The pcapng of the seconds around it, if a history kept one."),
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
        "packets_file": incident.packets_file,
        "schema": SCHEMA,
    }


def verdict_record(verdict: Verdict) -> Record:
    incident = verdict.incident
    return {
        "level": verdict.level,
        "summary": verdict.summary,
        "kind": incident and incident.kind,
        "at": incident and incident.at,
    }

"""Incidents and the verdict in words: a line, a detail, and a text to paste."""

from collections.abc import Sequence

from fecscope.core import VERSION
from fecscope.core.incidents.incident import Figure, Incident, Place
from fecscope.core.incidents.verdict import Level, Verdict, Vitals, worst_first
from fecscope.core.incidents.wording import abridged, lasting, slots_text
from fecscope.core.units import counted, printable
from fecscope.tui.render import words
from fecscope.tui.render.line import (
    Line,
    Role,
    clipped,
    flowed,
    joined,
    labelled,
    labelled_text,
    plain,
    to_ascii,
    wrapped,
)

LEVEL_ROLES: dict[Level, Role] = {
    "ok": "calm",
    "unknown": "dim",
    "info": "calm",
    "warning": "warning",
    "critical": "problem",
}
_PLACES: dict[Place, str] = {
    "host": "this host",
    "path": "host or network",
    "leader": "a leader",
    "sender": "a sender",
    "feed": "a feed",
    "cluster": "the cluster",
    "capture": "the capture",
    "unknown": "cause unknown",
}
BRIEF_LINES, _BRIEF_WIDTH, _BRIEF_VERDICT_LINES = 20, 100, 3
_INDENT = len("CRITICAL  ")


def where(incident: Incident) -> str:
    """Where its cause lies, in a few words."""
    if incident.at == "leader" and incident.leader:
        return f"leader {abridged(printable(incident.leader))}"
    if incident.at == "feed" and incident.feed:
        return f"feed {printable(incident.feed)}"
    return printable(incident.sender or _PLACES[incident.at])


def how_long(incident: Incident) -> str:
    return "not over" if incident.end is None else lasting(incident.end - incident.start)


def verdict_lines(verdict: Verdict, width: int, *, with_others: bool = True) -> list[Line]:
    """`with_others` points at the incidents beside the worst."""
    text = printable(verdict.summary)
    if verdict.others and with_others:
        text += f" `fecscope incidents` tells of {verdict.others:,} more."
    badge = f"{verdict.level.upper()}  "
    lines = labelled("", wrapped(text, width - len(badge)), len(badge))
    lines[0][0] = badge, LEVEL_ROLES[verdict.level]
    return lines


def figure_part(figure: Figure) -> Line:
    usual: Line = [] if figure.usual is None else [(f" (usually {figure.usual_text})", "dim")]
    return [(f"{printable(figure.name)} ", "plain"), (figure.value_text, "title"), *usual]


def figure_lines(label: str, figures: Sequence[Figure], width: int) -> list[Line]:
    known = [figure_part(figure) for figure in figures if figure.value is not None]
    return labelled(label, flowed(known, width - _INDENT), _INDENT)


def incident_lines(incident: Incident, width: int, *, date: bool = False) -> list[Line]:
    """What it is and when, its sentence, its evidence, and what to do."""
    first, last = incident.first_slot, incident.last_slot
    facts: list[Line] = [
        [(incident.kind, "title")],
        [(where(incident), "plain")],
        [(f"{words.clock_time(incident.start, date=date)}, {how_long(incident)}", "plain")],
        [(slots_text(first, last), "plain")] if first is not None and last is not None else [],
    ]
    lines = labelled("", flowed(facts, width - _INDENT), _INDENT)
    lines[0][0] = incident.severity.upper().ljust(_INDENT), LEVEL_ROLES[incident.severity]
    lines += labelled_text("", printable(incident.summary), width, indent=_INDENT)
    lines += figure_lines("evidence", incident.evidence, width)
    lines += labelled_text("next", printable(incident.advice), width, indent=_INDENT)
    if incident.packets_file:
        lines += labelled("packets", [[(printable(incident.packets_file), "plain")]], _INDENT)
    return lines


def brief(
    label: str,
    verdict: Verdict,
    vitals: Vitals,
    incidents: Sequence[Incident],
    start: int | None = None,
    end: int | None = None,
    more: Sequence[Figure] = (),
) -> str:
    """At most 20 lines of ASCII, for a chat or a ticket. The worst incidents are kept."""
    width = _BRIEF_WIDTH
    when = "no times"
    if start is not None and end is not None:
        times = words.clock_time(start, date=True), words.clock_time(end, date=True)
        when = f"{times[0]} to {times[1]} ({lasting(end - start)})"
    lines = verdict_lines(verdict, width, with_others=False)[:_BRIEF_VERDICT_LINES]
    lines += labelled("input", [[(clipped(printable(label), width - _INDENT), "plain")]], _INDENT)
    lines += labelled("time", [[(when, "plain")]], _INDENT)
    lines += figure_lines("figures", [*vitals, *more], width)[:3]
    if verdict.incident and verdict.incident.rank:
        lines += labelled_text("next", printable(verdict.incident.advice), width, indent=_INDENT)[
            :3
        ]

    room = BRIEF_LINES - len(lines) - 1
    kept = worst_first(incidents)[: room if len(incidents) <= room else room - 1]
    rows = [_row(each) for each in sorted(kept, key=lambda each: each.start)]
    if left_out := len(incidents) - len(kept):
        rows.append([(f"and {counted(left_out, 'more incident')}, none worse", "plain")])
    lines += labelled("incidents", rows or [[("none", "plain")]], _INDENT)
    lines += labelled("version", [[(f"fecscope {VERSION}", "plain")]], _INDENT)
    return "".join(f"{to_ascii(plain(line)).rstrip()}\n" for line in lines)


def _row(incident: Incident) -> Line:
    evidence = next((str(each) for each in incident.evidence if each.value is not None), "")
    head = f"{words.clock_time(incident.start)} {incident.severity} {incident.kind}"
    parts = head, where(incident), how_long(incident), printable(evidence)
    return joined(([(part, "plain")] for part in parts if part), ", ")

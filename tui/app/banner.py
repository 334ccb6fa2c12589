"""The line under the sparklines: the most pressing reason to doubt the screen, if there is one."""

from fecscope.core.view.session import Session
from fecscope.tui.draw.line import Line, Span, cropped

_OFFER_NATIVE = "sets run short and dumpcap hides its drops: --reader native tells them"


def _notes(session: Session) -> list[Span]:
    traffic = session.traffic
    notes: list[Span] = []
    if session.failure:
        notes.append((session.failure, "problem"))
    notes += [(notice.text, "warning") for notice in reversed(traffic.notices) if notice.warning]
    if traffic.wholly_suspect:
        notes.append(("the capture dropped packets, so any loss shown may be its own", "warning"))
    if session.job.save_recent and traffic.drops is None and _sets_run_short(session):
        notes.append((_OFFER_NATIVE, "warning"))
    history = session.history
    strays = len(history.strays.rows) + history.evicted_strays
    if strays > max(10, (len(history) + history.evicted) // 10):
        notes.append((f"{strays:,} groups are stray: forged, or of another cluster", "warning"))
    if traffic.too_short and session.ended and traffic.shreds:
        notes.append(("under 2 s: too short to tell loss from the capture's own edges", "dim"))
    return notes + [(n.text, "dim") for n in traffic.notices if not n.warning and not n.quiet]


def _sets_run_short(session: Session) -> bool:
    recent = (row for slot in session.slots()[-25:] for row in slot.rows.values())
    return any(row.never_recovered and row.is_problem(session.now) for row in recent)


def banner_lines(session: Session, greeting: str, width: int) -> list[Line]:
    notes = _notes(session)
    if greeting and not any(role != "dim" for _, role in notes):
        notes = [(greeting, "dim")]
    if not notes:
        return []
    more: Line = [(f" (i: {len(notes) - 1} more)", "dim")] if len(notes) > 1 else []
    if not more and len(notes[0][0]) >= width:
        more = [(" (i)", "dim")]
    room = width - sum(len(text) for text, _ in more)
    return [[*cropped([(" ", "plain"), notes[0]], room), *more]]

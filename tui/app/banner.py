"""The line under the sparklines: the most pressing reason to doubt the screen, if there is one."""

from fecscope.core.analysis.set_summary import SetSummary
from fecscope.core.engine.shedding import LOAD_TOPIC
from fecscope.core.session.session import Session
from fecscope.tui.render.line import Line, Span, cropped, width_of
from fecscope.tui.render.words import TOO_SHORT

_OFFER_NATIVE = "sets run short and dumpcap hides its drops: --reader native tells them"
_FELL_BEHIND = "we fell behind, so short sets may be our loss: --reader native tells"


def notes(session: Session, *, quiet_too: bool = False) -> list[Span]:
    """The most pressing first."""
    traffic = session.traffic
    found: list[Span] = []
    if session.failure:
        found.append((session.failure, "problem"))
    warnings = {n.topic: n.text for n in reversed(traffic.notices) if n.warning}
    overload = warnings.pop(LOAD_TOPIC, None)
    found += [(text, "warning") for text in warnings.values()]
    hides_drops = session.source.save_recent and traffic.drops is None
    short = _lately_short(session) if hides_drops else []
    if fell_behind := any(row.capture_suspect for row in short):
        found.append((_FELL_BEHIND, "warning"))
    if overload:
        found.append((overload, "warning"))
    if traffic.wholly_suspect:
        found.append(("the capture dropped packets, so any loss shown may be its own", "warning"))
    if short and not fell_behind:
        found.append((_OFFER_NATIVE, "warning"))
    history = session.history
    strays = len(history.strays.rows) + history.evicted_strays
    if strays > max(10, (len(history) + history.evicted) // 10):
        found.append(
            (f"{strays:,} sets are stray: forged, or from another cluster or leader", "warning")
        )
    if traffic.too_short and session.ended and traffic.shreds:
        found.append((TOO_SHORT, "dim"))
    mild = (n for n in traffic.notices if not n.warning and (quiet_too or not n.quiet))
    return found + [(notice.text, "dim") for notice in mild]


def _lately_short(session: Session) -> list[SetSummary]:
    recent = (row for slot in session.slots()[-25:] for row in slot.rows.values())
    return [row for row in recent if row.never_recovered and row.is_problem(session.now)]


def banner_lines(session: Session, greeting: str, width: int) -> list[Line]:
    found = notes(session)
    if greeting and not any(role != "dim" for _, role in found):
        found = [(greeting, "dim")]
    if not found:
        return []
    more: Line = [(f" (i: {len(found) - 1} more)", "dim")] if len(found) > 1 else []
    if not more and len(found[0][0]) >= width:
        more = [(" (i)", "dim")]
    room = width - width_of(more)
    return [[*cropped([(" ", "plain"), found[0]], room), *more]]

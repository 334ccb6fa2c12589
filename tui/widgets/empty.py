"""An empty panel says why it is empty."""

from fecscope.core.session.session import Session
from fecscope.core.units import counted, printable
from fecscope.tui.render.line import Line, Span, wrapped
from fecscope.tui.render.report import traffic_lines

_WIDEST = 100


def why_empty(session: Session, width: int) -> list[Line]:
    traffic, room = session.traffic, min(_WIDEST, width)
    said: list[Span] = [
        (printable(session.failure), "problem")
        if session.failure
        else (_headline(session), "title")
    ]
    said += [(each.text, "warning" if each.warning else "dim") for each in session.doubts()]
    lines = [line for text, role in said for line in wrapped(text, room, role)]
    return lines + (traffic_lines(traffic, room) if traffic.packets and not traffic.shreds else [])


def _headline(session: Session) -> str:
    traffic = session.traffic
    if not session.ended:
        return "Waiting for shreds…" if session.source.endless else "Reading…"
    if not traffic.packets:
        return "The input holds no packets."
    if session.store.strays.rows and not session.store.slots:
        return "Every set is stray. The Sets view gives the cause."
    if session.store.slots:
        return "Nothing has been played yet."
    lacking = "sets" if traffic.shreds else "shreds"
    return f"No {lacking} among {counted(traffic.packets, 'packet')}."

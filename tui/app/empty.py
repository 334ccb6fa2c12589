"""An empty screen says why it is empty."""

from fecscope.core.session.session import Session
from fecscope.core.units import counted
from fecscope.tui.app.banner import notes
from fecscope.tui.render.line import Line, inset, wrapped
from fecscope.tui.render.report import traffic_lines

_WIDEST = 100


def empty_lines(session: Session, width: int) -> list[Line]:
    traffic, room = session.traffic, min(_WIDEST, width - 2)
    said = notes(session, quiet_too=True)
    if not session.failure:
        said.insert(0, (_headline(session), "title"))
    lines = [line for text, role in said for line in [[], *wrapped(text, room, role)]]
    if traffic.packets and not traffic.shreds:
        lines += [[], *traffic_lines(traffic, room)]
    return inset(lines)


def _headline(session: Session) -> str:
    traffic = session.traffic
    if not session.ended:
        return "Waiting for shreds…" if session.source.endless else "Reading…"
    if not traffic.packets:
        return "The input holds no packets."
    return (
        f"No {'sets' if traffic.shreds else 'shreds'} among {counted(traffic.packets, 'packet')}."
    )

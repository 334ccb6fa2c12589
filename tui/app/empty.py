"""An empty screen says why it is empty."""

from fecscope.core.units import counted
from fecscope.core.view.session import Session
from fecscope.tui.draw.line import Line, Span, labelled, wrapped
from fecscope.tui.draw.summary import traffic_lines

_WIDEST = 100


def empty_lines(session: Session, filter_text: str, width: int) -> list[Line]:
    traffic = session.traffic
    said: list[Span] = [
        (notice.text, "warning" if notice.warning else "dim")
        for notice in sorted(traffic.notices, key=lambda notice: not notice.warning)
    ]
    if session.failure:
        said.insert(0, (session.failure, "problem"))
    elif filter_text:
        later = "" if session.now is None else " so far"
        said = [(f"No set matches the filter '{filter_text}'{later}. Esc clears it.", "plain")]
    elif not session.ended:
        said.insert(0, ("Waiting for shreds…" if session.job.endless else "Reading…", "plain"))
    elif not traffic.shreds:
        found = f"No shreds among {counted(traffic.packets, 'packet')}."
        said.insert(0, (found if traffic.packets else "The input holds no packets.", "title"))

    room = min(_WIDEST, width - 4)
    lines: list[Line] = []
    for text, role in said:
        lines += [
            [],
            *wrapped(text[:1].upper() + text[1:] if role == "plain" else text, room, role),
        ]
    if traffic.packets and not traffic.shreds:
        lines += [[], *traffic_lines(traffic, room)]
    return labelled("", lines, 2)

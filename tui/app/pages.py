"""The pages that any view can call up: the keys, and the account of the input."""

from collections.abc import Iterable

from fecscope.core.session.session import Session
from fecscope.core.units import counted
from fecscope.tui.app.banner import notes
from fecscope.tui.app.glossary import INTRODUCTION, Terms
from fecscope.tui.app.view import Key
from fecscope.tui.render import words
from fecscope.tui.render.line import (
    Line,
    inset,
    labelled_text,
    paragraph,
    rule,
    side_by_side,
    wrapped,
)
from fecscope.tui.render.report import traffic_lines

_KEY_COLUMN = 13
_WIDEST, _TWO_COLUMNS = 100, 150


def _explained(title: str, terms: Iterable[tuple[str, str]], width: int) -> list[Line]:
    lines = [rule([(title, "title")], width)]
    for name, text in terms:
        for number, line in enumerate(wrapped(text, width - _KEY_COLUMN - 1)):
            lines.append([(f" {'' if number else name}".ljust(_KEY_COLUMN), "key"), *line])
    return lines


def help_lines(keys: list[Key], terms: Terms, width: int) -> list[Line]:
    column = width // 2 if width >= _TWO_COLUMNS else width
    listed = [(key.shown, key.does) for key in keys if key.does]
    first = _explained("keys", listed, column - 2 * (column < width))
    second = [*_explained("words", terms, column), [], *paragraph(words.LIMITS, column, "dim")]
    body = side_by_side(first, second, column) if column < width else [*first, [], *second]
    return paragraph(INTRODUCTION, width) + body


def input_lines(session: Session, width: int) -> list[Line]:
    traffic, history, room = session.traffic, session.history, width - 2
    lines = labelled_text("source", session.source.label, room) + traffic_lines(traffic, room)
    if undecided := traffic.packets - traffic.outcomes.total():
        text = f"{counted(undecided, 'packet')} in sets that have not closed yet"
        lines += labelled_text("open", text, room)
    kept = f"{counted(len(history), 'set')} kept"
    if history.evicted or history.evicted_strays:
        kept += f"; {history.evicted:,} older and {history.evicted_strays:,} stray ones let go"
    lines += labelled_text("history", kept, room)
    for text, role in notes(session, quiet_too=True):
        lines += labelled_text("note", text, room, "plain" if role == "dim" else role)
    limits = paragraph(words.LIMITS, min(_WIDEST, width), "dim")
    return [rule([("input", "title")], width), *inset(lines), [], *limits]

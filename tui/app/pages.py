"""The pages that any view can call up: the keys, and the account of the input."""

from fecscope.core.units import counted
from fecscope.core.view import filters
from fecscope.core.view.session import Session
from fecscope.tui.app.view import Key
from fecscope.tui.draw import words
from fecscope.tui.draw.line import (
    LABEL_WIDTH,
    Line,
    labelled,
    wrapped,
)
from fecscope.tui.draw.summary import traffic_lines

_KEY_COLUMN = 13
_WIDEST = 100

_READING = (
    ("a set", "k data and m coding shreds; any k of them rebuild the rest."),
    ("margin", "symbols to spare, or if negative still needed. Lists leave out repair replies."),
    ("wait", "from a set's first symbol to its k-th. A slot's is the time until it was whole."),
    ("■ □ ✗", "received; missing; rejected, as it contradicts its set."),
    ("◆ ▲", "rebuilt; late, as it came after the k-th symbol. Both are healthy."),
    ("▂▄▆", "in a slot's strip, a set and its margin."),
    ("! · ? F", "in a strip, a set that is short; absent; of unknown k; failed."),
    ("✗ r s …", "in conflict; repaired; slow or with a rejected shred; arriving or cut."),
    ("×3", "duplicates. They never raise the margin."),
    ("cut, stray", "at the capture's edge; likely forged or foreign. Neither enters a figure."),
    ("filter", f"{', '.join(filters.WORDS)}."),
    ("", f"Or compare {', '.join(filters.FIELDS)}, as in margin<5. All terms must hold; "
         "a|b is either, and !a is not."),
)  # fmt: skip


def _table(entries: list[tuple[str, str]], width: int) -> list[Line]:
    lines: list[Line] = []
    for name, text in entries:
        for number, line in enumerate(wrapped(text, min(_WIDEST, width - _KEY_COLUMN - 1))):
            lines.append([(f" {'' if number else name}".ljust(_KEY_COLUMN), "key"), *line])
    return lines


def help_lines(keys: list[Key], width: int) -> list[Line]:
    return [
        *_table([(key.shown, key.does) for key in keys if key.does], width),
        [],
        [(" Reading the screen", "title")],
        *_table(list(_READING), width),
        [],
        *labelled("", wrapped(words.LIMITS, min(_WIDEST, width - 2), "dim"), 1),
    ]


def input_lines(session: Session, width: int) -> list[Line]:
    traffic, history = session.traffic, session.history
    room = width - LABEL_WIDTH - 2

    def section(name: str, text: str, warning: bool = False) -> list[Line]:
        return labelled(name, wrapped(text, room, "warning" if warning else "plain"))

    lines = section("source", session.job.label) + traffic_lines(traffic, width - 2)
    if undecided := traffic.packets - traffic.outcomes.total():
        lines += section("open", f"{counted(undecided, 'packet')} in sets that have not closed yet")
    kept = f"{counted(len(history), 'group')} kept"
    if history.evicted or history.evicted_strays:
        kept += f"; {history.evicted:,} older and {history.evicted_strays:,} stray ones let go"
    lines += section("history", kept)
    if session.failure:
        lines += section("stopped", session.failure, warning=True)
    for notice in traffic.notices:
        lines += section("note", notice.text, notice.warning)
    return labelled("", [*lines, [], *wrapped(words.LIMITS, min(_WIDEST, width - 2), "dim")], 1)

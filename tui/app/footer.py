"""The last line: the keys that matter most now, and the views."""

from collections.abc import Sequence

from fecscope.tui.app.view import Key, View
from fecscope.tui.render.line import Line, joined, spread, width_of

_ROOM_FOR_VIEWS = 130
_GAP = "  "


def _hint(key: str, text: str) -> Line:
    return [(key, "key"), (f" {text}", "plain")]


def footer_line(keys: list[Key], views: Sequence[View], current: View, width: int) -> Line:
    """Without room to name every view, it names the one that Tab leads to."""
    tabs: list[Line] = []
    if len(views) > 1 and width >= _ROOM_FOR_VIEWS:
        tabs = [
            [(f"{number} ", "key"), (view.name, "selected" if view is current else "plain")]
            for number, view in enumerate(views, 1)
        ]
    elif len(views) > 1:
        tabs = [_hint("Tab", views[(views.index(current) + 1) % len(views)].name)]
    right = [*joined([*tabs, _hint("?", "help"), _hint("q", "quit")], _GAP), (" ", "plain")]

    hints = [(key.need, _hint(key.shown.split()[0], key.hint)) for key in keys if key.hint]
    excess = sum(width_of(hint) + len(_GAP) for _, hint in hints) + width_of(right) + 1 - width
    while hints and excess > 0:
        least_needed = min(reversed(hints), key=lambda entry: entry[0])
        hints.remove(least_needed)
        excess -= width_of(least_needed[1]) + len(_GAP)
    return spread([(" ", "plain"), *joined((hint for _, hint in hints), _GAP)], right, width)

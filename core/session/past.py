"""What a history adds to a session: days of figures and incidents, and any moment's sets."""

from dataclasses import replace
from typing import TYPE_CHECKING

from fecscope.core.analysis.set_summary import SetSummary
from fecscope.core.errors import InputError
from fecscope.core.incidents.verdict import Vitals
from fecscope.core.reading.excerpt import Figures, clipped, set_time
from fecscope.core.session.updates import Update
from fecscope.core.source import Source, history_source
from fecscope.core.times import MINUTE, TimeRange, format_time
from fecscope.core.track.fec_set import FecSet
from fecscope.core.units import SECOND

if TYPE_CHECKING:
    from fecscope.core.history.reader import History

# A longer history opens with the sets of only so long a stretch, its last.
OPENED_AT_ONCE = 2 * MINUTE
_RECALLED_BEFORE, _RECALLED_AFTER = 10 * SECOND, 30 * SECOND
# Sets are kept as they close, so those of one second may come this much apart.
_SETTLES_IN = 15


def folder_of(source: Source) -> str | None:
    """The history that an input is, or that a live one is kept in."""
    return source.history or (source.keep.folder if source.keep and source.endless else None)


def _history(folder: str) -> "History":
    """Its modules take 30 ms and 4 MB, which a screen without a history is spared."""
    from fecscope.core.history.reader import History

    return History(folder)


def opening_of(source: Source, folder: str) -> tuple[Source, Update]:
    """What to read for the sets, and an update with all else that the history holds."""
    from fecscope.core.history.reader import vitals_of_minutes

    history = _history(folder)
    if source.history is None:
        span, chosen = history.span(), TimeRange()
        # One that lasted when its writer stopped must not pass for the present.
        ended = [
            replace(i, end=i.end or max(i.start, span[1])) for i in history.incidents() if span
        ]
        update = Update(incidents=ended)
    else:
        whole = replace(source, endless=False).read()
        list(whole.skim())
        update, chosen = Update(incidents=whole.incidents(), overall=whole.vitals()), whole.range
        held = clipped(history.detailed(), chosen)
        if held and held[-1][1] - held[0][0] > OPENED_AT_ONCE:
            last = TimeRange(held[-1][1] - OPENED_AT_ONCE, chosen.end)
            source = replace(source, times=history_source(folder, source.settings, last).times)
    for row in history.minutes(chosen):
        values = tuple(figure.value for figure in vitals_of_minutes([row]))
        update.minutes.append((row.start_ns + MINUTE, values))
    return source, update


class Seconds:
    """The figures of each second, from a history's sets. Its minutes are too coarse close up."""

    def __init__(self, usual: Vitals) -> None:
        self._usual = usual
        self._open: dict[int, Figures] = {}
        self._next: int | None = None

    def add(self, fec_set: FecSet, summary: SetSummary) -> None:
        time = set_time(fec_set)
        if time is not None and time // SECOND >= (self._next or 0):
            self._open.setdefault(time // SECOND, Figures()).add(summary, fec_set.tally.packets)

    def readings(self, *, ended: bool) -> list[tuple[int, Vitals]]:
        """Of the seconds that no more sets can join. The first and the last are partial."""
        if not self._open:
            return []
        first = min(self._open) + 1 if self._next is None else self._next
        end = max(self._open) - (0 if ended else _SETTLES_IN)
        if end <= first:
            return []
        self._next, figures = end, self._open
        self._open = {second: each for second, each in figures.items() if second >= end}
        return [
            ((second + 1) * SECOND, figures.get(second, Figures()).vitals(SECOND, self._usual))
            for second in range(max(first, end - OPENED_AT_ONCE // SECOND), end)
        ]


def recalled(source: Source, folder: str, time: int) -> Source:
    """The sets around an instant."""
    chosen = TimeRange(time - _RECALLED_BEFORE, time + _RECALLED_AFTER)
    if not clipped(_history(folder).detailed(), chosen):
        raise InputError(f"the history has no sets of {format_time(time)}")
    settings = replace(source.settings, keep_data=False)
    return replace(history_source(folder, settings, chosen), feeds=source.feeds)


def time_of_slot(folder: str, slot: int) -> int | None:
    return _history(folder).time_of(slot)

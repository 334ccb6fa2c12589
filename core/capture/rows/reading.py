"""The rows of a text input to packets in time order."""

import time
from collections.abc import Mapping
from contextlib import closing

from fecscope.core.capture.chunks import CutShortError
from fecscope.core.capture.order import SORT_WINDOW
from fecscope.core.capture.rows.converter import Converter
from fecscope.core.capture.rows.lines import Rows, TextError
from fecscope.core.capture.rows.row_order import RowSorter
from fecscope.core.errors import InputError
from fecscope.core.observation import Progress, Stream

_LIVE_HOLD_SECONDS = 0.5


def read_rows(
    rows: Rows, label: str, chosen: Mapping[str, str], time_unit: int | None, *, live: bool
) -> Stream:
    """Sorts all rows before the first is given out; if `live`, only those of the last moment."""
    converter = Converter(label, chosen, time_unit)
    newest, due = 0, time.monotonic() + _LIVE_HOLD_SECONDS

    def released(progress: bool) -> Stream:
        nonlocal newest
        done = 0
        for batch in sorter.drain():
            times = [packet[0] for packet in batch if packet[0]]
            converter.counts["late"] += sum(moment < newest - SORT_WINDOW for moment in times)
            newest = max([newest, *times])
            yield converter.settled(batch)
            done += len(batch)
            if progress:
                yield Progress(done / converter.counts["good"])
        yield from converter.notices()

    with closing(RowSorter(label)) as sorter:
        try:
            for batch in rows:
                for packet in converter.convert(batch):
                    sorter.add(packet)
                if live and (not batch or time.monotonic() >= due):
                    yield from released(progress=False)
                    due = time.monotonic() + _LIVE_HOLD_SECONDS
                yield []
        except (TextError, InputError, CutShortError) as error:
            yield from released(progress=False)
            if isinstance(error, TextError):
                raise InputError(f"{label}: {error}") from error
            raise
        converter.check_whole()
        yield from released(progress=not live)

"""The running figures: rate, loss, wait and margin, now and overall."""

from collections import Counter, deque
from itertools import accumulate

from fecscope.core.analysis.distribution import Distribution, exact_limit
from fecscope.core.incidents.incident import Figure
from fecscope.core.incidents.readings import Beat, Receipt, SlotReading, middle
from fecscope.core.incidents.usual import Usual
from fecscope.core.incidents.verdict import Vitals
from fecscope.core.units import SECOND

# What "now" covers.
_RECENT_BEATS, _RECENT = 4, 2 * SECOND


class Gauges:
    def __init__(self, usual: Usual, *, endless: bool) -> None:
        self.total = Receipt()
        self._usual = usual
        self._beats: deque[tuple[int, int]] = deque(maxlen=_RECENT_BEATS)
        self._slots: list[SlotReading] = []
        self._shreds = self._time = 0
        self._waits = Distribution(exact_limit(endless=endless))
        self._margins: Counter[int] = Counter()

    def add(self, beat: Beat, *, is_silent: bool) -> None:
        """A skipped turn leaves the last figures standing; a silence does not."""
        length = beat.end - beat.start
        self._beats.append((beat.shreds, length))
        self._shreds, self._time = self._shreds + beat.shreds, self._time + length
        for slot in beat.slots:
            self.total.add(slot.receipt)
            self._margins.update(slot.margins)
            for wait in slot.waits:
                self._waits.add(wait)
        if counted := [slot for slot in beat.slots if slot.receipt.sets]:
            since = counted[-1].last - _RECENT
            self._slots = [slot for slot in self._slots if slot.first > since] + counted
        elif is_silent:
            self._slots = []

    def now(self) -> Vitals:
        receipt = Receipt()
        for slot in self._slots:
            receipt.add(slot.receipt)
        return self._vitals(
            sum(shreds for shreds, _ in self._beats),
            sum(length for _, length in self._beats),
            receipt.loss,
            middle([wait for slot in self._slots for wait in slot.waits]),
            middle([margin for slot in self._slots for margin in slot.margins]),
        )

    def overall(self) -> Vitals:
        margins = sorted(self._margins)
        counts = accumulate(self._margins[margin] for margin in margins)
        half = self._margins.total() / 2
        margin = next((each for each, n in zip(margins, counts, strict=True) if n >= half), None)
        wait = self._waits.percentile(50)
        return self._vitals(self._shreds, self._time, self.total.loss, wait, margin)

    def _vitals(
        self, shreds: int, time: int, loss: float | None, wait: int | None, margin: int | None
    ) -> Vitals:
        usual = self._usual
        values = shreds * SECOND / time if time else None, loss, wait, margin
        norms = usual.rate, usual.loss, usual.wait, usual.margin
        return Vitals._make(
            Figure(blank.name, blank.unit, value, series.typical)
            for blank, value, series in zip(Vitals(), values, norms, strict=True)
        )

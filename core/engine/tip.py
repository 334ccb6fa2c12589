"""Which slots Turbine has been bringing, and so which sets were sent long before they came.

A lagging relay and a validator's back-fill bring such sets. They say nothing of arrivals now.
"""

from bisect import bisect_right
from collections.abc import Iterable
from operator import itemgetter
from typing import NamedTuple

from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.settings import ARRIVING, MAX_AGE
from fecscope.core.units import SECOND

OLD_AGE = 60 * SECOND
MAX_VERSIONS = 8
# A mark this much earlier than a set is below the set's slot, unless the set lags.
_LEAD = SECOND
# Of one moment's sets, neither the highest slot, which one forger can set, nor the middle one,
# which a relay that lags with every shred can.
_QUANTILE = 0.75
_JITTER_SLOTS = 4


class _Mark(NamedTuple):
    time: int
    slot: int


class Tip:
    def __init__(self) -> None:
        # By shred version: the first mark, and then those that a set can still need.
        self._marks: dict[int | None, list[_Mark]] = {}

    def note(self, sets: Iterable[tuple[int | None, int, int]]) -> None:
        """Takes the version, slot and first time of one moment's sets that Turbine brought."""
        by_version: dict[int | None, list[tuple[int, int]]] = {}
        for version, slot, time in sets:
            by_version.setdefault(version, []).append((slot, time))
        for version, found in by_version.items():
            slot, time = sorted(found)[int(len(found) * _QUANTILE)]
            mark = _Mark(time, slot)
            marks = self._marks[version] = self._marks.pop(version, [])
            # The tip does not go back, so marks that are above a later one were a forger's.
            while marks and marks[-1].slot > mark.slot + _JITTER_SLOTS:
                marks.pop()
            if not marks or mark.time > marks[-1].time:
                marks.append(mark if marks else _Mark(min(each for _, each in found), slot))
            while len(marks) > 2 and marks[2].time < mark.time - OLD_AGE - 2 * MAX_AGE:
                del marks[1]
            if len(self._marks) > MAX_VERSIONS:
                del self._marks[next(iter(self._marks))]

    def has_passed(self, version: int | None, slot: int) -> bool:
        marks = self._marks.get(version)
        return marks is not None and slot < marks[-1].slot

    def is_old(self, fec_set: FecSet, capture_start: int) -> bool:
        marks, opened, slot = self._marks.get(fec_set.version), fec_set.opened, fec_set.slot
        if not marks or opened is None:
            return False
        first, last = marks[0], marks[-1]
        if slot >= (_mark_at(marks, opened - _LEAD) or first).slot:
            return False
        if long_ago := _mark_at(marks, opened - OLD_AGE):
            return slot < long_ago.slot
        if slot >= first.slot:
            return False
        pace = (last.time - first.time) // (last.slot - first.slot) if last.slot > first.slot else 0
        sent = first.time - (first.slot - slot - 1) * pace
        return sent <= max(capture_start + ARRIVING, opened - OLD_AGE)


def _mark_at(marks: list[_Mark], time: int) -> _Mark | None:
    place = bisect_right(marks, time, key=itemgetter(0))
    return marks[place - 1] if place else None

"""The figures of a whole input. Cut and stray sets are counted apart, and enter no rate."""

from collections import Counter

from fecscope.core.analysis.blind_spots import BlindSpots
from fecscope.core.analysis.distribution import Distribution
from fecscope.core.track.fec_set import NEVER_RECOVERED, FecSet


class Summary:
    """Counts are in sets, so a gap counts as the sets that would fill it."""

    def __init__(self, slow: int) -> None:
        self.slow = slow
        self.statuses: Counter[str] = Counter()
        self.problem_kinds: Counter[str] = Counter()
        self.signatures: Counter[str] = Counter()
        self.integrity: Counter[str] = Counter()
        self.problems = self.cut = self.stray = self.suspect = 0
        self.waits = Distribution()
        self.margins = Distribution()
        self.blind_spots = BlindSpots()

    def add(self, fec_set: FecSet) -> None:
        self.blind_spots.add(fec_set)
        if fec_set.gap_shreds is None:
            self.signatures[fec_set.signature_status] += 1
        if fec_set.stray:
            self.stray += 1
            return
        if fec_set.cut:
            self.cut += fec_set.weight
            return
        self.statuses[fec_set.status] += fec_set.weight
        self.suspect += fec_set.weight if fec_set.capture_suspect else 0
        if fec_set.gap_shreds is None:
            self.integrity[fec_set.integrity] += 1
        if problems := fec_set.problems(self.slow):
            self.problems += fec_set.weight
            self.problem_kinds.update(dict.fromkeys(problems, fec_set.weight))
        if (wait := fec_set.wait) is not None:
            self.waits.add(wait)
        if (margin := fec_set.margin_without_repair) is not None:
            self.margins.add(margin)

    @property
    def sets(self) -> int:
        return self.statuses.total()

    @property
    def never_recovered(self) -> int:
        return sum(self.statuses[status] for status in NEVER_RECOVERED)

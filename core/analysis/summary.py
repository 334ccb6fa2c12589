"""The figures of a whole input. Cut and stray groups are counted apart, and enter no rate."""

from collections import Counter

from fecscope.core.analysis.blind_spots import BlindSpots
from fecscope.core.analysis.distribution import Distribution
from fecscope.core.track.group import NEVER_RECOVERED, Group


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

    def add(self, group: Group) -> None:
        self.blind_spots.add(group)
        if group.gap_shreds is None:
            self.signatures[group.signature_status] += 1
        if group.stray:
            self.stray += 1
            return
        if group.cut:
            self.cut += group.weight
            return
        self.statuses[group.status] += group.weight
        self.suspect += group.weight if group.capture_suspect else 0
        if group.gap_shreds is None:
            self.integrity[group.integrity] += 1
        if problems := group.problems(self.slow):
            self.problems += group.weight
            self.problem_kinds.update(dict.fromkeys(problems, group.weight))
        if (wait := group.wait) is not None:
            self.waits.add(wait)
        if (margin := group.margin_without_repair) is not None:
            self.margins.add(margin)

    @property
    def sets(self) -> int:
        return self.statuses.total()

    @property
    def never_recovered(self) -> int:
        return sum(self.statuses[status] for status in NEVER_RECOVERED)

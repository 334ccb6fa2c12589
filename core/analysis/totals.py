"""The figures of a whole input. Cut, stray and likely whole sets are counted apart."""

from collections import Counter, OrderedDict
from dataclasses import dataclass

from fecscope.core.analysis.distribution import Distribution
from fecscope.core.analysis.set_summary import SlotKey
from fecscope.core.track.fec_set import NEVER_RECOVERED, CutCause, FecSet, StrayCause, Violation

# A slot is judged once this many later ones have been seen, and remembered for as many again.
MAX_SLOTS = 2048


@dataclass(slots=True)
class _Seen:
    ended: bool = False
    cut: bool = False
    at_seam: bool = False
    parent: int | None = None


class BlindSpots:
    """Slots at the capture's edges are left out, as are parents before it and the host's own."""

    def __init__(self) -> None:
        self.slots = 0
        self._recent: OrderedDict[SlotKey, _Seen] = OrderedDict()
        self._judged: OrderedDict[SlotKey, None] = OrderedDict()
        self._lowest: dict[int | None, int] = {}
        self._unended = self._orphans = 0

    def add(self, fec_set: FecSet) -> None:
        if fec_set.stray:
            return
        key = (fec_set.version, fec_set.slot)
        if key not in self._recent:
            self._recent[key] = _Seen()
            self.slots += 1
        seen = self._recent[key]
        seen.ended |= fec_set.last_index is not None
        seen.cut |= fec_set.cut or fec_set.at_seam
        seen.at_seam |= fec_set.at_seam
        # Neither a straggler nor what anyone could have sent tells which slots should have come.
        if not fec_set.weak and fec_set.cut_cause != "old":
            self._lowest[key[0]] = min(fec_set.slot, self._lowest.get(key[0], fec_set.slot))
            if fec_set.parent_slot not in (None, *fec_set.own_slots):
                seen.parent = fec_set.parent_slot
        if len(self._recent) > MAX_SLOTS:
            key, seen = self._recent.popitem(last=False)
            self._unended += not (seen.ended or seen.cut)
            self._orphans += self._lost_parent(key, seen) is not None
            self._judged[key] = None
            if len(self._judged) > MAX_SLOTS:
                self._judged.popitem(last=False)

    @property
    def ends_never_seen(self) -> int:
        return self._unended + sum(not (s.ended or s.cut) for s in self._recent.values())

    @property
    def parents_never_seen(self) -> int:
        parents = {self._lost_parent(key, seen) for key, seen in self._recent.items()}
        return self._orphans + len(parents - {None})

    def _lost_parent(self, key: SlotKey, seen: _Seen) -> SlotKey | None:
        if seen.parent is None or seen.at_seam or seen.parent <= self._lowest[key[0]]:
            return None
        parent = (key[0], seen.parent)
        return None if parent in self._recent or parent in self._judged else parent


class Totals:
    """Counts are in sets, so a gap counts as the sets that would fill it."""

    def __init__(self, slow: int) -> None:
        self.slow = slow
        self.statuses: Counter[str] = Counter()
        self.problem_kinds: Counter[str] = Counter()
        self.signatures: Counter[str] = Counter()
        self.integrity: Counter[str] = Counter()
        self.cuts: Counter[CutCause] = Counter()
        self.strays: Counter[StrayCause] = Counter()
        # The rules broken by sets that are problems for it, and by those of an older era.
        self.refusals: Counter[Violation] = Counter()
        self.older_rules: Counter[Violation] = Counter()
        self.problems = self.likely_whole = self.suspect = 0
        self.waits = Distribution()
        self.margins = Distribution()
        self.blind_spots = BlindSpots()

    def add(self, fec_set: FecSet) -> None:
        self.blind_spots.add(fec_set)
        if fec_set.gap_shreds is None:
            self.signatures[fec_set.signature_status] += 1
        if fec_set.stray_cause:
            self.strays[fec_set.stray_cause] += 1
            return
        if fec_set.cut_cause:
            self.cuts[fec_set.cut_cause] += fec_set.weight
            return
        if fec_set.likely_whole:
            self.likely_whole += 1
            return
        if fec_set.violations:
            (self.refusals if fec_set.refused else self.older_rules).update(fec_set.violations)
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
    def cut(self) -> int:
        return self.cuts.total()

    @property
    def stray(self) -> int:
        return self.strays.total()

    @property
    def sets(self) -> int:
        return self.statuses.total()

    @property
    def never_recovered(self) -> int:
        return sum(self.statuses[status] for status in NEVER_RECOVERED)

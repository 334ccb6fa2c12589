"""Running totals for monitoring, in constant memory, and how far forged packets could sway them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from fecscope.core.track.fec_set import NEVER_RECOVERED, FecSet, needed_repair

# This many packets that nobody verified must never raise an alarm.
HANDFUL = 16


def is_thin(fec_set: FecSet) -> bool:
    """Whether a handful of forged packets could have made this set."""
    return fec_set.signature_status != "ok" and fec_set.total_independent <= HANDFUL


def with_thinness(fec_sets: Sequence[FecSet]) -> Iterator[tuple[FecSet, bool]]:
    """The sets of one batch. A gap is as thin as the set after it, which is its only evidence."""
    firm = {fec_set.id.serial for fec_set in fec_sets if not (fec_set.stray or is_thin(fec_set))}
    for fec_set in fec_sets:
        yield (
            fec_set,
            is_thin(fec_set) if fec_set.gap_shreds is None else fec_set.id.serial not in firm,
        )


class Health:
    """Every count only grows. Counts are in sets; stray and cut ones are only counted as such."""

    def __init__(self) -> None:
        self.statuses: Counter[str] = Counter()
        self.strays: Counter[str] = Counter()
        # By kind and proof.
        self.conflicts: Counter[tuple[str, str | None]] = Counter()
        self.cut = self.suspect = self.verified = 0
        # Of the absent sets, those behind a thin set: three packets can claim a thousand.
        self.unproven = 0
        # Distinct symbols; those that only repair brought; sets that reached k only through it.
        self.symbols = self.repaired_symbols = self.repaired_sets = 0

    def add(self, fec_set: FecSet, *, thin: bool) -> None:
        if fec_set.stray_cause:
            self.strays[fec_set.stray_cause] += 1
            return
        if fec_set.cut:
            self.cut += fec_set.weight
            return
        self.statuses[fec_set.status] += fec_set.weight
        self.conflicts.update((kind, fec_set.conflict_proof) for kind in fec_set.conflicts)
        self.suspect += fec_set.weight if fec_set.capture_suspect else 0
        self.verified += fec_set.signature_status == "ok"
        self.unproven += fec_set.weight if thin and fec_set.gap_shreds is not None else 0
        self.symbols += fec_set.total_independent
        self.repaired_symbols += len(fec_set.tally.repair_only)
        self.repaired_sets += needed_repair(fec_set.margin, fec_set.margin_without_repair)

    @property
    def proven_sets(self) -> int:
        return self.statuses.total() - self.unproven

    @property
    def proven_failures(self) -> int:
        return sum(self.statuses[status] for status in NEVER_RECOVERED) - self.unproven

"""Running totals for monitoring, in constant memory, and how far forged packets could sway them."""

from collections import Counter
from collections.abc import Iterator, Sequence

from fecscope.core.track.group import NEVER_RECOVERED, Group, needed_repair

# This many packets that nobody verified must never raise an alarm.
HANDFUL = 16


def is_thin(group: Group) -> bool:
    """Whether a handful of forged packets could have made this set."""
    return group.signature_status != "ok" and group.total_independent <= HANDFUL


def with_thinness(groups: Sequence[Group]) -> Iterator[tuple[Group, bool]]:
    """The groups of one batch. A gap is as thin as the set after it, which is its only evidence."""
    firm = {group.id.serial for group in groups if not (group.stray or is_thin(group))}
    for group in groups:
        yield group, is_thin(group) if group.gap_shreds is None else group.id.serial not in firm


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

    def add(self, group: Group, *, thin: bool) -> None:
        if group.stray_cause:
            self.strays[group.stray_cause] += 1
            return
        if group.cut:
            self.cut += group.weight
            return
        self.statuses[group.status] += group.weight
        self.conflicts.update((kind, group.conflict_proof) for kind in group.conflicts)
        self.suspect += group.weight if group.capture_suspect else 0
        self.verified += group.signature_status == "ok"
        self.unproven += group.weight if thin and group.gap_shreds is not None else 0
        self.symbols += group.total_independent
        self.repaired_symbols += len(group.tally.repair_only)
        self.repaired_sets += needed_repair(group.margin, group.margin_without_repair)

    @property
    def proven_sets(self) -> int:
        return self.statuses.total() - self.unproven

    @property
    def proven_failures(self) -> int:
        return sum(self.statuses[status] for status in NEVER_RECOVERED) - self.unproven

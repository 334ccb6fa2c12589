"""The rules for which validators refuse a set, however many of its symbols came."""

from fecscope.core.track.fec_set import VIOLATIONS, FecSet, Violation

# What validators demand today. Nothing else in the tracker assumes it.
FIXED_ROW = 32
FIXED_PROOF_LENGTH = 6
# Older eras break these in good faith.
TODAYS_RULES = frozenset({"variant", "shape", "proof_length", "alignment", "batch_end"})


def in_order(found: set[Violation]) -> tuple[Violation, ...]:
    return tuple(name for name in VIOLATIONS if name in found) if found else ()


def todays_violations(fec_set: FecSet) -> set[Violation]:
    """As far as its headers show them. A shape that the user gave shows nothing."""
    found: set[Violation] = set()
    family, proof_length = fec_set.form
    if family in ("legacy", "merkle"):
        found.add("variant")
    if proof_length not in (None, FIXED_PROOF_LENGTH):
        found.add("proof_length")
    start, first_coding_index = fec_set.fec_set_index, fec_set.first_coding_index
    if start % FIXED_ROW or first_coding_index not in (None, start):
        found.add("alignment")

    k, m = (None, None) if fec_set.k_source == "given" else (fec_set.k, fec_set.m)
    for length, positions in (k, fec_set.tally.data), (m, fec_set.tally.coding):
        if length not in (None, FIXED_ROW) or (positions and positions[-1] >= FIXED_ROW):
            found.add("shape")
    # With k unknown, an early end is of a batch or of too short a set: refused either way.
    if fec_set.batch_ends and fec_set.batch_ends[0] < (k or FIXED_ROW) - 1:
        found.add("batch_end")
    return found

"""A leader's turn of slots, which stands in for the leader where no schedule is known."""

from fecscope.core.analysis.slots.block import WINDOW_SLOTS


def window_of(slot: int) -> int:
    """Leaders change only here, so slots set by leader even where no key is known."""
    return slot // WINDOW_SLOTS

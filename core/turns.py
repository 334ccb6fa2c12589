"""A leader's turn: the slots that it holds in a row, from a multiple of their number."""

TURN_SLOTS = 4


def turn_of(slot: int) -> int:
    """Leaders change only between turns, so slots group by leader even where no key is known."""
    return slot // TURN_SLOTS


def slots_of(turn: int) -> range:
    return range(turn * TURN_SLOTS, (turn + 1) * TURN_SLOTS)

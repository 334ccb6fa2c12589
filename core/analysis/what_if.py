"""A question for the loss model as the user asks it, and its answers."""

from dataclasses import dataclass
from decimal import Decimal
from typing import NamedTuple

from fecscope.core.analysis.loss_model import (
    FIXED_SHAPE,
    VARIABLE_SHAPES,
    Odds,
    coding_needed,
    set_odds,
    shred_odds,
)


class Answer(NamedTuple):
    """The m that the target needs is None with no target, or if no set of 256 shreds meets it."""

    k: int
    m: int
    sets: int
    of_set: Odds
    of_block: Odds
    m_for_set: int | None
    m_for_block: int | None


@dataclass(frozen=True, slots=True)
class WhatIf:
    """`loss` strikes on each of `depth` hops. A block has `block_shreds` data shreds."""

    loss: float
    depth: int
    block_shreds: int
    shapes: tuple[tuple[int, int], ...] = (FIXED_SHAPE,)
    target: float | None = None
    measured: bool = False
    with_variable_shapes: bool = False

    @property
    def shred_loss(self) -> Decimal:
        return shred_odds(self.loss, self.depth).failure

    def answers(self) -> list[Answer]:
        return [self._answer(k, m) for k, m in self.shapes]

    def variable_shapes(self) -> list[tuple[Answer, Decimal | None]]:
        """Each shape that leaders once sent, and how many times as often as 32:32 its sets fail."""
        if not self.with_variable_shapes:
            return []
        fixed = self._answer(*FIXED_SHAPE).of_set.failure
        answers = [self._answer(k, m) for k, m in VARIABLE_SHAPES]
        return [(each, each.of_set.failure / fixed if fixed else None) for each in answers]

    def _answer(self, k: int, m: int) -> Answer:
        sets = -(-self.block_shreds // k)
        odds = set_odds(k, m, self.loss, self.depth)

        def needed(sets: int) -> int | None:
            if self.target is None:
                return None
            return coding_needed(k, self.loss, self.depth, self.target, sets)

        return Answer(k, m, sets, odds, odds.repeated(sets), needed(1), needed(sets))

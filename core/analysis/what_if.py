"""A question for the loss model as the user asks it, and its answers."""

import re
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
from fecscope.core.errors import InputError

MAX_ROW = 1024
_SHAPE = re.compile(r"\s*([0-9]{1,9})\s*:\s*([0-9]{1,9})\s*")
_CHANCE = re.compile(
    r"\s*((?:[0-9]{1,30}\.?[0-9]{0,30}|\.[0-9]{1,30})(?:e[-+]?[0-9]{1,3})?)\s*(%?)\s*"
)


def parse_shape(text: str) -> tuple[int, int]:
    found = _SHAPE.fullmatch(text)
    if not found:
        raise InputError(f"{text!r} is not a shape such as 32:32")
    k, m = int(found[1]), int(found[2])
    if not k or max(k, m) > MAX_ROW:
        raise InputError(f"{text!r}: k is 1 to {MAX_ROW}, and m is 0 to {MAX_ROW}")
    return k, m


def parse_chance(text: str) -> float:
    """A probability from `15%`, `0.15` or `1e-9`."""
    if found := _CHANCE.fullmatch(text.lower()):
        chance = Decimal(found[1]) / (100 if found[2] else 1)
        if chance and not float(chance):
            raise InputError(f"{text!r} is too small: the least is 1e-300")
        if chance <= 1:
            return float(chance)
    raise InputError(f"{text!r} is not a probability from 0 to 1, such as 15%, 0.15 or 1e-9")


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

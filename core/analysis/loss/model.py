"""How often sets and blocks fail when every shred is lost on its own, with one probability.

Loss that comes in bursts does not follow it. Probabilities are decimals of 80 digits, since the
far tail lies below the smallest float, and each is summed from its own terms, never found as one
minus the other.
"""

from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from math import comb
from typing import NamedTuple

from fecscope.core.wire.layout import MAX_SHARDS

_PRECISE = Context(prec=80, Emin=MIN_EMIN, Emax=MAX_EMAX)
_NEARLY_ONE = _PRECISE.next_minus(1)
# Below this, `1 - (1 - p) ** n` is `n * p` to more digits than the subtraction would keep.
_FIRST_ORDER_BELOW = Decimal("1e-40")

# The m that leaders sent for k = 1 to 32, from version 1.14 until sets were fixed at 32:32.
_VARIABLE_M = (
    17, 18, 19, 19, 20, 21, 21, 22, 23, 23, 24, 24, 25, 25, 26, 26,
    26, 27, 27, 28, 28, 29, 29, 29, 30, 30, 31, 31, 31, 32, 32, 32,
)  # fmt: skip
VARIABLE_SHAPES = tuple(enumerate(_VARIABLE_M, 1))
FIXED_SHAPE = (32, 32)


class Odds(NamedTuple):
    """The two sides of one event, each accurate however small it is."""

    failure: Decimal
    success: Decimal

    def repeated(self, times: int) -> "Odds":
        """The odds of `times` independent tries, all of which must succeed."""
        with localcontext(_PRECISE):
            success = _power(self.success, times)
            linear = self.failure * times
            return _odds(linear if linear < _FIRST_ORDER_BELOW else 1 - success, success)


def _odds(failure: Decimal, success: Decimal) -> Odds:
    """Rounding never makes one side certain while the other can still happen."""
    return Odds(
        min(failure, _NEARLY_ONE) if success else failure,
        min(success, _NEARLY_ONE) if failure else success,
    )


def _power(base: Decimal, exponent: int) -> Decimal:
    return base**exponent if exponent else Decimal(1)  # Decimal refuses 0 ** 0


def shred_odds(loss: float, hops: int = 1) -> Odds:
    """That a shred is lost on one of `hops` hops. Turbine's root is one hop from the leader."""
    with localcontext(_PRECISE):
        typed = Decimal(str(loss))
        return Odds(typed, 1 - typed).repeated(hops)


def set_odds(k: int, m: int, loss: float, hops: int = 1) -> Odds:
    """That more than m of a set's k + m shreds are lost, with `loss` on each hop."""
    lost, kept = shred_odds(loss, hops)
    n = k + m
    with localcontext(_PRECISE):
        terms = [comb(n, i) * _power(lost, i) * _power(kept, n - i) for i in range(n + 1)]
        return _odds(sum(terms[m + 1 :], Decimal(0)), sum(terms[: m + 1], Decimal(0)))


def block_odds(k: int, m: int, loss: float, hops: int, sets: int) -> Odds:
    """That any of a block's `sets` sets fails."""
    return set_odds(k, m, loss, hops).repeated(sets)


def coding_needed(k: int, loss: float, hops: int, target: float, sets: int = 1) -> int | None:
    """The least m at which `sets` sets fail with at most `target`. None if GF(2^8) has no room."""
    limit = Decimal(str(target))
    low, high = 0, MAX_SHARDS - k + 1
    while low < high:
        middle = (low + high) // 2
        if block_odds(k, middle, loss, hops, sets).failure <= limit:
            high = middle
        else:
            low = middle + 1
    return low if k + low <= MAX_SHARDS else None


def log10(chance: Decimal) -> float | None:
    """For a probability that a float cannot hold. None for 0."""
    return float(chance.log10(_PRECISE)) if chance else None


def format_chance(chance: Decimal | float) -> str:
    """Three significant digits: a percentage down to 0.01%, then a power of ten."""
    value = Decimal(chance)
    if value in (0, 1):
        return f"{value:.0%}"
    if value < Decimal("0.0001"):
        return f"{value:.2e}"
    return ">99.9%" if value >= Decimal("0.9995") else f"{float(value) * 100:#.3g}%"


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

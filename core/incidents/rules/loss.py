"""`loss` and `leader_loss`: far more symbols than usual never come."""

from typing import NamedTuple

from fecscope.core.incidents.incident import Severity
from fecscope.core.incidents.readings import Receipt, SlotReading
from fecscope.core.incidents.rules.symptom import Complaint, Grade, Stretch, Symptom
from fecscope.core.incidents.situation import Situation
from fecscope.core.incidents.usual import Usual
from fecscope.core.incidents.wording import percent, usually
from fecscope.core.units import counted


class Levels(NamedTuple):
    """`heavy` is what one leader must lose alone to be named, since leaders differ."""

    raised: float
    bad: float
    heavy: float


# For an input that is bad from its start.
_ABSOLUTE = Levels(0.22, 0.27, 0.40)
# However lossy the usual is. At one half, a 32:32 set no longer recovers.
_CEILING = Levels(0.30, 0.35, 0.45)
# Above the usual: at least this share, and this many times the spread between leaders.
_LEAST = Levels(0.07, 0.12, 0.20)
_SPREADS = Levels(1.4, 1.9, 3.0)


def levels(usual: Usual) -> Levels:
    norm = usual.loss.norm
    if norm is None:
        return _ABSOLUTE
    spread = max(norm.high - norm.typical, norm.typical / 3)
    return Levels._make(
        min(ceiling, norm.typical + max(norm.doubt * least, spreads * spread))
        for ceiling, least, spreads in zip(_CEILING, _LEAST, _SPREADS, strict=True)
    )


def falls_short(receipt: Receipt) -> bool:
    """Whether too many sets to be chance did not reach k without repair."""
    return receipt.short >= max(2, receipt.sets / 4)


def _grade(slot: SlotReading, situation: Situation) -> Grade:
    loss, level = slot.receipt.loss or 0, levels(situation.usual)
    if loss >= level.bad or falls_short(slot.receipt):
        return Grade.BAD
    # A set that never recovers in nearly every slot starves a validator, however usual it is.
    return Grade.RAISED if loss >= level.raised or slot.receipt.never else Grade.USUAL


def _severity(receipt: Receipt) -> Severity:
    starves = receipt.never >= max(2, receipt.sets / 100)
    return "critical" if starves or receipt.short >= max(4, receipt.sets / 10) else "warning"


def beside_usual(usual: Usual) -> str:
    typical = usual.loss.typical
    return usually(None if typical is None else percent(typical))


def outcome(receipt: Receipt) -> str:
    """What became of the sets, as a clause. Nothing, if all recovered by themselves."""
    if receipt.never:
        return f", and {receipt.never:,} of {counted(receipt.sets, 'set')} fell short"
    if receipt.short > receipt.sets / 25:
        return f", and {receipt.short:,} of {counted(receipt.sets, 'set')} needed repair"
    return ""


def _describe(stretch: Stretch, usual: Usual) -> Complaint:
    receipt = stretch.receipt
    what = f"Losing {percent(receipt.loss or 0)} of shreds for {stretch.lasted}"
    advice = (
        "Check the link's load and errors (ip -s link, ethtool -S), any rate limit or DDoS filter "
        "in front of this host, and the route (mtr). `fecscope loss` tells bursts from steady loss."
    )
    return Complaint(_severity(receipt), what + beside_usual(usual), advice, stretch.figures(usual))


LOSS = Symptom("loss", _grade, _describe)

"""`slow`: sets take far longer than usual to become recoverable."""

from fecscope.core.incidents.readings import SlotReading, middle
from fecscope.core.incidents.rules.symptom import Complaint, Grade, Stretch, Symptom
from fecscope.core.incidents.situation import Situation
from fecscope.core.incidents.usual import Usual
from fecscope.core.incidents.wording import usually
from fecscope.core.units import MILLISECOND, format_duration

# Less than this above the usual harms nobody, however many times the usual it is.
_LEAST = 25 * MILLISECOND
# Before anything is usual, the median set may take this share of `--slow`.
_ABSOLUTE = 0.6
_RAISED = 0.7


def _grade(slot: SlotReading, situation: Situation) -> Grade:
    wait, norm = middle(slot.waits) or 0, situation.usual.wait.norm
    if norm is None:
        bad = _ABSOLUTE * situation.slow
    else:
        above = max(_LEAST, 2.5 * norm.typical, 2.2 * norm.high - norm.typical)
        bad = min(situation.slow, norm.typical + norm.doubt * above)
    return Grade.BAD if wait >= bad else Grade.RAISED if wait >= _RAISED * bad else Grade.USUAL


def _describe(stretch: Stretch, usual: Usual) -> Complaint:
    typical = usual.wait.typical
    beside = usually(None if typical is None else format_duration(round(typical)))
    what = f"Waiting {format_duration(stretch.wait)} a set for {stretch.lasted}{beside}"
    advice = (
        "Shreds are queueing on the way in. Look for what fills the link (a snapshot download, "
        "RPC traffic, a backup), and for a longer route (mtr)."
    )
    return Complaint("warning", what, advice, stretch.figures(usual))


SLOW = Symptom("slow", _grade, _describe)

"""`repair_only`: Turbine brings next to nothing, while repair replies come."""

from fecscope.core.incidents.readings import SlotReading
from fecscope.core.incidents.rules.symptom import Complaint, Grade, Stretch, Symptom
from fecscope.core.incidents.situation import Situation
from fecscope.core.incidents.usual import Usual
from fecscope.core.incidents.wording import percent

# The share of all that came. Repair brings only data, so Turbine then loses five in six or more.
_MOSTLY = 0.72


def _grade(slot: SlotReading, _: Situation) -> Grade:
    return Grade.BAD if (slot.receipt.repair_share or 0) >= _MOSTLY else Grade.USUAL


def _describe(stretch: Stretch, usual: Usual) -> Complaint:
    share = percent(stretch.receipt.repair_share or 0)
    what = f"Turbine has stopped for {stretch.lasted}: repair brings {share} of shreds"
    advice = (
        "Replies get in and unasked packets do not. Check that the firewall or NAT in front of "
        "this host passes UDP to the TVU port, and that gossip advertises the right address and "
        "port (solana gossip)."
    )
    return Complaint("critical", what, advice, stretch.figures(usual))


REPAIR_ONLY = Symptom("repair_only", _grade, _describe)

"""`no_coding`: coding shreds stop while data shreds go on."""

from fecscope.core.incidents.incident import Figure
from fecscope.core.incidents.readings import SlotReading
from fecscope.core.incidents.rules.loss import falls_short
from fecscope.core.incidents.rules.symptom import Complaint, Grade, Stretch, Symptom
from fecscope.core.incidents.situation import Situation
from fecscope.core.incidents.usual import Usual
from fecscope.core.incidents.wording import percent


def _grade(slot: SlotReading, _: Situation) -> Grade:
    receipt = slot.receipt
    if not receipt.data or 2 * receipt.data < receipt.data_sent:
        return Grade.USUAL
    if not receipt.coding_sent:
        # None ever came. Some feeds carry none, which does no harm until data is lost.
        stopped = not receipt.coding_seen and falls_short(receipt)
    else:
        stopped = 3 * receipt.coding / receipt.coding_sent < receipt.data / receipt.data_sent
    return Grade.BAD if stopped else Grade.USUAL


def _describe(stretch: Stretch, usual: Usual) -> Complaint:
    receipt, loss = stretch.receipt, usual.loss.typical
    data = receipt.data / receipt.data_sent
    coding = receipt.coding / receipt.coding_sent if receipt.coding_sent else 0
    typical = None if loss is None else 1 - loss
    what = (
        f"{f'Only {percent(coding)} of' if coding >= 0.02 else 'No'} coding shreds for "
        f"{stretch.lasted}, while {percent(data)} of data shreds come"
    )
    advice = (
        "Coding shreds are the larger: 1,256 bytes with IPv4 headers. Check the MTU of every "
        "tunnel on the way (ping -M do -s 1228), and filters by packet size. Until then no lost "
        "data shred can be rebuilt."
    )
    figures = (
        Figure("coding came", "share", coding, typical),
        Figure("data came", "share", data, typical),
    )
    return Complaint("warning", what, advice, (*figures, *stretch.figures(usual)))


NO_CODING = Symptom("no_coding", _grade, _describe)

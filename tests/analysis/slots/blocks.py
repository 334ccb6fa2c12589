"""Blocks written out batch by batch, as signed shreds."""

from dataclasses import replace

from fecscope.core.analysis.slots.summary import SlotFold
from fecscope.core.wire.layout import ENDS_BATCH, ENDS_SLOT
from tests.support import MS, SLOT, make_sets, timed, track


def block_of(*batches, slot=SLOT, shape=(2, 2)):
    """A set for each batch. Returns each set's shreds."""
    sets = make_sets(*[shape] * len(batches), family="merkle", slot=slot)
    endings = [ENDS_BATCH] * (len(batches) - 1) + [ENDS_SLOT]
    return [
        replace(sent.plan, payload=payload, flags=(0,) * (shape[0] - 1) + (flag,)).shred().shreds
        for sent, payload, flag in zip(sets, batches, endings, strict=True)
    ]


def fold_of(packets, slow=250 * MS, **settings):
    packets = packets if isinstance(packets[0], tuple) else timed(packets)
    return SlotFold(track(packets, keep_data=True, **settings)[0], slow)

"""Receive offload joins a sender's run of datagrams into one, and does not say where they meet."""

from fecscope.core.batch import Batch
from fecscope.core.packets import Packet
from fecscope.core.wire.layout import (
    LAYOUT_OF_VARIANT,
    NONCE_BYTES,
    SIGNATURE_BYTES,
)
from fecscope.core.wire.shred import HEADER_CUT_OFF, JOINED_BYTES, SHRED_LENGTHS, parse_shred


def divided(batch: Batch) -> Batch:
    """The batch with a packet for each shred of a joined datagram."""
    if batch.lengths.max(initial=0) < JOINED_BYTES:
        return batch
    return Batch.of(part for packet in batch for part in _parts(packet))


def _parts(packet: Packet) -> list[Packet]:
    """Parts are equally long, but the last may be shorter. A snap length may have cut some off."""
    time, path, content, length = packet
    if length < JOINED_BYTES or not isinstance(content, bytes) or len(content) <= SIGNATURE_BYTES:
        return [packet]
    layout = LAYOUT_OF_VARIANT.get(content[SIGNATURE_BYTES])
    # The first part is a shred, with or without a nonce. If it is damaged, the others must tell.
    likely = [layout.length, layout.length + NONCE_BYTES] if layout else []
    for size in [*likely, *sorted(SHRED_LENGTHS)]:
        if length % size and length % size not in SHRED_LENGTHS:
            continue
        parts = [(content[at : at + size], min(size, length - at)) for at in range(0, length, size)]
        parsed = [parse_shred(*part) for part in parts]
        shreds = sum(not isinstance(each, str) for each in parsed)
        if shreds > 1 or (shreds and parsed.count(HEADER_CUT_OFF) == len(parts) - 1):
            return [(time, path, shred, whole) for shred, whole in parts]
    return [packet]

"""What the user must hear when the packets read are not the shreds that they expect."""

from collections.abc import Iterator

from fecscope.core.engine.traffic import Traffic
from fecscope.core.observation import Notice
from fecscope.core.units import counted
from fecscope.core.wire.shred import HEADER_CUT_OFF, NO_FEC_INFORMATION


def findings(
    traffic: Traffic, unknown_variant: int | None, first_layout_sets: int
) -> Iterator[Notice]:
    """`unknown_variant` is the commonest variant byte among `unsupported_variant` packets."""
    if traffic.outcomes["unsupported_variant"] > traffic.shreds:
        text = f"most have the unknown variant byte 0x{unknown_variant:02X}"
        yield Notice("variant", f"this version of fecscope cannot read these shreds: {text}")
    if count := traffic.reasons["not_shred", NO_FEC_INFORMATION]:
        text = "signature, version and set index are zero, so they form no sets"
        yield Notice("no fec", f"no FEC information in {counted(count, 'shred')}: {text}")
    if traffic.reasons["not_shred", HEADER_CUT_OFF] > traffic.shreds:
        text = "the snap length cuts off the shred headers: capture at least 200 bytes a packet"
        yield Notice("snap length", text)
    if first_layout_sets:
        text = "in the obsolete first Merkle layout: counted, but neither checked nor rebuilt"
        yield Notice("first layout", f"{counted(first_layout_sets, 'set')} {text}", warning=False)

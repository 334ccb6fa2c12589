"""The two shreds of a conflict as a capture, from which anyone can check it again."""

import os
from hashlib import sha256

from fecscope.core.errors import InputError
from fecscope.core.export.output import open_output
from fecscope.core.sources.files.writer import PcapngEncoder, ip_packet
from fecscope.core.sources.frames import RAW_IP, Frame, Interface
from fecscope.core.track.fec_set import Conflict, FecSet
from fecscope.core.wire.keys import to_base58

_INTERFACE = Interface(RAW_IP, "evidence")
_NOWHERE = bytes(4)


def save_evidence(fec_set: FecSet, kind: Conflict, folder: str = "") -> str:
    """Writes a pcapng file and returns its path. The name follows from the shreds.

    The packets have no addresses and no times, since a kept shred may be a rebuilt one.
    """
    sides = sorted(fec_set.evidence[kind], key=lambda s: (s.slot, s.fec_set_index, s.shred or b""))
    shreds = [side.shred for side in sides if side.shred]
    if len(shreds) < len(sides):
        raise InputError(
            f"no evidence of the conflict in slot {fec_set.slot}: "
            "the input has only headers, or a shred was no longer kept"
        )
    leaders = dict.fromkeys(to_base58(side.leader) for side in sides if side.leader)
    comment = f"{kind} conflict; leader {' then '.join(leaders) or 'unknown'}"
    packets = [ip_packet(_NOWHERE, 0, _NOWHERE, 0, shred) for shred in shreds]
    frames: list[Frame] = [(None, _INTERFACE, packet, len(packet), "in") for packet in packets]
    digest = sha256(b"".join(shreds)).hexdigest()[:8]
    name = f"conflict-{sides[0].slot}-{sides[0].fec_set_index}-{kind}-{digest}.pcapng"
    path, encoder = os.path.join(folder, name), PcapngEncoder()
    with open_output(path) as file:
        file.write(encoder.header(comment) + encoder.frames(frames))
    return path

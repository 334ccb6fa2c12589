"""The shared shreds in the files that other tools write."""

import json
from random import Random

from tests.sources.files.reading import SLOT, clean


def shred_data():
    """From 1.2.3.4:8001. The second row is a repair reply."""
    return (
        "src_ip,src_port,timestamp,slot,ref_tick,fec_set_idx,idx,is_turbine,is_data,nonce\n"
        + "".join(
            f"67305985,16671,{h['timestamp_ns']},{h['slot']},65,{h['fec_set_index']},{h['index']},"
            f"{int(n != 1)},{int(h['type'] == 'data')},0\n"
            for n, h in enumerate(clean().headers)
        )
    )


def shredwatch():
    """Data 0 to 29 and coding 0 to 3, a microsecond apart. Source b has every other one."""
    symbols = [("data", n) for n in range(30)] + [("code", n) for n in range(4)]
    lines = [
        json.dumps(
            {
                "slot": SLOT,
                "index": index,
                "shred_type": kind,
                "first_source": "a",
                "first_seen_ns": 1000 * n,
                "arrivals": [{"source": "a", "delta_ns": 0}, {"source": "b", "delta_ns": 70}][
                    : 1 + n % 2
                ],
            }
        )
        for n, (kind, index) in enumerate(symbols)
    ]
    Random(1).shuffle(lines)
    return "// shredwatch log — 2026-10-14T23:56:59.123+00:00\n" + "\n".join(lines)


OTHER_TOOLS = {"shred_data": shred_data, "shredwatch": shredwatch}

"""A set's packets, one record each."""

from functools import lru_cache

from fecscope.core.export.record import Record
from fecscope.core.packets import Path, address_text
from fecscope.core.track.fec_set import FecSet
from fecscope.core.track.tally import outcomes
from fecscope.core.wire.keys import to_base58
from fecscope.core.wire.shred import CODING


@lru_cache(maxsize=4096)
def path_fields(path: Path) -> Record:
    return {
        "source": address_text(path.source),
        "source_port": path.source_port,
        "destination": address_text(path.destination),
        "port": path.port,
        "interface": path.interface or None,
        "file": path.file or None,
    }


def arrival_records(fec_set: FecSet) -> list[Record]:
    """In order of arrival. The copies of a flood that were only counted come last, with no time."""
    shared = {
        "shred_version": fec_set.version,
        "slot": None if fec_set.described else fec_set.slot,
        "fec_set_index": None if fec_set.described else fec_set.fec_set_index,
        "merkle_root": fec_set.root.hex() if fec_set.root else None,
        "signature": to_base58(fec_set.signature) if fec_set.signature else None,
    }
    packets = [
        (time, symbol, path, repair, outcome, 1)
        for (time, symbol, path, repair, _), outcome in zip(
            fec_set.arrivals, outcomes(fec_set.arrivals), strict=True
        )
    ]
    packets += [
        (None, symbol, path, repair, "duplicate" if valid else "rejected", count)
        for symbol, repair, valid, path, count in fec_set.unlogged
    ]
    records, symbols = [], 0
    for time, symbol, path, repair, outcome, count in packets:
        is_new, is_data = outcome == "symbol", symbol < CODING
        symbols += is_new
        position = None if symbol < 0 or fec_set.described == "counts" else symbol % CODING
        first = fec_set.fec_set_index if is_data else fec_set.first_coding_index
        has_index = position is not None and first is not None and not fec_set.described
        records.append(
            {
                "timestamp_ns": None if fec_set.described else time,
                **shared,
                "type": "data" if is_data else "coding",
                "position": position,
                "index": (first or 0) + (position or 0) if has_index else None,
                "outcome": outcome,
                "packets": count,
                "after_ns": fec_set.since_first(time),
                "total_independent": symbols,
                "deciding": is_new and symbols == fec_set.k,
                "late": is_new and symbol in fec_set.tally.late,
                "repair": repair,
                **path_fields(path),
            }
        )
    return records

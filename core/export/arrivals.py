"""A group's packets, one record each."""

from functools import lru_cache

from fecscope.core.export.record import Record
from fecscope.core.observation import NO_PATH, Path, address_text
from fecscope.core.track.group import Group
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


def arrival_records(group: Group) -> list[Record]:
    """In order of arrival. The copies of a flood that were only counted come last, with no time."""
    shared = {
        "shred_version": group.version,
        "slot": None if group.described else group.slot,
        "fec_set_index": None if group.described else group.fec_set_index,
        "merkle_root": group.root.hex() if group.root else None,
        "signature": to_base58(group.signature) if group.signature else None,
    }
    packets = [
        (time, symbol, path, repair, outcome, 1)
        for (time, symbol, path, repair, _), outcome in zip(
            group.arrivals, outcomes(group.arrivals), strict=True
        )
    ]
    packets += [
        (None, symbol, NO_PATH, repair, "duplicate" if valid else "rejected", count)
        for symbol, repair, valid, count in group.unlogged
    ]
    records, symbols = [], 0
    for time, symbol, path, repair, outcome, count in packets:
        is_new, is_data = outcome == "symbol", symbol < CODING
        symbols += is_new
        position = None if symbol < 0 or group.described == "counts" else symbol % CODING
        first = group.fec_set_index if is_data else group.first_coding_index
        has_index = position is not None and first is not None and not group.described
        records.append(
            {
                "timestamp_ns": None if group.described else time,
                **shared,
                "type": "data" if is_data else "coding",
                "position": position,
                "index": (first or 0) + (position or 0) if has_index else None,
                "outcome": outcome,
                "packets": count,
                "after_ns": group.since_first(time),
                "total_independent": symbols,
                "deciding": is_new and symbols == group.k,
                "late": is_new and symbol in group.tally.late,
                "repair": repair,
                **path_fields(path),
            }
        )
    return records

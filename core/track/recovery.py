"""Decoding a side as a validator would: once, from its first k symbols."""

from dataclasses import dataclass, field
from time import perf_counter_ns

from fecscope.core.track.claims import Side
from fecscope.core.track.fec_set import Decoding
from fecscope.core.wire.layout import ENDS_SLOT, layout_of
from fecscope.core.wire.merkle import RootFinder
from fecscope.core.wire.shred import CODING, Shape, entry_bytes


@dataclass(slots=True)
class Recovery:
    """What stays of a set's payloads. `decoding` is None if the first k symbols were all data."""

    decoding: Decoding | None = None
    missed_root: bool = False
    parent_offset: int | None = None
    rebuilt_flags: dict[int, int | None] = field(default_factory=dict)
    data: dict[int, bytes] = field(default_factory=dict)
    # The rebuilt shred that ends the slot, whole with its proof, and its position.
    ending: tuple[int, bytes] | None = None


def recover(
    side: Side, site: tuple[int, int, int], shape: Shape, shreds: dict[int, bytes], keep_data: bool
) -> Recovery | None:
    """Decodes k whole shreds of the set at `site`: its version, slot and set index.

    None is no verdict: shreds that were not hashed failed to decode, and one may be damaged.
    """
    result = Recovery()
    if keep_data:
        result.data = {s: entry_bytes(shred) for s, shred in shreds.items() if s < CODING}
    if max(shreds) < CODING:
        return result

    # Imported late: numpy takes longer to load than the first screen may.
    from fecscope.core.wire.rebuild import RebuildError, RootMismatchError, SetHeader, rebuild

    version, slot, set_index = site
    header = SetHeader(
        slot, version, set_index, side.form, shape.k, shape.m, shape.first_coding_index or 0
    )
    is_legacy = side.form.family == "legacy"
    root = side.root
    if root is None and not is_legacy:
        symbol = max(shreds)
        shard = symbol - CODING + shape.k
        root = RootFinder().root(shreds[symbol], layout_of(side.form, is_data=False), shard)

    proven = all(claim.hashed for claim in side.valid)
    started = perf_counter_ns()
    try:
        rebuilt = rebuild(header, shreds, root, proven=proven)
    except RebuildError as error:
        if not is_legacy and not proven:
            return None
        result.decoding = Decoding(perf_counter_ns() - started, str(error))
        result.missed_root = isinstance(error, RootMismatchError)
        return result
    result.decoding = Decoding(perf_counter_ns() - started)
    for position, (heading, shred) in rebuilt.items():
        result.rebuilt_flags[position] = heading.flags
        result.parent_offset = heading.parent_offset
        if keep_data:
            result.data[position] = entry_bytes(shred)
    if enders := [p for p, flags in result.rebuilt_flags.items() if flags and flags >= ENDS_SLOT]:
        sealed = rebuilt if is_legacy else rebuild(header, shreds, root, whole=True)
        result.ending = min(enders), sealed[min(enders)][1]
    return result

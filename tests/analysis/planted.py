"""Sets with a known truth: written out, or carried over the simulator's network."""

from functools import cache
from random import Random

from fecscope.core.simulate.network import HOST, REPAIR_PORT, Network
from fecscope.core.simulate.scenario import START, frame_batches
from fecscope.core.sources.decoder import FrameDecoder
from fecscope.core.sources.description import parse_description
from fecscope.core.sources.frames import FrameBatch
from fecscope.core.track.arrivals import Arrivals
from fecscope.core.track.fec_set import FecSet, SetId
from fecscope.core.wire.layout import NONCE_BYTES
from tests.support import MS, SLOT, WAY, make_sets, track

PAID = WAY._replace(source=bytes((203, 0, 113, 9)), port=20_000)
REPAIR = WAY._replace(port=REPAIR_PORT)


def came(symbols, way=WAY, *, valid=True):
    """Arrivals from a description without its shape, such as `d0-2@1ms c0@4ms`."""
    return [
        (None if at is None else START + at, symbol, way, way == REPAIR, valid)
        for at, symbol in parse_description(f"256:256 {symbols}").arrivals
    ]


def set_of(*arrivals, k=4, m=4, slot=SLOT, **fields):
    rows = (each for some in arrivals for each in some)
    merged = Arrivals.of(sorted(rows, key=lambda each: each[0] or 0))
    fields.setdefault("opened", merged[0][0] if merged else START)
    return FecSet(
        id=SetId(0, 0), version=1, slot=slot, fec_set_index=0, k=k, m=m, arrivals=merged, **fields
    )


def gap_of(shreds, sets, **fields):
    return set_of(k=None, m=None, gap_shreds=shreds, weight=sets, **fields)


@cache
def _sent(shape):
    return make_sets(shape)[0]


def carried(conditions, sets, shape=(32, 32), seed=0, **fields):
    """What the network leaves of many sets. They skip the tracker, which has tests of its own."""
    sent, network = _sent(shape), Network(Random(seed))
    symbol_of = {shred: symbol for symbol, shred in sent.by_symbol().items()}
    for number in range(sets):
        arrivals = []
        for time, payload, source, port in network.carry(
            sent, START + number * 16 * MS, conditions
        ):
            repair = port == REPAIR_PORT
            way = WAY._replace(source=source, destination=HOST, port=port)
            symbol = symbol_of[payload[:-NONCE_BYTES] if repair else payload]
            arrivals.append((time, symbol, way, repair, True))
        yield set_of(arrivals, k=shape[0], m=shape[1], slot=SLOT + number // 25, **fields)


def tracked(deliveries, **settings):
    decoder = FrameDecoder("planted")
    return track(*map(decoder.decode, map(FrameBatch.of, frame_batches(deliveries))), **settings)[0]


def filled(analysis, fec_sets):
    for fec_set in fec_sets:
        analysis.add(fec_set)
    return analysis

"""Sets made by Agave and Firedancer."""

from collections import defaultdict
from random import Random

import pytest

from fecscope.core.batch import Batch
from fecscope.core.sources.files.forms import FileOptions
from fecscope.core.sources.files.reading import read_files
from fecscope.core.wire.merkle import root_of
from fecscope.core.wire.rebuild import Rebuilding, SetHeader
from fecscope.core.wire.shred import CODING, parse_shred
from fecscope.core.wire.shred_rows import ShredRows
from tests.support import timed, track
from tests.wire.support import interpolated, rows_of

SHAPES = {
    "demo-shreds.pcap": [(32, 32)] * 8,
    "demo-shreds-unchained.pcap": [(32, 32)] * 6 + [(48, 48)],
    "chained-*.ar": [(4, 19), (5, 20), (10, 23), (15, 26)],
    "resigned-*.ar": [(32, 32)],
    "chained_resigned-*.ar": [(32, 32)] * 5,
}


@pytest.fixture(params=SHAPES)
def sets(request, outside):
    """Each set's header, root, and shreds by symbol."""
    (path,) = (outside / "data" / "firedancer").glob(request.param)
    by_set = defaultdict(dict)
    for item in read_files([str(path)], FileOptions()):
        for _, _, payload, length in item if isinstance(item, Batch) else ():
            shred = parse_shred(payload, length)
            by_set[shred.slot, shred.fec_set_index][shred.symbol] = shred
    found = []
    for shreds in by_set.values():
        last = shreds[max(shreds)]
        header = SetHeader(last.slot, last.version, last.fec_set_index, last.form, *last.shape)
        root = root_of(last.payload, last.layout, last.symbol - CODING + header.k)
        found.append((header, root, shreds))
    assert sorted((header.k, header.m) for header, _, _ in found) == SHAPES[request.param]
    return found


def signed_part(shred):
    return shred.payload[: shred.layout.proof_end]


def test_any_k_shreds_rebuild_the_others_byte_for_byte(sets):
    random = Random(1)
    for header, root, shreds in sets:
        symbols = sorted(shreds)
        choices = [symbols[: header.k], symbols[-header.k :]]
        for kept in choices + [random.sample(symbols, header.k) for _ in range(8)]:
            table = rows_of([shreds[symbol].payload for symbol in kept])
            given = ShredRows(header.form, table, {s: row for row, s in enumerate(kept)})
            rebuilding = Rebuilding(header, given, root)
            rebuilding.decode()
            rebuilt = rebuilding.shreds(whole=True)
            assert len(rebuilt) == header.m
            for symbol in shreds.keys() - kept:
                assert rebuilt[symbol].payload.startswith(signed_part(shreds[symbol]))


def test_one_fewer_never_does(sets):
    random = Random(2)
    for header, _, shreds in sets:
        shards = {
            symbol if symbol < CODING else symbol - CODING + header.k: shred.payload[
                shred.layout.shard_start : shred.layout.shard_end
            ]
            for symbol, shred in shreds.items()
        }
        for _ in range(4):
            *kept, lost = random.sample(sorted(shards), header.k)
            assert interpolated({n: shards[n] for n in kept}, [lost]) != [shards[lost]]
            few = [shreds[max(shreds)], *random.sample(list(shreds.values())[:-1], header.k)]
            distinct = list({shred.symbol: shred.payload for shred in few}.values())[: header.k - 1]
            fec_sets, _ = track(timed(distinct * 2))
            assert (fec_sets[-1].status, fec_sets[-1].margin, fec_sets[-1].decoding) == (
                "short",
                -1,
                None,
            )

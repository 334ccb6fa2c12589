"""Parsing in columns gives the answers of parsing one by one."""

from random import Random

import pytest

from fecscope.core.arrays import column
from fecscope.core.wire.datagrams import Datagrams
from fecscope.core.wire.headers import NO_FLAGS, parse_shreds
from fecscope.core.wire.layout import FAMILIES
from fecscope.core.wire.shred import parse_shred
from tests.support import make_sets


def damaged(shred, random):
    """A header byte changed, or index and position moved together, or another length."""
    changed = bytearray(shred)
    match random.randrange(4):
        case 0:
            changed[random.randrange(60, 90)] ^= 1 << random.randrange(8)
        case 1:
            step = random.choice([-40, -1, 1, 9, 40, 70])
            changed[73], changed[87] = (changed[73] + step) % 256, (changed[87] + step) % 256
        case 2:
            changed[73:77] = random.choice([0, 4, 40, 70, 300, 32_767, 32_768]).to_bytes(
                4, "little"
            )
        case 3:
            changed = (changed + b"nonce")[: len(shred) + random.choice([-1, 3, 4, -1100])]
    return bytes(changed)


def facts(shred):
    if isinstance(shred, str):
        return shred
    flags = NO_FLAGS if shred.flags is None else shred.flags
    return shred.heading, shred.symbol, flags, shred.repair, shred.payload


@pytest.mark.parametrize("family", FAMILIES)
def test_columns_hold_what_each_datagram_parses_to(family):
    random = Random(family)
    sets = make_sets((5, 20), (32, 32), (4, 19), family=family)
    whole = [shred for each in sets for shred in each.by_symbol().values()]
    contents, lengths = [], []
    for datagram in random.choices(whole, k=6000):
        changed = damaged(datagram, random) if random.random() < 0.5 else datagram
        lengths.append(len(changed) + random.choice([0] * 9 + [4]))
        contents.append(changed[: random.choice([None, None, 0, 88, 89, 1203])])
    expected = list(map(parse_shred, contents, lengths))
    for place in random.sample(range(6000), 100):
        contents[place] = expected[place]

    shreds, found = parse_shreds(Datagrams.of(contents), column(lengths))
    headings = [shreds.headings[number] for number in shreds.heading_numbers]
    payloads = map(shreds.payload, range(len(shreds)))
    columns = (headings, shreds.symbols, shreds.flags, shreds.repairs, payloads)
    found |= dict(zip(shreds.places, zip(*columns, strict=True), strict=True))
    assert found == dict(enumerate(map(facts, expected)))


def test_a_sets_data_shreds_share_one_heading_and_its_coding_shreds_another():
    datagrams = list(make_sets((32, 32))[0].by_symbol().values())
    shreds, _ = parse_shreds(Datagrams.of(datagrams), column(list(map(len, datagrams))))
    assert [heading.shape for heading in shreds.headings] == [None, (32, 32, 0)]

from dataclasses import fields
from random import Random

import pytest

from fecscope.core.wire.headings import MAX_HEADINGS, HeadingParser
from fecscope.core.wire.layout import FAMILIES
from fecscope.core.wire.shred import Heading, parse_shred
from tests.support import make_sets


def facts(heading, symbol, payload):
    return [getattr(heading, field.name) for field in fields(Heading)], symbol, payload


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


@pytest.mark.parametrize("family", FAMILIES)
def test_a_remembered_heading_never_changes_what_a_datagram_parses_to(family):
    random, parser = Random(family), HeadingParser()
    sets = make_sets((5, 20), (32, 32), (4, 19), family=family)
    shreds = [shred for each in sets for shred in each.by_symbol().values()]
    for _ in range(6000):
        datagram = random.choice(shreds)
        datagram = damaged(datagram, random) if random.random() < 0.5 else datagram
        length = len(datagram) + random.choice([0] * 9 + [4])
        datagram = datagram[: random.choice([None, None, 88, 89, 1203])]
        parsed, shred = parser.parse(datagram, length), parse_shred(datagram, length)
        if isinstance(shred, str):
            assert parsed == shred
        else:
            assert facts(*parsed) == facts(shred, shred.symbol, shred.payload)


def test_a_sets_coding_shreds_share_one_heading_until_a_flood_empties_the_memo():
    parser = HeadingParser()
    coding = make_sets((32, 32))[0].shreds.coding
    (heading,) = {parser.parse(shred, len(shred))[0] for shred in coding}
    for number in range(MAX_HEADINGS):
        parser.parse(number.to_bytes(8) + coding[0][8:], len(coding[0]))
    assert parser.parse(coding[0], len(coding[0]))[0] is not heading

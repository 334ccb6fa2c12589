"""Two feeds with a planted lead."""

from random import Random

from fecscope.core.analysis.feeds.rules import parse_feed
from fecscope.core.simulate.scenario import START
from tests.analysis.planted import PAID, set_of
from tests.support import MS, SLOT, WAY

THIRD = PAID._replace(port=20_002)
RULES = [parse_feed(text) for text in ("turbine=port:8002", "paid=port:20000", "third=port:20002")]


def raced(seed, turns, leads, sets=6, spread=2 * MS, jitter=MS):
    """Sets of 1:0 on two feeds beside Turbine. Each feed's median lead is the one in `leads`, and
    differs from leader to leader by `spread`.
    """
    random = Random(seed)
    for turn in range(turns):
        regional = [lead + random.gauss(0, spread) for lead in leads]
        for number in range(sets):
            time = START + (turn * sets + number) * 100 * MS
            arrivals = [(time, 0, WAY, False, True)]
            for way, lead in zip((PAID, THIRD), regional, strict=True):
                arrivals.append((time - round(random.gauss(lead, jitter)), 0, way, False, True))
            yield set_of(arrivals, k=1, m=0, slot=SLOT + 4 * turn + number % 4)

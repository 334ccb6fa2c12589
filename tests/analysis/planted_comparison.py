"""Two inputs with a planted difference."""

from random import Random

from fecscope.core.analysis.comparison import Comparison, SetLog
from fecscope.core.simulate.scenario import START
from tests.analysis.planted import came, filled, set_of
from tests.support import MS, SLOT, WAY

LEADERS = [bytes([n]) * 32 for n in range(1, 4)]
TURN = 1600 * MS


def traffic(seed, turns, *, loss=0.1, wait=10 * MS, later=0, bad_leader=None):
    """Sets of 4:4. Each turn has a loss and a wait of its own, around those given."""
    random = Random(seed)
    for turn in turns:
        leader = LEADERS[turn % len(LEADERS)]
        lost = 0.45 if leader == bad_leader else loss * random.uniform(0.3, 1.7)
        step = wait * random.uniform(0.7, 1.3) / 3
        for slot in range(4):
            start = START + turn * TURN + slot * 400 * MS + later
            symbols = [symbol for _, symbol, *_ in came("d0-3 c0-3") if random.random() >= lost]
            arrivals = [(start + int(n * step), s, WAY, False, True) for n, s in enumerate(symbols)]
            yield set_of(arrivals, slot=SLOT + 4 * turn + slot, leader=leader)


def of_two(a, b):
    first = filled(SetLog(), a)
    return Comparison.of_two(first, filled(SetLog(first.leaders), b))

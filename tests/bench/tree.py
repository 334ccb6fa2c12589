"""A Turbine tree for 1,100 nodes, which must take under 10 ms, beside a Fenwick tree's shuffle.

Run as `python -m tests.bench.tree`. Times are CPU time.
"""

import statistics
import sys
import time

from fecscope.core.analysis.turbine.tree import ShredId, Turbine, seed_of
from fecscope.core.simulate.routing import synthetic_cluster
from fecscope.core.wire.shuffle import chacha_numbers, roll

NODES, TREES, TARGET_MS = 1100, 200, 10


def fenwick_order(weights, built, numbers):
    sums, remaining, order = built.copy(), sum(weights), []
    while remaining:
        rest, place, step = roll(numbers, remaining), 0, len(sums) >> 1
        while step:
            if sums[place + step] <= rest:
                place += step
                rest -= sums[place]
            step >>= 1
        order.append(place)
        remaining -= (weight := weights[place])
        place += 1
        while place < len(sums):
            sums[place] -= weight
            place += place & -place
    return order


def median_ms(make):
    times = []
    for index in range(TREES):
        start = time.process_time()
        make(ShredId(1, index, is_data=True))
        times.append(1000 * (time.process_time() - start))
    return statistics.median(times)


def main():
    nodes, host = synthetic_cluster(NODES + 1, seed=1)
    weights, keys = zip(*nodes.members(nodes.stakes[0]), strict=True)
    leader, weights = keys[-1], weights[:-1]
    built = [sum(weights[at - (at & -at) : at]) for at in range(1 << NODES.bit_length())]

    def by_fenwick(shred):
        numbers = chacha_numbers(seed_of(shred, leader), 8, batch=2 * NODES)
        return [keys[place] for place in fenwick_order(weights, built, numbers)]

    eight, twenty = Turbine(nodes), Turbine(nodes, rounds=20)
    first = ShredId(1, 0, is_data=True)
    assert by_fenwick(first) == eight.tree(first, leader).order
    trees = {
        "whole tree, ChaCha8": median_ms(lambda shred: eight.tree(shred, leader)),
        "whole tree, ChaCha20": median_ms(lambda shred: twenty.tree(shred, leader)),
        "first tree of a leader": median_ms(lambda shred: Turbine(nodes).tree(shred, leader)),
        "as far as our node": median_ms(lambda shred: eight.route(shred, leader, host)),
    }
    for name, took in (trees | {"peer: Fenwick tree, ChaCha8": median_ms(by_fenwick)}).items():
        print(f"{name:30}{took:6.2f} ms")
    if max(trees.values()) > TARGET_MS:
        sys.exit(f"over the target of {TARGET_MS} ms")


if __name__ == "__main__":
    main()

"""How often the intervals of `feeds` and `compare` hold a planted truth.

python -m tests.bench.intervals [TRIALS]
"""

import sys
from statistics import NormalDist

from fecscope.core.analysis.feeds.findings import hold_trial
from tests.analysis.planted_comparison import of_two, traffic
from tests.analysis.planted_race import RULES, raced
from tests.support import MS

LEAD = 20 * MS
# That of `raced`: leaders differ by 2 ms, and one leader's sets by 1 ms.
TRUE_GAIN = NormalDist(LEAD, 5**0.5 * MS)


def main(trials=400):
    print("  turns  p50 covered  p90 covered  equal feeds told apart  like traffic told apart")
    for turns in (5, 10, 30):
        covered, apart, differing = {50: [], 90: []}, 0, 0
        for seed in range(1, trials + 1):
            found = hold_trial(raced(seed, turns, (LEAD, LEAD), sets=4), RULES, "turbine")
            for percent, results in covered.items():
                if ends := found.gains[0].sooner[percent].interval:
                    results.append(ends[0] <= TRUE_GAIN.inv_cdf(percent / 100) <= ends[1])
            apart += found.race(*found.feeds.listed()[1:]).edge.sign != 0
            pair = of_two(
                traffic(seed, range(turns)), traffic(seed + trials, range(turns, 2 * turns))
            )
            differing += "beyond" in pair.sentence()
        p50, p90 = (f"{sum(each) / len(each):.1%}" if each else "-" for each in covered.values())
        print(
            f"{turns:7}  {p50:>11}  {p90:>11}  {apart / trials:22.1%}  {differing / trials:23.1%}"
        )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

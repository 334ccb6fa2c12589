"""What the benchmarks share: simulated captures, and the cost of a command."""

import os
import subprocess
from typing import NamedTuple

from fecscope.core.simulate.network import Conditions
from fecscope.core.simulate.output import write_capture
from fecscope.core.simulate.scenario import Scenario
from fecscope.core.units import SECOND


class Cost(NamedTuple):
    cpu: float
    megabytes: float


def simulated(path, seconds, rate=5000, **conditions):
    """Writes a capture, by default with 8% loss and 10% duplicates. Returns its packet count."""
    scenario = Scenario(duration=seconds * SECOND, rate=rate, conditions=Conditions(**conditions))
    with path.open("wb") as file:
        return write_capture(scenario.deliveries(), file, path.name)


def cost_of(command, runs=1):
    """The least CPU time of some runs, with start-up and children, and that run's peak memory."""
    costs = []
    for _ in range(runs):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(list(map(str, command)), **quiet)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = status
        assert status == 0, command
        costs.append(Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6))
    return min(costs)

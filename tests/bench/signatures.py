"""What a leader schedule adds to `fecscope report` on Merkle traffic, in CPU time.

python -m tests.bench.signatures [SECONDS]
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from fecscope.core.simulate.leader import signer_for
from fecscope.core.simulate.output import write_capture
from fecscope.core.simulate.scenario import FIRST_SLOT, Scenario
from fecscope.core.units import SECOND
from fecscope.core.wire.keys import to_base58
from tests.support import FECSCOPE

EPOCH_SLOTS, VALIDATORS = 432_000, 800


def cpu_seconds(capture, cases):
    """All cases at once on one core, so that whatever else slows the machine slows them alike."""
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    command = [*FECSCOPE, "report", capture, "--limit=0"]
    runs = [subprocess.Popen([*command, *case], stdout=subprocess.PIPE) for case in cases]
    spent = []
    for run, case in zip(runs, cases, strict=True):
        with run:
            assert (b"signed by the leader" in run.stdout.read()) == bool(case)
            spent.append(sum(os.wait4(run.pid, 0)[2][:2]))
    return spent


def write_schedule(path, slots, scenario):
    """As `solana leader-schedule` prints it, the scenario's leader in the first 2,000 slots."""
    keys = [to_base58(signer_for(n, "validator").key) for n in range(VALIDATORS)]
    leader = to_base58(signer_for(scenario.seed).key)
    with open(path, "w") as file:
        for n in range(slots):
            key = leader if n < 2000 else keys[n // 4 * 7 % VALIDATORS]
            print(f"  {FIRST_SLOT + n:<15} {key:<44}", file=file)


def main(seconds=30):
    scenario = Scenario(duration=int(seconds) * SECOND)
    with tempfile.TemporaryDirectory() as folder:
        capture, short, whole = (Path(folder, name) for name in ("shreds.pcap", "short", "whole"))
        with open(capture, "wb") as file:
            packets = write_capture(scenario.deliveries(), file, capture.name)
        write_schedule(short, 2000, scenario)
        write_schedule(whole, EPOCH_SLOTS, scenario)
        cases = {
            "no schedule": (),
            "2,000 slots": ("--schedule", short),
            "a whole epoch": ("--schedule", whole),
        }
        spent = cpu_seconds(capture, cases.values())
    print(f"{packets:,} packets")
    for name, each in zip(cases, spent, strict=True):
        print(f"{name:14} {each:6.2f} s  {each / spent[0] - 1:+.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Fuzzes each parser for a share of CPU time, under a 1 GB cap, and lists each kind of failure.

python -m tests.bench.fuzz [--seconds 60] [--first-seed 0] [TARGET...]
"""

import argparse
import resource
import sys
import tempfile
import time
import traceback
from itertools import count
from pathlib import Path

from tests.fuzzing import TARGETS, attempt


def fuzz(name, seeds, seconds, folder):
    """Returns how many inputs were tried, and the first failure at each place in the code."""
    failures, end = {}, time.process_time() + seconds
    for tried, seed in enumerate(seeds):
        if time.process_time() > end:
            return tried, failures
        try:
            attempt(name, seed, folder)
        except Exception as error:  # noqa: BLE001
            frames = traceback.extract_tb(error.__traceback__)[-3:]
            place = " > ".join(f"{Path(each.filename).name}:{each.lineno}" for each in frames)
            failures.setdefault(place, f"seed {seed}: {error!r:.200}")
    raise AssertionError("the seeds have no end")


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(TARGETS))
    parser.add_argument("--seconds", type=float, default=60, help="for each target")
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
    has_failed = False
    for name in options.targets or TARGETS:
        tried, failures = fuzz(name, count(options.first_seed), options.seconds, folder)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"{name:<16}{tried:>9,} inputs, {len(failures)} failures, peak {peak} MB", flush=True)
        for place, failure in failures.items():
            print(f"    {place}\n        {failure}")
        has_failed |= bool(failures)
    return has_failed


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)))

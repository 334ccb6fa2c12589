"""`transactions` and `extract` beside `report`, on two captures: python -m tests.bench.transactions

The second capture is five times as long, so that their memory can be seen to stay level.
"""

import tempfile
from pathlib import Path

from tests.bench.support import cost_of, simulated
from tests.support import FECSCOPE

SECONDS, RATE = (30, 150), 2000
COMMANDS = ("report --format jsonl", "transactions --format jsonl", "extract --batches", "extract")


def main(capture):
    for seconds in SECONDS:
        print(f"{simulated(capture, seconds, RATE):,} packets in {seconds} s")
        for command in COMMANDS:
            cost = cost_of([*FECSCOPE, *command.split(), capture])
            print(f"  {command:28}{cost.cpu:7.2f} s of CPU{cost.megabytes:6.0f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name, "shreds.pcap"))

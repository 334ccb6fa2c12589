"""What a trial of four feeds costs, beside `report` on the same capture.

python -m tests.bench.trial
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from fecscope.core.simulate.output import write_capture
from fecscope.core.simulate.scenario import SecondFeed
from fecscope.core.simulate.scene import Scene
from fecscope.core.units import SECOND
from tests.bench.support import cost_of
from tests.support import FECSCOPE, MS

FEEDS = (SecondFeed(3 * MS, 0.6), SecondFeed(-2 * MS, 1, 20_002), SecondFeed(5 * MS, 0.3, 7733))
NAMED = [f"--feed=on-{port}=port:{port}" for port in (8002, *(feed.port for feed in FEEDS))]


def main():
    with TemporaryDirectory() as folder:
        capture = Path(folder, "four.pcap")
        scene = Scene(duration=40 * SECOND, rate=1500, fill=1, feeds=FEEDS)
        with capture.open("wb") as file:
            print(f"{write_capture(scene.deliveries(), file, capture.name):,} packets")
        report = cost_of([*FECSCOPE, "report", capture], runs=2)
        print(f"report                     {report.cpu:5.2f} s")
        for name, words in (
            ("trial", ["--baseline=8002"]),
            ("trial, with transactions", [*NAMED, "--baseline=on-8002"]),
        ):
            cpu = cost_of([*FECSCOPE, "feeds", capture, *words], runs=2).cpu
            print(f"{name:26} {cpu:5.2f} s, {cpu / report.cpu:.2f} times that")


if __name__ == "__main__":
    main()

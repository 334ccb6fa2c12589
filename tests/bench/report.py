"""`fecscope report` beside its peers, on one simulated capture: python -m tests.bench.report

Its goals hold without ISA-L. Where that is installed, `report` also runs with it.
With --peers, also tshark and pyshark.
With --long, also 21 s of traffic against 210 s (1.5 GB, kept in the temporary folder).
"""

import sys
import tempfile
import timeit
from pathlib import Path
from random import Random
from statistics import mean
from time import process_time

import zfec

from fecscope.core.wire import erasure
from fecscope.core.wire.erasure import interpolate, shards_of
from tests.bench.support import cost_of, simulated
from tests.bench.traffic import kept_capture
from tests.support import FECSCOPE

ROUNDS, PYSHARK_PACKETS = 5, 2000
DPKT = """
import dpkt, struct, sys
for _, frame in dpkt.pcap.Reader(open(sys.argv[1], "rb")):
    struct.unpack_from("<BQIHI", dpkt.ethernet.Ethernet(frame).data.data.data, 64)
"""
PYSHARK = f"""
import pyshark, sys
limit = ["-c", "{PYSHARK_PACKETS}"]
capture = pyshark.FileCapture(sys.argv[1], keep_packets=False, custom_parameters=limit)
for packet in capture:
    packet.udp.payload
capture.close()
"""
WITHOUT_ISAL = """
from fecscope.core.wire import erasure
from fecscope.tui.cli.main import main
erasure.isal = lambda: None
main()
"""
FLOOR = """
import hashlib, sys
with open(sys.argv[1], "rb") as file:
    while shred := file.read(1274):
        hashlib.sha256(shred).digest()
"""


def rebuild_seconds():
    """Ours and zfec's, for the 32 shards of a 32:32 set that the other 32 give."""
    shards = [Random(n).randbytes(987) for n in range(32)]
    parity = zfec.Encoder(32, 64).encode(shards)[32:]
    decoder, known = zfec.Decoder(32, 64), dict(enumerate(shards, 32))
    works = (
        lambda: interpolate(list(known), shards_of(shards, 987), range(32)),
        lambda: decoder.decode(parity, list(known)),
    )
    return [min(timeit.repeat(work, timer=process_time, number=200)) / 200 for work in works]


def main(folder):
    capture, python = folder / "minute.pcap", [sys.executable, "-c"]
    packets = simulated(capture, 60)
    asked = ["report", "--format", "jsonl"]
    report = [*python, WITHOUT_ISAL, *asked]
    commands = {
        "report": [*report, capture],
        "report --no-verify": [*FECSCOPE, *asked, "--no-verify", capture],
        "dpkt": [*python, DPKT, capture],
        "read and SHA-256 only": [*python, FLOOR, capture],
    }
    if erasure.isal():
        commands["report with ISA-L"] = [*FECSCOPE, *asked, capture]
    # A shared machine's speed changes by the minute. So they take turns, and the mean counts: the
    # best run would favour the shortest command.
    rounds = [{name: cost_of(command) for name, command in commands.items()} for _ in range(ROUNDS)]
    full = min(each["report"] for each in rounds)
    seconds = {name: mean(each[name].cpu for each in rounds) for name in commands}
    if "--peers" in sys.argv:
        tshark = ["tshark", "-r", capture, "-T", "fields", "-e", "udp.payload"]
        seconds["tshark"] = cost_of(tshark).cpu
        seconds["pyshark"] = cost_of([*python, PYSHARK, capture]).cpu * packets / PYSHARK_PACKETS
    print(f"{packets:,} packets; report peaks at {full.megabytes:.0f} MB")
    for name, cpu in seconds.items():
        print(f"{name:24}{cpu:8.2f} s of CPU{packets / cpu:10,.0f} packets/s")
    for ours, peer in (
        ("report --no-verify", "dpkt"),
        ("report", "dpkt"),
        ("report with ISA-L", "dpkt"),
        ("report", "tshark"),
        ("report", "pyshark"),
    ):
        if ours in seconds and peer in seconds:
            print(f"{ours} is {seconds[peer] / seconds[ours]:.2f} times as fast as {peer}")
    erasure.isal = lambda: None
    ours, theirs = rebuild_seconds()
    print(f"rebuilding takes {ours * 1e6:.0f} us, {theirs / ours:.2f} times as fast as zfec")
    print(f"--help takes {cost_of([*FECSCOPE, '--help'], runs=5).cpu:.2f} s of CPU")
    if "--long" in sys.argv:
        short, long = (cost_of([*report, kept_capture(count)]) for count in (105_000, 1_050_000))
        time, memory = long.cpu / short.cpu, long.megabytes / short.megabytes
        print(
            f"ten times the capture takes {time:.1f} times the time, {memory:.2f} times the memory"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))

"""`fecscope live` with its UI open, fed by tcpreplay over a veth pair: python -m tests.bench.live

Needs root, tcpreplay, dumpcap and nftables. With no part named it runs `rates` and `quiet`, in
about a minute. The others take minutes: cost, memory, loss, leaving. Add `pyshark` for that reader.
"""

import re
import signal
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from hashlib import sha256
from pathlib import Path

from tests.bench.support import simulated
from tests.bench.traffic import kept_capture, lengthened, sender
from tests.sources.live.support import made_host
from tests.support import FECSCOPE, make_sets
from tests.terminal import Terminal

SIZE = (160, 45)
READER = "pyshark" if "pyshark" in sys.argv else "native"
CHECKED_RATE, COUNTED_RATE, USUAL_RATE = 30_000, 100_000, 5000
# Long enough to fill every table. The counted run has four times these packets, which is over three
# times what our backlog can hide.
CHECKED_SECONDS, COPIES = 15, 4


def live(host, reader=READER):
    return Terminal(host.inside(*FECSCOPE, "live", "--reader", reader), SIZE, controlling=False)


def watch(terminal, seconds):
    """Takes the output without emulating it, which would cost more than fecscope does."""
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        terminal.read(0.02, emulate=False)


def cpu_seconds(terminal):
    return sum(sum(process.cpu_times()[:2]) for process in terminal.family())


def megabytes(terminal):
    return sum(process.memory_info().rss for process in terminal.family()) / 1e6


def input_page(terminal):
    """Once it no longer changes, so that no backlog is left."""
    terminal.type("i")
    terminal.expect("in memory")
    before, page = None, ""
    while (read := re.findall(r"[\d,]+ read", page)) != before:
        deadline = time.monotonic() + 1
        while time.monotonic() < deadline:
            terminal.read()
        before, page = read, " ".join(terminal.text.split())
    return page


def machine():
    """The yardstick: hosts differ in this fivefold, and so does every figure below."""
    shred, started = bytes(1139), time.process_time()
    for _ in range(20_000):
        sha256(shred).digest()
    print(f"one SHA-256 of a shred takes {(time.process_time() - started) * 50:.1f} µs here")


def rates(host):
    checked, counted = kept_capture(CHECKED_SECONDS * CHECKED_RATE, CHECKED_RATE), host.folder / "a"
    sent = lengthened(checked, COPIES, counted)
    rate(host, checked, sent // COPIES, CHECKED_RATE, "every check on")
    rate(host, counted, sent, COUNTED_RATE, "every packet counted")


def rate(host, capture, sent, packets_a_second, goal):
    with live(host) as terminal:
        terminal.expect("no packets at all")
        processes, peak = terminal.family(), 0
        before = [sum(each.cpu_times()[:2]) for each in processes]
        with sender(host, capture, packets_a_second) as sending:
            while sending.poll() is None:
                watch(terminal, 0.25)
                peak = max(peak, megabytes(terminal))
            achieved = float(re.search(r"([\d.]+) pps", sending.stdout.read())[1])
        costs = [sum(p.cpu_times()[:2]) - was for p, was in zip(processes, before, strict=True)]
        page = input_page(terminal)
    read = int(re.search(r"([\d,]+) read", page)[1].replace(",", ""))
    shares = [cost * achieved / sent for cost in costs]
    print(
        f"{achieved:,.0f} a second (goal: {packets_a_second:,}, {goal}): "
        f"{sent - read:,} of {sent:,} uncounted, "
        f"{'checks shed' if re.search('overloaded|were shed', page) else 'every check on'}; "
        f"{sum(shares):.0%} of a core, {max(shares):.0%} in the busiest process; {peak:.0f} MB"
    )


def quiet(host):
    """From sending a lone set to the paint that names its slot."""
    waits, slots = [], range(777_000, 777_006)
    with live(host) as terminal, host.entered(), socket.socket(type=socket.SOCK_DGRAM) as peer:
        terminal.expect("no packets at all")
        for slot in slots:
            shreds = make_sets(slot=slot)[0].shreds
            watch(terminal, 0.53)
            started, painted = time.monotonic(), len(terminal.received)
            for shred in shreds.data + shreds.coding:
                peer.sendto(shred, ("127.0.0.1", 8002))
            while b"%d" % slot not in terminal.received[painted:]:
                assert time.monotonic() - started < 20, terminal.text
                terminal.read(0.01, emulate=False)
            waits.append(time.monotonic() - started)
    print(f"a set on a quiet interface shows in {min(waits):.2f} to {max(waits):.2f} s (goal: 0.5)")


def key_latencies(terminal, count=200):
    """From a key to the first byte that paints the cursor's line."""
    latencies = []
    for number in range(count):
        watch(terminal, 0.04)
        terminal.type("k" if number % 8 < 5 else "j")
        started, painted = time.perf_counter(), len(terminal.received)
        while "›".encode() not in terminal.received[painted:]:  # two reads may share its bytes
            assert time.perf_counter() - started < 5
            terminal.read(1, emulate=False)
        latencies.append(1000 * (time.perf_counter() - started))
    return latencies


def cost(host):
    """The first minute fills the charts, and the second is measured."""
    with sender(host, kept_capture(210 * USUAL_RATE), USUAL_RATE) as sending:
        started = time.monotonic()
        with live(host) as terminal:
            terminal.expect("LIVE")
            painted = time.monotonic() - started
            terminal.expect("eth0 :8002")
            shown = time.monotonic() - started
            watch(terminal, 60)
            cpu, written = cpu_seconds(terminal), len(terminal.received)
            watch(terminal, 60)
            share = (cpu_seconds(terminal) - cpu) / 60
            output = (len(terminal.received) - written) / 60 / 1000
            terminal.type("2")
            keys = key_latencies(terminal)
            memory = megabytes(terminal)
        sending.kill()
    print(
        f"first screen {painted:.1f} s, shreds {shown:.1f} s; {share:.0%} of a core, "
        f"{memory:.0f} MB, {output:.0f} kB/s; a key {statistics.median(keys):.0f} ms, "
        f"p95 {statistics.quantiles(keys, n=20)[-1]:.0f} ms"
    )


def memory(host):
    """For long enough that every table is full. Each view, once shown, keeps counting."""
    capture, readings = kept_capture(210 * USUAL_RATE), []
    with live(host) as terminal, sender(host, capture, USUAL_RATE):
        terminal.expect("eth0 :8002")
        for view in "5432111":
            terminal.type(view)
            watch(terminal, 30)
            readings.append(f"{megabytes(terminal):.0f}")
    print(f"MB every half minute (goal: under 300): {' '.join(readings)}")


def loss(host):
    """A bridge on the way drops every tenth packet, by nftables, and counts them."""
    capture = host.folder / "whole.pcap"
    sent = simulated(capture, 5, loss=0, duplicates=0)
    for words in (
        "link set wire down", "link set wire name onward", "link add name way type bridge",
        "link add name wire type veth peer name entry", "link set onward master way up",
        "link set entry master way up", "link set way up", "link set wire up",
    ):  # fmt: skip
        host.ip(words, host.world)
    rules = """table netdev lossy { chain in {
        type filter hook ingress device "entry" priority 0
        udp dport 8002 numgen inc mod 10 0 counter drop
    }; }"""
    nft = ["ip", "netns", "exec", host.world, "nft"]
    for reader in ("native", "pyshark"):
        subprocess.run([*nft, "-f", "-"], input=rules, text=True, check=True)
        with host.watching("--reader", reader) as watching:
            sender(host, capture, 5000).wait()
        listed = subprocess.check_output([*nft, "list ruleset"], text=True)
        subprocess.run([*nft, "flush ruleset"], check=True)
        dropped = int(re.search(r"packets (\d+)", listed)[1])
        missing = sum(r["k"] + r["m"] - r["total_independent"] for r in watching.records)
        print(f"{reader:8}{dropped:,} of {sent:,} dropped on the way, {missing:,} reported missing")


def leaving(host):
    capture = host.folder / "usual.pcap"
    simulated(capture, 6)
    for ending in ("q", "\x03", signal.SIGTERM, signal.SIGHUP, signal.SIGKILL, "hang up"):
        with sender(host, capture, 5000) as sending, live(host, "pyshark") as terminal:
            terminal.expect("eth0 :8002")
            terminal.family()
            started = time.monotonic()
            if isinstance(ending, signal.Signals):
                terminal.process.send_signal(ending)
            else:
                terminal.hang_up() if ending == "hang up" else terminal.type(ending)
            terminal.wait_until_gone()
            print(f"{ending!r}: nothing is left after {time.monotonic() - started:.2f} s")
            sending.kill()


if __name__ == "__main__":
    parts = (rates, quiet, cost, memory, loss, leaving)
    machine()
    for part in [each for each in parts if each.__name__ in sys.argv] or (rates, quiet):
        with tempfile.TemporaryDirectory() as name, made_host(Path(name)) as made:
            part(made)

"""`fecscope live` with its UI open, fed by tcpreplay over a veth pair: python -m tests.bench.live

Needs root, tcpreplay, dumpcap and nftables. Name parts to run only those: rates, cost, memory,
loss, leaving.
"""

import re
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.bench.support import simulated
from tests.sources.live.support import READERS, made_host
from tests.support import FECSCOPE
from tests.terminal import Terminal

SIZE = (160, 45)
# Ten times as long as our backlog lasts at the top rate, so that it cannot hide a shortfall.
SECONDS = 60


def live(host, reader):
    return Terminal(host.inside(*FECSCOPE, "live", "--reader", reader), SIZE, controlling=False)


def sender(host, capture, rate):
    """From memory and in bursts of a set, since it shares the cores with what is measured."""
    pace = ("--pps", str(rate), "--pps-multi", "64", "--timer", "nano")
    command = host.replay_command(capture, "--preload-pcap", *pace)
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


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
    terminal.type("i")
    watch(terminal, 1)
    terminal.screen.reset()
    terminal.type("\x1b")
    watch(terminal, 1)
    terminal.type("i")
    return " ".join(terminal.expect("A shred missing").split())


def lags(terminal):
    """Every lag that the top line has shown, in seconds."""
    text = re.sub(rb"\x1b\[[\d;]*m", b"", terminal.received)
    return [float(lag) for lag in re.findall(rb"lag ([\d.]+) ?s", text)]


def rates(host):
    for rate in (15_000, 50_000):
        capture = host.folder / "fast.pcap"
        sent = simulated(capture, SECONDS, rate)
        for reader in READERS:
            with live(host, reader) as terminal:
                terminal.expect("no packets at all")
                with sender(host, capture, rate) as sending:
                    terminal.expect("■")
                    started, cpu, peak = time.monotonic(), cpu_seconds(terminal), 0
                    while sending.poll() is None:
                        watch(terminal, 0.5)
                        peak = max(peak, megabytes(terminal))
                    sending_output = sending.stdout.read()
                share = (cpu_seconds(terminal) - cpu) / (time.monotonic() - started)
                achieved = re.search(r"([\d.]+) pps", sending_output)[1]
                shown = lags(terminal)
                watch(terminal, 3 + 2 * shown[-1])
                page = input_page(terminal)
            read = int(re.search(r"([\d,]+) read", page)[1].replace(",", ""))
            print(
                f"{reader:8}{float(achieved):7,.0f}/s: {sent - read:,} of {sent:,} uncounted, "
                f"{'some checks shed' if 'shed' in page else 'every check on'}, "
                f"{share:.0%} of a core, at most {peak:.0f} MB and a lag of {max(shown)} s"
            )


def key_latencies(terminal, count=200):
    """From a key to the first byte that paints the cursor's line."""
    latencies = []
    for number in range(count):
        watch(terminal, 0.04)
        terminal.type("k" if number % 8 < 5 else "j")
        started = time.perf_counter()
        while b">" not in terminal.read(1, emulate=False):
            assert time.perf_counter() - started < 5
        latencies.append(1000 * (time.perf_counter() - started))
    return latencies


def cost(host):
    capture = host.folder / "usual.pcap"
    simulated(capture, 2 * SECONDS + 30)
    for reader in READERS:
        with sender(host, capture, 5000) as sending:
            time.sleep(3)  # for the sender to load its capture
            started = time.monotonic()
            with live(host, reader) as terminal:
                terminal.expect("LIVE")
                painted = time.monotonic() - started
                terminal.expect("■")
                shown = time.monotonic() - started
                watch(terminal, SECONDS)  # until the sparklines' window is full
                cpu, written = cpu_seconds(terminal), len(terminal.received)
                watch(terminal, SECONDS)
                share = (cpu_seconds(terminal) - cpu) / SECONDS
                output = (len(terminal.received) - written) / SECONDS / 1000
                keys = key_latencies(terminal)
                memory = megabytes(terminal)
            sending.kill()
        print(
            f"{reader:8}first screen {painted:.1f} s, shreds {shown:.1f} s; {share:.0%} of a core, "
            f"{memory:.0f} MB, {output:.0f} kB/s; a key {statistics.median(keys):.0f} ms, "
            f"p95 {statistics.quantiles(keys, n=20)[-1]:.0f} ms"
        )


def memory(host):
    """For long enough that every table is full."""
    capture = host.folder / "long.pcap"
    simulated(capture, 210)
    with live(host, "pyshark") as dumpcap, live(host, "native") as native:
        readings = {dumpcap: [], native: []}
        with sender(host, capture, 5000):
            for _ in range(7):
                for _ in range(150):
                    for terminal in readings:
                        watch(terminal, 0.09)
                for terminal, taken in readings.items():
                    taken.append(f"{megabytes(terminal):.0f}")
    for reader, taken in zip(READERS, readings.values(), strict=True):
        print(f"{reader:8}MB every half minute: {' '.join(taken)}")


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
    for reader in READERS:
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
            terminal.expect("■")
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
    for part in (rates, cost, memory, loss, leaving):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as name, made_host(Path(name)) as made:
                part(made)

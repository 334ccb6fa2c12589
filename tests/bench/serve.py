"""`serve` at 5,000 packets a second must take at most 15% of a core, and under 300 MB.

Run as root, with tcpreplay: `python -m tests.bench.serve [SECONDS] [capture|listen] [records]`.
It is scraped every 5 s, and gains a hanging scraper every second. From 120 s on, its memory must be
level too.
"""

import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import psutil

from tests.bench.traffic import kept_capture, sender
from tests.serving import Served, get
from tests.sources.live.support import made_host
from tests.support import FECSCOPE, wait_for

RATE, TARGET_SHARE, TARGET_MB, LEVEL_MB, LEVEL_AFTER = 5000, 0.15, 300, 5, 120
# Sets stay open for 10 s, so memory and work are steady only after that.
WARM_UP = 15


def hang(endpoint, number):
    """In turn: half a request, and a whole one whose answer is never read."""
    scraper = socket.create_connection((str(endpoint.address), endpoint.port))
    scraper.sendall(b"GET /metrics HTTP/1.1\r\n" + b"\r\n" * (number % 2))
    return scraper


def main(host, seconds="35", way="capture", *more):
    seconds, serve = int(seconds), Served()
    capture = kept_capture((seconds + 2) * RATE)
    source = ["-i", "eth0"] if way == "capture" else ["--listen", "192.0.2.1:8002"]
    host.ip("route add default dev eth0")
    with ExitStack() as stack:

        def start(process):
            stack.enter_context(process)
            stack.callback(process.kill)
            return process

        records = stack.enter_context(tempfile.NamedTemporaryFile())
        streaming = ["--records", records.name] if "records" in more else []
        command = [*FECSCOPE, "serve", *source, "--metrics", str(serve.metrics), *streaming]
        serve.process = start(subprocess.Popen(command))
        wait_for(lambda: "_lag_" in get(serve.metrics))
        start(sender(host, capture, RATE))
        watched, samples, shed = psutil.Process(serve.process.pid), [], 0
        for second in range(seconds + 1):
            stack.enter_context(hang(serve.metrics, second))
            if second % 5 == 0 and (found := serve.scrape()) and second >= WARM_UP:
                shed += found["fecscope_shedding",]
                cpu, memory = sum(watched.cpu_times()[:2]), watched.memory_info().rss / 1e6
                samples.append((time.monotonic(), cpu, found["fecscope_shreds_total",], memory))
            time.sleep(1)
        threads, status = watched.num_threads(), serve.stop()

    elapsed, cpu, packets, _ = (
        last - first for first, last in zip(samples[0], samples[-1], strict=True)
    )
    memory = [sample[3] for sample in samples]
    growth = memory[-1] - memory[len(memory) // 2]
    drops = found["fecscope_capture_dropped_packets_total",]
    print(f"{packets / elapsed:,.0f} packets/s, {cpu / elapsed:.1%} of a core, {drops:.0f} dropped")
    print(f"resident MB: {' '.join(f'{each:.0f}' for each in memory)}")
    print(f"{growth:+.1f} MB in the second half, {threads} threads, exit status {status}")
    print(f"checks were being shed, which saves CPU, in {shed:.0f} of {len(samples)} scrapes")
    kept_up = packets / elapsed > 0.97 * RATE and not (drops or shed or status)
    is_small = max(memory) < TARGET_MB and (growth < LEVEL_MB or seconds < LEVEL_AFTER)
    return 0 if kept_up and is_small and cpu / elapsed <= TARGET_SHARE else 1


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, made_host(Path(name)) as host, host.entered():
        sys.exit(main(host, *sys.argv[1:]))

"""What a history costs a live `serve`, and what SIGKILL takes from it.

`python -m tests.bench.history_live cost [SECONDS]` runs `serve` with and without one, side by side,
on the same 5,000 packets a second: at most 3 more points of a core, and 10 bytes a packet.

`python -m tests.bench.history_live kills [COUNT]` kills one writer after another at random moments
of its start and its work, under a cap that it has reached. After each the history must open, and
hold every set whose record had come out 2 s before.
"""

import json
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from random import Random
from threading import Event, Thread

import psutil

from fecscope.core.history.reader import History
from fecscope.core.simulate.scenario import START
from fecscope.core.simulate.scene import Scene
from fecscope.core.times import TimeRange
from fecscope.core.units import SECOND
from tests.history.support import recall, size_of, sql
from tests.serving import free_endpoint, served
from tests.support import FECSCOPE

RATE, POINTS, BYTES, LOST_SECONDS = 5000, 3, 10, 2
# Sets stay open for 10 s, so the work is steady only after that.
WARM_UP = 15


def send(scene, endpoints, stop):
    """From 250 addresses of loopback, so that senders cost what they do on a network."""
    with ExitStack() as stack:
        senders = [stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for _ in range(250)]
        for number, sender in enumerate(senders, 2):
            sender.bind((f"127.0.0.{number}", 0))
        began = time.monotonic()
        for at, payload, source, *_ in scene.deliveries():
            if stop.is_set():
                return
            if (ahead := began + (at - START) / SECOND - time.monotonic()) > 0.002:
                time.sleep(ahead)
            for endpoint in endpoints:
                senders[source[-1] % 250].sendto(payload, (str(endpoint.address), endpoint.port))


def sending(stack, endpoints, rate):
    stop = Event()
    thread = Thread(target=send, args=(Scene(duration=3600 * SECOND, rate=rate), endpoints, stop))
    thread.start()
    stack.callback(thread.join)
    stack.callback(stop.set)


def cost(folder, seconds="60"):
    with served() as plain, served("--history", folder) as kept, ExitStack() as stack:
        sending(stack, [plain.listen, kept.listen], RATE)
        watched, samples = [psutil.Process(each.process.pid) for each in (plain, kept)], []
        for pause in (WARM_UP, int(seconds)):
            time.sleep(pause)
            cpu = (sum(each.cpu_times()[:2]) for each in watched)
            samples.append((time.monotonic(), kept.scrape()["fecscope_shreds_total",], *cpu))
        memory = [each.memory_info().rss / 1e6 for each in watched]
        stack.close()
        assert kept.stop() == 0
    elapsed, packets, *cpu = (last - first for first, last in zip(*samples, strict=True))
    without, with_it = (100 * each / elapsed for each in cpu)
    size = (size_of(folder) - size_of(folder / "packets")) / recall(folder)[1].traffic().shreds
    print(f"{packets / elapsed:,.0f} packets/s: {without:.1f}% of a core, {with_it:.1f}% with it")
    print(f"{size:.2f} bytes a packet; {memory[0]:.0f} MB resident, {memory[1]:.0f} MB with it")
    return with_it - without <= POINTS and size <= BYTES and packets / elapsed > 0.9 * RATE


def kills(folder, count="20"):
    listen, random, worst, checked = free_endpoint(socket.SOCK_DGRAM), Random(1), 0.0, 0
    words = ["--listen", listen, "--metrics=off", "--records=-", "--linger=500ms"]
    command = [*FECSCOPE, "serve", *map(str, words), f"--history={folder}", "--history-size=400kB"]
    with ExitStack() as stack:
        sending(stack, [listen], 1000)
        for _ in range(int(count)):
            began, seen = time.time_ns(), []

            def read(lines, seen=seen):
                seen.extend((time.monotonic(), line) for line in lines)

            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            with subprocess.Popen(command, **pipes) as process:
                reader = Thread(target=read, args=(process.stdout,))
                reader.start()
                time.sleep(random.choice([random.uniform(0.2, 2), random.uniform(4, 10)]))
                assert process.poll() is None
                process.kill()
                killed = time.monotonic()
                reader.join()
            if not seen and not Path(History(str(folder)).path).exists():
                continue
            kept = {(s.slot, s.fec_set_index) for s in recall(folder, TimeRange(began))[0]}
            records = [(at, json.loads(line)) for at, line in seen if line.endswith(b"\n")]
            lost = [at for at, r in records if (r["slot"], r["fec_set_index"]) not in kept]
            worst, checked = max([worst, *(killed - at for at in lost)]), checked + len(records)
    assert sql(folder, "PRAGMA integrity_check") == [("ok",)]
    print(
        f"{count} kills, {checked:,} closed sets: the oldest lost had closed {worst:.2f} s before"
    )
    return checked and worst <= LOST_SECONDS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        sys.exit(not {"cost": cost, "kills": kills}[sys.argv[1]](Path(name), *sys.argv[2:]))

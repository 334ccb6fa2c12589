"""The memory of the screen and its ingest process over long inputs: python -m tests.bench.soak

It must be level. Its height is not a live capture's, for which see `live memory`: the input comes
in a file's large batches, as fast as it is taken, and both processes load the tests' modules too.
Name parts to run only those.
"""

import asyncio
import os
import sys
import tempfile
from dataclasses import replace
from functools import partial
from itertools import count, islice
from pathlib import Path

import psutil

from fecscope.core.batch import Batch
from fecscope.core.session.ingest import Ingest
from fecscope.core.session.session import Session
from fecscope.core.simulate.scenario import START
from fecscope.core.source import Source
from fecscope.core.sources.files.forms import FileOptions
from fecscope.core.sources.files.reading import read_files
from fecscope.core.track.settings import Settings
from fecscope.core.units import SECOND
from tests.bench.support import cost_of
from tests.screens.support import running
from tests.support import FECSCOPE, ROOT, WAY, make_sets

# Longer than any table remembers a set, so that each lap is new traffic.
LAP_SECONDS, LAPS = 240, 15
FORGED = 300_000


def an_hour(capture):
    for lap in range(LAPS):
        shift = lap * LAP_SECONDS * SECOND
        for item in read_files([capture], FileOptions()):
            if isinstance(item, Batch):
                yield replace(item, times=item.times + shift)


def _flood(payloads, total):
    """From ever new senders, at 5,000 a second."""
    packets = (
        (START + n * 200_000, WAY._replace(source=n.to_bytes(4), direction="in"), p, len(p))
        for n, p in enumerate(islice(payloads, total))
    )
    while batch := list(islice(packets, 250)):
        yield Batch.of(batch)


def forged_sets():
    """A new slot, version, signature or set index in turn."""
    shred = make_sets()[0].shreds.coding[0]
    fields = ((65, 8), (77, 2), (0, 8), (79, 2))

    def forged(n):
        at, size = fields[n % 4]
        value = (n // 4 % 32_000 if size == 2 else 5000 + n).to_bytes(size, "little")
        copy = shred[:at] + value + shred[at + size :]
        return n.to_bytes(8) + copy[8:200] + n.to_bytes(4) + copy[204:]

    return _flood(map(forged, count()), FORGED)


def one_shred():
    shred = make_sets()[0].shreds.coding[0]
    return (
        replace(batch, times=START + (batch.times - START) // 20)
        for batch in _flood((shred for _ in count()), 500_000)
    )


def soak(name, open_stream, packets):
    source = Source(name, open_stream, Settings(keep_data=True), endless=True)
    session, ingest = Session(source), Ingest(source)
    processes, readings = [psutil.Process(), psutil.Process(ingest.process.pid)], []

    async def watch():
        async with running(session, (160, 45), ingest) as screen:
            await screen.press(*"54321")  # each view, once shown, keeps counting
            while not ingest.finished:
                await asyncio.sleep(0.1)
                if session.traffic.packets > packets * (len(readings) + 1) / 10.5:
                    readings.append(sum(each.memory_info().rss for each in processes) / 1e6)

    asyncio.run(watch())
    assert not session.failure, session.failure
    assert session.traffic.packets > 0.9 * packets
    figures = " ".join(f"{reading:.0f}" for reading in readings)
    print(f"{name}, {session.traffic.packets:,} packets; MB at each tenth: {figures}")


def main(parts):
    os.environ["PYTHONPATH"] = os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")])
    if "forged" in parts:
        soak("forged sets", forged_sets, FORGED)
    if "repeated" in parts:
        soak("one shred repeated", one_shred, 500_000)
    if "hour" in parts:
        with tempfile.TemporaryDirectory() as folder:
            capture = str(Path(folder, "lap.pcap"))
            cost_of([*FECSCOPE, "simulate", "-o", capture, "--duration", f"{LAP_SECONDS}s"])
            soak("an hour", partial(an_hour, capture), LAP_SECONDS * LAPS * 5000)


if __name__ == "__main__":
    # By its own name, since the ingest process must be able to import what it is to run.
    from tests.bench import soak as module

    module.main(sys.argv[1:] or ["forged", "repeated", "hour"])
